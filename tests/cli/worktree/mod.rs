//! Worktrees, and people's files in them.

mod changes;
mod crashes;
mod diffs;
pub mod fixture;
mod kinds;
pub mod life;
mod persons_work;
mod private_files;
mod project_tools;
mod transit;
mod users_checkout;
mod users_hooks;
