//! `run`: records what the person chose, and hands the task to the engine.

use itertools::Itertools;

use crate::agent::dispatch::{Observer, Pool, Progress, RenderedCall, Session, roster};
use crate::agent::provider::Provider;
use crate::commands::decide::Decisions;
use crate::commands::decide::decider::refuse_secret;
use crate::engine;
use crate::error::{Explain, Result, bad_input, refused};
use crate::gate::caller::refuse_worker;
use crate::hint::{Flag, Verb};
use crate::model::next::forecast::{Forecast, forecast};
use crate::model::next::{Goal, Next, Work, side_track_result};
use crate::model::phase::{Phase, Route};
use crate::model::record::Event;
use crate::model::roster::Roster;
use crate::model::roster::setup::{Executor, RunChoices};
use crate::model::roster::worker::Worker;
use crate::model::task::Task;
use crate::store::locks::{LiveLocks, Slot, busy};
use crate::sys::process::interrupt;
use crate::workspace::Workspace;

pub struct Order {
    pub goal: Goal,
    /// The task's setup with this command's flags applied.
    pub setup: RunChoices,
    pub directive: Option<String>,
    /// Those that the command's flags carry.
    pub decisions: Option<Decisions>,
    pub pool: Pool,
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
    workspace.mend_hooks()?;
    let session = session(workspace, task, order, observer)?;
    admit(&session, task, order)?;
    prepare_rework(&session, task, order)?;
    let mut running = None;
    workspace.store.update(&task.name, |task| {
        let events = changes(workspace, task, order)?;
        if running.is_none() {
            refuse_to_disturb(workspace, task, order, &events)?;
            running =
                Some(workspace.store.locks().take(&task.name, Slot::Process(std::process::id()))?);
        }
        Ok(events)
    })?;
    let outcome = engine::run(&session, &order.goal);
    if !interrupt::requested() {
        let notices = super::sync::share(workspace, None, Some(&task.name));
        notices.into_iter().for_each(|notice| session.tell(Progress::Notice(notice)));
    }
    // The task's next step says nothing of a side track, so its way on is given here.
    let again =
        order.goal.phase.filter(|phase| phase.is_side_track()).map(|phase| task.run_again(phase));
    outcome.map_err(|error| {
        let hints = again.into_iter().chain(error.hints());
        error.with_hints(hints)
    })?;
    let task = session.task()?;
    let reported = order.goal.phase.and_then(|phase| side_track_result(&task, phase));
    let next = reported.map_or_else(|| workspace.next_when_idle(&task), Ok)?;
    Ok((task, next))
}

/// Records the order's decisions, for a run that another process is about to make.
pub fn decide_ahead(workspace: &Workspace, task: &Task, order: &Order) -> Result<Task> {
    let Some(decisions) = &order.decisions else { return Ok(task.clone()) };
    let session = session(workspace, task, order, &|_| {})?;
    admit(&session, task, order)?;
    workspace.refuse_if_running(task)?;
    prepare_rework(&session, task, order)?;
    decisions.record(workspace, task)
}

/// Refuses the order as `run` would, and records nothing.
pub fn vet(workspace: &Workspace, task: &Task, order: &Order) -> Result<()> {
    admit(&session(workspace, task, order, &|_| {})?, task, order)
}

/// If another process runs the task and the order brings only a directive, records it for that
/// run, and returns true.
pub fn direct_running(workspace: &Workspace, task: &Task, order: &Order) -> Result<bool> {
    let locks = workspace.store.locks();
    let (activity, own) = (locks.live(&task.name), task.setup());
    let is_taken = activity.owner.is_some() || locks.queued().contains_key(&task.name);
    let setup =
        RunChoices { skip_plan_verification: own.skip_plan_verification, ..order.setup.clone() };
    // A task that waits in a queue may not have its route yet.
    let is_plain = RunChoices { route: own.route.and(setup.route), ..setup } == own;
    let Some(text) = &order.directive else { return Ok(false) };
    if !is_taken || !is_plain || order.decisions.is_some() || is_apart(order, &activity) {
        return Ok(false);
    }
    refuse_worker("a worker may not direct a run")?;
    refuse_secret(text, "--directive", order.allow_secret)?;
    workspace.store.update(&task.name, |task| {
        task.refuse_if_closed()?;
        refuse_to_redo(task, order, workspace.next_when_idle(task)?.work)?;
        let is_new = !task.pipeline().directives().contains(&text.as_str());
        Ok(is_new.then(|| Event::Directed { text: text.clone() }))
    })?;
    Ok(true)
}

