//! `--render-only`: the first prompts of the work that is due, with nothing started or recorded.

use itertools::Itertools;

use super::due;
use super::phases::{self, implementation, verification};
use crate::agent::dispatch::{RenderedCall, Run, Session};
use crate::error::Result;
use crate::model::next::{Goal, StageState, Work};
use crate::model::phase::Phase;
use crate::model::task::Task;

/// `task` may hold settings that are not recorded.
pub fn render(session: &Session, task: &Task, goal: &Goal) -> Result<Vec<RenderedCall>> {
    let head = session.workspace.head(task)?.unwrap_or(task.base().clone());
    let run = |phase, stage| Run::rendering(session, task.clone(), phase, stage, head.clone());
    match due(session, task, goal)? {
        None => Ok(Vec::new()),
        Some(Work::Analysis(phase)) => run(phase, None)?.first_calls(phases::compose),
        Some(Work::Verification) => {
            run(Phase::FinalVerification, None)?.first_calls(verification::render)
        }
        Some(Work::Stages) => {
            let stages = goal.startable(task, &session.workspace.idle_facts(task)?);
            let ready = stages.iter().filter(|(_, state)| *state == StageState::Ready);
            let calls = ready.map(|(stage, _)| {
                run(Phase::Implementation, Some(stage.number))?
                    .first_calls(|run| implementation::render(run, stage))
            });
            calls.flatten_ok().collect()
        }
    }
}
