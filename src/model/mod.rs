//! The rules, as pure functions over plain values. Nothing here does I/O or reads a clock.

pub(crate) mod brief;
#[cfg(test)]
mod builder;
pub(crate) mod discussion;
pub(crate) mod finding;
pub(crate) mod gate;
pub(crate) mod id;
pub(crate) mod next;
pub(crate) mod phase;
pub(crate) mod plan;
pub(crate) mod question;
pub(crate) mod reach;
pub(crate) mod record;
pub(crate) mod report;
pub(crate) mod roster;
pub(crate) mod scope;
pub(crate) mod task;
pub(crate) mod text;
pub(crate) mod verdict;
