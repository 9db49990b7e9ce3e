//! The tracked files that `setup` has read in a worktree, such as a code generator's schema.

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};

use super::Worktree;
use super::markers::Marker;
use super::watch::unopened_during;
use crate::error::Result;
use crate::model::id::ObjectId;
use crate::model::scope::is_manifest_or_lock;
use crate::sys::git::nul_separated;

impl Worktree {
    pub fn forget_setup_inputs(&self) -> Result<()> {
        self.markers.clear(Marker::SetupInputs)
    }

    /// Runs one command of `setup`, and notes the files and folders of `tree` that it opens.
    pub fn noting_setup_inputs<T>(
        &self,
        tree: &ObjectId,
        work: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        let watched = self.files_and_folders(tree)?;
        let (outcome, unopened) =
            unopened_during(&self.path, watched.iter().cloned().collect(), work);
        let opened = watched.into_iter().filter(|path| !unopened.contains(path));
        let inputs: BTreeSet<_> = opened.chain(self.markers.paths(Marker::SetupInputs)?).collect();
        self.markers.write(Marker::SetupInputs, nul_separated(inputs))?;
        outcome
    }

    /// Whether `setup`, which ran here on the tree `then`, might do something else on `now`.
    pub fn setup_inputs_differ(&self, then: &ObjectId, now: &ObjectId) -> Result<bool> {
        let Ok(changes) = self.repo()?.trees().changed_entries(then, now) else { return Ok(true) };
        if changes.is_empty() || !self.markers.has(Marker::SetupInputs) {
            return Ok(!changes.is_empty());
        }
        let inputs: HashSet<_> = self.markers.paths(Marker::SetupInputs)?.into_iter().collect();
        let known = self.files_and_folders(then)?;
        // A new file shows in the listing of the nearest folder that was there.
        let is_input = |path: &Path| {
            let nearest = path.ancestors().find(|it| known.contains(*it)).unwrap_or(Path::new("."));
            inputs.contains(nearest) || is_manifest_or_lock(path)
        };
        Ok(changes.iter().any(|change| is_input(&change.path)))
    }

    fn files_and_folders(&self, tree: &ObjectId) -> Result<HashSet<PathBuf>> {
        let files = self.repo()?.trees().files_at(tree)?;
        let all = files.iter().flat_map(|file| file.ancestors()).filter(|it| *it != Path::new(""));
        Ok(all.chain([Path::new(".")]).map(Path::to_owned).collect())
    }
}
