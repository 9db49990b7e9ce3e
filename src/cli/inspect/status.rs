use crate::cli::arguments::TaskArgument;
use crate::cli::terminal;
use crate::cli::terminal::screen::{self, Format};
use crate::commands::inspect::list;
use crate::error::Result;
use crate::hint::Hint;
use crate::view::status::status;

/// Show where a task stands, and what it needs next
#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    task: TaskArgument,
    #[command(flatten)]
    format: Format,
}

pub fn run(Arguments { task, format }: Arguments) -> Result<()> {
    let workspace = screen::workspace()?;
    let overview = list::one(&workspace, &workspace.meant(task.task.as_deref())?)?;
    format.print(&overview, |overview| status(overview, &screen::screen()))?;
    if !format.json {
        terminal::note("");
        terminal::hints(&Vec::from_iter(overview.hints.iter().map(Hint::from)));
    }
    Ok(())
}
