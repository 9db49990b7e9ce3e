//! A discussion between a person and analysers, and the revisions that come of it.

mod step;

pub use self::step::*;
