//! Removes a worktree, once all that it holds exists somewhere else.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use fs_err as fs;

use super::branch_name::numbered;
use super::inventory::{Stamp, files_under};
use super::markers::Marker;
use super::neighbours::remove_if_unused;
use super::worktrees::unregister;
use super::{Shelved, Worktree, Worktrees};
use crate::error::{Context, Explain, Result, refused};
use crate::model::text::shell_word;
use crate::sys::files::{delete_folder, if_present, lock};

/// What outlives a removed worktree, outside any ref.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Remains {
    /// The files that git did not look after, and that the tool had not made.
    pub files: Vec<Shelved>,
    /// The repositories of submodules that have commits of their own.
    pub submodules: Option<PathBuf>,
}

impl Worktrees<'_> {
    /// Refuses while it has changes or a detached commit that `save` has not kept. The branch
    /// stays. A file is deleted only if git holds it or the tool made it, and it has not changed
    /// since that was found out.
    pub fn remove(&self, worktree: &Worktree) -> Result<Remains> {
        let _busy = worktree.occupy()?;
        worktree.relink()?;
        let found: Vec<_> = files_under(&worktree.path, Path::new("")).collect();
        worktree.refuse_to_lose_work()?;
        worktree.keep_left_commits()?;
        let disposable = worktree.disposable(found)?;
        let keeps_modules = worktree.has_unpublished_submodule_commits();
        // Half a folder would look like uncommitted work, so it leaves its place in one step.
        let trash = self.root.join(".trash");
        let doomed = trash.join("worktree");
        let early = worktree.shelve_all_but(&worktree.path, &disposable)?;
        let _emptying = lock(&self.root.join(".trash.lock"))?;
        delete_folder(&doomed)?;
        fs::create_dir_all(&trash)?;
        let registry = self.lock_registry()?;
        if_present(fs::rename(&worktree.path, &doomed))
            .with_context(|| format!("cannot remove {}", worktree.path.display()))?;
        // Up to that step, anybody could still write there.
        let late = worktree.shelve_all_but(&doomed, &disposable).or_else(|error| {
            fs::rename(&doomed, &worktree.path)?;
            Err(error)
        })?;
        let submodules = keeps_modules.then(|| worktree.keep_submodules()).transpose()?;
        unregister(worktree.admin_dir())?;
        worktree.path.ancestors().skip(1).take(2).try_for_each(remove_if_unused).ok();
        drop(registry);
        delete_folder(&trash)?;
        Ok(Remains { files: early.into_iter().chain(late).collect(), submodules })
    }
}

impl Worktree {
    /// Whether `remove` would refuse until a `save`.
    pub fn holds_unsaved_work(&self) -> Result<bool> {
        self.relink()?;
        Ok(self.has_unsaved_changes()? || self.has_stranded_commit()?)
    }

    /// Those of `files` that a commit or the last `save` holds, or that the tool made.
    fn disposable(&self, mut files: Vec<(PathBuf, Stamp)>) -> Result<HashSet<(PathBuf, Stamp)>> {
        if self.is_present() && !self.was_never_filled() {
            let (tracked, inventory) =
                (self.authorship().tracked()?, self.authorship().inventory()?);
            let saved: HashSet<_> = self.changes()?.untracked.into_iter().collect();
            let saved = if saved.is_empty() || self.is_saved()? { saved } else { HashSet::new() };
            files.retain(|(path, stamp)| {
                tracked.contains(path) || saved.contains(path) || inventory.is_ours(path, stamp)
            });
        }
        Ok(files.into_iter().collect())
    }

    /// `root` is where the worktree's folder lies now.
    fn shelve_all_but(
        &self,
        root: &Path,
        disposable: &HashSet<(PathBuf, Stamp)>,
    ) -> Result<Option<Shelved>> {
        let (going, kept): (Vec<_>, Vec<_>) =
            files_under(root, Path::new("")).partition(|file| disposable.contains(file));
        let mixed: HashSet<&Path> = going.iter().flat_map(|(path, _)| path.ancestors()).collect();
        // A folder moves and is named as a whole, if all in it is kept.
        let whole = |path: &'_ Path| {
            let own = path.ancestors().take_while(|it| !mixed.contains(it) && *it != Path::new(""));
            own.last().map(Path::to_owned)
        };
        self.shelve(root, kept.iter().filter_map(|(path, _)| whole(path)).collect())
    }

    fn was_never_filled(&self) -> bool {
        self.markers.has(Marker::InTransit) && !self.has_index()
    }

    fn has_unsaved_changes(&self) -> Result<bool> {
        let has_changes = match self.is_present() {
            true if self.was_never_filled() => false,
            true => !self.reveal_hidden_edits().and_then(|()| self.changes())?.is_empty(),
            false => self.has_staged_changes()?,
        };
        Ok(has_changes && !self.is_saved()?)
    }

    fn refuse_to_lose_work(&self) -> Result<()> {
        let place = self.path.to_string_lossy();
        if self.admin_dir().join("locked").exists() {
            return Err(refused!("{place} is locked")
                .hint(format!("unlock it: git worktree unlock {}", shell_word(&place))));
        }
        if self.has_unsaved_changes()? {
            return Err(refused!("{place} has uncommitted changes")
                .hint(self.command("status").lead("commit or remove them; see")));
        }
        if self.has_stranded_commit()? {
            return Err(refused!("{place} has a commit that is on no branch")
                .hint(self.command("switch -c rescued").lead("give it one")));
        }
        Ok(())
    }

    /// True when unsure, as when the folder is gone.
    fn has_unpublished_submodule_commits(&self) -> bool {
        if !self.admin_dir().join("modules").exists() {
            return false;
        }
        let unpublished = "git rev-list -1 --all --reflog --not --remotes";
        let git = self.git().args(["submodule", "-q", "foreach", "--recursive", unpublished]);
        !git.text().is_ok_and(|commits| commits.is_empty())
    }

    fn keep_submodules(&self) -> Result<PathBuf> {
        let folder = self.common_dir().join("okstra-submodules").join(self.owner.task.as_str());
        fs::create_dir_all(&folder)?;
        let mut places = numbered("modules").map(|name| folder.join(name));
        let place = places.find(|place| !place.exists()).expect("the numbers never end");
        fs::rename(self.admin_dir().join("modules"), &place)?;
        Ok(place)
    }
}
