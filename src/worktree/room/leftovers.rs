//! Removes what rooms have left, also those of a process that was killed.

use std::io::Write;
use std::path::Path;

use fs_err as fs;

use super::{COPIES, PREVIEWS, ROOMS, Room};
use crate::error::Result;
use crate::sys::files::{delete_file, delete_folder, entries, if_present, try_lock};
use crate::sys::git::{nul_separated, nul_separated_paths};
use crate::sys::threads::side_by_side;

/// The ending of the file, beside a slot, that lists its temporary folders.
const TEMPORARY: &str = "temporary";

impl Room<'_> {
    /// Has these folders elsewhere removed with the room.
    pub fn answer_for<'p>(&self, folders: impl Iterator<Item = &'p Path>) -> Result<()> {
        let list = self.slot.with_extension(TEMPORARY);
        let mut list = fs::File::options().create(true).append(true).open(list)?;
        Ok(list.write_all(&nul_separated(folders))?)
    }
}

/// Deletes what the idle rooms under a clone's `root` have left, such as their checkouts and
/// the folders that they carry on.
pub fn clear_idle(root: &Path) -> Result<()> {
    let pools = [ROOMS, COPIES, PREVIEWS];
    side_by_side(&pools, |pool| clear_pool(&root.join(pool))).into_iter().collect()
}

pub fn clear_pool(pool: &Path) -> Result<()> {
    let slots = Vec::from_iter(entries(pool).filter(|entry| entry.is_dir() && !entry.is_symlink()));
    side_by_side(&slots, |slot| clear_slot(slot)).into_iter().collect()
}

fn clear_slot(slot: &Path) -> Result<()> {
    let Some(_lock) = try_lock(&slot.with_extension("lock"))? else { return Ok(()) };
    let list = slot.with_extension(TEMPORARY);
    let mut listed = if_present(fs::read(&list))?.unwrap_or_default();
    // Half a path would name a folder further up.
    listed.truncate(listed.iter().rposition(|&byte| byte == 0).unwrap_or(0));
    nul_separated_paths(&listed).try_for_each(|folder| delete_folder(&folder))?;
    delete_file(list)?;
    delete_folder(slot)
}
