use crate::app::decide;
use crate::cli::arguments::{TaskArgument, decider, show_next};
use crate::cli::terminal;
use crate::domain::error::Result;

/// Take up a closed task again
#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    task: TaskArgument,
}

pub fn run(arguments: Arguments) -> Result<()> {
    let decider = decider()?;
    let (workspace, task) = arguments.task.open()?;
    let task = decide::reopen(&workspace, &task, decider)?;
    terminal::out(format!("{} is open", task.name));
    show_next(&workspace, &task)
}
