//! `run`: records what the person chose, and hands the task to the engine.

use std::sync::Arc;

use super::decide::refuse_secret;
use crate::app::caller::refuse_worker;
use crate::dispatch::{Limits, Observer, Progress, Session, roster};
use crate::domain::error::{Error, ErrorKind, Result};
use crate::domain::forecast::{Forecast, forecast};
use crate::domain::id::Digest;
use crate::domain::ledger::Entry;
use crate::domain::next::{Next, Work, side_track_result};
use crate::domain::phase::{Phase, Route};
use crate::domain::record::{Event, Record};
use crate::domain::roster::Roster;
use crate::domain::setup::{Executor, Setup};
use crate::domain::task::Task;
use crate::domain::worker::Worker;
use crate::engine::{self, Goal};
use crate::hooks;
use crate::process::interrupt;
use crate::provider::Provider;
use crate::store::locks::Slot;
use crate::workspace::Workspace;

pub struct Order {
    pub goal: Goal,
    /// The task's setup with this command's flags applied.
    pub setup: Setup,
    pub directive: Option<String>,
    pub limits: Limits,
    pub allow_secret: bool,
}

/// Works until the order is done or a person is needed. Returns the task and what it needs next.
pub fn run(
    workspace: &Workspace,
    task: &Task,
    order: &Order,
    observer: Observer,
) -> Result<(Task, Next)> {
    refuse_worker("a worker may not start a run")?;
    workspace.require_commits(task)?;
    interrupt::install()?;
    mend_hooks(workspace)?;
    let session = session(workspace, task, order, observer)?;
    let planned = as_ordered(task, order)?;
    if let Some(work) =
        order.goal.work(&session, &planned)?.or(engine::upcoming(&session, &planned)?.work)
    {
        require_agents(workspace, &planned, &session.roster, work)?;
    }
    let _running = workspace.store.lock(&task.name, Slot::Process(std::process::id()))?;
    workspace.store.update(&task.name, |task| changes(task, order))?;
    let outcome = engine::run(&session, &order.goal);
    if !interrupt::requested() {
        let notices = super::sync::share(workspace, None, Some(&task.name));
        notices.into_iter().for_each(|notice| session.tell(Progress::Notice(notice)));
    }
    // The task's next step says nothing of a side track, so its way on is given here.
    let again =
        order.goal.phase.filter(|phase| phase.is_side_track()).map(|phase| task.run_again(phase));
    outcome.map_err(|error| Error {
        hints: again.into_iter().chain(error.hints).collect(),
        ..error
    })?;
    let task = session.task()?;
    let reported = order.goal.phase.and_then(|phase| side_track_result(&task, phase));
    let next = reported.map_or_else(|| engine::upcoming(&session, &task), Ok)?;
    Ok((task, next))
}

/// Shows the calls that `run` would begin with, and counts those up to the verdict.
pub fn preview(
    workspace: &Workspace,
    task: &Task,
    order: &Order,
    observer: Observer,
) -> Result<Forecast> {
    let (session, task) = (session(workspace, task, order, observer)?, as_ordered(task, order)?);
    engine::preview::render(&session, &task, &order.goal)?;
    let from = order.goal.phase.unwrap_or(engine::upcoming(&session, &task)?.phase);
    let mut forecast = forecast(
        &task,
        &session.roster,
        if from > Phase::Planning { task.route() } else { task.planning_route() },
        from,
    )?;
    forecast.phases.retain(|each| order.goal.phase.is_none_or(|only| only == each.phase));
    Ok(Forecast { calls: forecast.phases.iter().map(|each| each.calls).sum(), ..forecast })
}

/// How many calls a task that has not begun would take by `route`.
pub fn calls_by(workspace: &Workspace, task: &Task, setup: &Setup, route: Route) -> Result<usize> {
    Ok(forecast(task, &roster(setup, &workspace.settings)?, route, Phase::RequirementsDiscovery)?
        .calls)
}

/// Puts back a gate that another tool has displaced in the user's checkout.
pub fn mend_hooks(workspace: &Workspace) -> Result<()> {
    hooks::ensure_live(&workspace.repo, workspace.directory())
}

fn session<'a>(
    workspace: &'a Workspace,
    task: &Task,
    order: &Order,
    observer: Observer<'a>,
) -> Result<Session<'a>> {
    Session::new(
        workspace,
        task.name.clone(),
        roster(&order.setup, &workspace.settings)?,
        order.limits,
        observer,
    )
}

fn changes(task: &Task, order: &Order) -> Result<Vec<Event>> {
    for (text, flag) in [(&order.directive, "--directive"), (&order.setup.direction, "--direction")]
    {
        let is_new = *text != task.setup().direction;
        text.iter()
            .filter(|_| is_new)
            .try_for_each(|text| refuse_secret(text, flag, order.allow_secret))?;
    }
    let mut events = Vec::from_iter(
        (order.setup != task.setup()).then(|| Event::Configured(order.setup.clone())),
    );
    let directive =
        order.directive.clone().filter(|text| !task.directives().contains(&text.as_str()));
    events.extend(directive.map(|text| Event::Directed { text }));
    Ok(events)
}

/// The task as it would be with the order's settings, which are not recorded.
fn as_ordered(task: &Task, order: &Order) -> Result<Task> {
    let (mut entries, mut seen) = (task.ledger.entries().to_vec(), task.ledger.heads());
    for event in changes(task, order)? {
        let record = Record { seen, event, ..task.origin().entry.record.clone() };
        let id = Digest::of_value(&record);
        seen = vec![id.clone()];
        entries.push(Arc::new(Entry { id, record }));
    }
    Task::new(task.name.clone(), task.ledger.with_entries(entries)?)
}

/// Refuses, before anything is recorded or paid for, work whose agents are not to be had.
fn require_agents(workspace: &Workspace, task: &Task, roster: &Roster, work: Work) -> Result<()> {
    let mut workers = Vec::new();
    let seats = match work {
        Work::Analysis(phase) => {
            workers.push(roster.writer()?.worker);
            if task.planning_route() == Route::Quick && phase == Phase::Planning {
                roster.plan_reviewers(Route::Quick)?
            } else {
                roster.analysers(phase)?
            }
        }
        Work::Stages | Work::Verification => {
            if work == Work::Stages
                && let Executor::Agent(executor) = roster.executor()?
            {
                workers.push(executor.clone());
            }
            roster.verifiers(task.route())?
        }
    };
    workers.extend(seats.into_iter().map(|seat| seat.worker));
    let installed = |worker: &Worker| {
        Provider::named(&worker.provider, &workspace.settings)?.require_installed()
    };
    workers
        .iter()
        .try_for_each(installed)
        .map_err(|error| Error { kind: ErrorKind::BadInput, ..error })
}
