//! The ignored folders that a project's `keep` carries from one room to the next.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use fs_err as fs;

use super::Room;
use crate::error::{Context, Result};
use crate::model::id::Digest;
use crate::sys::files::entries;
use crate::worktree::is_behind_symlink;

/// How the name of a kept folder starts while it waits in the slot.
const SHELF: &str = "kept-";

impl Room<'_> {
    /// A folder that the commit has files in is the commit's, and is not carried.
    pub(super) fn carry_in(&mut self, keep: &[String]) -> Result<()> {
        for folder in keep.iter().map(|folder| Path::new(folder).components().collect::<PathBuf>())
        {
            let (shelf, place) = (self.shelf(&folder), self.path.join(&folder));
            if place.symlink_metadata().is_ok() || is_behind_symlink(&self.path, &folder) {
                continue;
            }
            if shelf.exists() {
                place.parent().map(fs::create_dir_all).transpose()?;
                fs::rename(shelf, place)
                    .with_context(|| format!("cannot keep {}", folder.display()))?;
            }
            self.carried.push(folder);
        }
        Ok(())
    }

    pub(super) fn carry_out(&self) {
        for folder in &self.carried {
            let place = self.path.join(folder);
            let is_folder = place.symlink_metadata().is_ok_and(|it| it.is_dir());
            if is_folder && !is_behind_symlink(&self.path, folder) {
                // It is a cache: without it, the next room only takes longer.
                fs::rename(place, self.shelf(folder)).ok();
            }
        }
    }

    pub(super) fn has_kept_folder(&self) -> bool {
        let is_shelf = |name: &OsStr| name.as_encoded_bytes().starts_with(SHELF.as_bytes());
        entries(&self.slot).any(|it| it.file_name().is_some_and(is_shelf))
    }

    fn shelf(&self, folder: &Path) -> PathBuf {
        self.slot.join(format!("{SHELF}{}", Digest::of_value(&folder).short()))
    }
}
