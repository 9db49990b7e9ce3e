use crate::cli::arguments::{ResultFormat, SecretArgument, TaskArgument};
use crate::commands::decide;
use crate::error::Result;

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
    #[command(flatten)]
    outcome: ResultFormat,
}

pub fn run(arguments: Arguments) -> Result<()> {
    let decider = arguments.secret.decider()?;
    let (workspace, task) = arguments.task.open()?;
    let reason = arguments.reason.as_deref();
    let task = workspace.store.update(&task.name, |task| decide::close(task, reason, decider))?;
    arguments.outcome.tell(format!("Closed {}", task.name));
    arguments.outcome.show(&workspace, &task)
}
