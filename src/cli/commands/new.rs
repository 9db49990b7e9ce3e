use std::path::PathBuf;

use itertools::Itertools;

use crate::app::new::{Created, NewTask, create};
use crate::cli::arguments::{SecretArgument, one_of, show_next, workspace};
use crate::cli::terminal;
use crate::config::input::{self, Input};
use crate::domain::brief::Category;
use crate::domain::error::{Error, Result};

/// Record a task
#[derive(clap::Args)]
pub struct Arguments {
    /// Its name: <id> or <group>/<id>
    task: String,
    /// What you want, in your own words
    #[arg(group = "source")]
    request: Option<String>,
    /// Read the brief from a file, or with `-` from stdin
    #[arg(long, value_name = "FILE", group = "source")]
    task_brief: Option<PathBuf>,
    /// The commit to start from [default: HEAD]
    #[arg(long, value_name = "REF")]
    base_ref: Option<String>,
    /// The kind of work; it names the branch
    #[arg(long, value_name = "CATEGORY", value_parser = one_of::<Category>(), ignore_case = true)]
    work_category: Option<Category>,
    /// Tasks that this one follows or relates to
    #[arg(long, value_name = "TASKS", value_delimiter = ',', num_args = 1..)]
    related_tasks: Vec<String>,
    /// The task's branch [default: <kind>/<id>]
    #[arg(long, value_name = "NAME")]
    branch: Option<String>,
    #[command(flatten)]
    secret: SecretArgument,
}

pub fn run(arguments: Arguments) -> Result<()> {
    let workspace = workspace()?;
    let name = arguments.task.parse()?;
    let brief = match (arguments.request, &arguments.task_brief) {
        (Some(request), _) => Input::from_bytes(request, "the request")?,
        (_, Some(path)) => input::read(path)?,
        _ => {
            return Err(Error::bad_input("a task needs a request")
                .hint(format!("git okstra new {name} '<what you want>'")));
        }
    };
    let new = NewTask {
        name,
        brief,
        base_ref: arguments.base_ref,
        category: arguments.work_category.unwrap_or_default(),
        related: arguments
            .related_tasks
            .iter()
            .map(|related| workspace.task_name(related))
            .try_collect()?,
        branch: arguments.branch,
        allow_secret: arguments.secret.allow_secret,
        more: Vec::new(),
    };
    let Created { task, notices } = create(&workspace, new)?;
    let meant_for = task.target().map(|target| format!(", for {target}")).unwrap_or_default();
    terminal::out(format!(
        "Created {} on the branch {}, from {}{meant_for}",
        task.key(),
        task.branch(),
        task.base().short()
    ));
    notices.iter().for_each(terminal::note);
    show_next(&workspace, &task)
}
