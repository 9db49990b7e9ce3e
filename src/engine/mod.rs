//! The run loop. It never asks: it does what can be done, and leaves the rest to the person.

mod adoption;
mod notes;
pub mod phases;
pub mod preview;
mod scheduler;
pub mod steps;

pub use adoption::adopt;
pub use notes::write_notes;

use std::collections::BTreeSet;

use itertools::Itertools;

use self::phases::implementation::progress_of;
use self::phases::verification;
use crate::agent::dispatch::Session;
use crate::error::{Explain, Result, bad_input, refused};
use crate::evidence::change::approved;
use crate::hint::{Flag, Verb};
use crate::model::id::StageNumber;
use crate::model::next::{Next, Work, next};
use crate::model::phase::Phase;
use crate::model::task::Task;

/// How much of the task one `run` command is to do.
#[derive(Debug, Clone, Default)]
pub struct Goal {
    /// That phase alone.
    pub phase: Option<Phase>,
    /// Those stages alone.
    pub stages: Vec<StageNumber>,
}

/// Works until the goal is reached or a person is needed.
pub fn run(session: &Session, goal: &Goal) -> Result<()> {
    adopt(session)?;
    if let Some(work) = goal.work(session, &session.task()?)? {
        return perform(session, work, goal);
    }
    // Nothing comes due twice unless a person has done something in between.
    let mut done = Vec::new();
    while let Some(work) =
        upcoming(session, &session.task()?)?.work.filter(|work| !done.contains(work))
    {
        done.push(work);
        perform(session, work, goal)?;
    }
    if done.is_empty() {
        // The last run may have ended between its verdict and its notes.
        write_notes(session.workspace, &session.task()?)?;
    }
    Ok(())
}

/// What the task needs next, apart from the runs that are under way.
pub fn upcoming(session: &Session, task: &Task) -> Result<Next> {
    session.workspace.next_when_idle(task)
}

fn perform(session: &Session, work: Work, goal: &Goal) -> Result<()> {
    if work == Work::Verification {
        session.workspace.store.require_signing_key(&session.task()?)?;
    }
    let outcome = match work {
        Work::Analysis(phase) => return phases::analyse(session, phase),
        Work::Stages => scheduler::run(session, &goal.stages),
        Work::Verification if goal.stages.is_empty() => verification::verify(session, None),
        Work::Verification => {
            goal.stages.iter().try_for_each(|&stage| verification::verify(session, Some(stage)))
        }
    };
    outcome.and(write_notes(session.workspace, &session.task()?))
}

impl Goal {
    /// The one piece of work that is asked for, if its gate is open. `None` means all that is due.
    pub fn work(&self, session: &Session, task: &Task) -> Result<Option<Work>> {
        let phase = match self.phase {
            None if self.stages.is_empty() => return Ok(None),
            phase => phase.unwrap_or(Phase::Implementation),
        };
        let facts = session.workspace.idle_facts(task)?;
        let next = next(task, &facts);
        let closed =
            || refused!("{phase} cannot run yet: {}", next.reason).with_hints(next.hints.clone());
        let is_done =
            |&stage: &StageNumber| progress_of(task, stage).map(|progress| progress.done.is_some());
        let may_run_commands =
            task.approval().is_some() && task.pipeline().has_current_plan() && facts.commands_read;
        let (work, open) = match phase {
            _ if task.is_closed() => return Err(closed()),
            Phase::Implementation | Phase::FinalVerification if task.proposal().is_none() => {
                return Err(closed().reworded(format!("{phase} cannot run yet: there is no plan")));
            }
            Phase::Implementation | Phase::FinalVerification if !may_run_commands => {
                return Err(closed());
            }
            Phase::Implementation => {
                self.stages.iter().try_for_each(|stage| is_done(stage).map(drop))?;
                self.require_dependencies(task)?;
                (Work::Stages, true)
            }
            Phase::FinalVerification if self.stages.is_empty() => {
                (Work::Verification, task.stages().iter().all(|stage| stage.done.is_some()))
            }
            Phase::FinalVerification => (
                Work::Verification,
                self.stages
                    .iter()
                    .map(is_done)
                    .collect::<Result<Vec<_>>>()?
                    .into_iter()
                    .all(|done| done),
            ),
            Phase::ReleaseHandoff => {
                return Err(bad_input!("`run` never hands off").hint(task.to(Verb::Handoff)));
            }
            phase if phase.is_side_track() => {
                task.side_tracks().admit(phase)?;
                (Work::Analysis(phase), true)
            }
            phase => (Work::Analysis(phase), task.pipeline().may_analyse(phase)),
        };
        open.then_some(Some(work)).ok_or_else(closed)
    }

    /// A chosen stage's dependencies must be done, or be chosen too.
    fn require_dependencies(&self, task: &Task) -> Result<()> {
        let (stages, plan) = (task.stages(), approved(task)?.0);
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
