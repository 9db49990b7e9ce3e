//! The rules, as pure functions over plain values. Nothing here does I/O or reads a clock.

pub mod brief;
pub mod check;
pub mod commit_message;
pub mod error;
pub mod gate;
pub mod id;
pub mod lenient;
pub mod plan;
#[cfg(test)]
mod properties;
pub mod response;
pub mod schema;
pub mod scope;
pub mod secret;
pub mod test_changes;
pub mod text;
pub mod worker;
