use std::time::{Duration, Instant};

use super::run::{conclude, queue};
use crate::cli::arguments::{ResultFormat, TaskArgument, parsed, workspace};
use crate::cli::terminal;
use crate::commands::deliver::queue::choose;
use crate::commands::deliver::{detach, news};
use crate::commands::inspect::list;
use crate::config::parse_duration;
use crate::error::{Explain, Result, anyhow};
use crate::hint::{Flag, Verb};
use crate::model::next::State;
use crate::model::task::Task;
use crate::workspace::Workspace;

/// Between two questions to the host.
const FIRST_PAUSE: Duration = Duration::from_secs(1);
const LONGEST_PAUSE: Duration = Duration::from_secs(30);
/// A long wait outlasts a moment without a network.
const TRIES: usize = 3;

/// Wait for a task's run, or for its pull request's checks
#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    task: TaskArgument,
    /// Wait until no task is running or queued, and exit as `run --all` does
    #[arg(long, conflicts_with = "task")]
    all: bool,
    /// Give up after this long, such as 90s or 10m, with exit code 1; the run goes on
    #[arg(long, value_name = "TIME", value_parser = parsed(parse_duration))]
    timeout: Option<Duration>,
    /// After a hand-off, wait until the pull request is merged or needs you
    #[arg(long, conflicts_with = "all")]
    merged: bool,
    #[command(flatten)]
    outcome: ResultFormat,
}

pub fn run(arguments: Arguments) -> Result<()> {
    if arguments.all {
        return wait_for_all(&arguments);
    }
    let (workspace, task) = arguments.task.open()?;
    let began = Instant::now();
    let ended =
        detach::wait(&workspace, &task.name, arguments.timeout, |line| terminal::note(line))?;
    if ended && workspace.overview(&task.name)?.state == State::HandedOff {
        return for_the_host(&workspace, &task, &arguments, began);
    }
    arguments.outcome.show(&workspace, &task)?;
    if !ended {
        return Err(anyhow!("{} is still running", task.name)
            .hint(task.to(Verb::Wait))
            .hint(task.to(Verb::Stop).lead("or end it")));
    }
    if let Some(error) = detach::ending(&workspace, &task.name) {
        return Err(error);
    }
    let task = workspace.store.load(&task.name)?;
    let next = workspace.next(&task)?;
    conclude(&task, next.state == State::Ready, next, arguments.outcome)
}

fn wait_for_all(arguments: &Arguments) -> Result<()> {
    let workspace = workspace()?;
    let ended = detach::wait_for_all(&workspace, arguments.timeout, |line| terminal::note(line))?;
    let concluded = queue::conclude(&workspace, &choose(&workspace, &[])?.tasks, arguments.outcome);
    match ended {
        true => concluded,
        false => Err(anyhow!("tasks are still running")
            .hint(Verb::Wait.bare().flag(Flag::All))
            .hint(Verb::Stop.bare().flag(Flag::All).lead("or end them"))),
    }
}

/// Waits until the pull request's checks have ended, or it needs a person.
fn for_the_host(
    workspace: &Workspace,
    task: &Task,
    asked: &Arguments,
    began: Instant,
) -> Result<()> {
    let task = &workspace.store.load(&task.name)?;
    let (mut pause, mut told, mut failures) = (FIRST_PAUSE, String::new(), 0);
    loop {
        let mut overview = workspace.overview(&task.name)?;
        let faults = news::add(workspace, std::slice::from_mut(&mut overview));
        failures = if faults.is_empty() { 0 } else { failures + 1 };
        let next = overview
            .hosted
            .as_ref()
            .map_or_else(|| workspace.next(task), |it| Ok(it.next(task)))?;
        let waits = match &overview.hosted {
            _ if next.state != State::HandedOff => false,
            Some(hosted) => asked.merged || news::awaits_checks(workspace, task, hosted)?,
            None => (1..TRIES).contains(&failures),
        };
        let left = asked.timeout.map(|timeout| timeout.saturating_sub(began.elapsed()));
        if waits && left != Some(Duration::ZERO) {
            if std::mem::replace(&mut told, next.reason.clone()) != next.reason {
                terminal::note(format!("{}: {}", task.name, next.reason.replace('\n', "; ")));
            }
            std::thread::sleep(left.map_or(pause, |left| left.min(pause)));
            pause = LONGEST_PAUSE.min(pause * 2);
            continue;
        }
        let is_unasked = overview.hosted.is_none() && next.state == State::HandedOff;
        if asked.outcome.json {
            terminal::json(&list::complete(workspace, overview)?)?;
        }
        let again = task.to(Verb::Wait).flag_if(Flag::Merged, asked.merged);
        return match faults.into_iter().next() {
            Some(fault) => Err(fault.context("cannot ask how the pull request stands").hint(again)),
            None if waits => {
                Err(anyhow!("{} has not ended: {}", task.name, next.reason).hint(again))
            }
            None if asked.merged && is_unasked => {
                Err(anyhow!("{} has no pull request that gh or glab can be asked about", task.name))
            }
            None => conclude(task, false, next, asked.outcome),
        };
    }
}
