//! Use cases. They return values, and neither print nor ask.

pub mod admin;
pub mod confined_hook;
pub mod decide;
pub mod deliver;
pub mod inspect;
