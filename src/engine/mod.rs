//! The run loop. It never asks: it does what can be done, and leaves the rest to the person.

mod adoption;
mod notes;
pub(crate) mod phases;
pub(crate) mod preview;
mod scheduler;
pub(crate) mod steps;

pub use adoption::adopt;
pub use notes::write_notes;

use self::phases::verification;
use self::steps::merge::Merger;
use crate::agent::dispatch::{Run, Session};
use crate::agent::places::clean_task_worktree;
use crate::error::Result;
use crate::evidence::baseline;
use crate::model::next::{Goal, Work};
use crate::model::phase::Phase;
use crate::model::roster::setup::Executor;
use crate::model::task::Task;
use crate::store::locks::Slot;

/// Works until the goal is reached or a person is needed.
pub fn run(session: &Session, goal: &Goal) -> Result<()> {
    adopt(session)?;

    // Nothing comes due twice unless a person has done something in between.
    let mut done = Vec::new();
    while let Some(work) = due(session, &session.task()?, goal)?.filter(|work| !done.contains(work))
    {
        done.push(work);
        perform(session, work, goal)?;
        if goal.is_part() {
            break;
        }
    }
    if done.is_empty() {
        // The last run may have ended between its verdict and its notes.
        write_notes(session.workspace, &session.task()?)?;
    }
    Ok(())
}

/// Merges the finished stages into the task's branch, from which one that is sent back goes on.
pub fn integrate(session: &Session) -> Result<()> {
    let lock = &session.workspace.store.locks().take(&session.name, Slot::Task)?;
    let task = &session.task()?;
    Merger { session, task, worktree: &clean_task_worktree(session, task)?, lock }.integrate()
}

/// What would run now, apart from the runs that are under way.
pub fn due(session: &Session, task: &Task, goal: &Goal) -> Result<Option<Work>> {
    goal.work(task, &session.workspace.idle_facts(task)?)
}

fn perform(session: &Session, work: Work, goal: &Goal) -> Result<()> {
    if work == Work::Verification {
        session.workspace.store.require_signing_key(&session.task()?)?;
    }
    require_green_base(session, work)?;
    let outcome = match work {
        Work::Analysis(phase) => return phases::analyse(session, phase),
        Work::Stages => scheduler::run(session, goal),
        Work::Verification if goal.stages.is_empty() => verification::verify(session, None),
        Work::Verification => {
            goal.stages.iter().try_for_each(|&stage| verification::verify(session, Some(stage)))
        }
    };
    outcome.and(write_notes(session.workspace, &session.task()?))
}

/// Once a stage has been attempted, its own checks tell what fails at the base.
fn require_green_base(session: &Session, work: Work) -> Result<()> {
    let task = session.task()?;
    let phase = match work {
        Work::Analysis(phase) if !phase.is_side_track() => phase,
        Work::Stages if session.roster.executor != Some(Executor::Manual) => Phase::Implementation,
        _ => return Ok(()),
    };
    if task.runs().assessments().next().is_some() {
        return Ok(());
    }
    let base = task.base().clone();
    baseline::require_green(&Run::rendering(session, task, phase, None, base)?)
}
