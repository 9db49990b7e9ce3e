//! Tells what a run left in a worktree from what a person has done there since.

use std::collections::HashSet;

use super::Worktree;
use super::markers::Marker;
use crate::error::Result;
use crate::model::id::refs::branch_ref;
use crate::model::id::{Digest, ObjectId};

/// The executor and the tool commit under the person's name, so this marks their reflog entries.
pub const REFLOG_MARK: (&str, &str) = ("GIT_REFLOG_ACTION", "okstra");

part! {
    /// Who wrote what in a worktree: a person, the executor or a command.
    Worktree::authorship() -> Authorship { worktree }
}

impl Authorship<'_> {
    /// Whether a commit after `since` was made here by someone other than the executor or the tool.
    pub fn has_persons_commit(&self, branch: &str, since: &ObjectId) -> Result<bool> {
        let commits = self.worktree.repo()?.commits_between(since, &self.worktree.head()?)?;
        if commits.is_empty() {
            return Ok(false);
        }
        let log = ["log", "--walk-reflogs", "--no-show-signature", "--format=%H %gs"];
        let refs = ["--ignore-missing", "HEAD", &branch_ref(branch), "--"];
        let reflog = self.worktree.git_without_files().args(log).args(refs).text()?;
        let entries = reflog.lines().filter_map(|line| line.split_once(' '));
        let (ours, others): (HashSet<_>, HashSet<_>) =
            entries.partition(|(_, action)| action.starts_with(REFLOG_MARK.1));
        let names = |entries: &HashSet<(&str, &str)>, commit: &ObjectId| {
            entries.iter().any(|(id, _)| *id == commit.as_str())
        };
        Ok(commits.iter().any(|commit| names(&others, commit) && !names(&ours, commit)))
    }

    /// From now on, uncommitted changes here are the executor's.
    pub fn lend_to_executor(&self) -> Result<()> {
        self.worktree.markers.clear(Marker::Left)
    }

    /// The uncommitted changes that are here now are the executor's, and any others a person's.
    /// Only the first call after [`Self::lend_to_executor`] counts. `known` is a snapshot that
    /// has just been taken.
    pub fn record_executors_files(&self, known: Option<ObjectId>) -> Result<()> {
        if self.worktree.markers.has(Marker::Left) {
            return Ok(());
        }
        let files = Digest::of_value(&known.map_or_else(|| self.worktree.snapshot(), Ok)?);
        self.worktree.markers.write(Marker::Left, files.as_str())
    }

    /// From now on, uncommitted changes here are a person's.
    pub fn leave_to_person(&self) -> Result<()> {
        self.worktree.markers.write(Marker::Left, "")
    }

    /// A run that was killed noted nothing, so what is found after it counts as the executor's.
    pub fn has_persons_changes(&self) -> Result<bool> {
        let Some(left) = self.worktree.markers.text(Marker::Left)? else { return Ok(false) };
        let look = self.worktree.look()?;
        Ok(!look.changes().is_empty() && left != Digest::of_value(&look.snapshot()?).as_str())
    }
}
