//! Tests that use real git, real hooks and real processes. One binary, so that it links once.
#![allow(clippy::disallowed_methods, reason = "tests start their own processes")]

mod agent;
mod cli;
mod commands;
mod discuss;
mod docs;
mod driver;
mod engine;
mod evidence;
mod gate;
mod input;
mod store;
mod support;
mod sys;
mod view;
mod worktree;
