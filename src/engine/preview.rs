//! `--render-only`: the first prompts of the work that is due, with nothing started or recorded.

use super::due;
use super::phases::{self, implementation, verification};
use crate::agent::dispatch::{Run, Session};
use crate::error::Result;
use crate::model::next::{Goal, StageState, Work};
use crate::model::phase::Phase;
use crate::model::task::Task;

/// `task` may hold settings that are not recorded.
pub fn render(session: &Session, task: &Task, goal: &Goal) -> Result<()> {
    let head = session.workspace.head(task)?.unwrap_or(task.base().clone());
    let run = |phase, stage| Run::rendering(session, task.clone(), phase, stage, head.clone());
    match due(session, task, goal)? {
        None => Ok(()),
        Some(Work::Analysis(phase)) => Run::rendered(phases::compose(&run(phase, None)?)),
        Some(Work::Verification) => verification::render(&run(Phase::FinalVerification, None)?),
        Some(Work::Stages) => {
            let stages = goal.startable(task, &session.workspace.idle_facts(task)?);
            let mut ready = stages.iter().filter(|(_, state)| *state == StageState::Ready);
            ready.try_for_each(|(stage, _)| {
                implementation::render(&run(Phase::Implementation, Some(stage.number))?, stage)
            })
        }
    }
}
