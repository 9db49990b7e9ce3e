use crate::app::decide;
use crate::cli::arguments::{SecretArgument, TaskArgument};
use crate::cli::terminal;
use crate::domain::error::Result;

/// End a task; its records, branches and worktrees stay
#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    task: TaskArgument,
    /// Why, for the record
    #[arg(long, value_name = "TEXT")]
    reason: Option<String>,
    #[command(flatten)]
    secret: SecretArgument,
}

pub fn run(arguments: Arguments) -> Result<()> {
    let decider = arguments.secret.decider()?;
    let (workspace, task) = arguments.task.open()?;
    let task = decide::close(&workspace, &task, arguments.reason.as_deref(), decider)?;
    terminal::out(format!("Closed {}", task.name));
    Ok(())
}
