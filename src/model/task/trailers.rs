//! The trailers that tie a commit to its task.

use super::Task;
use crate::model::gate::{Commit, TASK_TRAILER};
use crate::model::id::StageNumber;
use crate::model::record::{Terms, Ticket};

use itertools::Itertools;

pub const STAGE_TRAILER: &str = "Okstra-Stage";
pub const PLAN_TRAILER: &str = "Okstra-Plan";

pub fn trailers(task: &Task, stage: Option<StageNumber>, terms: Option<&Terms>) -> Vec<String> {
    let mut trailers = vec![format!("{TASK_TRAILER}: {}", task.key())];
    trailers.extend(stage.map(|stage| format!("{STAGE_TRAILER}: {stage}")));
    trailers.extend(terms.map(|terms| format!("{PLAN_TRAILER}: {}", terms.digest)));
    trailers
}

/// Those of a new commit: [`trailers`], and the key by which another tracker finds the commit.
pub fn for_commit(task: &Task, stage: Option<StageNumber>) -> Vec<String> {
    let mut trailers = trailers(task, stage, task.approved().map(|(_, terms)| terms));
    let key = task.ticket().filter(|ticket| matches!(ticket, Ticket::Key(_)));
    trailers.extend(key.map(|key| format!("Refs: {key}")));
    trailers
}

/// The value that the message gives `key`, unless it gives several, as a squash may.
pub fn trailer<'a>(commit: &'a Commit, key: &str) -> Option<&'a str> {
    let value = |line: &'a str| Some(line.trim().strip_prefix(key)?.strip_prefix(':')?.trim());
    commit.message.lines().filter_map(value).all_equal_value().ok()
}
