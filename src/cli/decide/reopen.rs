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
    let task = decide::reopen(&workspace, &task, decider)?;
    arguments.outcome.tell(format!("{} is open", task.name));
    arguments.outcome.show_next(&workspace, &task)
}
