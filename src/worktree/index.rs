//! Moves content between working files and an index, by exact path and never by pattern.

use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use fs_err as fs;
use tempfile::{NamedTempFile, TempPath};

use super::Worktree;
use crate::error::Result;
use crate::model::id::ObjectId;
use crate::sys::files::delete_file;
use crate::sys::git::Git;

/// What a tree has at a path: a mode and an object id, as git prints them.
#[derive(Debug, Clone)]
pub(super) struct TreeEntry(String);

impl TreeEntry {
    pub fn new(mode: &[u8], id: &[u8]) -> Self {
        Self(String::from_utf8_lossy(&[mode, id].join(&b' ')).into_owned())
    }

    pub fn is_absent(&self) -> bool {
        self.0.starts_with("000000")
    }

    pub fn is_submodule(&self) -> bool {
        self.0.starts_with("160000")
    }
}

impl Worktree {
    /// The copy keeps the index's time, from which git knows whose stat data not to trust.
    pub(super) fn copy_index(&self) -> Result<TempPath> {
        let mut real = fs::File::open(self.admin_dir().join("index"))?;
        let mut copy = NamedTempFile::new_in(self.markers.folder())?;
        io::copy(&mut real, copy.as_file_mut())?;
        copy.as_file().set_modified(real.metadata()?.modified()?)?;
        Ok(copy.into_temp_path())
    }

    /// No hook runs: `post-index-change` is about the real index.
    pub(super) fn git_with_index(&self, index: &Path) -> Git {
        let settings = ["core.splitIndex=false", "core.safecrlf=false", "core.hooksPath=/dev/null"];
        self.git().env("GIT_INDEX_FILE", index).settings(&settings)
    }

    /// For each path that differs, what `to` has there.
    pub(super) fn entries_between(
        &self,
        from: &ObjectId,
        to: &ObjectId,
    ) -> Result<Vec<(PathBuf, TreeEntry)>> {
        let changed = self.repo()?.trees().changed_entries(from, to)?.into_iter();
        let entry = |mode: u32, id: &str| TreeEntry(format!("{mode:06o} {id}"));
        Ok(changed.map(|it| (it.path, entry(it.modes[1], &it.id))).collect())
    }

    /// Puts `entries` into the index that `git` uses, and into the working files. The caller
    /// has saved the changes that git shows there.
    pub(super) fn write_entries(
        &self,
        git: impl Fn() -> Git,
        entries: &[(PathBuf, TreeEntry)],
    ) -> Result<()> {
        let (absent, present): (Vec<_>, Vec<_>) =
            entries.iter().partition(|(_, entry)| entry.is_absent());
        self.shelve_unseen(present.iter().map(|(path, _)| path))?;
        let mut info = Vec::new();
        for (path, entry) in absent.iter().chain(&present) {
            info.extend([entry.0.as_bytes(), b"\t", path.as_os_str().as_bytes(), b"\0"].concat());
        }
        if !info.is_empty() {
            git().args(["update-index", "-z", "--index-info"]).input(info).run()?;
        }
        for (path, _) in absent {
            self.delete_file(path)?;
        }
        let present = present.iter().map(|(path, _)| path);
        git().args(["checkout-index", "--force", "--index"]).run_on(present)
    }

    /// Deletes a file and the folders that it leaves empty. It never follows a symbolic link.
    pub(super) fn delete_file(&self, path: &Path) -> Result<()> {
        let file = self.path.join(path);
        if is_behind_symlink(&self.path, path)
            || file.symlink_metadata().is_ok_and(|file| file.is_dir())
        {
            return Ok(());
        }
        delete_file(&file)?;
        let mut folders = file.ancestors().skip(1).take_while(|folder| *folder != self.path);
        folders.try_for_each(fs::remove_dir).ok();
        Ok(())
    }
}

pub fn is_behind_symlink(root: &Path, path: &Path) -> bool {
    let folders = path.ancestors().skip(1).filter(|folder| !folder.as_os_str().is_empty());
    folders.map(|folder| root.join(folder)).any(|folder| folder.is_symlink())
}
