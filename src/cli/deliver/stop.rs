use crate::cli::arguments::{ResultFormat, TaskArgument};
use crate::commands::deliver::detach;
use crate::error::Result;

/// Interrupt a task's run; finished calls and edits are kept
#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    task: TaskArgument,
    #[command(flatten)]
    outcome: ResultFormat,
}

pub fn run(arguments: Arguments) -> Result<()> {
    let (workspace, task) = arguments.task.open()?;
    let done = match detach::stop(&workspace, &task)? {
        0 => format!("{} is not running", task.name),
        _ => format!("Stopped {}", task.name),
    };
    arguments.outcome.end(&workspace, &workspace.store.load(&task.name)?, done)
}
