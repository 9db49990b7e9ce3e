//! The library behind `git okstra`. A module uses only those below it: see `docs/architecture.md`.

pub mod app;
pub mod cli;
pub mod config;
pub mod dispatch;
pub mod domain;
pub mod engine;
pub mod files;
pub mod forge;
pub mod git;
pub mod hooks;
pub mod memory;
pub mod phase;
pub mod process;
pub mod provider;
pub mod room;
pub mod sandbox;
pub mod store;
pub mod view;
pub mod workspace;
pub mod worktree;
