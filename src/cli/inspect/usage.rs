use crate::cli::terminal::screen::{self, Format};
use crate::commands::inspect::list;
use crate::error::Result;
use crate::view::usage::Breakdown;

/// Sum calls, tokens and cost by task, phase and provider
#[derive(clap::Args)]
pub struct Arguments {
    /// Only this task [default: all]
    #[arg(value_name = "TASK")]
    task: Option<String>,
    #[command(flatten)]
    format: Format,
}

pub fn run(Arguments { task, format }: Arguments) -> Result<()> {
    let workspace = screen::workspace()?;
    let (tasks, unreadable) = match task {
        Some(task) => (vec![workspace.task(Some(&task))?], Vec::new()),
        None => list::load(&workspace, workspace.store.tips()?.iter().map(|(name, _)| name)),
    };
    screen::warn(&unreadable);
    format.print(&Breakdown::of(&tasks, unreadable.len()), Breakdown::text)
}
