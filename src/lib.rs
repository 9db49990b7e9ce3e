//! The library behind `git okstra`. A module uses only those below it: see `docs/architecture.md`.

pub mod agent;
pub mod cli;
pub mod commands;
pub mod config;
pub mod discuss;
pub mod engine;
pub mod error;
pub mod evidence;
pub mod gate;
pub mod input;
pub mod model;
pub mod store;
pub mod sys;
pub mod view;
pub mod workspace;
pub mod worktree;
