//! Runs stages side by side, each as soon as its dependencies are done.

use std::collections::BTreeSet;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::mpsc;

use super::phases::implementation;
use crate::agent::dispatch::Session;
use crate::error::Result;
use crate::model::id::StageNumber;
use crate::model::next::{StageState, stage_states};
use crate::sys::process::interrupt;

/// Gives each of the `chosen` stages, or of all, one turn. A stage that fails holds up only
/// those that depend on it.
pub fn run(session: &Session, chosen: &[StageNumber]) -> Result<()> {
    let (finished, endings) = mpsc::channel();
    let mut started = BTreeSet::new();
    let mut outcome = Ok(());
    std::thread::scope(|scope| -> Result<()> {
        let mut running = 0;
        loop {
            let task = session.task()?;
            let states = stage_states(&task, &session.workspace.idle_facts(&task)?);
            let startable = states.iter().filter(|(stage, state)| {
                // One that another process runs is tried too, to be refused with its owner's name.
                !matches!(state, StageState::Waiting | StageState::Done)
                    && (chosen.is_empty() || chosen.contains(&stage.number))
            });
            let is_wanted =
                task.pipeline().has_current_plan() && !task.is_closed() && !interrupt::requested();
            for number in startable.map(|(stage, _)| stage.number) {
                if running < session.jobs() && is_wanted && started.insert(number) {
                    let finished = finished.clone();
                    scope.spawn(move || {
                        finished.send(catch_unwind(AssertUnwindSafe(|| {
                            implementation::work(session, number)
                        })))
                    });
                    running += 1;
                }
            }
            if running == 0 {
                return Ok(());
            }
            let ending = endings.recv()?.unwrap_or_else(|panic| resume_unwind(panic));
            if outcome.is_ok() {
                outcome = ending;
            }
            running -= 1;
        }
    })?;
    if session.task()?.stages().iter().all(|stage| stage.done.is_some()) {
        session.workspace.store.journal().release_trees(&session.name)?;
    }
    outcome
}
