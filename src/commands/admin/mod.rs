//! Use cases that set up a repository, or check that it is sound.

pub mod ci;
pub mod demo;
pub mod doctor;
pub mod fsck;
pub mod init;
pub mod skills;
