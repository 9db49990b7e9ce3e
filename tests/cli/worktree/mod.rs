//! The worktree library.

mod changes;
mod crashes;
mod diffs;
pub mod fixture;
mod kinds;
mod life;
mod transit;
