//! The trailers that tie a commit to its task.

use super::Task;
use crate::model::gate::{Commit, TASK_TRAILER};
use crate::model::id::StageNumber;
use crate::model::record::Terms;

use itertools::Itertools;

pub const STAGE_TRAILER: &str = "Okstra-Stage";
pub const PLAN_TRAILER: &str = "Okstra-Plan";

pub fn trailers(task: &Task, stage: Option<StageNumber>, terms: Option<&Terms>) -> Vec<String> {
    let mut trailers = vec![format!("{TASK_TRAILER}: {}", task.key())];
    trailers.extend(stage.map(|stage| format!("{STAGE_TRAILER}: {stage}")));
    trailers.extend(terms.map(|terms| format!("{PLAN_TRAILER}: {}", terms.digest)));
    trailers
}

/// The value that the message gives `key`, unless it gives several, as a squash may.
pub fn trailer<'a>(commit: &'a Commit, key: &str) -> Option<&'a str> {
    let value = |line: &'a str| Some(line.trim().strip_prefix(key)?.strip_prefix(':')?.trim());
    commit.message.lines().filter_map(value).all_equal_value().ok()
}
