use crate::cli::arguments::{ResultFormat, SecretArgument, TaskArgument, workspace};
use crate::commands::decide::waive;
use crate::error::Result;
use crate::model::id::StageNumber;
use crate::model::record::Waived;

/// Let the task's present content through unverified, or excuse one check, finding or commit
#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    task: TaskArgument,
    /// Why; it shows in the status, the report and the pull request
    #[arg(long, value_name = "TEXT")]
    reason: String,
    /// Excuse this check, by its label or its command
    #[arg(long, value_name = "LABEL", group = "what")]
    check: Option<String>,
    /// Overrule this finding of a reviewer
    #[arg(long, value_name = "ID", group = "what")]
    finding: Option<String>,
    /// Let this one commit through the push gate; it needs no task
    #[arg(long, value_name = "REV", group = "what")]
    commit: Option<String>,
    /// The stage whose finding or content is meant
    #[arg(long, value_name = "N", conflicts_with_all = ["check", "commit"])]
    stage: Option<StageNumber>,
    #[command(flatten)]
    secret: SecretArgument,
    #[command(flatten)]
    outcome: ResultFormat,
}

pub fn run(arguments: Arguments) -> Result<()> {
    let decider = arguments.secret.decider()?;
    let workspace = workspace()?;
    let task = match (&arguments.commit, &arguments.task.task) {
        (Some(revision), None) => {
            let commit = waive::commit(&workspace, revision)?;
            let Some(task) = waive::task_of(&workspace, &commit) else {
                let subject = waive::waive_alone(&workspace, &commit, &arguments.reason, decider)?;
                let done = format!("Waived {subject}");
                return arguments
                    .outcome
                    .end_taskless(&serde_json::json!({"waived": subject}), done);
            };
            task
        }
        (_, task) => workspace.task(task.as_deref())?,
    };
    let subject = match (&arguments.check, &arguments.finding, &arguments.commit) {
        (Some(label), ..) => waive::check(&workspace, &task, label)?,
        (_, Some(id), _) => waive::finding(&task, id, arguments.stage)?,
        (.., Some(revision)) => Waived::Commit { commit: waive::commit(&workspace, revision)? },
        _ => waive::content(&workspace, &task, arguments.stage)?,
    };
    let waive = |task: &_| waive::event(task, &subject, &arguments.reason, decider);
    let task = workspace.store.update(&task.name, waive)?;
    arguments.outcome.end(&workspace, &task, format!("Waived {subject}"))
}
