//! Text that a person attaches to a task. No run reads it.

use chrono::{DateTime, Utc};
use serde::Serialize;

use super::decider::Decider;
use crate::error::Result;
use crate::model::record::Event;
use crate::model::record::ledger::{At, events};
use crate::model::task::Task;
use crate::workspace::Workspace;

#[derive(Serialize)]
pub struct Note {
    pub at: DateTime<Utc>,
    pub by: String,
    pub text: String,
}

pub fn attach(workspace: &Workspace, task: &Task, text: &str, decider: Decider) -> Result<Task> {
    workspace.store.append(&task.name, Event::Noted { text: decider.words(text, "the note")? })
}

/// Oldest first.
pub fn notes(task: &Task) -> Vec<Note> {
    let note = |text: At<String>| {
        let record = &text.entry.record;
        Note { at: record.at, by: record.by.clone(), text: text.value.clone() }
    };
    events!(task.ledger, Event::Noted { text } => text).map(note).collect()
}
