//! Writes okstra's refs: by compare-and-swap, under one lock.

use std::fs::File;
use std::path::PathBuf;
use std::time::Duration;

use backon::{BackoffBuilder, ConstantBuilder};
use git2::ErrorCode;

use super::{NOTES, Store};
use crate::error::{Context, Result, bail};
use crate::model::id::ObjectId;
use crate::sys::git::{clear_stale_lock, lock_in_use};

/// Beside `pack-refs`, a folder can vanish under us, which shows as any kind of error.
const RETRIES: ConstantBuilder =
    ConstantBuilder::new().with_delay(Duration::from_millis(15)).with_jitter().with_max_times(40);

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

    /// Held while okstra's refs are written. It ends with its process.
    pub(super) fn lock_refs(&self) -> Result<File> {
        if std::env::var_os("GIT_QUARANTINE_PATH").is_some() {
            bail!("no record can be written while a push is being received");
        }
        self.local.wait_for("refs")
    }

    /// Moves `name` from `old` to `new`; false if it was not at `old`. The caller holds the lock.
    pub(super) fn swap(&self, name: &str, old: Option<&ObjectId>, new: &ObjectId) -> Result<bool> {
        let expected = self.repo.oid(old.unwrap_or(&new.zeroed()))?;
        let new = self.repo.oid(new)?;
        let mut pauses = RETRIES.build();
        loop {
            let written =
                self.repo.raw().reference_matching(name, new, true, expected, "okstra").map(drop);
            let Err(error) = written else { return Ok(true) };
            if self.repo.reference(name)?.as_ref() != old {
                return Ok(false);
            }
            let Some(pause) = pauses.next() else {
                return Err(error).with_context(|| format!("cannot write {name}"));
            };
            if error.code() == ErrorCode::Locked {
                let lock = self.repo.common_dir().join(format!("{name}.lock"));
                if !clear_stale_lock(&lock)? {
                    return Err(lock_in_use(&lock)).with_context(|| format!("cannot write {name}"));
                }
            }
            std::thread::sleep(pause);
        }
    }

    /// Points `name` at `target`, whatever it held. The caller holds the lock.
    pub(super) fn pin(&self, name: &str, target: &ObjectId) -> Result<()> {
        loop {
            let old = self.repo.reference(name)?;
            if old.as_ref() == Some(target) || self.swap(name, old.as_ref(), target)? {
                return Ok(());
            }
        }
    }

    pub fn set_ref(&self, name: &str, target: &ObjectId) -> Result<()> {
        let _turn = self.lock_refs()?;
        self.pin(name, target)
    }

    pub fn delete_ref(&self, name: &str) -> Result<()> {
        let _turn = self.lock_refs()?;
        let raw = self.repo.raw();
        Ok(raw.find_reference(name).map_or(Ok(()), |mut reference| reference.delete())?)
    }
}
