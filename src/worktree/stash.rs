//! The stash is one for all worktrees, so an agent's `git stash pop` can take the user's entry.

use super::Worktree;
use crate::domain::error::Result;
use crate::domain::id::ObjectId;

const STASH: &str = "refs/stash";

impl Worktree {
    pub fn stash_entries(&self) -> Result<Vec<ObjectId>> {
        if self.repo()?.reference(STASH)?.is_none() {
            return Ok(Vec::new());
        }
        let entries = self.git_without_files().args(["rev-list", "--walk-reflogs", STASH, "--"]);
        entries.looking().text()?.lines().map(str::parse).collect()
    }

    /// Saves each of the `earlier` entries that has left the stash, and returns the refs.
    pub fn keep_unstashed(&self, earlier: &[ObjectId]) -> Result<Vec<String>> {
        let now = self.stash_entries()?;
        earlier.iter().filter(|entry| !now.contains(entry)).map(|entry| self.keep(entry)).collect()
    }
}
