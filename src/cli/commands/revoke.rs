use crate::app::decide;
use crate::cli::arguments::{SecretArgument, TaskArgument, show_next};
use crate::cli::terminal;
use crate::domain::error::Result;

/// Withdraw a task's approval and its waivers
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
    let task = decide::revoke(&workspace, &task, arguments.reason.as_deref(), decider)?;
    terminal::out(format!("Revoked the approval and the waivers of {}", task.name));
    show_next(&workspace, &task)
}
