//! Calls to agents: which CLI takes a call, where it works, and what becomes of its answer.

pub mod dispatch;
pub mod places;
pub mod provider;
