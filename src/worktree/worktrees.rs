//! Finds, makes and hands on the worktrees of one clone.

use std::fs::File;
use std::path::{Path, PathBuf};

use fs_err as fs;
use itertools::Itertools;

use super::branch_name::numbered;
use super::markers::{Marker, Markers};
use super::mend::branch_lock;
use super::switch::refuse_if_checked_out;
use super::{Owner, Worktree, neighbours, user_checkout};
use crate::error::{Context, Error, Result, anyhow};
use crate::model::id::refs::branch_ref;
use crate::model::id::{Digest, ObjectId, StageNumber};
use crate::sys::files::{delete_file, delete_folder, entries, lock, try_lock};
use crate::sys::git::{Checkout, Git, Repo, clear_stale_lock, linked_git_dir};

pub struct Worktrees<'a> {
    repo: &'a Repo,
    pub(super) root: PathBuf,
}

impl<'a> Worktrees<'a> {
    /// `root` is this clone's own folder. A moved repository keeps it; a copy gets a new one.
    pub fn new(repo: &'a Repo, root: PathBuf) -> Self {
        Self { repo, root: real_path(&root) }
    }

    /// Sorted by owner. It includes those whose folder is gone: see [`Worktree::is_present`].
    pub fn all(&self) -> Result<Vec<Worktree>> {
        let mut all = self.marked()?;
        all.retain(|worktree| self.owns(worktree));
        all.sort_by(|left, right| left.owner.cmp(&right.owner));
        Ok(all)
    }

    pub fn find(&self, owner: &Owner) -> Result<Option<Worktree>> {
        Ok(self.all()?.into_iter().find(|worktree| worktree.owner == *owner))
    }

    /// Makes git work again in every worktree after the repository has moved.
    pub fn relink(&self) -> Result<()> {
        self.all()?.iter().try_for_each(Worktree::relink)
    }

    /// The owner's worktree: the one it has, mended; else that of the first stage in `hand_on`
    /// that has nothing to lose; else a new one. A missing `branch` is made at `start`.
    pub fn ensure(
        &self,
        owner: &Owner,
        branch: &str,
        start: &ObjectId,
        hand_on: &[StageNumber],
    ) -> Result<Worktree> {
        let registry = self.lock_registry()?;
        let source = user_checkout(self.repo);
        if let Some(worktree) = self.find(owner)? {
            if worktree.position()?.commit.is_none() {
                self.create_branch(branch, start)?;
            }
            return resume(worktree, Some(registry), branch, source.as_deref());
        }

        self.sweep()?;
        // A crash while it was being handed on leaves a worktree on its former owner's branch.
        for holder in
            self.repo.checkouts().of_branch(branch)?.into_iter().filter_map(Worktree::marked)
        {
            if holder.markers.has(Marker::InTransit) && !holder.markers.has(Marker::Unfurnished) {
                resume(holder, None, branch, source.as_deref())?;
            }
        }
        refuse_if_checked_out(self.repo, branch, None)?;
        let created = self.create_branch(branch, start)?;
        let roll_back = |_: &Error| {
            if created
                && self.repo.checkouts().of_branch(branch).is_ok_and(|holders| holders.is_empty())
            {
                // The error that led here is the one to report.
                drop(self.repo.delete_branch(branch, start));
            }
        };
        if let Some(worktree) = self.take_over(owner, branch, hand_on).inspect_err(roll_back)? {
            source.map(|source| worktree.refurnish(&source)).transpose()?;
            return Ok(worktree);
        }
        let worktree = self.register(owner, branch).inspect_err(roll_back)?;
        let _busy = worktree.occupy()?;
        // Filling takes the time, and needs no turn.
        drop(registry);
        if let Err(error) = worktree.mend(branch, source.as_deref()) {
            let _registry = self.lock_registry()?;
            delete_folder(&worktree.path)?;
            unregister(worktree.admin_dir())?;
            roll_back(&error);
            return Err(error).with_context(|| format!("cannot make a worktree for {branch}"));
        }
        Ok(worktree)
    }

