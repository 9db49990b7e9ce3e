//! The rules, as pure functions over plain values. Nothing here does I/O or reads a clock.

pub mod brief;
#[cfg(test)]
mod builder;
pub mod discussion;
pub mod finding;
pub mod gate;
pub mod id;
pub mod next;
pub mod phase;
pub mod plan;
pub mod question;
pub mod record;
pub mod report;
pub mod roster;
pub mod scope;
pub mod task;
pub mod text;
pub mod verdict;
