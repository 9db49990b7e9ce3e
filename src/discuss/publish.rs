//! Completes and reopens a discussion, and puts its revisions' summaries into the memory.

use super::Table;
use crate::error::{Error, ErrorKind, Explain, Result};
use crate::model::discussion::{Completion, Discussion, Revision};
use crate::model::id::{Digest, TaskName};
use crate::model::record::discussion::{Edition, Registration, Step};
use crate::model::text::excerpt;
use crate::store::Addition;
use crate::store::memory::{About, Memory};
use crate::workspace::Workspace;

pub fn revision(workspace: &Workspace, task: &TaskName, edition: &Edition) -> Result<Revision> {
    workspace.store.json(task, &edition.digest)
}

impl Table<'_> {
    /// Publishes the draft that the person saw. Nothing that befalls its summary can undo that.
    pub fn complete(&mut self, completion: &Completion) -> Result<(Edition, Registration)> {
        self.decider.words(&completion.direction, "the direction")?;
        for risk in &completion.accepted_risks {
            self.decider.words(risk, "an accepted risk")?;
        }
        self.task = self.workspace.store.update(&self.task.name, |task| {
            let discussion = Discussion::of(task)?;
            let revision = discussion.complete(task, completion)?;
            let mut bytes = serde_json::to_vec_pretty(&revision)?;
            bytes.push(b'\n');
            let edition = Edition { number: revision.number, digest: Digest::of(&bytes) };
            if discussion.editions.last().is_some_and(|(last, _)| *last == edition) {
                return Ok(Addition::default());
            }
            Discussion::open(task)?;
            let published = Step::Published(edition).event(Some(self.decider.channel()));
            Ok(Addition { events: vec![published], files: vec![bytes] })
        })?;
        let edition = self.discussion()?.edition(&self.task, None)?.clone();
        let pending = |error: Error| Registration::Pending { reason: error.message() };
        let registration = self.remember(&edition, None).unwrap_or_else(pending);
        Ok((edition, registration))
    }

    /// Starts a new draft with all the current items.
    pub fn reopen(&mut self, reason: &str) -> Result<()> {
        let reason = self.decider.words(reason, "the reason")?;
        let event = Step::Reopened { reason }.event(Some(self.decider.channel()));
        self.task = self.workspace.store.update(&self.task.name, |task| {
            let discussion = Discussion::of(task)?;
            discussion.edition(task, None)?;
            Ok(discussion.is_complete.then(|| event.clone()))
        })?;
        Ok(())
    }

    /// Registers the revision's own summary, or `edited` in its place, and records how that went.
    pub fn remember(&mut self, edition: &Edition, edited: Option<&str>) -> Result<Registration> {
        let revision = revision(self.workspace, &self.task.name, edition)?;
        // The subject may be the very thing that had to be edited out.
        let about =
            edited.map_or(excerpt(&revision.subject(), 100), |_| self.task.name.to_string());
        let about = About {
            title: format!("{about} (revision {})", edition.number),
            kind: Some("discussion".to_owned()),
            project: Some(self.task.origin().project.clone()),
            source_key: Some(format!("{}@{}", revision.discussion, edition.digest.short())),
            ..About::default()
        };
        let memory = Memory::at(&self.workspace.settings.home);
        let registration = match memory.add(about, edited.unwrap_or(&revision.summary())) {
            Ok(added) => Registration::Registered { entry: added.entry.id },
            Err(error) if error.kind() == ErrorKind::BadInput => {
                Registration::Refused { reason: error.message() }
            }
            Err(error) => Registration::Pending { reason: error.message() },
        };
        let state = (edition.clone(), registration.clone());
        let step = Step::Remembered { revision: edition.digest.clone(), registration };
        self.task = self.workspace.store.update(&self.task.name, |task| {
            let is_new = !Discussion::of(task)?.editions.contains(&state);
            Ok(is_new.then(|| step.clone().event(None)))
        })?;
        Ok(state.1)
    }
}