    pub(super) fn lock_registry(&self) -> Result<File> {
        lock(&self.root.join(".lock"))
    }

    fn marked(&self) -> Result<Vec<Worktree>> {
        Ok(self.repo.checkouts().linked()?.into_iter().filter_map(Worktree::marked).collect())
    }

    /// A copied repository inherits entries whose folders answer to the original.
    fn owns(&self, worktree: &Worktree) -> bool {
        worktree.path.starts_with(&self.root) || worktree.checkout.is_linked()
    }

    /// Drops the entries that a copy inherited, and those that a crash left before any file.
    fn sweep(&self) -> Result<()> {
        for begun in self.repo.checkouts().begun_under(&self.root) {
            let is_empty = entries(&begun.path).all(|file| file.ends_with(".git"));
            if is_empty && !Markers::of(&begun.admin_dir).has(Marker::Owner) {
                delete_folder(&begun.path)?;
                unregister(&begun.admin_dir)?;
            }
        }
        for inherited in self.marked()?.iter().filter(|worktree| !self.owns(worktree)) {
            if inherited.has_stranded_commit()? {
                inherited.keep(&inherited.head()?)?;
            }
            unregister(inherited.admin_dir())?;
        }
        Ok(())
    }

    /// Says whether the branch was missing.
    fn create_branch(&self, branch: &str, start: &ObjectId) -> Result<bool> {
        if self.repo.branch_head(branch)?.is_some() {
            return Ok(false);
        }
        clear_stale_lock(&branch_lock(self.repo.common_dir(), branch))?;
        self.git()
            .args(["update-ref", "--create-reflog", "-m", "okstra: start"])
            .args([&branch_ref(branch), start.as_str(), ""])
            .run()
            .with_context(|| format!("cannot make the branch {branch}"))?;
        Ok(true)
    }

    fn take_over(
        &self,
        owner: &Owner,
        branch: &str,
        hand_on: &[StageNumber],
    ) -> Result<Option<Worktree>> {
        for &stage in hand_on {
            let previous = Owner { task: owner.task.clone(), stage: Some(stage) };
            let Some(mut worktree) = self.find(&previous)? else { continue };
            let Some(_busy) = try_lock(&worktree.markers.path(Marker::Busy))? else { continue };
            if !worktree.can_be_handed_on()? {
                continue;
            }
            worktree.clear_stale_locks(Some(branch))?;
            let (target, head) = (branch_ref(branch), worktree.head()?);
            worktree.depart(&target, Some(&head))?;
            worktree.markers.set_owner(owner)?;
            worktree.owner = owner.clone();
            match self.repo.branch_head(branch)? == Some(head) {
                // Its files have just been found to be those of that commit.
                true => worktree.point_head(&target).and_then(|()| worktree.release())?,
                false => worktree.turn_back()?,
            }
            return Ok(Some(worktree));
        }
        Ok(None)
    }

    /// An entry and an empty folder, marked so that `mend` fills it.
    fn register(&self, owner: &Owner, branch: &str) -> Result<Worktree> {
        let path = self.free_path(owner)?;
        self.git().args(["worktree", "add", "-q", "--no-checkout"]).arg(&path).arg(branch).run()?;
        let admin_dir = linked_git_dir(&path)
            .ok_or_else(|| anyhow!("git made no worktree at {}", path.display()))?;
        let checkout = Checkout { path, admin_dir: fs::canonicalize(&admin_dir)? };
        let worktree = Worktree::new(checkout, owner.clone());
        // With `extensions.worktreeConfig`, a bare repository's `core.bare` holds for its worktrees too.
        let config = worktree.checkout.git().config()?;
        if config.turns_on("extensions.worktreeConfig") && config.turns_on("core.bare") {
            worktree.git().args(["config", "--worktree", "core.bare", "false"]).run()?;
        }
        worktree.depart(&branch_ref(branch), None)?;
        worktree.markers.write(Marker::Unfurnished, "")?;
        worktree.markers.set_owner(owner)?;
        Ok(worktree)
    }

