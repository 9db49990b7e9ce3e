//! Keeps a large checkout for the next room in its slot, which then writes only what differs.
//!
//! The next room must be what a fresh checkout would be. So a seal is written once git has filled
//! the room, and a file stays only if git wrote it and its inode has not changed since. The system
//! alone sets that time, so a command cannot hide an edit. On any doubt, the room is wiped.

use std::collections::HashSet;
use std::env;
use std::ffi::OsStr;
use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use fs_err as fs;
use itertools::Itertools;

use super::{Room, steers_checkout};
use crate::error::{Context, Result, bail};
use crate::model::id::{Digest, ObjectId};
use crate::sys::files::{self, Mode, delete_folder, entries};
use crate::sys::git::{nul_separated, users_git_folder};

/// That of about 200 files. Fewer are written anew in no more time.
const LEAST_INDEX_BYTES: u64 = 16 << 10;

const SEAL: &str = "seal";

/// How many checkouts `pool` keeps, in use or not.
pub fn kept_checkouts(pool: &Path) -> usize {
    entries(pool).filter(|slot| slot.join(SEAL).exists()).count()
}

/// What git has written into a room, and when.
pub(super) struct Seal {
    /// The digest of the conversions, the commit, and each path, with a NUL byte after each.
    fields: Vec<u8>,
    written: (i64, i64),
}

impl Room<'_> {
    pub(super) fn seal_path(&self) -> PathBuf {
        self.slot.join(SEAL)
    }

    /// Call it when the room holds `commit` and nothing has run there.
    pub(super) fn seal(&self, commit: &ObjectId) -> Result<()> {
        let files = self.files();
        if fs::metadata(&files.index)?.len() < LEAST_INDEX_BYTES {
            return Ok(());
        }
        let head = nul_separated([self.conversions()?.as_str(), commit.as_str()]);
        let paths = files.git().args(["ls-files", "-z"]).bytes()?;
        files::replace(&self.seal_path(), &[head, paths].concat(), Mode::Private)
    }

    /// Leaves only files that a fresh checkout of the sealed commit would have. The seal is gone
    /// afterwards. An error means that the room cannot serve for `commit`.
    pub(super) fn reclaim_for(&self, commit: &ObjectId) -> Result<()> {
        let seal = self.sweep()?;
        let (conversions, earlier) = seal.fields().next_tuple().context("the seal is broken")?;
        let changed =
            self.repo.trees().changed_paths(&earlier.to_string_lossy().parse()?, commit)?;
        if conversions != self.conversions()?.as_str()
            || changed.iter().any(|path| steers_checkout(path))
        {
            bail!("files are checked out in another way now");
        }
        Ok(fs::remove_file(self.seal_path())?)
    }

    /// Deletes all that has come or changed since the room was sealed.
    pub(super) fn sweep(&self) -> Result<Seal> {
        if self.has_kept_folder() {
            bail!("a build must take every file for new, since it may not notice what has changed");
        }
        let written = changed_at(&fs::metadata(self.seal_path())?);
        let seal = Seal { fields: fs::read(self.seal_path())?, written };
        let folder_mode = fs::metadata(&self.slot)?.mode();
        if fs::symlink_metadata(&self.path)?.mode() != folder_mode {
            bail!("the room's folder was changed");
        }
        let tracked = seal.fields().skip(2).collect();
        Sweep { root: &self.path, tracked, sealed: seal.written, folder_mode }
            .clear(Path::new(""))?;
        self.delete_indexes(|name| name != "index")?;
        Ok(seal)
    }

    /// All outside the commit that says how a blob becomes a file.
    fn conversions(&self) -> Result<Digest> {
        let config = self.files().config()?;
        let converts =
            |key: &str| ["core.", "filter.", "lfs."].iter().any(|it| key.starts_with(it));
        let settings = config.settings().filter(|it| converts(it.key)).map(|it| (it.key, it.value));
        let home = env::home_dir().unwrap_or_default();
        let global = match config.get("core.attributesFile") {
            Some(file) => home.join(file.strip_prefix("~/").unwrap_or(file)),
            None => users_git_folder().join("attributes"),
        };
        let attributes = [global, self.repo.common_dir().join("info/attributes")];
        let attributes = attributes.map(|file| fs::read(file).ok());
        Ok(Digest::of_value(&(
            settings.collect_vec(),
            attributes,
            env::var_os("GIT_LFS_SKIP_SMUDGE"),
        )))
    }
}

impl Seal {
    fn fields(&self) -> impl Iterator<Item = &OsStr> {
        self.fields.split(|&byte| byte == 0).map(std::os::unix::ffi::OsStrExt::from_bytes)
    }
}

struct Sweep<'a> {
    root: &'a Path,
    tracked: HashSet<&'a OsStr>,
    sealed: (i64, i64),
    /// The type and permissions of a new folder.
    folder_mode: u32,
}

impl Sweep<'_> {
    /// Says whether anything is left in `folder`, which is a path from the root.
    fn clear(&self, folder: &Path) -> Result<bool> {
        let mut is_used = false;
        for entry in fs::read_dir(self.root.join(folder))? {
            let entry = entry?;
            let (path, found) = (folder.join(entry.file_name()), entry.metadata()?);
            let stays = match found.is_dir() {
                true => found.mode() == self.folder_mode && self.clear(&path)?,
                false => {
                    changed_at(&found) < self.sealed && self.tracked.contains(path.as_os_str())
                }
            };
            match (stays, found.is_dir()) {
                (true, _) => is_used = true,
                (false, true) => delete_folder(&entry.path())?,
                (false, false) => fs::remove_file(entry.path())?,
            }
        }
        Ok(is_used)
    }
}

fn changed_at(file: &Metadata) -> (i64, i64) {
    (file.ctime(), file.ctime_nsec())
}
