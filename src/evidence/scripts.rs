//! Runs shell text that no person has approved: a symptom, a finding's test or a conformance
//! script. It runs only in the sandbox, with the network closed.

use itertools::Itertools;

use super::probe::probe;
use super::shell::commands_of;
use crate::agent::dispatch::Run;
use crate::error::Result;
use crate::model::finding::Symptom;
use crate::model::id::{Digest, ObjectId};
use crate::model::plan::Plan;
use crate::model::verdict::check::{Check, ProjectCommands};
use crate::model::verdict::experiment::{FailureKind, Tried};

pub fn try_script(run: &Run, commit: &ObjectId, label: &str, script: &str) -> Result<Tried> {
    let workspace = run.session.workspace;
    let setup = ProjectCommands { checks: Vec::new(), ..commands_of(run)? };
    let may_set_up = run.is_under_approval() || workspace.has_agreed_to(&setup);
    if !workspace.settings.sandbox.enabled || !may_set_up || script.trim().is_empty() {
        return Ok(Tried::NotRun);
    }
    let activity = run.begin("script", label);
    let tried = match probe(run, commit, &[Check::unapproved(label, script)], true)?.failures.pop()
    {
        Some(failure) if failure.how == FailureKind::SetupFails => Tried::NotRun,
        Some(failure) => Tried::Failed(failure),
        None => Tried::Passed,
    };
    activity.end(tried != Tried::NotRun, &tried, None);
    Ok(tried)
}

/// Each of the plan's conformance scripts, at the task's base.
pub fn try_conformance(run: &Run, plan: &Plan) -> Result<Vec<Tried>> {
    let scripts = plan.conformance.iter();
    scripts.map(|it| try_script(run, run.task.base(), &it.label(), &it.script)).try_collect()
}

/// `None` unless the command fails on the run's commit. Its output is kept under a name that the
/// same command gets again, so that later prompts are the same when a run is repeated.
pub fn confirm_symptom(run: &Run, command: String) -> Result<Option<Symptom>> {
    let local = &run.session.workspace.store.local;
    let output = format!("symptom-{}", Digest::of_value(&(&command, &run.commit)).short());
    let kept = local.output(&run.task.name, &output);
    if !kept.exists() {
        let tried = try_script(run, &run.commit, "the symptom", &command)?;
        let Some(log) = tried.fault().and_then(|it| it.output.as_ref()) else { return Ok(None) };
        fs_err::rename(local.output(&run.task.name, log), kept)?;
    }
    Ok(Some(Symptom { command, output }))
}
