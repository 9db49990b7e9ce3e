//! Approval: binds a person's yes to one digest over all that they were shown.

use itertools::Itertools;

use super::decide::{Decider, refuse_secret};
use crate::config::project;
use crate::dispatch::roster;
use crate::domain::error::{Error, Result};
use crate::domain::ledger::events;
use crate::domain::plan::StageNumber;
use crate::domain::record::{Approval, Event, Terms};
use crate::domain::scope;
use crate::domain::setup::Executor;
use crate::domain::task::{Obstacle, Task};
use crate::phase::implementation::progress_of;
use crate::provider::Provider;
use crate::workspace::Workspace;

/// What an approval would bind now, with `more` added to the stages' scopes. An error if the
/// plan cannot be approved.
pub fn terms(workspace: &Workspace, task: &Task, more: &[(StageNumber, String)]) -> Result<Terms> {
    task.refuse_if_closed()?;
    if task.is_plan_superseded() {
        let cause = "the plan cannot be approved: it is to be made anew, for what you chose since";
        return Err(Error::refused(cause).hint(task.command("run")));
    }
    let Some(terms) = task.terms(workspace.project.commands(), more) else {
        return Err(Error::refused(format!("{} has no plan to approve", task.name))
            .hint(task.command("run"))
            .hint(format!("or bring your own: {} --from plan.yaml", task.command("plan"))));
    };
    match task.obstacle_to_approval(&terms) {
        // `run` plans for the new brief unasked.
        Some(obstacle @ Obstacle::Misfit(_)) if !task.has_current_plan() => {
            Err(Error::refused(format!("the plan cannot be approved: {obstacle}"))
                .hint(task.command("run")))
        }
        Some(obstacle) => Err(Error {
            hints: obstacle.hints(task),
            ..Error::refused(format!("the plan cannot be approved: {obstacle}"))
        }),
        None => Ok(terms),
    }
}

/// Pairs each path with its stage: the one named, else the last.
pub fn widening(
    task: &Task,
    stage: Option<StageNumber>,
    paths: &[String],
) -> Result<Vec<(StageNumber, String)>> {
    let widen = |path: &String| match scope::fault(path) {
        Some(fault) => Err(Error::bad_input(format!("--scope {path}: {fault}"))),
        None => Ok((progress_of(task, stage.unwrap_or(task.stages().len()))?.number, path.clone())),
    };
    paths.iter().map(widen).try_collect()
}

pub fn require_named(task: &Task, terms: &Terms, digest: &str) -> Result<()> {
    if terms.digest.is_named_by(digest) {
        return Ok(());
    }
    Err(Error::refused(format!("the digest {digest} is not that of the plan as it is now"))
        .hint(task.command("plan"))
        .hint("its last line has the digest; give at least four digits"))
}

/// Approves `shown`, if that is still what an approval would bind.
pub fn approve(
    workspace: &Workspace,
    task: &Task,
    shown: &Terms,
    more: &[(StageNumber, String)],
    decider: Decider,
) -> Result<Task> {
    workspace.store.local.mark_read(&shown.digest)?;
    let task = workspace.store.update(&task.name, |task| {
        let terms = terms(workspace, task, more)?;
        require_named(task, &terms, shown.digest.as_str())?;
        Ok(Vec::from_iter(event(task, terms, decider)?))
    })?;
    super::run::mend_hooks(workspace)?;
    Ok(task)
}

/// `None` if these terms stand already.
pub(super) fn event(task: &Task, terms: Terms, decider: Decider) -> Result<Option<Event>> {
    let is_recorded = events!(task.ledger, Event::Approved(approval) => approval)
        .any(|approval| approval.terms.commands == terms.commands);
    let checks = terms.commands.checks.iter().map(|check| (&*check.label, &check.command));
    for (label, command) in checks.chain(terms.commands.setup.iter().map(|it| ("setup", it))) {
        let origin = format!("the command `{label}` in {}", project::PATH);
        refuse_secret(command, &origin, decider.allow_secret || is_recorded)?;
    }
    let stands = task.approval().is_some_and(|approval| approval.terms == terms);
    Ok((!stands).then(|| Event::Approved(Approval { terms, channel: decider.channel() })))
}

/// Who will write the code, and whether their shell is confined.
pub fn executor_notice(workspace: &Workspace, task: &Task) -> Option<String> {
    match roster(&task.setup(), &workspace.settings).ok()?.executor? {
        Executor::Manual => Some("you, by hand".to_owned()),
        Executor::Agent(worker) => {
            let provider = Provider::named(&worker.provider, &workspace.settings).ok()?;
            Some(format!("{worker}: {}", provider.confinement()))
        }
    }
}
