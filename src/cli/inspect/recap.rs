use crate::cli::arguments::TaskArgument;
use crate::cli::terminal;
use crate::cli::terminal::screen::{self, Format};
use crate::commands::inspect::list;
use crate::error::Result;
use crate::view::recap::Recap;

/// Tell a task's story so far
#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    task: TaskArgument,
    #[command(flatten)]
    format: Format,
}

pub fn run(Arguments { task, format }: Arguments) -> Result<()> {
    let (workspace, task) = screen::open_task(task.task.as_deref())?;
    let recap = Recap::of(&task, list::one(&workspace, &task.name)?);
    format.print(&recap, |recap| recap.text(screen::width()))?;
    if !format.json {
        terminal::hints(&[recap.task.next.into()]);
    }
    Ok(())
}
