//! How many model calls lie between a task and its verdict.

use serde::Serialize;

use crate::error::Result;
use crate::model::brief::Category;
use crate::model::phase::{Phase, Route};
use crate::model::question::Blocks;
use crate::model::record::Conclusion;
use crate::model::report::ahead::{Ahead, Part};
use crate::model::roster::Roster;
use crate::model::roster::setup::{Executor, RunChoices};
use crate::model::task::Task;

const PIPELINE: [Phase; 6] = [
    Phase::RequirementsDiscovery,
    Phase::ErrorAnalysis,
    Phase::OptionSelection,
    Phase::Planning,
    Phase::Implementation,
    Phase::FinalVerification,
];

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Forecast {
    /// If nothing is split, repaired or sent back, and each recommended answer is taken. A plan that
    /// is not yet written counts as one stage.
    pub calls: usize,
    pub phases: Vec<PhaseCalls>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct PhaseCalls {
    pub phase: Phase,
    pub calls: usize,
}

/// From the phase `from` on, by `route`. What is done `ahead` takes no call.
pub fn forecast(
    task: &Task,
    roster: &Roster,
    route: Route,
    from: Phase,
    ahead: Option<&Ahead>,
) -> Result<Forecast> {
    // The route of a plan that stands decides who verifies, whichever would lead to the next one.
    let route = if task.pipeline().has_current_plan() { task.route() } else { route };
    let counter = Counter { task, roster, route, from, ahead, setup: task.setup() };
    let all = if from.is_side_track() { &[from][..] } else { &PIPELINE };
    let mut phases = Vec::new();
    for &phase in all.iter().filter(|&&phase| counter.is_on_the_way(phase)) {
        phases.push(PhaseCalls { phase, calls: counter.calls(phase)? });
    }
    Ok(Forecast { calls: phases.iter().map(|each| each.calls).sum(), phases })
}

struct Counter<'a> {
    task: &'a Task,
    roster: &'a Roster,
    route: Route,
    from: Phase,
    ahead: Option<&'a Ahead>,
    setup: RunChoices,
}

impl Counter<'_> {
    fn is_on_the_way(&self, phase: Phase) -> bool {
        match phase {
            _ if phase < self.from => false,
            _ if phase.is_side_track() || phase >= Phase::Planning => true,
            _ if self.route != Route::Full => false,
            Phase::ErrorAnalysis if phase != self.from => {
                match self.task.pipeline().discovery().map(|end| &end.value.conclusion) {
                    Some(Conclusion::Discovered { next, .. }) => *next == phase,
                    _ => matches!(self.task.category(), Category::Bugfix | Category::Unknown),
                }
            }
            _ => true,
        }
    }

    fn calls(&self, phase: Phase) -> Result<usize> {
        if self.has_result(phase) {
            return Ok(usize::from(self.awaits_words(phase)));
        }
        let (all, open) = self.stages();
        let verifiers = || self.roster.verifiers(self.route).map(|seats| seats.len());
        Ok(match phase {
            Phase::ErrorAnalysis if self.is_diagnosed_ahead() => 0,
            Phase::OptionSelection => self.selection()?,
            Phase::Planning => {
                let reviewers = self.roster.plan_reviewers(self.route)?.len();
                1 + if self.setup.skip_plan_verification { 0 } else { reviewers }
            }
            Phase::Implementation => {
                open * (usize::from(*self.roster.executor()? != Executor::Manual) + verifiers()?)
            }
            Phase::FinalVerification if self.roster.unreviewed => 0,
            // With a single stage, that stage's review is reused.
            Phase::FinalVerification if all == 1 => usize::from(self.setup.critic),
            Phase::FinalVerification => verifiers()? + usize::from(self.setup.critic),
            _ => self.investigation(phase)? + 1,
        })
    }

    /// The analysers, an examiner for each seat that has another's work before it, and the critic.
    fn investigation(&self, phase: Phase) -> Result<usize> {
        let is_named = phase == Phase::OptionSelection && self.setup.direction.is_some();
        let analysers = if is_named { 1 } else { self.roster.analysers()?.len() };
        let seats = self.roster.examiners(phase)?.len();
        let critic = if self.setup.has_critic_in(phase) { 1 + seats } else { 0 };
        Ok(analysers + seats - usize::from(analysers == 1) + critic)
    }

    fn is_diagnosed_ahead(&self) -> bool {
        let discovery = Phase::RequirementsDiscovery;
        self.ahead.is_some_and(|ahead| ahead.diagnosis.is_some())
            || self.lacks_result(discovery)
            || (self.is_on_the_way(discovery) && self.awaits_words(discovery))
    }

    fn selection(&self) -> Result<usize> {
        if self.lacks_result(Phase::RequirementsDiscovery)
            || (self.lacks_result(Phase::ErrorAnalysis) && !self.is_diagnosed_ahead())
        {
            return Ok(0);
        }
        let Some(Ahead { slate: Some(slate), comparison, .. }) = self.ahead else {
            return self.investigation(Phase::OptionSelection);
        };
        let ranking = slate.ranking(&self.setup.weights);
        let is_known = Part::known(comparison.as_ref(), &ranking).is_some();
        Ok(usize::from(!is_known && !ranking.directions.is_empty()))
    }

    fn lacks_result(&self, phase: Phase) -> bool {
        self.is_on_the_way(phase) && !self.has_result(phase)
    }

    fn has_result(&self, phase: Phase) -> bool {
        let task = self.task;
        let result = match phase {
            Phase::RequirementsDiscovery => task.pipeline().discovery(),
            Phase::ErrorAnalysis => task.pipeline().diagnosis().filter(|end| {
                end.conclusion != Conclusion::Diagnosed { next: Phase::ErrorAnalysis }
            }),
            Phase::OptionSelection => task.pipeline().ranking().map(|ranked| ranked.run),
            Phase::Planning => return task.pipeline().has_current_plan(),
            _ => None,
        };
        result.is_some_and(|end| end.manifest.settings.generation == self.setup.generation)
    }

    /// Whether the phase's writer will be called again to take in the user's input.
    fn awaits_words(&self, phase: Phase) -> bool {
        let waits = self.task.questions().into_iter().any(|asked| {
            asked.is_open()
                && !asked.is_assumed
                && match asked.question.blocks {
                    Blocks::NextPhase => asked.phase == Some(phase),
                    blocks => blocks == Blocks::Approval && phase == Phase::Planning,
                }
        });
        waits || self.task.pipeline().phase_to_repeat() == Some(phase)
    }

    /// All the stages, and those still to do.
    fn stages(&self) -> (usize, usize) {
        let stages = self.task.stages();
        let done = stages.iter().filter(|stage| stage.done.is_some()).count();
        let open = (stages.len() - done).max(usize::from(!self.task.pipeline().has_current_plan()));
        (done + open, open)
    }
}