/// Whether the order names stages which nobody runs, beside others that are running.
fn is_apart(order: &Order, activity: &LiveLocks) -> bool {
    let chosen = &order.goal.stages;
    !chosen.is_empty()
        && !activity.stages.is_empty()
        && chosen.iter().all(|stage| !activity.stages.contains(stage))
}

/// A stage that is opened again no longer counts as finished, so its work is merged before that.
fn prepare_rework(session: &Session, task: &Task, order: &Order) -> Result<()> {
    let reopens = |event: &Event| matches!(event, Event::SentBack(it) if it.reopens.is_some());
    let is_asked = order.decisions.as_ref().is_some_and(|it| it.rework.is_some());
    if is_asked && changes(session.workspace, task, order)?.iter().any(reopens) {
        session.workspace.refuse_if_running(task)?;
        // The remarks are not recorded yet, so a plain `run` would go on without them.
        engine::integrate(session).map_err(|error| {
            let others = error.hints().into_iter().filter(|hint| !hint.is(Verb::Run));
            error.with_hints(others).hint("then give this same command again")
        })?;
    }
    Ok(())
}

/// Refuses, before anything is recorded or paid for, an order that cannot be carried out.
fn admit(session: &Session, task: &Task, order: &Order) -> Result<()> {
    let events = changes(session.workspace, task, order)?;
    if !events.is_empty() {
        task.refuse_if_closed()?;
    }
    let planned = task.supposing(&events)?;
    let work = engine::due(session, &planned, &order.goal)?;
    let is_aside = matches!(work, Some(Work::Analysis(phase)) if phase.is_side_track());
    if work.is_some() && !is_aside {
        session.workspace.wait_of(&task.name, task.awaited()).map_or(Ok(()), Err)?;
    }
    let is_directed = events.iter().any(|event| matches!(event, Event::Directed { .. }));
    let is_fresh = order.setup.generation != task.setup().generation;
    let is_for_stages = work == Some(Work::Stages) && !order.goal.stages.is_empty();
    if is_directed || (is_fresh && is_for_stages) {
        refuse_to_redo(&planned, order, work)?;
    }
    if is_directed && work.is_none() {
        let notice = "The directive is recorded, and holds from the next call on.";
        session.tell(Progress::Notice(notice.to_owned()));
    }
    work.map_or(Ok(()), |work| require_agents(session.workspace, &planned, &session.roster, work))
}

/// A finished stage is not done again unasked, so words that are meant for it would reach another.
fn refuse_to_redo(task: &Task, order: &Order, work: Option<Work>) -> Result<()> {
    let chosen = &order.goal.stages;
    let mut stages =
        task.stages().into_iter().filter(|it| chosen.is_empty() || chosen.contains(&it.number));
    let is_planned = task.pipeline().has_current_plan() && !matches!(work, Some(Work::Analysis(_)));
    if !is_planned || !stages.all(|stage| stage.done.is_some()) {
        return Ok(());
    }
    let finished = match &chosen[..] {
        [] => "every stage".to_owned(),
        numbers => format!("stage {}", numbers.iter().join(",")),
    };
    let words = order.directive.as_deref().unwrap_or("<what to change>");
    let redo = task.to(Verb::Run).with(Flag::Redo, chosen.first().unwrap_or(&1));
    Err(refused!("{finished} is finished, and is not done again unless you ask for that")
        .hint(task.to(Verb::Fix).arg(words))
        .hint(redo.with_each(Flag::Directive, &order.directive).lead("or have a stage done again"))
        .hint(task.to(Verb::Revise).arg(words).lead("or have a further stage planned")))
}

