//! Moves a worktree's `HEAD` and files, in such a way that a crash half-way can be mended.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use super::Worktree;
use super::notes::Note;
use crate::domain::error::{Error, Result};
use crate::domain::id::ObjectId;
use crate::domain::refs::branch_ref;
use crate::domain::text::shell_word;
use crate::files::lock;
use crate::git::Repo;

impl Worktree {
    /// Puts `HEAD` on `branch` at `commit`, with that commit's files. Untracked files stay.
    pub fn reset_to(&self, branch: &str, commit: &ObjectId) -> Result<()> {
        let _busy = self.occupy()?;
        self.move_branch(branch, commit, None)?;
        self.notes.write(Note::InTransit, branch_ref(branch))?;
        self.check_out(&branch_ref(branch))?;
        self.notes.clear(Note::InTransit)
    }

    /// Puts `HEAD` on `branch` at `commit`, and leaves every working file as it is.
    pub fn uncommit_to(&self, branch: &str, commit: &ObjectId) -> Result<()> {
        self.move_branch(branch, commit, self.checkout.head()?.commit.as_ref())?;
        self.point_head(&branch_ref(branch))?;
        self.git().args(["reset", "-q", "--mixed", "HEAD", "--"]).run()
    }

    /// Runs `run` while this clean worktree holds `base`, and those paths of the overlay commit.
    /// Untracked files that `run` leaves become by-products.
    pub fn with_other_content<T>(
        &self,
        base: &ObjectId,
        overlay: Option<(&ObjectId, &[PathBuf])>,
        run: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        let _busy = self.occupy()?;
        if self.is_combining() || !self.changes()?.is_empty() {
            return Err(self.dirty_refusal());
        }
        self.notes.write(Note::InTransit, self.head_target()?)?;
        let outcome = self.swapping(base, overlay, run)?;
        self.notes.clear(Note::InTransit)?;
        outcome
    }

    /// The same, for use inside [`Self::with_other_content`].
    pub fn with_yet_other_content<T>(
        &self,
        base: &ObjectId,
        overlay: Option<(&ObjectId, &[PathBuf])>,
        run: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        self.swapping(base, overlay, run)?
    }

    /// The outer error means that the files are not back.
    fn swapping<T>(
        &self,
        base: &ObjectId,
        overlay: Option<(&ObjectId, &[PathBuf])>,
        run: impl FnOnce() -> Result<T>,
    ) -> Result<Result<T>> {
        let home = self.head_target()?;
        let differing = self.entries_between(base, &self.head()?)?;
        let mut swapped: Vec<PathBuf> = differing.into_iter().map(|(path, _)| path).collect();
        let mut overlaid = Vec::new();
        if let Some((commit, paths)) = overlay {
            overlaid = self.entries_between(base, commit)?;
            overlaid.retain(|(file, _)| paths.iter().any(|path| file.starts_with(path)));
            swapped.extend(overlaid.iter().map(|(path, _)| path.clone()));
        }

        let away = self.freshening(&swapped, || {
            self.check_out(base.as_str())?;
            self.write_entries(|| self.git(), &overlaid)
        });
        let outcome = away.and_then(|()| run());
        self.clear_stale_locks(None)?;
        self.freshening(&swapped, || self.check_out(&home))?;
        self.note_byproducts(&self.changes()?.untracked)?;
        Ok(outcome)
    }

    /// Refuses if another worktree, such as the user's own, has `branch` checked out.
    pub fn require_free(&self, branch: &str) -> Result<()> {
        refuse_if_checked_out(&self.repo()?, branch, Some(self.admin_dir()))
    }

    /// Tells other processes that the files are in transit for a live reason.
    pub(super) fn occupy(&self) -> Result<File> {
        lock(&self.notes.path(Note::Busy))
    }

    /// The full name of the branch, or the commit where `HEAD` is detached.
    pub(super) fn head_target(&self) -> Result<String> {
        match self.branch()? {
            Some(branch) => Ok(branch_ref(&branch)),
            None => Ok(self.head()?.to_string()),
        }
    }

    /// Overwrites tracked files with those of `target`, a branch's full name or a commit.
    pub(super) fn check_out(&self, target: &str) -> Result<()> {
        self.point_head(target)?;
        self.git()
            .args(["-c", "checkout.workers=0", "reset", "-q", "--hard", "HEAD", "--"])
            .run()?;
        self.update_submodules()
    }

    pub(super) fn point_head(&self, target: &str) -> Result<()> {
        if self.head_target().is_ok_and(|current| current == target) {
            return Ok(());
        }
        let verb: &[&str] = if target.starts_with("refs/") {
            &["symbolic-ref"]
        } else {
            &["update-ref", "--no-deref"]
        };
        self.git().args(verb).args(["HEAD", target]).run()
    }

    pub(super) fn dirty_refusal(&self) -> Error {
        Error::refused(format!("{} has uncommitted changes", self.path.display()))
            .hint(format!("commit or remove them; see: {}", self.command("status")))
    }

    /// Commits that this would strand are saved, except `in_files`, whose content stays here.
    fn move_branch(
        &self,
        branch: &str,
        commit: &ObjectId,
        in_files: Option<&ObjectId>,
    ) -> Result<()> {
        let repo = self.repo()?;
        self.require_free(branch)?;
        let head = self.checkout.head()?;
        let tip = repo.branch_head(branch)?;
        for left in head.commit.iter().filter(|_| head.branch.is_none()).chain(&tip) {
            if Some(left) != in_files
                && !repo.reaches(commit, left)?
                && !self.is_kept(left, Some(branch))?
            {
                self.keep(left)?;
            }
        }
        self.quit_rebase()?;
        if tip.as_ref() == Some(commit) {
            return Ok(());
        }
        let old = tip.as_ref().map_or("", ObjectId::as_str);
        self.git().args(["update-ref", &branch_ref(branch), commit.as_str(), old]).run()
    }

    /// Gives each file that `replace` rewrites a later second than it had. Python's bytecode
    /// cache, for one, takes a file of the same size and second for the same file.
    fn freshening(&self, paths: &[PathBuf], replace: impl FnOnce() -> Result<()>) -> Result<()> {
        let files: Vec<PathBuf> = paths.iter().map(|path| self.path.join(path)).collect();
        let before: Vec<_> = files.iter().map(|file| modified(file)).collect();
        replace()?;
        for (file, before) in files.iter().zip(before) {
            if let (Some(before), Some(after)) = (before, modified(file))
                && after != before
                && after.as_secs() <= before.as_secs()
            {
                let later = UNIX_EPOCH + Duration::from_secs(before.as_secs() + 1);
                File::open(file)?.set_modified(later)?;
            }
        }
        Ok(())
    }
}

/// `own` is the git directory of the worktree that may hold the branch.
pub fn refuse_if_checked_out(repo: &Repo, branch: &str, own: Option<&Path>) -> Result<()> {
    let holders = repo.checkouts_of(branch)?;
    let Some(holder) = holders.iter().find(|holder| Some(&*holder.admin_dir) != own) else {
        return Ok(());
    };
    let place = holder.path.to_string_lossy();
    let hint = if holder.path.exists() {
        format!("git -C {} switch --detach", shell_word(&place))
    } else {
        "that folder is gone, so let git forget it: git worktree prune".to_owned()
    };
    Err(Error::refused(format!("branch {branch} is checked out in {place}")).hint(hint))
}

fn modified(file: &Path) -> Option<Duration> {
    let metadata = file.symlink_metadata().ok().filter(|metadata| metadata.is_file())?;
    metadata.modified().ok()?.duration_since(SystemTime::UNIX_EPOCH).ok()
}
