//! Use cases that move work on: run it, hand it off, share it, and clean up after it.

pub mod clean;
pub mod detach;
pub mod feedback;
pub mod handoff;
mod hosting;
pub mod notify;
pub mod path;
pub mod run;
mod session;
mod squash;
pub mod sync;
pub mod update;
