//! The commands that set up a repository or check it, and those that hooks call.

pub mod completions;
pub mod demo;
pub mod doctor;
pub mod fsck;
pub mod gate;
pub mod hook;
pub mod hooks;
pub mod init;
pub mod man;
pub mod skills;
