//! What the tool finds out by running code. No agent's word counts here.

pub mod change;
pub mod checks;
pub mod shell;
pub mod summary;
pub mod trial;
