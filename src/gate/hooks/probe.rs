//! Starts a hook as git would, to see that it gets as far as the program.

use std::path::Path;

use super::shim;
use crate::error::Result;
use crate::sys::git::Git;
use crate::sys::process;

/// `None` if another tool's script runs first, since a probe must not trigger its jobs.
pub fn reaches_program(worktree: &Path, name: &str) -> Result<Option<bool>> {
    let hook = worktree.join(
        Git::at(worktree).args(["rev-parse", "--git-path", &format!("hooks/{name}")]).path()?,
    );
    if !shim::is_ours(&hook) {
        return Ok(None);
    }
    let output = process::output(
        process::command(hook).current_dir(worktree).env("OKSTRA_HOOK_PROBE", "1"),
        b"",
    );
    Ok(Some(output.is_ok_and(|output| output.stdout.starts_with(b"git-okstra "))))
}
