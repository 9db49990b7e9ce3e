//! The harness: a sealed place to run in, a small project, and scripted providers.

pub mod host;
mod prepared;
pub mod project;
pub mod push_world;
pub mod sandbox;
pub mod team;
pub mod terminal;
mod whole_task;
