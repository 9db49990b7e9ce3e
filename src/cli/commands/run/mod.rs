mod flags;

pub use flags::Arguments;
use parking_lot::Mutex;
use serde_json::json;

use crate::app::run::{self, Order};
use crate::app::{approve, decide, waive};
use crate::cli::progress::Display;
use crate::cli::terminal;
use crate::config::input;
use crate::dispatch::Progress;
use crate::domain::error::{Error, Result};
use crate::domain::next::{Next, State};
use crate::domain::task::Task;
use crate::domain::text::count;
use crate::view::terms::for_approval;
use crate::workspace::Workspace;

pub fn run(arguments: Arguments) -> Result<()> {
    let (workspace, task) = arguments.task.open()?;
    let order = arguments.order(&workspace, &task)?;
    if arguments.how.render_only {
        return preview(&workspace, &task, &order, arguments.how.json);
    }
    let task = decide_first(&workspace, task, &arguments)?;
    let display = Display::default();
    let outcome = run::run(&workspace, &task, &order, &|progress| display.show(progress));
    let (task, next) = outcome.map_err(|error| with_way_on(&workspace, &task, error))?;
    conclude(&task, &order, next)
}

/// The decisions that flags carry.
fn decide_first(workspace: &Workspace, mut task: Task, arguments: &Arguments) -> Result<Task> {
    let decider = || arguments.how.secret.decider();
    if let Some(path) = &arguments.what.clarification_response {
        task = decide::respond(workspace, &task, &input::read(path)?, decider()?)?;
    }
    for text in &arguments.what.qa_waiver {
        // A label may hold a colon itself, as `npm run test:unit` does.
        let whole =
            waive::check(workspace, &task, text).map(|check| (check, "Excused with --qa-waiver"));
        let (check, reason) = match (whole, text.split_once([':', '='])) {
            (Err(_), Some((label, reason))) => {
                (waive::check(workspace, &task, label.trim())?, reason.trim())
            }
            (whole, _) => whole?,
        };
        task = waive::waive(workspace, &task, check, reason, decider()?)?;
    }
    if arguments.how.approve {
        let decider = decider()?;
        if task.proposal().is_none() {
            terminal::note("There is no plan yet, so --approve approves nothing.");
            return Ok(task);
        }
        let terms = approve::terms(workspace, &task, &[])?;
        terminal::note(for_approval(
            &task,
            &terms,
            approve::executor_notice(workspace, &task).as_deref(),
        ));
        task = approve::approve(workspace, &task, &terms, &[], decider)?;
    }
    Ok(task)
}

/// A run that stopped has recorded its ways on, of which running again is the first.
fn with_way_on(workspace: &Workspace, task: &Task, error: Error) -> Error {
    match workspace.store.load(&task.name).and_then(|task| workspace.next(&task)) {
        Ok(next) if error.hints.is_empty() || next.hints.ends_with(&error.hints) => {
            Error { hints: next.hints, ..error }
        }
        _ => error,
    }
}

fn conclude(task: &Task, order: &Order, next: Next) -> Result<()> {
    let is_done = |&number: &usize| task.stage(number).is_some_and(|stage| stage.done.is_some());
    let stages_done = order.goal.phase.is_none()
        && !order.goal.stages.is_empty()
        && order.goal.stages.iter().all(is_done);
    let part_done = next.state == State::Ready && order.goal.phase.is_some();
    if !(stages_done
        || part_done
        || matches!(
            next.state,
            State::Reported | State::Verified | State::HandedOff | State::Merged
        ))
    {
        return Err(Error {
            hints: next.hints,
            ..Error::refused(format!("{} {}: {}", task.name, next.state, next.reason))
        });
    }
    terminal::out(format!("{} {}: {}", task.name, next.state, next.reason));
    let verdict = task.standing_verdicts().into_iter().next_back();
    verdict
        .iter()
        .flat_map(|verdict| &verdict.assessment.notices)
        .for_each(|notice| terminal::out(format!("  {notice}")));
    terminal::hints(&next.hints[..1]);
    Ok(())
}

fn preview(workspace: &Workspace, task: &Task, order: &Order, json: bool) -> Result<()> {
    let rendered = Mutex::new(Vec::new());
    let collect = |progress| {
        if let Progress::Rendered { seat, role, command_line, prompt } = progress {
            rendered.lock().push((seat, role.to_string(), command_line, prompt));
        }
    };
    let forecast = run::preview(workspace, task, order, &collect)?;
    let mut rendered = rendered.into_inner();
    rendered.sort();
    if json {
        let prompts = rendered.iter().map(|(seat, role, line, prompt)| json!({"seat": seat, "role": role, "commandLine": line, "prompt": prompt}));
        return terminal::json(
            &json!({"calls": forecast.calls, "phases": forecast.phases, "prompts": prompts.collect::<Vec<_>>()}),
        );
    }
    for (seat, role, command_line, prompt) in rendered {
        terminal::out(format!("=== {seat} ({role})\n$ {command_line}\n\n{prompt}\n"));
    }
    terminal::out(format!(
        "=== {}, if nothing is split, repaired or sent back",
        count(forecast.calls, "model call")
    ));
    forecast
        .phases
        .iter()
        .for_each(|each| terminal::out(format!("{:>5}  {}", each.calls, each.phase)));
    Ok(())
}
