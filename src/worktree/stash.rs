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
        let entries = self.git_without_files().args(["log", "--walk-reflogs", "--format=%H %gs"]);
        let entries = entries.args(["--no-show-signature", STASH, "--"]).looking().text()?;
        // That one lasts only as long as a commit, such as another stage's.
        let lasting = entries.lines().filter(|line| !line.contains("lint-staged automatic backup"));
        lasting.filter_map(|line| line.split(' ').next()).map(str::parse).collect()
    }

    /// Saves each of the `earlier` entries that has left the stash, and returns the refs.
    pub fn keep_unstashed(&self, earlier: &[ObjectId]) -> Result<Vec<String>> {
        let now = self.stash_entries()?;
        earlier.iter().filter(|entry| !now.contains(entry)).map(|entry| self.keep(entry)).collect()
    }
}
