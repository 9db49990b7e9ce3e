use crate::app::detach;
use crate::cli::arguments::{TaskArgument, show_next};
use crate::cli::terminal;
use crate::domain::error::Result;

/// Interrupt a task's run; finished calls and edits are kept
#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    task: TaskArgument,
}

pub fn run(arguments: Arguments) -> Result<()> {
    let (workspace, task) = arguments.task.open()?;
    let stopped = detach::stop(&workspace, &task)?;
    terminal::out(if stopped == 0 {
        format!("{} is not running", task.name)
    } else {
        format!("Stopped {}", task.name)
    });
    show_next(&workspace, &workspace.store.load(&task.name)?)
}
