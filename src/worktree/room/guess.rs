//! A room that is set up before its commit exists, while the executor still works.
//!
//! The guess is that the commit will differ only in files that `setup` never opens. If so, `setup`
//! would do the very same there, and the room needs only those files. If not, it is thrown away.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use fs_err as fs;

use super::{Room, steers_checkout};
use crate::error::Result;
use crate::model::id::ObjectId;
use crate::worktree::is_behind_symlink;
use crate::worktree::watch::unopened_during;

/// Whoever reads the commit through git opens one of these.
const GIT_STATE: [&str; 2] = [".git/packed-refs", ".git/index"];

/// Git's modes.
const FILE: u32 = 0o100644;
const PROGRAM: u32 = 0o100755;
const SUBMODULE: u32 = 0o160000;

pub struct Guess<'a> {
    room: Room<'a>,
    start: ObjectId,
    /// Stand-ins for the files that the commit is expected to add. `setup` may test for a file
    /// without opening it, so the names must be the right ones.
    stand_ins: HashSet<PathBuf>,
    /// Unset if there is no `setup`, so that any file may change.
    unopened: Option<HashSet<PathBuf>>,
}

impl<'a> Guess<'a> {
    /// For a project with no `setup`. `room` holds `start`.
    pub fn without_setup(room: Room<'a>, start: &ObjectId) -> Self {
        Self { room, start: start.clone(), stand_ins: HashSet::new(), unopened: None }
    }

    /// Runs `set_up` in `room`, which holds `start`. `expected` are the files that may change or
    /// appear. `None` if `set_up` gives false, or does what another commit might change.
    pub fn prepare(
        room: Room<'a>,
        start: &ObjectId,
        expected: Vec<PathBuf>,
        set_up: impl FnOnce(&Room) -> Result<bool>,
    ) -> Result<Option<Self>> {
        let stand_ins =
            expected.iter().filter(|path| stand_in(&room.path, path)).cloned().collect();
        let watched = expected.into_iter().chain(GIT_STATE.map(PathBuf::from)).collect();
        let (outcome, unopened) = unopened_during(&room.path, watched, || set_up(&room));
        let holds = outcome?
            && GIT_STATE.iter().all(|file| unopened.contains(Path::new(file)))
            && room.modified()?.is_empty();
        Ok(holds.then(|| Self { room, start: start.clone(), stand_ins, unopened: Some(unopened) }))
    }

    /// The room as a fresh one for `commit` would be after `setup`, if the guess was right.
    pub fn turn_into(self, commit: &ObjectId) -> Result<Option<Room<'a>>> {
        let Self { room, start, mut stand_ins, unopened } = self;
        for change in room.repo.trees().changed_entries(&start, commit)? {
            let is_same_kind = match change.modes {
                [0, FILE] => stand_ins.remove(&change.path),
                [before, after] => before == after && matches!(after, FILE | PROGRAM),
            };
            let is_unseen =
                unopened.as_ref().is_none_or(|all| is_same_kind && all.contains(&change.path));
            let steers = steers_checkout(&change.path);
            if !is_unseen || steers || change.modes.contains(&SUBMODULE) {
                return Ok(None);
            }
        }
        if !stand_ins.is_empty() {
            return Ok(None);
        }
        room.files().check_out(commit)?;
        room.files().point_at(Some(&room.branch), commit)?;
        Ok(Some(room))
    }
}

fn stand_in(root: &Path, path: &Path) -> bool {
    let file = root.join(path);
    let make = || fs::create_dir_all(file.parent()?).and_then(|()| fs::write(&file, "\n")).ok();
    file.symlink_metadata().is_err() && !is_behind_symlink(root, path) && make().is_some()
}
