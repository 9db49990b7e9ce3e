//! Use cases that only look at tasks.

pub mod blame;
pub mod diff;
pub mod graph;
pub mod list;
pub mod report;
pub mod show;
