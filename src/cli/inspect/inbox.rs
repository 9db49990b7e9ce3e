use crate::cli::terminal::screen::{self, Format};
use crate::commands::inspect::list::select;
use crate::error::Result;
use crate::model::next::overview::Overview;
use crate::view::list::inbox;

/// List all that waits for a person, longest first
#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    format: Format,
}

pub fn run(arguments: Arguments) -> Result<()> {
    let (mut tasks, _) = select(&screen::workspace()?, Overview::waits_for_person)?;
    tasks.sort_by_key(|task| task.updated);
    arguments.format.print(&tasks, |tasks| match tasks[..] {
        [] => "Nothing waits for you.".to_owned(),
        _ => inbox(tasks, &screen::screen()),
    })
}
