//! Use cases. They return values, and neither print nor ask.

pub mod approve;
pub mod brief;
pub mod clean;
pub mod ci;
pub mod commit_gate;
pub mod decide;
pub mod demo;
pub mod detach;
pub mod doctor;
pub mod feedback;
pub mod fsck;
pub mod handoff;
mod hosting;
pub mod init;
pub mod list;
pub mod new;
pub mod notify;
pub mod path;
pub mod plan;
pub mod push_gate;
pub mod report;
pub mod run;
mod session;
pub mod update;
pub mod sync;
pub mod waive;
