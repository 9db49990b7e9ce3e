use crate::cli::arguments::{ResultFormat, SecretArgument, TaskArgument, workspace};
use crate::commands::decide::{self, waive};
use crate::error::Result;

/// Withdraw a task's approval and its waivers
#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    task: TaskArgument,
    /// Withdraw only the waiver of this commit, which belongs to no task
    #[arg(long, value_name = "REV", conflicts_with = "task")]
    commit: Option<String>,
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
    if let Some(revision) = &arguments.commit {
        let workspace = workspace()?;
        let commit = waive::commit(&workspace, revision)?;
        waive::revoke_alone(&workspace, &commit, arguments.reason.as_deref(), decider)?;
        let done = format!("Revoked the waiver of {}", commit.short());
        return arguments.outcome.end_taskless(&serde_json::json!({"revoked": commit}), done);
    }
    let (workspace, task) = arguments.task.open()?;
    let task = workspace
        .store
        .append(&task.name, decide::revoke(arguments.reason.as_deref(), decider)?)?;
    let done = format!("Revoked the approval and the waivers of {}", task.name);
    arguments.outcome.end(&workspace, &task, done)
}
