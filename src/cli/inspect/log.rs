use crate::cli::arguments::TaskArgument;
use crate::cli::terminal::screen::{self, Format};
use crate::error::Result;
use crate::view::timeline::{log, timeline};

/// Show a task's timeline: what happened, when, and who decided
#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    task: TaskArgument,
    /// Only what failed: calls, checks, reviews and runs
    #[arg(long)]
    errors: bool,
    #[command(flatten)]
    format: Format,
}

pub fn run(arguments: Arguments) -> Result<()> {
    let (workspace, task) = screen::open_task(arguments.task.task.as_deref())?;
    let is_running = workspace.store.locks().live(&task.name).owner.is_some();
    let mut moments = timeline(&task, workspace.store.local.clone_id()?, is_running);
    moments.retain(|moment| !arguments.errors || !moment.errors.is_empty());
    arguments.format.print(&moments, |moments| match moments[..] {
        [] => format!("Nothing has failed in {}.", task.name),
        _ => log(&task, moments, screen::width()),
    })
}
