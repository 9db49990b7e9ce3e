//! Takes the working files as a tree, keeps them under a ref, and puts them back.

use std::collections::HashSet;
use std::path::PathBuf;

use super::markers::Marker;
use super::status::{StatusLine, stage};
use super::{Changes, Worktree};
use crate::NAME;
use crate::error::Result;
use crate::model::id::refs::{HEADS, saved_ref};
use crate::model::id::{Digest, ObjectId};
use crate::model::text::printable;

/// All that a worktree holds, as objects.
#[derive(serde::Serialize)]
struct Holdings {
    head: ObjectId,
    /// The index, where it has content that is neither in `head` nor in `files`.
    staged: Option<ObjectId>,
    files: ObjectId,
}

/// One look at the files, which answers several questions as long as nothing has changed them.
pub struct Look<'a> {
    worktree: &'a Worktree,
    pub(super) status: Vec<StatusLine>,
}

impl Look<'_> {
    pub fn changes(&self) -> Changes {
        Changes::of(&self.status)
    }

    pub fn snapshot(&self) -> Result<ObjectId> {
        self.worktree.tree_with(&self.status)
    }
}

impl Worktree {
    /// The tree of the working files, less ignored ones and by-products. The index stays as it is.
    pub fn snapshot(&self) -> Result<ObjectId> {
        self.tree_with(&self.status()?)
    }

