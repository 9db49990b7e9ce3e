//! Evidence that the tool gets by running code itself, without trusting an agent's report.

pub mod change;
pub mod checks;
pub mod shell;
pub mod summary;
pub mod trial;
