//! The rules, as pure functions over plain values. Nothing here does I/O or reads a clock.

pub mod attempt;
pub mod brief;
pub mod check;
pub mod citation;
pub mod commit_gate;
pub mod commit_message;
pub mod discussion;
pub mod error;
pub mod finding;
pub mod forecast;
pub mod gate;
pub mod id;
pub mod ledger;
pub mod lenient;
pub mod manifest;
pub mod next;
pub mod phase;
pub mod plan;
#[cfg(test)]
mod properties;
pub mod question;
pub mod record;
pub mod report;
pub mod response;
pub mod review;
pub mod roster;
pub mod schema;
pub mod scope;
pub mod secret;
pub mod setup;
pub mod task;
pub mod test_changes;
pub mod text;
pub mod trailers;
pub mod trust;
pub mod verdict;
pub mod worker;
