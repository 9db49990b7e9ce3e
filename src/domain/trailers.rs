//! The trailers that tie a commit to its task.

use super::gate::TASK_TRAILER;
use super::plan::StageNumber;
use super::record::Terms;
use super::task::Task;

pub fn trailers(task: &Task, stage: Option<StageNumber>, terms: Option<&Terms>) -> Vec<String> {
    let mut trailers = vec![format!("{TASK_TRAILER}: {}", task.key())];
    trailers.extend(stage.map(|stage| format!("Okstra-Stage: {stage}")));
    trailers.extend(terms.map(|terms| format!("Okstra-Plan: {}", terms.digest)));
    trailers
}
