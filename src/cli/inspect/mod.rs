//! The commands that only look at tasks.

pub mod blame;
pub mod diff;
pub mod graph;
pub mod inbox;
pub mod list;
pub mod log;
pub mod recap;
pub mod report;
pub mod rollup;
pub mod schedule;
pub mod show;
pub mod status;
pub mod usage;
