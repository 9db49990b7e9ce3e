//! What a crash can leave in the git directory, and what can be thrown away there.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::{NOTES, Store};
use crate::domain::error::Result;
use crate::files::if_present;

/// Git holds a ref's lock for a moment, so one this old has no owner.
const STALE: Duration = Duration::from_secs(10);

impl Store {
    /// The lock files that a crash has left on okstra's refs.
    pub fn stale_locks(&self) -> Vec<PathBuf> {
        let mut files = self.repo.ref_locks("refs/okstra");
        files.push(self.repo.common_dir().join(format!("{NOTES}.lock")));
        files.retain(|path| is_old(path));
        files
    }

    pub fn clear_caches(&self) -> Result<()> {
        if_present(fs::remove_dir_all(self.local.path("cache")))?;
        Ok(())
    }
}

fn is_old(path: &Path) -> bool {
    let modified = path.metadata().and_then(|file| file.modified());
    modified.is_ok_and(|time| time.elapsed().is_ok_and(|age| age > STALE))
}
