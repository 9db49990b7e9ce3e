//! The rules, as pure functions over plain values. Nothing here does I/O or reads a clock.

pub mod brief;
pub mod check;
pub mod error;
pub mod gate;
pub mod id;
pub mod plan;
pub mod text;
pub mod worker;
