use std::io::{IsTerminal, stdout};

use console::Term;

use crate::cli::terminal::screen::{self, Format};
use crate::commands::inspect::watch::gather;
use crate::error::Result;
use crate::view::watch::{self, Watched};

/// Follow the running tasks on one live screen; without a terminal, show them once
#[derive(clap::Args)]
pub struct Arguments {
    /// Only this task, with its diff [default: all]
    #[arg(value_name = "TASK")]
    task: Option<String>,
    #[command(flatten)]
    format: Format,
}

pub fn run(Arguments { task, format }: Arguments) -> Result<()> {
    let workspace = screen::workspace()?;
    let only = task.map(|task| workspace.task_name(&task)).transpose()?;
    let text = |tasks: &[Watched], rows: usize| match tasks {
        [task] if only.is_some() => watch::one(task, &screen::screen()),
        tasks => watch::several(tasks, &screen::screen(), rows),
    };
    let look = || gather(&workspace, only.as_ref());
    if format.json || !stdout().is_terminal() {
        return format.print(&look()?, |tasks| text(tasks, usize::MAX));
    }
    screen::watch(true, || {
        Ok(text(&look()?, usize::from(Term::stdout().size().0).saturating_sub(1)))
    })
}
