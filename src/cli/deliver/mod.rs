//! The commands that move work on: run it, hand it off, share it, and clean up after it.

pub mod clean;
pub mod handoff;
pub mod path;
pub mod run;
pub mod stop;
pub mod sync;
pub mod update;
pub mod wait;
