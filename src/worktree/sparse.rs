//! Keeps a sparse worktree sparse, apart from the places where its task has work to do.

use itertools::Itertools;

use super::Worktree;
use crate::error::Result;

impl Worktree {
    /// Makes the files that `patterns` can match appear. Only this worktree's patterns change.
    pub fn widen_sparse_checkout(&self, patterns: &[&String]) -> Result<()> {
        // Without patterns of its own, the worktree is full, or shares the user's setting.
        if !self.admin_dir().join("info/sparse-checkout").exists() {
            return Ok(());
        }
        let is_fixed = |part: &&str| !part.is_empty() && !part.contains(['*', '?', '[', '{']);
        let fixed_part = |pattern: &&String| pattern.split('/').take_while(is_fixed).join("/");
        // Named as a folder of the cone, a file brings in the files of its own folder.
        let places =
            patterns.iter().map(fixed_part).filter(|place| !place.is_empty()).unique().join("\n");
        if places.is_empty() || !self.git().args(["sparse-checkout", "list"]).succeeds()? {
            return Ok(());
        }
        self.git().args(["sparse-checkout", "add", "--skip-checks", "--stdin"]).input(places).run()
    }
}
