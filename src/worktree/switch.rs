//! Puts a worktree's `HEAD` on another branch or commit.

use std::path::Path;

use super::Worktree;
use crate::error::{Explain, Result, refused};
use crate::model::id::ObjectId;
use crate::model::id::refs::branch_ref;
use crate::model::text::shell_word;
use crate::sys::git::Repo;

impl Worktree {
    /// Puts `HEAD` on `branch` at `commit`, with that commit's files. An uncommitted change
    /// stays in place, or is saved and named if it is in the way.
    pub fn reset_to(&self, branch: &str, commit: &ObjectId) -> Result<()> {
        let _busy = self.occupy()?;
        let tip = self.leave_tip(branch, commit, None)?;
        self.depart(&self.head_target()?, Some(commit))?;
        self.replace_files(commit, Some(commit))
            .and_then(|()| self.set_branch(branch, tip.as_ref(), commit))
            .or_else(|error| self.turn_back().and(Err(error)))?;
        self.update_submodules()?;
        self.release()
    }

    /// Puts `HEAD` on `branch` at `commit`, and leaves every working file as it is.
    pub fn uncommit_to(&self, branch: &str, commit: &ObjectId) -> Result<()> {
        let tip = self.leave_tip(branch, commit, self.position()?.commit.as_ref())?;
        self.combining().quit_combining()?;
        self.set_branch(branch, tip.as_ref(), commit)?;
        self.git().args(["reset", "-q", "--mixed", "HEAD", "--"]).run()
    }

    /// Refuses if another worktree, such as the user's own, has `branch` checked out.
    pub fn require_free(&self, branch: &str) -> Result<()> {
        refuse_if_checked_out(self.repo()?, branch, Some(self.admin_dir()))
    }

    /// The full name of the branch, or the commit where `HEAD` is detached.
    pub(super) fn head_target(&self) -> Result<String> {
        self.branch()?.map_or_else(|| Ok(self.head()?.to_string()), |it| Ok(branch_ref(&it)))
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

    /// Saves the commits that a move of `branch` to `commit` would strand, except `in_files`,
    /// whose content stays here. Returns the branch's tip.
    fn leave_tip(
        &self,
        branch: &str,
        commit: &ObjectId,
        in_files: Option<&ObjectId>,
    ) -> Result<Option<ObjectId>> {
        let repo = self.repo()?;
        self.require_free(branch)?;
        let head = self.position()?;
        let tip = repo.branch_head(branch)?;
        for left in head.commit.iter().filter(|_| head.branch.is_none()).chain(&tip) {
            if Some(left) != in_files
                && !repo.reaches(commit, left)?
                && !self.is_kept(left, Some(branch))?
            {
                self.keep(left)?;
            }
        }
        Ok(tip)
    }

    /// Fails if the branch has left `tip` meanwhile.
    fn set_branch(&self, branch: &str, tip: Option<&ObjectId>, commit: &ObjectId) -> Result<()> {
        let name = branch_ref(branch);
        if tip != Some(commit) {
            let old = tip.map_or("", ObjectId::as_str);
            self.git().args(["update-ref", &name, commit.as_str(), old]).run()?;
        }
        self.point_head(&name)
    }
}

/// `own` is the git directory of the worktree that may hold the branch.
pub fn refuse_if_checked_out(repo: &Repo, branch: &str, own: Option<&Path>) -> Result<()> {
    let holders = repo.checkouts().of_branch(branch)?;
    let Some(holder) = holders.iter().find(|holder| Some(&*holder.admin_dir) != own) else {
        return Ok(());
    };
    let place = holder.path.to_string_lossy();
    let hint = if holder.path.exists() {
        format!("git -C {} switch --detach", shell_word(&place))
    } else {
        "that folder is gone, so let git forget it: git worktree prune".to_owned()
    };
    Err(refused!("branch {branch} is checked out in {place}").hint(hint))
}
