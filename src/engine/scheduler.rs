//! Runs stages side by side, each as soon as its dependencies are done.

use std::collections::BTreeSet;
use std::sync::mpsc;

use super::phases::implementation;
use crate::agent::dispatch::Session;
use crate::error::Result;
use crate::model::next::Goal;

/// Gives each of the goal's stages one turn. A stage that fails holds up only
/// those that depend on it.
pub fn run(session: &Session, goal: &Goal) -> Result<()> {
    let (finished, endings) = mpsc::channel();
    let mut started = BTreeSet::new();
    let mut outcome = Ok(());
    std::thread::scope(|scope| -> Result<()> {
        let mut running = 0;
        loop {
            let task = session.task()?;
            let startable = goal.startable(&task, &session.workspace.idle_facts(&task)?);
            for number in startable.iter().map(|(stage, _)| stage.number) {
                if running < session.jobs() && !session.is_interrupted() && started.insert(number) {
                    let finished = finished.clone();
                    scope.spawn(move || finished.send(implementation::work(session, number)));
                    running += 1;
                }
            }
            if running == 0 {
                return Ok(());
            }
            let ending = endings.recv()?;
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
