//! Draws a run's progress.

use std::collections::HashMap;

use parking_lot::Mutex;

use super::terminal;
use crate::dispatch::Progress;

#[derive(Default)]
pub struct Display {
    labels: Mutex<HashMap<u64, String>>,
}

impl Display {
    pub fn show(&self, progress: Progress) {
        match progress {
            Progress::RunStarted { number, phase, stage } => {
                let stage = stage.map(|stage| format!(", stage {stage}")).unwrap_or_default();
                terminal::note(format!("{phase}{stage} (run {number})"));
            }
            Progress::RunFinished { summary, .. } => terminal::note(format!("  {summary}")),
            Progress::Started { id, who, what, .. } => {
                drop(self.labels.lock().insert(id, format!("{who} {what}")))
            }
            Progress::Ended { id, outcome, .. } => {
                terminal::note(format!(
                    "  {}: {outcome}",
                    self.labels.lock().remove(&id).unwrap_or_default()
                ));
            }
            Progress::Notice(text) => terminal::note(text),
            Progress::Rendered { seat, role, command_line, prompt } => {
                terminal::out(format!("=== {seat} ({role})\n$ {command_line}\n\n{prompt}\n"));
            }
            Progress::Doing { .. } => {}
        }
    }
}
