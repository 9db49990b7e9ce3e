//! What a run is doing at this moment. It is no record, and ends with the run.

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};

use crate::model::id::StageNumber;
use crate::model::record::manifest::Usage;

const KEPT_ACTIONS: usize = 6;
const KEPT_STEPS: usize = 40;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Live {
    pub began: DateTime<Utc>,
    pub working: Vec<Step>,
    /// Oldest first. A step that was repeated is here once, with its last result.
    pub ended: Vec<Step>,
    /// By the calls that have ended.
    pub spent: Usage,
    /// The last remark of the present phase or stage.
    pub notice: Option<String>,
}

/// A call or a check.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Step {
    #[serde(skip)]
    pub id: u64,
    pub stage: Option<StageNumber>,
    /// A seat, or a word such as `check` or `setup`.
    pub who: String,
    /// The seat's role, or the check's label.
    pub what: String,
    pub began: DateTime<Utc>,
    /// The last ones, oldest first.
    pub actions: Vec<String>,
    pub result: Option<StepResult>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct StepResult {
    pub ok: bool,
    pub outcome: String,
    pub millis: u64,
}

impl Live {
    pub fn act(&mut self, id: u64, action: String) {
        let Some(step) = self.working.iter_mut().find(|step| step.id == id) else { return };
        step.actions.push(action);
        step.actions.dedup();
        step.actions.drain(..step.actions.len().saturating_sub(KEPT_ACTIONS));
    }

    pub fn end(&mut self, id: u64, ok: bool, outcome: String, millis: u64) {
        let Some(step) = self.working.extract_if(.., |step| step.id == id).next() else { return };
        self.ended
            .retain(|old| (old.stage, &old.who, &old.what) != (step.stage, &step.who, &step.what));
        self.ended.push(Step { result: Some(StepResult { ok, outcome, millis }), ..step });
        self.ended.drain(..self.ended.len().saturating_sub(KEPT_STEPS));
    }

    /// For a task whose stages run in several processes.
    #[must_use]
    pub fn and(mut self, other: Self) -> Self {
        self.began = self.began.min(other.began);
        self.working.extend(other.working);
        self.ended.extend(other.ended);
        self.spent += other.spent;
        self
    }
}
