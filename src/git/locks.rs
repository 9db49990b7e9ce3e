//! The lock files that a killed git leaves behind.

use std::fs;
use std::path::{Path, PathBuf};
use std::thread::sleep;
use std::time::{Duration, Instant};

use super::Repo;
use crate::domain::error::Result;
use crate::files::{entries, if_present};

/// A lock younger than this may belong to a git that we cannot see.
const LOCK_GRACE: Duration = Duration::from_secs(1);
/// After this long a live git's lock is left to it, and git reports the clash.
const LOCK_PATIENCE: Duration = Duration::from_secs(5);

impl Repo {
    /// For a ref that is the tool's to write.
    pub fn clear_stale_ref_lock(&self, name: &str) -> Result<()> {
        clear_stale_lock(&self.common_dir().join(format!("{name}.lock")), self.directory())
    }

    /// The locks, stale or not, on the refs under `prefix`.
    pub fn ref_locks(&self, prefix: &str) -> Vec<PathBuf> {
        let (mut files, mut folders) = (Vec::new(), vec![self.common_dir().join(prefix)]);
        while let Some(folder) = folders.pop() {
            for path in entries(folder) {
                if path.is_dir() { folders.push(path) } else { files.push(path) }
            }
        }
        files.retain(|path| path.extension().is_some_and(|end| end == "lock"));
        files
    }
}

/// Git's lock files name no owner, so one is stale when it is old and no git works in `folder`.
pub fn clear_stale_lock(lock: &Path, folder: &Path) -> Result<()> {
    let start = Instant::now();
    while let Ok(metadata) = lock.metadata()
        && start.elapsed() < LOCK_PATIENCE
    {
        let age = metadata.modified()?.elapsed().unwrap_or_default().max(start.elapsed());
        if age >= LOCK_GRACE && !git_works_in(folder) {
            if_present(fs::remove_file(lock))?;
            break;
        }
        sleep(Duration::from_millis(20));
    }
    Ok(())
}

/// Only a system with `/proc` can tell.
fn git_works_in(folder: &Path) -> bool {
    fs::read_dir("/proc").into_iter().flatten().flatten().any(|process| {
        let read = |name| fs::read(process.path().join(name)).unwrap_or_default();
        fs::read_link(process.path().join("cwd")).is_ok_and(|cwd| cwd.starts_with(folder))
            && read("comm") == b"git\n"
            && !read("cmdline").split(|&byte| byte == 0).any(|word| word == b"okstra")
    })
}
