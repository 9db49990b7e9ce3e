use crate::app::decide;
use crate::cli::arguments::{SecretArgument, open_task, show_next, task_and_value};
use crate::cli::terminal;
use crate::domain::error::{Error, Result};

/// Ask for a changed plan
#[derive(clap::Args)]
#[command(override_usage = "git okstra revise [TASK] <TEXT>")]
pub struct Arguments {
    /// The task [default: that of this worktree or branch, else the only open one]
    task: Option<String>,
    /// What should change
    text: Option<String>,
    #[command(flatten)]
    secret: SecretArgument,
}

pub fn run(arguments: Arguments) -> Result<()> {
    let decider = arguments.secret.decider()?;
    let (task, text) = task_and_value(arguments.task, arguments.text);
    let (workspace, task) = open_task(task.as_deref())?;
    // A lone word that names the task is no request.
    let text = text.filter(|text| !workspace.task_name(text).is_ok_and(|name| name == task.name));
    let text = text.ok_or_else(|| {
        Error::bad_input("say what should change")
            .hint(format!("{} '<what to change>'", task.command("revise")))
    })?;
    let task = decide::revise(&workspace, &task, &text, decider)?;
    terminal::out("The next run revises the plan");
    show_next(&workspace, &task)
}
