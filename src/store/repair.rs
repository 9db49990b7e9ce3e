//! What a crash can leave in the git directory, and what can be thrown away there.

use std::path::PathBuf;

use fs_err as fs;

use super::{NOTES, Store};
use crate::error::Result;
use crate::sys::files::if_present;
use crate::sys::git::clear_stale_lock;

impl Store {
    /// Removes the lock files that a crash has left on okstra's refs. Returns those that stay.
    pub fn clear_stale_locks(&self) -> Result<Vec<PathBuf>> {
        let mut locks = self.repo.ref_locks("refs/okstra");
        locks.push(self.repo.common_dir().join(format!("{NOTES}.lock")));
        let mut live = Vec::new();
        for lock in locks {
            if !clear_stale_lock(&lock)? {
                live.push(lock);
            }
        }
        Ok(live)
    }

    pub fn clear_caches(&self) -> Result<()> {
        if_present(fs::remove_dir_all(self.local.path("cache")))?;
        Ok(())
    }
}
