//! The commands that only look at tasks.

pub(crate) mod blame;
pub(crate) mod diff;
pub(crate) mod graph;
pub(crate) mod list;
pub(crate) mod log;
pub(crate) mod recap;
pub(crate) mod report;
pub(crate) mod rollup;
pub(crate) mod schedule;
pub(crate) mod show;
pub(crate) mod status;
pub(crate) mod usage;
pub(crate) mod watch;
