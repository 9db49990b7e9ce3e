//! Replays a branch's commits on another base, and holds a conflict while it is resolved.

use std::path::PathBuf;
use std::process::Output;

use super::index::nul_separated;
use super::notes::Note;
use super::{Merged, Worktree};
use crate::domain::error::Result;
use crate::domain::id::ObjectId;
use crate::domain::refs::branch_ref;
use crate::git::Git;

impl Worktree {
    /// Replays the commits after `base` on `onto`. No other branch moves.
    pub fn rebase(&self, base: &ObjectId, onto: &ObjectId) -> Result<Merged> {
        let _busy = self.occupy()?;
        self.make_way_for(onto)?;
        let had_work = !self.changes()?.is_empty();
        self.notes.write(Note::InTransit, self.head_target()?)?;
        let git = self
            .rebasing()
            .args(["--merge", "--no-autosquash", "--no-autostash", "--no-update-refs"])
            .args(["--no-fork-point", "-q", "--onto", onto.as_str(), base.as_str()]);
        let output = self.run_with_hooks(git)?;
        if !(output.status.success() || had_work || self.is_rebasing()) {
            self.turn_back(onto)?;
        }
        self.after_rebase_step(&output)
    }

    /// The tree of what git has merged so far, with the conflicting `paths` as they are on disk.
    /// Unlike a snapshot, it holds no other file that is lying about.
    pub fn merged_so_far(&self, paths: &[PathBuf]) -> Result<ObjectId> {
        let index = self.copy_index()?;
        add(self.git_with_index(&index), paths)?;
        self.git_with_index(&index).arg("write-tree").object_id()
    }

    /// Leaves the index at the tree `merged`, but for `paths`, which it takes from disk.
    pub fn stage_resolution(&self, merged: &ObjectId, paths: &[PathBuf]) -> Result<()> {
        add(self.git(), paths)?;
        let staged = self.git().arg("write-tree").object_id()?;
        let mut others = self.repo()?.changed_paths(merged, &staged)?;
        others.retain(|path| !paths.contains(path));
        if others.is_empty() {
            return Ok(());
        }
        self.git()
            .args(["--literal-pathspecs", "restore", "--staged", "--source", merged.as_str()])
            .args(["--pathspec-from-file=-", "--pathspec-file-nul"])
            .input(nul_separated(&others))
            .run()
    }

    /// Commits the index as the merge that is in progress. False if a hook refuses it.
    pub fn conclude_merge(&self, message: &str) -> Result<bool> {
        let output = self.run_with_hooks(self.committing(message))?;
        match output.status.code() {
            // Git's own faults end with 128.
            Some(code @ (0 | 1)) => Ok(code == 0),
            _ => Err(self.failure("commit", &output)),
        }
    }

    /// Goes on with what is staged.
    pub fn continue_rebase(&self) -> Result<Merged> {
        self.after_rebase_step(&self.run_with_hooks(self.rebasing().arg("--continue"))?)
    }

    /// From now until [`Self::release`], a crash undoes the merge or rebase that is in progress.
    pub fn hold(&self, branch: &str) -> Result<()> {
        self.notes.write(Note::InTransit, branch_ref(branch))
    }

    pub fn release(&self) -> Result<()> {
        self.notes.clear(Note::InTransit)
    }

    /// Undoes the merge or rebase that is in progress.
    pub fn abandon(&self, branch: &str) -> Result<()> {
        self.quit_rebase()?;
        self.check_out(&branch_ref(branch))?;
        self.release()
    }

    /// The working files, conflict markers and all, as a commit that no ref names.
    pub fn snapshot_commit(&self) -> Result<ObjectId> {
        self.commit_tree(&self.snapshot()?, &[self.head()?], "Conflicts")
    }

    /// Gives these working files the content that `tree` has. The index stays as it is.
    pub fn take_files(&self, tree: &ObjectId, paths: &[PathBuf]) -> Result<()> {
        let mut entries = self.entries_between(&self.snapshot()?, tree)?;
        entries.retain(|(path, _)| paths.contains(path));
        let index = self.copy_index()?;
        self.write_entries(|| self.git_with_index(&index), &entries)
    }

    pub(super) fn quit_rebase(&self) -> Result<()> {
        if !self.is_rebasing() {
            return Ok(());
        }
        let applying = self.admin_dir().join("rebase-apply/applying").exists();
        self.git().args([if applying { "am" } else { "rebase" }, "--quit"]).run()
    }

    fn rebasing(&self) -> Git {
        let settings =
            ["rerere.enabled=false", "rebase.rebaseMerges=false", "merge.directoryRenames=false"];
        let git = self.git().env("GIT_EDITOR", ":");
        git.args(settings.iter().flat_map(|setting| ["-c", setting])).arg("rebase")
    }

    fn after_rebase_step(&self, output: &Output) -> Result<Merged> {
        if output.status.success() {
            self.update_submodules()?;
            self.release()?;
            return Ok(Merged::Clean(self.head()?));
        }
        if let Some(paths) = self.conflicts()?.filter(|paths| !paths.is_empty()) {
            return Ok(Merged::Conflict(paths));
        }
        if self.is_rebasing() {
            self.git().args(["rebase", "--abort"]).run()?;
        }
        self.release()?;
        Err(self.failure("rebase", output))
    }
}

/// Stages `paths` as they are on disk, or as deleted.
fn add(git: Git, paths: &[PathBuf]) -> Result<()> {
    git.args(["update-index", "--add", "--remove", "--replace", "-z", "--stdin"])
        .input(nul_separated(paths))
        .run()
}
