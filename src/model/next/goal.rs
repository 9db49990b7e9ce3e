//! What a `run` command does next.

use std::collections::BTreeSet;

use itertools::Itertools;

use super::{Facts, Next, StageState, State, Work, next, stage_states};
use crate::error::{Explain, Result, bad_input, refused};
use crate::hint::{Flag, Verb};
use crate::model::id::StageNumber;
use crate::model::phase::Phase;
use crate::model::plan::Plan;
use crate::model::task::{StageProgress, Task};

/// How much of the task one `run` command is to do.
#[derive(Debug, Clone, Default)]
pub struct Goal {
    /// If set, only this phase runs.
    pub phase: Option<Phase>,
    /// If any are given, only these stages run.
    pub stages: Vec<StageNumber>,
}

impl Goal {
    /// What runs now: the part that is asked for if its gate is open, or else whatever is due.
    pub fn work(&self, task: &Task, facts: &Facts) -> Result<Option<Work>> {
        task.refuse_if_review("stages to run")?;
        let next = next(task, facts);
        if !self.is_part() {
            return Ok(next.work);
        }
        let phase = self.phase.unwrap_or(Phase::Implementation);
        let closed = |why: &str| refused!("{phase} cannot run yet: {why}").with_hints(next.hints);
        let is_runnable = task.pipeline().has_current_plan() && facts.commands_read;
        let plan = task.approved().filter(|_| is_runnable).map(|(plan, _)| plan);
        let work = match (phase, plan) {
            _ if task.is_closed() => None,
            (Phase::Implementation | Phase::FinalVerification, _) if task.proposal().is_none() => {
                return Err(closed("there is no plan"));
            }
            (Phase::Implementation | Phase::FinalVerification, None) => None,
            (Phase::Implementation, Some(plan)) => {
                self.chosen(task)?;
                self.require_dependencies(task, plan)?;
                Some(Work::Stages)
            }
            (Phase::FinalVerification, _) => {
                let is_built = self.chosen(task)?.iter().all(|stage| stage.done.is_some());
                is_built.then_some(Work::Verification)
            }
            (Phase::ReleaseHandoff, _) => {
                return Err(bad_input!("`run` never hands off").hint(task.to(Verb::Handoff)));
            }
            _ if phase.is_side_track() => {
                task.side_tracks().admit(phase)?;
                Some(Work::Analysis(phase))
            }
            _ => task.pipeline().may_analyse(phase).then_some(Work::Analysis(phase)),
        };
        work.map(Some).ok_or_else(|| closed(&next.reason))
    }

    /// The stages that [`Work::Stages`] gives a turn. One that another process runs is among them,
    /// to be refused with its owner's name.
    pub fn startable<'a>(
        &self,
        task: &'a Task,
        facts: &Facts,
    ) -> Vec<(StageProgress<'a>, StageState)> {
        let is_wanted = task.pipeline().has_current_plan() && !task.is_closed();
        let mut stages = stage_states(task, facts);
        stages.retain(|(stage, state)| {
            let is_chosen = self.stages.is_empty() || self.stages.contains(&stage.number);
            is_wanted && is_chosen && !matches!(state, StageState::Waiting | StageState::Done)
        });
        stages
    }

    /// Whether the command ends after one piece of work.
    pub fn is_part(&self) -> bool {
        self.phase.is_some() || !self.stages.is_empty()
    }

    /// Whether only a part was asked for, and that part is done.
    pub fn is_part_done(&self, task: &Task, next: &Next) -> bool {
        let is_done = |&number: &usize| task.stage(number).is_some_and(|it| it.done.is_some());
        match self.phase {
            Some(_) => next.state == State::Ready,
            None => self.is_part() && self.stages.iter().all(is_done),
        }
    }

    fn chosen<'a>(&self, task: &'a Task) -> Result<Vec<StageProgress<'a>>> {
        match self.stages[..] {
            [] => Ok(task.stages()),
            _ => self.stages.iter().map(|&number| task.progress_of(number)).collect(),
        }
    }

    /// A chosen stage's dependencies must be done, or be chosen too.
    fn require_dependencies(&self, task: &Task, plan: &Plan) -> Result<()> {
        let stages = task.stages();
        let is_open = |number: &StageNumber| stages[number - 1].done.is_none();
        let needed = self.stages.iter().flat_map(|&stage| plan.ancestors(stage)).filter(is_open);
        let missing: BTreeSet<_> = needed.filter(|number| !self.stages.contains(number)).collect();
        if missing.is_empty() {
            return Ok(());
        }
        let (chosen, all) =
            (self.stages.iter().join(","), missing.iter().chain(&self.stages).join(","));
        Err(refused!("stage {chosen} waits for stage {}", missing.iter().join(","))
            .hint(task.to(Verb::Run).flag(Flag::Stage).raw(all)))
    }
}
