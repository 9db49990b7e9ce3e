//! The rules, as pure functions over plain values. Nothing here does I/O or reads a clock.

pub mod brief;
pub mod check;
pub mod commit_message;
pub mod error;
pub mod gate;
pub mod id;
pub mod lenient;
pub mod plan;
pub mod schema;
pub mod scope;
pub mod text;
pub mod worker;
