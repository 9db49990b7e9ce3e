//! Git, processes, the sandbox and forges.

pub mod forge;
mod repository_kinds;
mod sandbox;
mod waits;
