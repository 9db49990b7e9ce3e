use std::time::Duration;

use super::run::conclude;
use crate::cli::arguments::{ResultFormat, TaskArgument, parsed};
use crate::cli::terminal;
use crate::commands::deliver::detach;
use crate::config::parse_duration;
use crate::error::{Explain, Result, anyhow};
use crate::hint::Verb;
use crate::model::next::State;

/// Wait for a task's run to end, and exit as it did
#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    task: TaskArgument,
    /// Give up after this long, such as 90s or 10m, with exit code 1; the run goes on
    #[arg(long, value_name = "TIME", value_parser = parsed(parse_duration))]
    timeout: Option<Duration>,
    #[command(flatten)]
    outcome: ResultFormat,
}

pub fn run(arguments: Arguments) -> Result<()> {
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
