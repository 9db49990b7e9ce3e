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
    let stopped = detach::stop(&workspace, &task)?;
    arguments.outcome.tell(if stopped == 0 {
        format!("{} is not running", task.name)
    } else {
        format!("Stopped {}", task.name)
    });
    arguments.outcome.show_next(&workspace, &workspace.store.load(&task.name)?)
}