/// What is recorded now would steer a run that is under way. That is meant only if the order
/// names stages which nobody runs.
fn refuse_to_disturb(
    workspace: &Workspace,
    task: &Task,
    order: &Order,
    events: &[Event],
) -> Result<()> {
    let activity = workspace.store.locks().live(&task.name);
    let is_apart = is_apart(order, &activity);
    match activity.owner.filter(|_| !events.is_empty() && !is_apart) {
        Some(owner) => Err(busy(&task.name, task.name.as_str(), &owner)),
        None => Ok(()),
    }
}

/// The calls that `run` would begin with, and a count of those up to the verdict.
pub fn preview(
    workspace: &Workspace,
    task: &Task,
    order: &Order,
) -> Result<(Vec<RenderedCall>, Forecast)> {
    let session = session(workspace, task, order, &|_| {})?;
    let task = task.supposing(&changes(workspace, task, order)?)?;
    let mut calls = engine::preview::render(&session, &task, &order.goal)?;
    calls.sort();
    let from = order.goal.phase.unwrap_or(workspace.next_when_idle(&task)?.phase);
    let route =
        if from > Phase::Planning { task.route() } else { task.pipeline().planning_route() };
    let ahead = engine::steps::findings::ahead(workspace, &task)?;
    let mut forecast = forecast(&task, &session.roster, route, from, ahead.as_ref())?;
    forecast.phases.retain(|each| order.goal.phase.is_none_or(|only| only == each.phase));
    forecast.calls = forecast.phases.iter().map(|each| each.calls).sum();
    Ok((calls, forecast))
}

/// How many calls a task that has not begun would take by `route`.
pub fn calls_by(
    workspace: &Workspace,
    task: &Task,
    setup: &RunChoices,
    route: Route,
) -> Result<usize> {
    Ok(forecast(
        task,
        &roster(setup, &workspace.settings)?,
        route,
        Phase::RequirementsDiscovery,
        None,
    )?
    .calls)
}

fn session<'a>(
    workspace: &'a Workspace,
    task: &Task,
    order: &Order,
    observer: Observer<'a>,
) -> Result<Session<'a>> {
    let roster = roster(&order.setup, &workspace.settings)?;
    Session::new(workspace, task.name.clone(), roster, order.pool.clone(), observer)
}

fn changes(workspace: &Workspace, task: &Task, order: &Order) -> Result<Vec<Event>> {
    for (text, flag) in [(&order.directive, "--directive"), (&order.setup.direction, "--direction")]
    {
        if let Some(new) = text.as_ref().filter(|_| *text != task.setup().direction) {
            refuse_secret(new, flag, order.allow_secret)?;
        }
    }
    let decided = order.decisions.as_ref().map(|decisions| decisions.events(workspace, task));
    let mut events = decided.transpose()?.unwrap_or_default();
    events.extend((order.setup != task.setup()).then(|| Event::Configured(order.setup.clone())));
    let is_new = |text: &String| !task.pipeline().directives().contains(&text.as_str());
    events.extend(order.directive.clone().filter(is_new).map(|text| Event::Directed { text }));
    Ok(events)
}

pub fn require_agents(
    workspace: &Workspace,
    task: &Task,
    roster: &Roster,
    work: Work,
) -> Result<()> {
    let mut workers = Vec::new();
    let seats = match work {
        Work::Analysis(phase) => {
            workers.push(roster.writer()?.worker);
            if task.pipeline().planning_route() == Route::Quick && phase == Phase::Planning {
                roster.plan_reviewers(Route::Quick)?
            } else {
                roster.analysers()?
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
    require_installed(workspace, &workers)
}

pub fn require_agents_to_plan(workspace: &Workspace, roster: &Roster) -> Result<()> {
    require_installed(workspace, &[roster.writer()?.worker])
}

fn require_installed(workspace: &Workspace, workers: &[Worker]) -> Result<()> {
    let installed = |worker: &Worker| {
        Provider::named(&worker.provider, &workspace.settings)?.require_installed()
    };
    let outcome = workers.iter().try_for_each(installed);
    outcome.map_err(|error| bad_input!(&error).with_hints(error.hints()))
}
