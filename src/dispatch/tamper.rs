//! Stops a run whose worker changed what it must not: hooks, config, records, or files it may only read.

use itertools::Itertools;

use super::{Ask, Run, Session};
use crate::domain::error::{Error, Result};
use crate::domain::id::{ObjectId, TaskName};
use crate::domain::record::{Channel, Event};
use crate::domain::text::excerpt;
use crate::domain::worker::Role;
use crate::store::task_ref;
use crate::worktree::guard::fingerprint;

/// Every task's tip before a call.
pub(super) struct Watch(Vec<(TaskName, ObjectId)>);

impl Session<'_> {
    /// Runs commands that a person approved, or the tool's own. They take turns across the
    /// clone, and what they do to hooks and config is not held against a worker.
    pub fn in_turn<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        let _turn = self.workspace.store.local.wait_for("checks")?;
        let untouched = self.guard_changes()?.is_empty();
        let outcome = work();
        if untouched {
            *self.guard.lock() = fingerprint(&self.workspace.repo)?;
        }
        outcome
    }

    fn guard_changes(&self) -> Result<Vec<String>> {
        Ok(fingerprint(&self.workspace.repo)?.changes_since(&self.guard.lock()))
    }
}

impl Run<'_> {
    pub(super) fn watch(&self) -> Result<Watch> {
        self.session.workspace.store.tips().map(Watch)
    }

    pub(super) fn require_untampered(&self, watch: &Watch, ask: &Ask) -> Result<()> {
        let mut changes = self.mend_records(watch)?;
        if !self.session.guard_changes()?.is_empty() {
            // Another stage's setup may be installing hooks just now.
            let _turn = self.session.workspace.store.local.wait_for("checks")?;
            changes.extend(self.session.guard_changes()?);
        }
        if let Some(worktree) = self.worktree.filter(|_| ask.role != Role::Executor) {
            changes
                .extend(worktree.changes()?.tracked.iter().map(|path| path.display().to_string()));
            changes.extend(
                (worktree.head()? != ask.commits[0]).then(|| "the worktree's HEAD".to_owned()),
            );
        }
        if changes.is_empty() {
            return Ok(());
        }
        let error = Error::refused(format!(
            "contract-violated: while {} ({}) ran, what it must not change was changed: {}",
            ask.seat.name,
            ask.role,
            excerpt(&changes.iter().join(", "), 400),
        ));
        self.note_violation();
        self.session.meter.halt(&error);
        Err(error)
    }

    /// Puts back records that were dropped or spoilt, and says what was wrong.
    fn mend_records(&self, Watch(before): &Watch) -> Result<Vec<String>> {
        let workspace = self.session.workspace;
        let now = workspace.store.tips()?;
        let mut changes = Vec::new();
        for (name, old) in before {
            let new =
                now.binary_search_by(|(other, _)| other.cmp(name)).ok().map(|index| &now[index].1);
            if new == Some(old) {
                continue;
            }
            let Ok(earlier) = workspace.store.load_at(name, old) else { continue };
            let later = new.and_then(|new| workspace.store.load_at(name, new).ok());
            let added = later.as_ref().and_then(|later| later.ledger.added_since(&earlier.ledger));
            let Some(added) = added else {
                workspace.store.set_ref(&task_ref(name), old)?;
                changes.push(format!("the records of {name} (now restored)"));
                continue;
            };
            let here = workspace.store.local.clone_id()?;
            let unseen_decision =
                added.iter().filter(|entry| entry.record.clone == here).any(|entry| {
                    match &entry.record.event {
                        Event::Waived(waiver) => waiver.channel != Channel::Terminal,
                        Event::Approved(approval) => approval.channel != Channel::Terminal,
                        _ => false,
                    }
                });
            if unseen_decision && *name == self.task.name {
                changes.push(format!(
                    "an approval or waiver was recorded without a terminal (if not by you: {})",
                    earlier.command("revoke")
                ));
            }
        }
        Ok(changes)
    }
}
