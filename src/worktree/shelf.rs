//! Keeps the files that git does not look after, when they are in the way or their worktree goes.
//! They lie in a plain folder and under no ref, since they may be large or secret.

use std::collections::BTreeSet;
use std::io::{self, ErrorKind};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use fs_err as fs;
use fs_err::os::unix::fs::symlink;
use itertools::Itertools;
use walkdir::WalkDir;

use super::branch_name::numbered;
use super::inventory::{Stamp, files_under};
use super::markers::Marker;
use super::{Worktree, is_behind_symlink};
use crate::error::{Context, Result};
use crate::model::text::listing;
use crate::sys::files::delete_folder;

/// The shelf, in the git directory.
pub const KEPT: &str = "okstra-kept";
/// A person's own build may have made thousands of files. Those nearest the top are copied.
const MOST_COPIES: usize = 200;
/// A larger file gets a hard link, which keeps it from being deleted but not from being changed.
const LARGEST_COPY: u64 = 16 << 20;

/// Files and folders that were moved into `folder`, each under the path that it had.
#[derive(Debug, PartialEq, Eq)]
pub struct Shelved {
    pub folder: PathBuf,
    pub paths: Vec<PathBuf>,
}

impl Worktree {
    /// What was moved out of the way here since the last call, in words for the person.
    pub fn take_notices(&self) -> Result<Vec<String>> {
        let untold = self.markers.text(Marker::Untold)?.unwrap_or_default();
        self.markers.clear(Marker::Untold)?;
        Ok(untold.split_terminator('\0').map(str::to_owned).collect())
    }

    pub(super) fn tell_later(&self, notice: &str) -> Result<()> {
        let untold = self.markers.text(Marker::Untold)?.unwrap_or_default();
        self.markers.write(Marker::Untold, format!("{untold}{notice}\0"))
    }

    /// Runs `write` with no untracked file in the way of `paths`. A file whose place is still
    /// free afterwards goes back there.
    pub(super) fn with_way_clear<T>(
        &self,
        paths: &[PathBuf],
        write: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        let obstacles = self.obstacles(paths)?.into_iter().map(|(path, _)| path).collect();
        let Some(mut shelved) = self.shelve(&self.path, obstacles)? else { return write() };
        // Noted first, in case this process does not live to the end.
        let untold = self.markers.read(Marker::Untold)?.unwrap_or_default();
        self.tell_shelved(&shelved)?;
        let outcome = write();
        let inventory = self.authorship().inventory()?;
        shelved.paths.retain(|path| {
            let (kept, place) = (shelved.folder.join(path), self.path.join(path));
            let is_free = !is_behind_symlink(&self.path, path)
                && place.symlink_metadata().is_err_and(|error| error.kind() == ErrorKind::NotFound);
            let is_ours = Stamp::of(&kept).is_some_and(|stamp| inventory.is_ours(path, &stamp));
            let is_back = is_free && move_whole(&kept, &place).is_ok();
            !(is_back || is_ours && fs::remove_file(&kept).is_ok())
        });
        self.markers.write(Marker::Untold, untold)?;
        match shelved.paths.is_empty() {
            true => delete_folder(&shelved.folder)?,
            false => self.tell_shelved(&shelved)?,
        }
        outcome
    }

    /// Runs `work`, and shelves the earlier content of each of `paths` that it deletes or changes.
    pub(super) fn with_copies_of<T>(
        &self,
        paths: impl Iterator<Item = PathBuf>,
        work: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        let paths = paths.k_smallest_by_key(MOST_COPIES, |path| path.components().count());
        let folder = tempfile::tempdir_in(self.admin_dir())?;
        let mut copied = Vec::new();
        for path in paths {
            let (file, copy) = (self.path.join(&path), folder.path().join(&path));
            let Some(found) = file.symlink_metadata().ok().filter(|it| it.is_file()) else {
                continue;
            };
            let stamp = Stamp::of(&file);
            copy.parent().map(fs::create_dir_all).transpose()?;
            let made = match found.len() > LARGEST_COPY {
                true => fs::hard_link(&file, &copy),
                false => fs::copy(&file, &copy).map(drop),
            };
            copied.extend(made.map(|()| (path, stamp)));
        }
        let outcome = work();
        copied.retain(|(path, stamp)| {
            let (file, copy) = (self.path.join(path), folder.path().join(path));
            Stamp::of(&file) != *stamp
                && !(file.is_file() && fs::read(file).ok() == fs::read(copy).ok())
        });
        let lost = copied.into_iter().map(|(path, _)| path).collect();
        if let Some(Shelved { folder, paths }) = self.shelve(folder.path(), lost)? {
            self.tell_later(&format!(
                "Files of yours in {} were changed or deleted. They are kept as they were in {}: {}",
                self.path.display(),
                folder.display(),
                listing(paths.iter().map(|path| path.display()))
            ))?;
        }
        outcome
    }

