use crate::cli::arguments::TaskArgument;
use crate::cli::terminal;
use crate::cli::terminal::screen::{self, Format};
use crate::commands::deliver::news;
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
    let mut overview = workspace.overview(&workspace.meant(task.task.as_deref())?)?;
    news::add(&workspace, std::slice::from_mut(&mut overview));
    let overview = list::complete(&workspace, overview)?;
    format.print(&overview, |overview| status(overview, &screen::screen()))?;
    if !format.json {
        terminal::note("");
        terminal::hints(&Vec::from_iter(overview.hints.iter().map(Hint::from)));
    }
    Ok(())
}
