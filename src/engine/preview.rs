//! `--render-only`: the first prompts of the work that is due, with nothing started or recorded.

use super::phases::{self, implementation, verification};
use super::{Goal, upcoming};
use crate::agent::dispatch::{Run, Session};
use crate::error::Result;
use crate::model::next::{StageState, Work, stage_states};
use crate::model::phase::Phase;
use crate::model::task::Task;

/// `task` may hold settings that are not recorded.
pub fn render(session: &Session, task: &Task, goal: &Goal) -> Result<()> {
    let head = session.workspace.head(task)?.unwrap_or(task.base().clone());
    let run = |phase, stage| Run::rendering(session, task.clone(), phase, stage, head.clone());
    match goal.work(session, task)?.or(upcoming(session, task)?.work) {
        None => Ok(()),
        Some(Work::Analysis(phase)) => Run::rendered(phases::compose(&run(phase, None)?)),
        Some(Work::Verification) => verification::render(&run(Phase::FinalVerification, None)?),
        Some(Work::Stages) => {
            let states = stage_states(task, &session.workspace.idle_facts(task)?);
            let ready = states
                .iter()
                .filter(|(_, state)| *state == StageState::Ready)
                .map(|(stage, _)| stage);
            let mut chosen =
                ready.filter(|stage| goal.stages.is_empty() || goal.stages.contains(&stage.number));
            chosen.try_for_each(|stage| {
                implementation::render(&run(Phase::Implementation, Some(stage.number))?, stage)
            })
        }
    }
}
