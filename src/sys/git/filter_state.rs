//! What filters keep in a git directory, as git-crypt does its key.
//!
//! Such a filter asks git for the git directory, and each worktree, stand-in and room has its own.
//! No filter says which files it needs, so all that git did not put there is linked.

use std::path::Path;

use fs_err::os::unix::fs::symlink;

use super::GitConfig;
use crate::error::Result;
use crate::sys::files::entries;

/// The starts of the names that git, Git LFS and this tool use. So do all that have no small letter.
const KNOWN: &str = "branches common config description fsmonitor gc. gitdir hooks index info lfs \
    locked logs lost-found modules next-index objects okstra packed-refs rebase- refs reftable \
    remotes rr-cache sequencer shallow sharedindex svn worktrees";

impl GitConfig {
    /// Whether it names a filter other than Git LFS, which finds its own way in a worktree.
    pub fn has_filter(&self) -> bool {
        let is_filter = |key: &str| key.starts_with("filter.") && !key.starts_with("filter.lfs.");
        self.settings().any(|it| is_filter(it.key))
    }
}

/// Links into the git directory `to` what `from` holds besides git's own files.
pub fn link_filter_state(from: &Path, to: &Path) -> Result<()> {
    for entry in entries(from) {
        let name = entry.file_name().unwrap_or_default().to_string_lossy();
        let is_known = KNOWN.split_whitespace().any(|start| name.starts_with(start))
            || !name.contains(char::is_lowercase)
            || name.contains("_EDITMSG")
            || name.ends_with(".lock");
        let link = to.join(&*name);
        if is_known || link.exists() {
            continue;
        }
        // After the repository has moved, the old link leads nowhere.
        crate::sys::files::delete_file(&link)?;
        symlink(&entry, link)?;
    }
    Ok(())
}
