//! The phases. Each is its answer types, its prompts, and one function that composes the shared steps.

mod discovery;
mod error_analysis;
pub(crate) mod implementation;
mod options;
mod planning;
mod side_tracks;
pub(crate) mod verification;

use std::collections::BTreeMap;

use serde_json::Value;

use super::steps::comparison::Compared;
use super::steps::{ballots, plan_review, protocol};
use crate::agent::dispatch::{Finish, Run, Session, Site};
use crate::agent::places;
use crate::error::{Result, anyhow};
use crate::input::schema::strict;
use crate::model::phase::Phase;
use crate::model::report::{self, Body, Written};
use crate::model::verdict::attempt::Handover;
use crate::model::verdict::review::Opinion;
use crate::store::locks::Slot;

/// Runs one read-only phase in the task's worktree.
pub fn analyse(session: &Session, phase: Phase) -> Result<()> {
    read_only(session, phase, compose)
}

/// Records `steps` as one run in the task's worktree, in which nothing may be written.
pub fn read_only(
    session: &Session,
    phase: Phase,
    steps: impl FnOnce(&Run) -> Result<Finish>,
) -> Result<()> {
    let lock = session.workspace.store.locks().take(&session.name, Slot::Task)?;
    let worktree = places::clean_task_worktree(session, &session.task()?)?;
    let site = Site { phase, stage: None, worktree: &worktree, lock: &lock };
    Run::record(session, site, worktree.head()?, steps).map(drop)
}

/// A read-only phase's steps.
pub fn compose(run: &Run) -> Result<Finish> {
    match run.phase {
        Phase::RequirementsDiscovery => discovery::run(run),
        Phase::ErrorAnalysis => error_analysis::run(run),
        Phase::OptionSelection => options::run(run),
        Phase::Planning => planning::run(run),
        Phase::ProjectAnalysis => side_tracks::survey(run, Body::ProjectAnalysis),
        Phase::FeatureAnalysis => side_tracks::survey(run, Body::FeatureAnalysis),
        Phase::ChangeImpactAnalysis => side_tracks::survey(run, Body::ImpactAnalysis),
        Phase::ImprovementDiscovery => side_tracks::improvements(run),
        other => Err(anyhow!("{other} is no analysis")),
    }
}

/// The JSON Schema of every answer, by the name of its file in `schemas/`.
pub fn schemas() -> BTreeMap<&'static str, Value> {
    BTreeMap::from([
        ("analyser", strict::<protocol::Contribution>()),
        ("analyser-options", strict::<options::Proposals>()),
        ("examiner", strict::<ballots::Ballots>()),
        ("writer-discovery", strict::<Written<Compared<discovery::Discovered>>>()),
        (
            "writer-error-analysis",
            strict::<Written<Compared<report::error_analysis::ErrorAnalysis>>>(),
        ),
        ("writer-options", strict::<Written<report::options::Comparison>>()),
        ("writer-planning", strict::<Written<report::planning::Planning>>()),
        ("writer-project-analysis", strict::<Written<report::survey::ProjectAnalysis>>()),
        ("writer-feature-analysis", strict::<Written<report::survey::FeatureAnalysis>>()),
        ("writer-change-impact-analysis", strict::<Written<report::survey::ImpactAnalysis>>()),
        ("writer-improvements", strict::<Written<report::improvements::Improvements>>()),
        ("writer-discussion", strict::<Written<report::research::Research>>()),
        ("participant", strict::<report::research::ParticipantReply>()),
        ("plan-reviewer", strict::<plan_review::Votes>()),
        ("examiner-review", strict::<super::steps::challenge::Rulings>()),
        ("executor", strict::<Handover>()),
        ("verifier", strict::<Opinion>()),
    ])
}
