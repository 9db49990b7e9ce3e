//! Stops a run whose worker changed what it must not: records, or files it may only read.

use std::path::PathBuf;

use fs_err as fs;

use super::{Ask, Run};
use crate::error::{Result, refused};
use crate::hint::Verb;
use crate::model::id::{Digest, ObjectId, TaskName};
use crate::model::record::{Channel, Event};
use crate::model::roster::worker::Role;
use crate::model::text::listing;
use crate::store::task_ref;
use crate::view::spelling::spell;
use crate::worktree::Worktree;

/// How things stood before a call.
pub(super) struct Watch {
    tips: Vec<(TaskName, ObjectId)>,
    /// The files that tell git how to run in this worktree alone, with their content.
    steering: Vec<(PathBuf, Option<Vec<u8>>)>,
}

impl Run<'_> {
    pub(super) fn watch(&self) -> Result<Watch> {
        let workspace = self.session.workspace;
        let files: Vec<_> = self.worktree.into_iter().flat_map(Worktree::steering_files).collect();
        let steering = files.iter().map(|path| (path.clone(), fs::read(path).ok())).collect();
        Ok(Watch { tips: workspace.store.tips()?, steering })
    }

    pub(super) fn require_untampered(&self, watch: Watch, ask: &Ask) -> Result<()> {
        let mut changes = self.mend_steering(&watch)?;
        changes.extend(self.mend_records(&watch.tips)?);
        if let Some(worktree) =
            self.worktree.filter(|it| it.path == self.directory && ask.role != Role::Executor)
        {
            changes
                .extend(worktree.changes()?.tracked.iter().map(|path| path.display().to_string()));
            changes.extend(
                (worktree.head()? != ask.commits[0]).then(|| "the worktree's HEAD".to_owned()),
            );
        }
        if changes.is_empty() {
            return Ok(());
        }
        let error = refused!(
            "contract-violated: while {} ({}) ran, what it must not change was changed: {}",
            ask.seat.name,
            ask.role,
            listing(&changes),
        );
        self.note_violation();
        self.session.meter.halt(&error);
        Err(error)
    }

    /// Comes before git next runs in the worktree, as a setting there may start a program.
    fn mend_steering(&self, watch: &Watch) -> Result<Vec<String>> {
        let mut changes = Vec::new();
        for (path, before) in &watch.steering {
            // Claude Code's sandbox makes an empty file where it forbids one.
            let now = fs::read(path).unwrap_or_default();
            if now == before.as_deref().unwrap_or_default() {
                continue;
            }
            let local = &self.session.workspace.store.local;
            let copy =
                local.output(&self.task.name, &format!("undone-{}", Digest::of(&now).short()));
            local.write(&copy, &now)?;
            // Removed first, in case it has been made a link.
            fs::remove_file(path).ok();
            before.iter().try_for_each(|bytes| fs::write(path, bytes))?;
            let name = path.file_name().unwrap_or_default().display();
            changes.push(format!("the worktree's {name} (now restored; see {})", copy.display()));
        }
        Ok(changes)
    }

    /// Puts back records that were dropped or spoilt, and says what was wrong.
    fn mend_records(&self, before: &[(TaskName, ObjectId)]) -> Result<Vec<String>> {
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
                    spell(&earlier.to(Verb::Revoke))
                ));
            }
        }
        Ok(changes)
    }
}
