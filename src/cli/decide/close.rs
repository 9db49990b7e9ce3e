use crate::cli::arguments::{ResultFormat, SecretArgument, TaskArgument};
use crate::cli::deliver::clean;
use crate::commands::decide;
use crate::error::Result;

/// End a task; its records stay, and so do its branches and worktrees without --clean
#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    task: TaskArgument,
    /// Why, for the record
    #[arg(long, value_name = "TEXT")]
    reason: Option<String>,
    /// Also remove its worktrees and branches, after saving their work under a ref
    #[arg(long)]
    clean: bool,
    #[command(flatten)]
    secret: SecretArgument,
    #[command(flatten)]
    outcome: ResultFormat,
}

pub fn run(arguments: Arguments) -> Result<()> {
    let decider = arguments.secret.decider()?;
    let (workspace, task) = arguments.task.open()?;
    if arguments.clean {
        workspace.refuse_if_running(&task)?;
    }
    let reason = arguments.reason.as_deref();
    let task = workspace.store.update(&task.name, |task| decide::close(task, reason, decider))?;
    arguments.outcome.tell(format!("Closed {}", task.name));
    let tell = |line| arguments.outcome.tell(line);
    let cleaned = arguments.clean.then(|| clean::abandon(&workspace, &task, tell));
    arguments.outcome.show(&workspace, &task).and(cleaned.unwrap_or(Ok(())))
}
