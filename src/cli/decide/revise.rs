use crate::cli::arguments::{ResultFormat, SecretArgument, task_and_value, workspace};
use crate::cli::outsiders::OutsiderArguments;
use crate::commands::decide;
use crate::commands::deliver::feedback::Feedback;
use crate::error::{Explain, Result, bad_input};
use crate::hint::Verb;

/// Ask for a changed plan
#[derive(clap::Args)]
#[command(
    override_usage = "git okstra revise [TASK] <TEXT>\n       git okstra revise [TASK] --from-pr"
)]
pub struct Arguments {
    /// The task [default: that of this worktree or branch, else the only open one]
    task: Option<String>,
    /// What should change
    text: Option<String>,
    /// Take the new review comments of its pull request as the request
    #[arg(long, conflicts_with = "text")]
    from_pr: bool,
    #[command(flatten)]
    outsiders: OutsiderArguments,
    #[command(flatten)]
    secret: SecretArgument,
    #[command(flatten)]
    outcome: ResultFormat,
}

pub fn run(arguments: Arguments) -> Result<()> {
    let decider = arguments.secret.decider()?;
    let (task, text) = match arguments.from_pr {
        true => (arguments.task, None),
        false => task_and_value(arguments.task, arguments.text),
    };
    let workspace = workspace()?;
    let task = match task.as_deref() {
        None if arguments.from_pr => workspace.handed_off_task()?,
        name => workspace.planned_task(name)?,
    };
    let comments = || {
        let feedback = Feedback::on(&workspace, &task, Verb::Revise)?;
        let command = task.to(Verb::Revise);
        feedback.as_revision(&arguments.outsiders.comments(&workspace, &feedback, command)?)
    };
    let comments = arguments.from_pr.then(comments).transpose()?;
    // A lone word that names the task is no request.
    let text = text.filter(|text| !workspace.task_name(text).is_ok_and(|name| name == task.name));
    let text = comments.clone().or(text).ok_or_else(|| {
        bad_input!("say what should change").hint(task.to(Verb::Revise).arg("<what to change>"))
    })?;
    let task = workspace.store.update(&task.name, |task| decide::revise(task, &text, decider))?;
    let shown = comments.map(|text| text + "\n\n").unwrap_or_default();
    arguments.outcome.end(&workspace, &task, shown + "The next run revises the plan")
}
