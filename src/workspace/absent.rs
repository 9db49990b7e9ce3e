//! Commits that a task's records name, and that the clone which has them has not sent.

use super::Workspace;
use crate::error::{Explain, Result, refused};
use crate::hint::{Flag, Verb};
use crate::model::task::Task;
use crate::model::text::{excerpt, listing};

impl Workspace {
    /// Records can be read without their commits, but nothing can be built on them.
    pub fn require_commits(&self, task: &Task) -> Result<()> {
        let mut absent = task.progress().foundations();
        absent.retain(|commit| !self.repo.has_commit(commit));
        if absent.is_empty() {
            return Ok(());
        }
        let naming = task
            .ledger
            .entries()
            .iter()
            .map(|entry| &entry.record)
            .find(|record| record.event.commits().iter().any(|commit| absent.contains(commit)));
        let who = naming.map_or("its author".to_owned(), |record| excerpt(&record.by, 80));
        let ids = absent.iter().map(|commit| commit.short());
        Err(refused!("this clone lacks commits that {} builds on: {}", task.name, listing(ids))
            .hint(
                task.to(Verb::Sync)
                    .flag(Flag::IncludePrivate)
                    .lead(format!("ask {who} to send them")),
            )
            .hint(task.to(Verb::Sync).lead("then fetch them here")))
    }
}
