//! Use cases that set up a repository, or check that it is sound.

pub(crate) mod ci;
pub(crate) mod demo;
pub(crate) mod doctor;
pub(crate) mod fsck;
pub(crate) mod init;
mod obstacles;
pub(crate) mod setting;
pub(crate) mod skills;
pub(crate) mod tryout;
