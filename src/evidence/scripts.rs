//! Runs shell text that no person has approved: a symptom, a test of a claim or of a finding, or a
//! conformance script. It runs only in the sandbox, with the network closed.

use itertools::Itertools;

use super::probe::{only_lacks_a_name, probe};
use super::shell::commands_of;
use crate::agent::dispatch::Run;
use crate::error::Result;
use crate::model::finding::{Experiment, Symptom};
use crate::model::id::{Digest, ObjectId};
use crate::model::plan::Plan;
use crate::model::verdict::check::{Check, ProjectCommands};
use crate::model::verdict::experiment::{FailureKind, Tried};

pub fn try_script(run: &Run, commit: &ObjectId, label: &str, script: &str) -> Result<Tried> {
    let workspace = run.session.workspace;
    let setup = ProjectCommands { checks: Vec::new(), ..commands_of(run)? };
    let may_set_up = run.is_under_approval() || workspace.has_agreed_to(&setup);
    if !workspace.settings.sandbox.runs_scripts() || !may_set_up || script.trim().is_empty() {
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

/// `None` unless the command fails on the run's commit.
pub fn confirm_symptom(run: &Run, command: String) -> Result<Option<Symptom>> {
    let output = kept_name(run, "symptom", &command);
    if !run.session.workspace.store.local.output(&run.task.name, &output).exists() {
        let tried = try_script(run, &run.commit, "the symptom", &command)?;
        let Some(log) = tried.fault().and_then(|it| it.output.as_ref()) else { return Ok(None) };
        keep(run, log, &output)?;
    }
    Ok(Some(Symptom { command, output }))
}

/// `None` if the script says nothing of the claim: it did not run, build or end.
pub fn try_claim(run: &Run, script: String) -> Result<Option<Experiment>> {
    let output = kept_name(run, "experiment", &script);
    if !run.session.workspace.store.local.output(&run.task.name, &output).exists() {
        match try_script(run, &run.commit, "a disputed claim", &script)? {
            Tried::Passed => return Ok(Some(Experiment { script, holds: true, output: None })),
            Tried::Failed(it) if it.how == FailureKind::Fails && !only_lacks_a_name(run, &it)? => {
                it.output.iter().try_for_each(|log| keep(run, log, &output))?;
            }
            _ => return Ok(None),
        }
    }
    Ok(Some(Experiment { script, holds: false, output: Some(output) }))
}

/// A failure's output is kept under a name that the same script gets again, so that later prompts
/// are the same when a run is repeated.
fn kept_name(run: &Run, kind: &str, script: &str) -> String {
    format!("{kind}-{}", Digest::of_value(&(script, &run.commit)).short())
}

fn keep(run: &Run, log: &str, name: &str) -> Result<()> {
    let local = &run.session.workspace.store.local;
    Ok(fs_err::rename(local.output(&run.task.name, log), local.output(&run.task.name, name))?)
}
