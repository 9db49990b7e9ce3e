//! The push gate, over this repository's records.

use std::sync::Arc;

use crate::config::is_worker;
use crate::domain::error::Result;
use crate::domain::gate::{self, Lookup, TaskBranch, Tasks};
use crate::domain::id::{ObjectId, TaskName};
use crate::git::Repo;
use crate::store::Store;

/// `lines` is what git gives the hook on stdin.
pub fn pre_push(remote: &str, lines: &[u8]) -> Result<()> {
    let repo = Arc::new(Repo::discover()?);
    let push = repo.outgoing_push(remote, lines, is_worker())?;
    gate::require_open(&gate::judge(&push, &*repo, &Records(&Store::new(Arc::clone(&repo))))?)
}

pub struct Records<'a>(pub &'a Store);

impl Tasks for Records<'_> {
    fn branches(&self) -> Result<Vec<TaskBranch>> {
        self.0.branch_owners()
    }

    fn load(&self, task: &TaskName) -> Lookup {
        match self.0.tip(task).and_then(|tip| tip.map(|tip| self.0.load_at(task, &tip)).transpose())
        {
            Ok(Some(task)) => Lookup::Known(task.known_to_gate()),
            Ok(None) => Lookup::Missing,
            Err(error) => Lookup::Unreadable(error.message),
        }
    }

    fn waived_commits(&self) -> Result<Vec<ObjectId>> {
        let tasks =
            self.0.tips()?.into_iter().filter_map(|(name, tip)| self.0.load_at(&name, &tip).ok());
        Ok(tasks.flat_map(|task| task.known_to_gate().waived_commits).collect())
    }
}
