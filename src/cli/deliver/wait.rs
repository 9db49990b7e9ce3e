use std::time::Duration;

use super::run::{conclude, queue};
use crate::cli::arguments::{ResultFormat, TaskArgument, parsed, workspace};
use crate::cli::terminal;
use crate::commands::deliver::detach;
use crate::commands::deliver::queue::choose;
use crate::config::parse_duration;
use crate::error::{Explain, Result, anyhow};
use crate::hint::{Flag, Verb};
use crate::model::next::State;

/// Wait for a task's run to end, and exit as it did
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
    #[command(flatten)]
    outcome: ResultFormat,
}

pub fn run(arguments: Arguments) -> Result<()> {
    if arguments.all {
        return wait_for_all(&arguments);
    }
    let (workspace, task) = arguments.task.open()?;
    let ended =
        detach::wait(&workspace, &task.name, arguments.timeout, |line| terminal::note(line))?;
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
