//! How many model calls lie between a task and its verdict.

use serde::Serialize;

use super::brief::Category;
use super::error::Result;
use super::phase::{Phase, Route};
use super::roster::Roster;
use super::setup::Executor;
use super::task::Task;

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Forecast {
    /// If nothing is split, repaired or sent back. A plan that is not yet written counts as one stage.
    pub calls: usize,
    pub phases: Vec<PhaseCalls>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct PhaseCalls {
    pub phase: Phase,
    pub calls: usize,
}

/// From the phase `from` on, by `route`.
pub fn forecast(task: &Task, roster: &Roster, route: Route, from: Phase) -> Result<Forecast> {
    let setup = task.setup();
    let critic = usize::from(setup.critic);
    let investigation = |phase| {
        let seats = roster.analysers(phase)?.len();
        Ok::<_, super::error::Error>(
            seats + if seats > 1 { seats } else { 0 } + critic * (1 + seats),
        )
    };
    if from.is_side_track() {
        let calls = investigation(from)? + 1;
        return Ok(Forecast { calls, phases: vec![PhaseCalls { phase: from, calls }] });
    }
    let stages = task.stages();
    let (all, open) = match stages.len() {
        _ if from <= Phase::Planning => (1, 1),
        all => (all, stages.iter().filter(|stage| stage.done.is_none()).count()),
    };
    let diagnosed = from == Phase::ErrorAnalysis
        || (from < Phase::ErrorAnalysis
            && matches!(task.category(), Category::Bugfix | Category::Unknown));
    let mut phases = Vec::new();
    for phase in [
        Phase::RequirementsDiscovery,
        Phase::ErrorAnalysis,
        Phase::OptionSelection,
        Phase::Planning,
        Phase::Implementation,
        Phase::FinalVerification,
    ] {
        let full = route == Route::Full;
        let calls = match phase {
            _ if phase < from || (phase < Phase::Planning && !full) => continue,
            Phase::ErrorAnalysis if !diagnosed => continue,
            Phase::OptionSelection if setup.direction.is_some() => {
                roster.analysers(phase)?.len() + 1
            }
            Phase::OptionSelection => 2 * roster.analysers(phase)?.len() + 1,
            Phase::Planning => {
                let reviewers = if setup.skip_plan_verification {
                    0
                } else {
                    roster.plan_reviewers(route)?.len()
                };
                1 + reviewers + if full { investigation(phase)? } else { 0 }
            }
            Phase::Implementation => {
                open * (usize::from(*roster.executor()? != Executor::Manual)
                    + roster.verifiers(route)?.len())
            }
            Phase::FinalVerification if all == 1 && critic == 0 => 0,
            Phase::FinalVerification => roster.verifiers(route)?.len() + critic,
            _ => investigation(phase)? + 1,
        };
        phases.push(PhaseCalls { phase, calls });
    }
    Ok(Forecast { calls: phases.iter().map(|each| each.calls).sum(), phases })
}
