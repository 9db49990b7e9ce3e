//! Repositories that an executor has made inside a worktree, as scaffolding tools do.

use std::path::{Path, PathBuf};

use itertools::Itertools;

use super::{Changes, Worktree};
use crate::error::Result;
use crate::model::text::listing;

impl Worktree {
    /// Git would commit such a folder as a mere pointer, so its `.git` goes on the shelf and its
    /// files become ordinary ones. A submodule that `.gitmodules` declares stays as it is.
    /// Returns the changes as they are afterwards.
    pub fn dissolve_repositories(&self, changes: Changes) -> Result<Changes> {
        let is_repository = |path: &&PathBuf| {
            !self.path.join(path).is_symlink() && self.path.join(path).join(".git").exists()
        };
        let mut nested = changes.new.iter().filter(is_repository).collect_vec();
        if !nested.is_empty() && self.has_submodules() {
            let declared = self.git().submodules()?;
            nested.retain(|path| !declared.iter().any(|(_, it)| Path::new(it) == *path));
        }
        let git_dirs = nested.iter().map(|path| path.join(".git")).collect();
        let Some(shelved) = self.shelve(&self.path, git_dirs)? else { return Ok(changes) };
        self.git().args(["update-index", "--force-remove"]).run_on(&nested)?;
        self.tell_later(&format!(
            "The executor made a git repository in {}. Its files count as ordinary ones, and its .git is kept in {}",
            listing(nested.iter().map(|path| path.display())),
            shelved.folder.display()
        ))?;
        // One repository may have held another.
        self.dissolve_repositories(self.changes()?)
    }
}
