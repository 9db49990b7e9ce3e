//! Replays a branch's commits on another base, and holds a conflict while it is resolved.

use std::path::PathBuf;
use std::process::Output;

use fs_err as fs;

use super::Merged;
use super::commit::Combining;
use crate::error::Result;
use crate::model::id::ObjectId;
use crate::model::id::refs::branch_ref;
use crate::sys::git::{Git, nul_separated};

/// Stages paths as they are on disk, or as deleted.
const ADD: [&str; 4] = ["update-index", "--add", "--remove", "--replace"];

impl Combining<'_> {
    /// Replays the commits after `base` on `onto`. No other branch moves.
    pub fn rebase(&self, base: &ObjectId, onto: &ObjectId) -> Result<Merged> {
        let _busy = self.worktree.occupy()?;
        let (home, head) = (self.worktree.head_target()?, self.worktree.head()?);
        let mut arriving = self.worktree.paths_between(&head, onto)?;
        arriving.extend(self.paths_in_commits(base, &head)?);
        let git = self
            .rebasing()
            .args(["--merge", "--no-autosquash", "--no-autostash", "--no-update-refs"])
            .args(["--no-fork-point", "-q", "--onto", onto.as_str(), base.as_str()]);
        self.after_rebase_step(&self.worktree.travel(&home, onto, &arriving, git)?)
    }

    /// The tree of what git has merged so far, with the conflicting `paths` as they are on disk.
    /// Unlike a snapshot, it holds no other file that is lying about.
    pub fn merged_so_far(&self, paths: &[PathBuf]) -> Result<ObjectId> {
        let index = self.worktree.copy_index()?;
        self.worktree.git_with_index(&index).args(ADD).run_on(paths)?;
        self.worktree.git_with_index(&index).arg("write-tree").object_id()
    }

    /// Leaves the index at the tree `merged`, but for `paths`, which it takes from disk.
    pub fn stage_resolution(&self, merged: &ObjectId, paths: &[PathBuf]) -> Result<()> {
        self.worktree.git().args(ADD).run_on(paths)?;
        let staged = self.worktree.git().arg("write-tree").object_id()?;
        let mut others = self.worktree.repo()?.trees().changed_paths(merged, &staged)?;
        others.retain(|path| !paths.contains(path));
        if others.is_empty() {
            return Ok(());
        }
        let restore = ["--literal-pathspecs", "restore", "--staged", "--source", merged.as_str()];
        let from_stdin = ["--pathspec-from-file=-", "--pathspec-file-nul"];
        self.worktree.git().args(restore).args(from_stdin).input(nul_separated(&others)).run()
    }

    /// Commits the index as the merge that is in progress. False if a hook refuses it.
    pub fn conclude_merge(&self, message: &str) -> Result<bool> {
        let mut before = self.worktree.changes()?;
        // What is staged goes into the commit, so only the other edits are still there afterwards.
        before.tracked = self.worktree.git().args(["ls-files", "-z", "--modified"]).paths()?;
        let (output, hook_ran) =
            self.worktree.run_noting_hooks(self.worktree.committing(message))?;
        if hook_ran && output.status.success() {
            self.worktree.tidy_after_hooks(&before)?;
        }
        match output.status.code() {
            // Git's own faults end with 128.
            Some(code @ (0 | 1)) => Ok(code == 0),
            _ => Err(self.worktree.failure("commit", &output)),
        }
    }

    /// Goes on with what is staged.
    pub fn continue_rebase(&self) -> Result<Merged> {
        let folder = self.worktree.admin_dir().join("rebase-merge");
        let state = |name| fs::read_to_string(folder.join(name)).map(|it| it.trim().to_owned());
        let (home, last) = (state("head-name")?, state("orig-head")?.parse()?);
        let arriving = self.paths_in_commits(&self.worktree.head()?, &last)?;
        let git = self.rebasing().arg("--continue");
        self.after_rebase_step(&self.worktree.travel(&home, &last, &arriving, git)?)
    }

    /// Until the worktree is released, a crash undoes the merge or rebase that is in progress.
    pub fn hold(&self, branch: &str) -> Result<()> {
        self.worktree.depart(&branch_ref(branch), None)
    }

    /// Undoes the merge or rebase that is in progress.
    pub fn abandon(&self, branch: &str) -> Result<()> {
        self.hold(branch)?;
        self.worktree.turn_back()
    }

    /// The working files, conflict markers and all, as a commit that no ref names.
    pub fn snapshot_commit(&self) -> Result<ObjectId> {
        self.worktree.commit_tree(&self.worktree.snapshot()?, &[self.worktree.head()?], "Conflicts")
    }

    /// Gives these working files the content that `tree` has. The index stays as it is.
    pub fn take_files(&self, tree: &ObjectId, paths: &[PathBuf]) -> Result<()> {
        let mut entries = self.worktree.entries_between(&self.worktree.snapshot()?, tree)?;
        entries.retain(|(path, _)| paths.contains(path));
        let index = self.worktree.copy_index()?;
        self.worktree.write_entries(|| self.worktree.git_with_index(&index), &entries)
    }

    /// Forgets the merge or rebase that is in progress, and changes no file.
    pub(super) fn quit_combining(&self) -> Result<()> {
        if self.worktree.is_merging() {
            self.worktree.git().args(["merge", "--quit"]).run()?;
        }
        if !self.worktree.is_rebasing() {
            return Ok(());
        }
        let applying = self.worktree.admin_dir().join("rebase-apply/applying").exists();
        self.worktree.git().args([if applying { "am" } else { "rebase" }, "--quit"]).run()
    }

    /// The paths that any commit after `base` changes.
    fn paths_in_commits(&self, base: &ObjectId, head: &ObjectId) -> Result<Vec<PathBuf>> {
        let commits =
            self.worktree.git().args(["rev-list", &format!("{base}..{head}"), "--"]).bytes()?;
        let names = ["diff-tree", "--stdin", "-r", "-z", "--name-only", "--no-commit-id"];
        self.worktree.git().args(names).arg("--no-renames").input(commits).paths()
    }

    fn rebasing(&self) -> Git {
        let settings =
            ["rerere.enabled=false", "rebase.rebaseMerges=false", "merge.directoryRenames=false"];
        self.worktree.git().env("GIT_EDITOR", ":").settings(&settings).arg("rebase")
    }

    fn after_rebase_step(&self, output: &Output) -> Result<Merged> {
        if output.status.success() {
            return Ok(Merged::Clean(self.worktree.head()?));
        }
        if let Some(paths) = self.conflicts()?.filter(|paths| !paths.is_empty()) {
            return Ok(Merged::Conflict(paths));
        }
        self.worktree.turn_back()?;
        Err(self.worktree.failure("rebase", output))
    }
}
