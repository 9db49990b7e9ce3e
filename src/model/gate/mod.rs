//! The push gate: which pushed commits are a task's, and whether a verdict or waiver covers them.
//!
//! [`judge`] serves `pre-push`, `gate` and `pre-receive` alike. It sees git through [`History`]
//! and the records through [`Tasks`], and loads only the tasks that the push points at.

mod cover;
mod graph;
pub(crate) mod judge;
mod owners;
mod push;
mod refusal;
#[cfg(test)]
mod tests;
mod trailer;

pub use judge::judge;
pub use push::{Push, RefLine, Update, is_exempt, parse_pre_push, parse_pre_receive};
pub use refusal::{Ground, Refusal, require_open};
pub use trailer::{TASK_TRAILER, task_trailers};

use super::id::{ObjectId, TaskName};
use crate::error::Result;

/// What the gate asks of git.
pub trait History {
    /// The commits that `tips` reach and `hidden` do not, parents first.
    fn range(&self, tips: &[ObjectId], hidden: &[ObjectId]) -> Result<Vec<Commit>>;
    /// The first-parent line of `tip`, down to what `base` reaches.
    fn first_parents(&self, tip: &ObjectId, base: &ObjectId) -> Result<Vec<ObjectId>>;
    /// Local and remote-tracking branches, the latter without their remote's name.
    fn branch_tips(&self) -> Result<Vec<(String, ObjectId)>>;
    /// A commit's tree, or nothing if the commit is not in this clone.
    fn tree(&self, commit: &ObjectId) -> Option<ObjectId>;
    fn reaches(&self, tip: &ObjectId, ancestor: &ObjectId) -> Result<bool>;
    /// The tree of a three-way merge of commits, or nothing on a conflict.
    fn clean_merge(
        &self,
        base: &ObjectId,
        ours: &ObjectId,
        theirs: &ObjectId,
    ) -> Result<Option<ObjectId>>;
    /// The tree that merging these commits gives unaided, or nothing on a conflict.
    fn automatic_merge(&self, parents: &[ObjectId]) -> Result<Option<ObjectId>>;
    /// The commits whose parents a shallow clone has cut off.
    fn shallow_commits(&self) -> Result<Vec<ObjectId>>;
}

#[derive(Debug, Clone)]
pub struct Commit {
    pub id: ObjectId,
    pub tree: ObjectId,
    pub parents: Vec<ObjectId>,
    pub message: String,
}

/// What the gate asks of the records. Each method is called only when its answer is needed.
pub trait Tasks {
    /// Every task branch and stage branch.
    fn branches(&self) -> Result<Vec<TaskBranch>>;
    fn load(&self, task: &TaskName) -> Lookup;
    /// Commits that are waived whatever task they belong to, or none.
    fn waived_commits(&self) -> Result<Vec<ObjectId>>;
}

#[derive(Debug, Clone)]
pub struct TaskBranch {
    pub task: TaskName,
    /// Without `refs/heads/`.
    pub branch: String,
    pub base: ObjectId,
}

#[derive(Debug, Clone)]
pub enum Lookup {
    Known(Known),
    Missing,
    Unreadable(String),
}

/// What a task's records say about its commits. Its base and branches are in [`TaskBranch`].
#[derive(Debug, Clone, Default)]
pub struct Known {
    /// Accepted verdicts under a standing approval, and waivers.
    pub covers: Vec<Cover>,
    /// Verdicts that a later revision voided. They still count once their content has landed.
    pub superseded: Vec<Cover>,
    pub waived_commits: Vec<ObjectId>,
    pub rejections: Vec<Rejection>,
}

/// The newest verdict on `tree` does not accept it, and nobody has waived it since.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Rejection {
    pub base: ObjectId,
    pub tree: ObjectId,
    /// The covers that were given without knowledge of it.
    pub older: Vec<Cover>,
}

/// The change from `base` to `head` was verified or waived.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Cover {
    pub base: ObjectId,
    pub head: ObjectId,
}
