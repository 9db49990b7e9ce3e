//! The calls of a run, kept on disk until its manifest is recorded. What a killed run paid for is
//! then listed by the next run in its place.

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::atomic::AtomicUsize;

use parking_lot::Mutex;
use serde::Serialize;

use crate::error::Result;
use crate::model::id::StageNumber;
use crate::model::record::manifest::Call;
use crate::model::task::Task;
use crate::store::local::Local;

/// A call that `--render-only` shows and does not make.
#[derive(Serialize, PartialEq, Eq, PartialOrd, Ord)]
#[serde(rename_all = "camelCase")]
pub struct RenderedCall {
    pub seat: String,
    pub role: String,
    pub command_line: String,
    pub prompt: String,
}

/// The default is for a run that only renders, and keeps nothing.
#[derive(Default)]
pub(super) struct CallLog<'a> {
    file: Option<(&'a Local, PathBuf)>,
    listed: Mutex<Vec<Call>>,
    pub rendered: Mutex<Vec<RenderedCall>>,
    /// How many directives the last call was given.
    pub directives_told: AtomicUsize,
}

impl<'a> CallLog<'a> {
    /// The caller holds the lock of the stage, or of the task.
    pub fn resume(local: &'a Local, task: &Task, stage: Option<StageNumber>) -> Result<Self> {
        let path = Local::of_task(&task.name).join(format!("calls-{}.json", stage.unwrap_or(0)));
        let mut left: Vec<Call> = local.read_json(&path)?.unwrap_or_default();
        let recorded: HashSet<_> = task.runs().calls().map(|call| &call.id).collect();
        left.retain(|call| !recorded.contains(&call.id));
        Ok(Self { file: Some((local, path)), listed: Mutex::new(left), ..Self::default() })
    }

    /// Adds the call, or replaces what was known of it.
    pub fn list(&self, call: Call) -> Result<()> {
        let mut listed = self.listed.lock();
        listed.retain(|other| other.id != call.id);
        listed.push(call);
        let Some((local, path)) = &self.file else { return Ok(()) };
        local.write(path, &serde_json::to_vec(&*listed)?)
    }

    pub fn all(&self) -> Vec<Call> {
        self.listed.lock().clone()
    }
}
