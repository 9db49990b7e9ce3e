//! Makes a commit of a tree that exists, with no worktree.

use super::Repo;
use crate::domain::error::Result;
use crate::domain::id::ObjectId;

impl Repo {
    /// In the user's name, and signed if their commits are. No ref moves.
    pub fn compose_commit(
        &self,
        tree: &ObjectId,
        parents: &[&ObjectId],
        message: &str,
    ) -> Result<ObjectId> {
        self.git()
            .args(["-c", "i18n.commitEncoding=UTF-8", "commit-tree", tree.as_str()])
            .args(self.git().signs_commits().then_some("-S"))
            .args(parents.iter().flat_map(|parent| ["-p", parent.as_str()]))
            .input(format!("{message}\n"))
            .object_id()
    }
}
