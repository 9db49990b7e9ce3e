mod flags;
pub(super) mod gates;
mod means;
mod preview;
pub(super) mod queue;

use std::ffi::OsString;

pub use flags::Arguments;
pub use means::Means;

use crate::agent::dispatch::interrupted;
use crate::cli::arguments::{ResultFormat, workspace};
use crate::cli::terminal::{self, progress, prompts};
use crate::commands::decide::approve::{self, Consent};
use crate::commands::decide::rework::Request;
use crate::commands::decide::{Decisions, waive};
use crate::commands::deliver::notify::notify;
use crate::commands::deliver::run::{self, Order};
use crate::commands::deliver::{detach, sync};
use crate::error::{ErrorKind, Explain, Result, refused};
use crate::hint::Verb;
use crate::input::file;
use crate::model::next::{Next, State};
use crate::model::task::Task;
use crate::sys::process::interrupt;
use crate::workspace::Workspace;

pub fn run(arguments: Arguments) -> Result<()> {
    let workspace = workspace()?;
    let named = arguments.tasks.first().map(String::as_str);
    let group = named.map(|word| workspace.group_name(word)).transpose()?.flatten();
    if arguments.all || arguments.tasks.len() > 1 || group.is_some() {
        return queue::run(&workspace, &arguments);
    }
    let load = || workspace.planned_task(named);
    let digest = |task: &Task| task.terms(workspace.commands_for(task), &[]).map(|it| it.digest);
    let seen = arguments.how.approve.then(|| load().ok().as_ref().and_then(digest));
    if !arguments.how.render_only && !arguments.how.detached {
        let known = workspace.meant_for_work(named).ok();
        sync::share_before_run(&workspace, known.as_ref())?.iter().for_each(terminal::note);
    }
    let task = load()?;
    if seen.is_some_and(|seen| seen != digest(&task)) {
        let cause = "another clone has just changed the plan, so --approve does not approve it";
        return Err(refused!(cause).hint(task.to(Verb::Approve)));
    }
    let order = arguments.order(&workspace, &task)?;
    let how = &arguments.how;
    if how.render_only {
        return preview::show(&workspace, &task, &order, how.json);
    }
    if how.detached {
        detach::leave_session()?;
        let outcome = work(&workspace, &task, &order)
            .and_then(|(task, next)| ending(&task, order.goal.is_part_done(&task, &next), &next));
        return detach::record_ending(&workspace, &task.name, &outcome);
    }
    let outcome = ResultFormat { json: how.json };
    let ended = attend(&workspace, task.clone(), order, &arguments, outcome);
    ended.and(outcome.show(&workspace, &task))
}

/// Runs, and on a terminal asks at each gate and goes on.
fn attend(
    workspace: &Workspace,
    mut task: Task,
    mut order: Order,
    arguments: &Arguments,
    outcome: ResultFormat,
) -> Result<()> {
    let how = &arguments.how;
    order.decisions = decisions(workspace, &task, arguments)?;
    let decided = order.decisions.as_ref().map(|decisions| decisions.events(workspace, &task));
    let decided = task.supposing(&decided.transpose()?.unwrap_or_default())?;
    if let Some(approval) = decided.approval().filter(|_| how.approve) {
        terminal::page_note(approve::text(workspace, &task, &approval.terms));
    }
    if run::direct_running(workspace, &task, &order)? {
        outcome.tell(format!(
            "{} is running. The directive is recorded, and reaches its next call to an analyser, \
             the writer or the executor.",
            task.name
        ));
        terminal::hints(&[task.to(Verb::Watch)]);
        return Ok(());
    }
    if how.detach {
        let task = run::decide_ahead(workspace, &task, &order)?;
        return start_detached(workspace, &task, arguments, outcome);
    }
    let asks = workspace.terminal && !how.yes;
    if asks && order.goal.phase.is_none() {
        if decided.proposal().is_none()
            && decided.runs().all().is_empty()
            && !arguments.sees_it_through
        {
            prompts::offer_commands(workspace, &workspace.commands_for(&decided))?;
        }
        gates::offer_routes(workspace, &decided, &mut order.setup)?;
    }
    loop {
        let next;
        (task, next) = work(workspace, &task, &order)?;
        order.decisions = None;
        if asks && arguments.sees_it_through && next.state == State::Verified {
            return Ok(());
        }
        let is_planned = next.state == State::NeedsApproval && order.goal.phase.is_none();
        if asks && is_planned && gates::offer_full_route(&task, &mut order.setup)? {
            continue;
        }
        let decided = asks && gates::ask(workspace, &task, next.state, &how.secret)?;
        if !decided || order.goal.phase.is_some() {
            let task = workspace.store.load(&task.name)?;
            let next = if decided { workspace.next(&task)? } else { next };
            return conclude(&task, order.goal.is_part_done(&task, &next), next, outcome);
        }
    }
}

