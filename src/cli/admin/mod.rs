//! The commands that set up a repository or check it, and those that hooks call.

pub(crate) mod completions;
pub(crate) mod demo;
pub(crate) mod doctor;
pub(crate) mod fsck;
pub(crate) mod gate;
pub(crate) mod hook;
pub(crate) mod hooks;
pub(crate) mod init;
pub(crate) mod man;
mod purge;
pub(crate) mod skills;