    /// A folder that git no longer knows may hold someone's files, and is passed over.
    fn free_path(&self, owner: &Owner) -> Result<PathBuf> {
        let registered = self.repo.checkouts().linked()?;
        let names: Box<dyn Iterator<Item = String>> = match owner.stage {
            None => Box::new(numbered("task")),
            Some(_) => Box::new((1..).map(|number| format!("work-{number}"))),
        };
        // A link to a neighbour of the repository may have the name of a group or a task.
        let beside = user_checkout(self.repo).as_deref().map(neighbours).transpose()?;
        let far = beside.iter().flatten().filter(|it| it.path.starts_with("../..")).collect_vec();
        let folder = owner.task.as_str().split('/').fold(self.root.clone(), |above, name| {
            let is_taken =
                above.join(name).is_symlink() || far.iter().any(|it| it.path.ends_with(name));
            above.join(if is_taken { format!("{name}+") } else { name.to_owned() })
        });
        let mut paths = names.map(|name| uniquely_named(&folder, &name));
        let is_free = |path: &PathBuf| {
            !registered.iter().any(|checkout| checkout.path == *path)
                && (!path.exists() || fs::remove_dir(path).is_ok())
        };
        Ok(paths.find(is_free).expect("the numbers never end"))
    }

    /// In the user's checkout, whose sparse patterns a new worktree inherits.
    fn git(&self) -> Git {
        let common_dir = self.repo.common_dir();
        match user_checkout(self.repo) {
            Some(checkout) => Git::at(&checkout),
            None => Git::at(common_dir).env("GIT_DIR", common_dir),
        }
    }
}

impl Worktree {
    fn can_be_handed_on(&self) -> Result<bool> {
        if !self.is_present() || self.markers.has(Marker::InTransit) || self.is_combining() {
            return Ok(false);
        }
        self.relink()?;
        self.reveal_hidden_edits()?;
        Ok(self.changes()?.is_empty() && !self.has_stranded_commit()?)
    }
}

/// `registry` is held until the worktree is occupied, so that nobody takes it over in between.
fn resume(
    worktree: Worktree,
    registry: Option<File>,
    branch: &str,
    source: Option<&Path>,
) -> Result<Worktree> {
    let busy = try_lock(&worktree.markers.path(Marker::Busy))?;
    drop(registry);
    let _busy = match busy {
        Some(busy) => busy,
        None if worktree.markers.has(Marker::Unfurnished) => worktree.occupy()?,
        // A live process is moving it.
        None => return Ok(worktree),
    };
    worktree.mend(branch, source)?;
    Ok(worktree)
}

/// A path in `folder` whose last part no other worktree or room has, in any clone. Tools such as
/// Docker Compose tell projects apart by it.
pub(super) fn uniquely_named(folder: &Path, name: &str) -> PathBuf {
    folder.join(format!("{name}-{}", &Digest::of_value(&folder.as_os_str()).as_str()[..8]))
}

/// `path` as git will record it, though its last parts may not exist yet.
pub fn real_path(path: &Path) -> PathBuf {
    let path = std::path::absolute(path).unwrap_or_else(|_| path.to_owned());
    let real =
        |folder: &Path| Some(folder.canonicalize().ok()?.join(path.strip_prefix(folder).ok()?));
    path.ancestors().find_map(real).unwrap_or_else(|| path.clone()).components().collect()
}

/// Without its `gitdir` file an entry is dead to git, however little of the rest gets deleted.
pub fn unregister(admin_dir: &Path) -> Result<()> {
    delete_file(admin_dir.join("gitdir"))?;
    delete_folder(admin_dir)
}