/// One stretch of work, up to its end or the next gate.
fn work(workspace: &Workspace, task: &Task, order: &Order) -> Result<(Task, Next)> {
    let outcome = progress::shown(workspace, &task.name, |to| run::run(workspace, task, order, to));
    announce(workspace, task, outcome)
}

/// Tells `okstra.notify` how a run has ended.
fn announce(
    workspace: &Workspace,
    task: &Task,
    outcome: Result<(Task, Next)>,
) -> Result<(Task, Next)> {
    if interrupt::requested() && outcome.is_ok() {
        return Err(interrupted().hint(task.to(Verb::Run)));
    }
    let stand = match &outcome {
        Ok(stand) => Ok(stand.clone()),
        Err(error) if error.kind() == ErrorKind::BadInput => return outcome,
        Err(_) => workspace
            .store
            .load(&task.name)
            .and_then(|task| workspace.next(&task).map(|next| (task, next))),
    };
    if let Some((task, next)) = stand.as_ref().ok().filter(|_| !interrupt::requested()) {
        notify(workspace, task, next).unwrap_or_else(|error| progress::interject(&error.message()));
    }
    // A run that stopped has recorded its ways on, of which running again is the first.
    outcome.map_err(|error| match stand {
        Ok((_, next)) if next.hints.ends_with(&error.hints()) => error.with_hints(next.hints),
        _ => error,
    })
}

/// This command's arguments, for the process that `--detach` starts.
fn detached_arguments(arguments: &Arguments) -> impl Iterator<Item = OsString> {
    let words: Vec<_> = match &arguments.words {
        Some(words) => words.iter().map(OsString::from).collect(),
        None => std::env::args_os().skip(1).collect(),
    };
    words
        .into_iter()
        .map(|word| if word == "--detach" { OsString::from("--detached") } else { word })
}

fn start_detached(
    workspace: &Workspace,
    task: &Task,
    arguments: &Arguments,
    outcome: ResultFormat,
) -> Result<()> {
    let id = detach::start(workspace, task, detached_arguments(arguments))?;
    outcome.tell(format!("{} runs in the background, as process {id}", task.name));
    let log = detach::log_path(workspace, &task.name);
    terminal::hints(&[
        task.to(Verb::Wait),
        task.to(Verb::Watch).lead("or see what it does"),
        task.to(Verb::Stop).lead("or end it"),
        format!("its output is in {}", log.display()).into(),
    ]);
    Ok(())
}

/// The decisions that flags carry.
fn decisions(
    workspace: &Workspace,
    task: &Task,
    arguments: &Arguments,
) -> Result<Option<Decisions>> {
    let Arguments { what, how, .. } = arguments;
    let rework = arguments.rework.clone().or(what.redo.map(Request::Redo));
    if what.clarification_response.is_none()
        && what.qa_waiver.is_empty()
        && !how.approve
        && rework.is_none()
    {
        return Ok(None);
    }
    let mut decisions = Decisions { rework, ..Decisions::by(how.secret.decider()?) };
    decisions.response = what.clarification_response.as_deref().map(file::read).transpose()?;
    for text in &what.qa_waiver {
        // A label may hold a colon itself, as `npm run test:unit` does.
        let whole =
            waive::check(workspace, task, text).map(|check| (check, "Excused with --qa-waiver"));
        let (check, reason) = match (whole, text.split_once([':', '='])) {
            (Err(_), Some((label, reason))) => {
                (waive::check(workspace, task, label.trim())?, reason.trim())
            }
            (whole, _) => whole?,
        };
        decisions.waivers.push((check, reason.to_owned()));
    }
    if how.approve {
        match task.terms(workspace.commands_for(task), &[]) {
            Some(terms) => {
                let consent = Consent::to(terms.digest.as_str());
                decisions.approval = Some(Consent { is_blind: true, ..consent });
            }
            None => terminal::note("There is no plan yet, so --approve approves nothing."),
        }
    }
    Ok(Some(decisions))
}

/// An error, for exit code 3, if a person is needed.
fn ending(task: &Task, part_done: bool, next: &Next) -> Result<()> {
    use State::{HandedOff, Merged, Reported, Verified};
    if part_done || matches!(next.state, Reported | Verified | HandedOff | Merged) {
        return Ok(());
    }
    Err(refused!(standing(task, next)).with_hints(next.hints.clone()))
}

pub fn conclude(task: &Task, part_done: bool, next: Next, outcome: ResultFormat) -> Result<()> {
    ending(task, part_done, &next)?;
    outcome.tell(standing(task, &next));
    let verdict = task.delivery().standing_verdicts().into_iter().next_back();
    for notice in verdict.iter().flat_map(|verdict| &verdict.assessment.notices) {
        outcome.tell(format!("  {notice}"));
    }
    terminal::hints(&next.hints[..1]);
    Ok(())
}

fn standing(task: &Task, next: &Next) -> String {
    format!("{} [{}]: {}", task.name, next.state, next.reason)
}