    /// Shelves what is in the way of `paths`, and is no change that `save` would keep.
    pub(super) fn shelve_unseen<'a>(
        &self,
        paths: impl IntoIterator<Item = &'a PathBuf>,
    ) -> Result<()> {
        let obstacles = self.obstacles(paths)?;
        if obstacles.is_empty() {
            return Ok(());
        }
        let (seen, inventory) = (self.changes()?.untracked, self.authorship().inventory()?);
        let unseen = obstacles
            .into_iter()
            .filter(|(path, stamp)| !seen.contains(path) && !inventory.is_ours(path, stamp));
        let shelved = self.shelve(&self.path, unseen.map(|(path, _)| path).collect())?;
        shelved.map_or(Ok(()), |shelved| self.tell_shelved(&shelved))
    }

    /// Moves `paths` from under `root` into a new folder of the shelf.
    pub(super) fn shelve(&self, root: &Path, paths: BTreeSet<PathBuf>) -> Result<Option<Shelved>> {
        if paths.is_empty() {
            return Ok(None);
        }
        let shelf = self.common_dir().join(KEPT).join(self.owner.task.as_str());
        fs::create_dir_all(&shelf)?;
        let mut folders = numbered("files").map(|name| shelf.join(name));
        let made = folders.find_map(|folder| {
            match std::fs::DirBuilder::new().mode(0o700).create(&folder) {
                Err(error) if error.kind() == ErrorKind::AlreadyExists => None,
                outcome => Some(outcome.map(|()| folder)),
            }
        });
        let folder = made.expect("the numbers never end")?;
        for path in &paths {
            let file = root.join(path);
            move_whole(&file, &folder.join(path)).with_context(|| {
                format!("cannot move {} to {}", file.display(), folder.display())
            })?;
        }
        Ok(Some(Shelved { folder, paths: paths.into_iter().collect() }))
    }

    /// The untracked files at or under `paths`, and those that have the name of one of their folders.
    fn obstacles<'a>(
        &self,
        paths: impl IntoIterator<Item = &'a PathBuf>,
    ) -> Result<Vec<(PathBuf, Stamp)>> {
        let is_file =
            |path: &&Path| self.path.join(path).symlink_metadata().is_ok_and(|file| !file.is_dir());
        let places: BTreeSet<&Path> = (paths.into_iter())
            .map(|path| path.ancestors().filter(is_file).last().unwrap_or(path))
            // A submodule's files are its own git's to look after.
            .filter(|place| !self.path.join(place).join(".git").is_file())
            .collect();
        let mut found: Vec<_> =
            places.into_iter().flat_map(|it| files_under(&self.path, it)).collect();
        if !found.is_empty() {
            let tracked = self.authorship().tracked()?;
            found.retain(|(path, _)| !tracked.contains(path));
        }
        Ok(found)
    }

    fn tell_shelved(&self, shelved: &Shelved) -> Result<()> {
        self.tell_later(&format!(
            "Untracked files in {} were in the way, and are kept in {}: {}",
            self.path.display(),
            shelved.folder.display(),
            listing(shelved.paths.iter().map(|path| path.display()))
        ))
    }
}

/// Moves a file, link or folder, also to another file system.
fn move_whole(from: &Path, to: &Path) -> io::Result<()> {
    to.parent().map(fs::create_dir_all).transpose()?;
    match fs::rename(from, to) {
        Err(error) if error.kind() == ErrorKind::CrossesDevices => {}
        outcome => return outcome,
    }
    for entry in WalkDir::new(from).follow_root_links(false) {
        let entry = entry?;
        let inner = entry.path().strip_prefix(from).expect("the walk starts there");
        let copy: PathBuf = to.iter().chain(inner).collect();
        if entry.file_type().is_dir() {
            fs::create_dir(copy)?;
        } else if entry.file_type().is_symlink() {
            symlink(fs::read_link(entry.path())?, copy)?;
        } else if entry.file_type().is_file() {
            fs::copy(entry.path(), &copy)?;
            fs::File::open(copy)?.set_modified(entry.metadata()?.modified()?)?;
        }
    }
    if fs::symlink_metadata(from)?.is_dir() {
        fs::remove_dir_all(from)
    } else {
        fs::remove_file(from)
    }
}
