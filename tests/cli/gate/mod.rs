//! The gates, and the hooks that run them.

pub mod hook_install;
pub mod hook_install_tools;
mod hooks;
mod odd_paths_and_refs;
pub mod push_rule;
mod push_rule_places;
mod team_pushes;
