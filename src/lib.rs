//! The library behind `git okstra`. A module uses only those below it: see `docs/architecture.md`.

pub mod config;
pub mod domain;
pub mod forge;
pub mod git;
pub mod hooks;
pub mod memory;
pub mod process;
pub mod provider;
pub mod store;
pub mod worktree;
