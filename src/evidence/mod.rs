//! Evidence that the tool gets by running code itself, without trusting an agent's report.

pub(crate) mod baseline;
pub(crate) mod change;
pub(crate) mod checks;
pub(crate) mod experiments;
pub(crate) mod probe;
pub(crate) mod scripts;
pub(crate) mod shell;
pub(crate) mod splitting;
pub(crate) mod summary;
pub(crate) mod trial;
