//! Calls to agents.

mod masking;
pub mod providers;
mod real_clis;
