//! The commands with which a person starts a task, or decides something about it.

pub mod answer;
pub mod approve;
pub mod brief;
pub mod close;
pub mod new;
pub mod note;
pub mod plan;
pub mod reopen;
pub mod revise;
pub mod revoke;
pub mod select;
pub mod waive;
