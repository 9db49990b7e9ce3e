//! The world outside: git, processes, the sandbox, files and forges.

pub mod files;
pub mod forge;
pub mod git;
pub mod process;
pub mod sandbox;
