use crate::cli::arguments::{ResultFormat, TaskArgument, decider};
use crate::commands::decide;
use crate::error::Result;

/// Take up a closed task again
#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    task: TaskArgument,
    #[command(flatten)]
    outcome: ResultFormat,
}

pub fn run(arguments: Arguments) -> Result<()> {
    let decider = decider()?;
    let (workspace, task) = arguments.task.open()?;
    let task = workspace.store.update(&task.name, |task| Ok(decide::reopen(task, decider)))?;
    arguments.outcome.end(&workspace, &task, format!("{} is open", task.name))
}