    pub fn look(&self) -> Result<Look<'_>> {
        Ok(Look { worktree: self, status: self.status()? })
    }

    /// Keeps the working files, the index and `HEAD` under a new ref, and returns its name.
    /// The files are its tree; an index that differs from them is its second parent.
    pub fn save(&self, reason: &str) -> Result<String> {
        let state = self.state()?;
        let mut parents = vec![state.head.clone()];
        if let Some(staged) = &state.staged {
            parents.push(self.commit_tree(staged, &parents, "Staged changes")?);
        }
        let name = self.keep(&self.commit_tree(&state.files, &parents, reason)?)?;
        self.markers.write(Marker::Saved, Digest::of_value(&state).as_str())?;
        Ok(name)
    }

    /// Restores tracked `paths` to `HEAD` and deletes untracked ones. Save first.
    pub fn discard(&self, paths: &[PathBuf]) -> Result<()> {
        let paths: HashSet<_> = paths.iter().map(PathBuf::as_path).collect();
        let mut changes = self.work()?;
        changes.retain(|change| change.path.ancestors().any(|path| paths.contains(path)));
        self.refuse_foreign(&changes)?;
        let mut entries = Vec::new();
        for change in changes {
            match change.at_head {
                Some(entry) => entries.push((change.path, entry)),
                None => self.delete_file(&change.path)?,
            }
        }
        self.write_entries(|| self.git(), &entries)?;
        if entries.iter().any(|(_, entry)| entry.is_submodule()) {
            self.update_submodules()?;
        }
        Ok(())
    }

    /// Makes the working files equal `tree`. `HEAD` stays, and changes that differ are saved first.
    pub fn restore(&self, tree: &ObjectId) -> Result<()> {
        let changes = self.status()?;
        let entries = self.entries_between(&self.tree_with(&changes)?, tree)?;
        if entries.is_empty() {
            return Ok(());
        }
        if changes.iter().any(|change| !change.byproduct) {
            self.save("Changes that an earlier result replaced")?;
        }
        let index = self.copy_index()?;
        self.write_entries(|| self.git_with_index(&index), &entries)?;
        if !self.is_combining() && changes.iter().any(|change| change.staged) {
            self.git().args(["reset", "-q", "--mixed", "HEAD", "--"]).run()?;
        }
        self.forget_byproducts(&entries.into_iter().map(|(path, _)| path).collect::<Vec<_>>())
    }

    /// Whether `HEAD` is detached at a commit that no ref reaches.
    pub fn has_stranded_commit(&self) -> Result<bool> {
        let head = self.position()?;
        match (head.branch, head.commit) {
            (None, Some(commit)) => Ok(!self.is_kept(&commit, None)?),
            _ => Ok(false),
        }
    }

    /// Keeps each commit that was made on a detached `HEAD` and then left. Only this worktree's
    /// reflog holds it, and that goes with the worktree.
    pub(super) fn keep_left_commits(&self) -> Result<()> {
        let log = ["log", "--walk-reflogs", "--no-show-signature", "--format=%gs", "HEAD", "--"];
        // A worktree that was never filled, or has lost its branch, has no reflog to read.
        let reflog = self.git_without_files().args(log).text().unwrap_or_default();
        let left = reflog.lines().filter_map(|line| line.strip_prefix("checkout: moving from "));
        for commit in left.filter_map(|rest| rest.split(' ').next()?.parse::<ObjectId>().ok()) {
            if self.repo()?.has_commit(&commit) && !self.is_kept(&commit, None)? {
                self.keep(&commit)?;
            }
        }
        Ok(())
    }

    /// Whether a ref other than `branch` reaches `commit`.
    pub(super) fn is_kept(&self, commit: &ObjectId, branch: Option<&str>) -> Result<bool> {
        let list =
            ["for-each-ref", "--count=2", "--format=%(refname)", "--contains", commit.as_str()];
        let places = ["refs/heads", "refs/remotes", "refs/tags", "refs/okstra"];
        let names = self.git_without_files().args(list).args(places).text()?;
        Ok(names.lines().any(|name| branch.is_none() || name.strip_prefix(HEADS) != branch))
    }

    pub(super) fn keep(&self, commit: &ObjectId) -> Result<String> {
        let time = chrono::Utc::now().format("%Y%m%d-%H%M%S");
        let name = saved_ref(&self.owner.task, &format!("{time}-{}", commit.short()));
        self.repo()?.clear_stale_ref_lock(&name)?;
        self.git_without_files().args(["update-ref", &name, commit.as_str()]).run()?;
        Ok(name)
    }

    /// Whether the last `save` holds all that is here now.
    pub(super) fn is_saved(&self) -> Result<bool> {
        let digest = Digest::of_value(&self.state()?);
        Ok(self.markers.text(Marker::Saved)?.as_deref() == Some(digest.as_str()))
    }

    /// Whether the index differs from `HEAD`. It needs no working file.
    pub(super) fn has_staged_changes(&self) -> Result<bool> {
        let same = ["diff-index", "--cached", "--quiet", "HEAD", "--"];
        Ok(self.has_index()
            && self.git_without_files().args(same).output()?.status.code() == Some(1))
    }

    fn state(&self) -> Result<Holdings> {
        let changes = self.status()?;
        let files = self.tree_with(&changes)?;
        let work: Vec<StatusLine> =
            changes.into_iter().filter(|change| !change.byproduct).collect();
        self.refuse_foreign(&work)?;
        // An index with conflicts is no tree, and its stages come from commits.
        let differs = work.iter().any(|change| change.staged && change.unstaged)
            && !work.iter().any(|change| change.unmerged);
        let staged = differs.then(|| self.index_tree()).transpose()?;
        Ok(Holdings { head: self.head()?, staged, files })
    }

    fn tree_with(&self, changes: &[StatusLine]) -> Result<ObjectId> {
        if !self.is_present() && self.has_staged_changes()? {
            // What is left of a deleted folder is its index, unless that has conflicts.
            if let Ok(tree) = self.index_tree() {
                return Ok(tree);
            }
        }
        if changes.iter().all(|change| change.byproduct) {
            return self.repo()?.tree_of(&self.head()?);
        }
        let index = self.copy_index()?;
        let git = || self.git_with_index(&index);
        stage(git, changes)?;
        git().arg("write-tree").object_id()
    }

    fn index_tree(&self) -> Result<ObjectId> {
        let index = self.copy_index()?;
        self.git_without_files().env("GIT_INDEX_FILE", &index).arg("write-tree").object_id()
    }

    pub(super) fn commit_tree(
        &self,
        tree: &ObjectId,
        parents: &[ObjectId],
        text: &str,
    ) -> Result<ObjectId> {
        let mut git = self.git_without_files();
        for role in ["AUTHOR", "COMMITTER"] {
            git = git.env(&format!("GIT_{role}_NAME"), NAME);
            git = git.env(&format!("GIT_{role}_EMAIL"), "okstra@localhost");
        }
        git.args(["commit-tree", "--no-gpg-sign", tree.as_str()])
            .args(parents.iter().flat_map(|parent| ["-p", parent.as_str()]))
            .input(format!("{}\n", printable(text)))
            .object_id()
    }
}
