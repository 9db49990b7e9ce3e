//! Which branch belongs to which task.

use super::Store;
use crate::domain::error::Result;
use crate::domain::gate::TaskBranch;

impl Store {
    /// Every task branch and stage branch. An unreadable task has none.
    pub fn branch_owners(&self) -> Result<Vec<TaskBranch>> {
        let mut owners = Vec::new();
        for task in self.tips()?.iter().filter_map(|(name, tip)| self.load_at(name, tip).ok()) {
            let owned = |branch: &str| TaskBranch {
                task: task.name.clone(),
                branch: branch.to_owned(),
                base: task.base().clone(),
            };
            owners.extend(task.branches().map(owned));
        }
        Ok(owners)
    }
}
