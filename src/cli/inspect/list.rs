use crate::cli::terminal;
use crate::cli::terminal::screen::{self, Format};
use crate::commands::inspect::list::select;
use crate::error::{Explain, Result};
use crate::hint::Verb;
use crate::model::next::overview::Overview;
use crate::model::text::{count, printable};
use crate::view::list::tree;
use crate::view::table::dim;
use crate::workspace::Workspace;

/// List tasks with their branches and worktrees
#[derive(clap::Args)]
pub struct Arguments {
    /// Also closed and merged tasks
    #[arg(long, short)]
    all: bool,
    /// Redraw it whenever something changes; with --json, print one line each time
    #[arg(long, short)]
    watch: bool,
    #[command(flatten)]
    format: Format,
}

pub fn run(Arguments { all, watch, format }: Arguments) -> Result<()> {
    let wanted = |task: &Overview| all || !task.state.is_over();
    if watch {
        return screen::watch(!format.json, || {
            // Opened anew, since the project file and the settings may have changed too.
            let workspace = Workspace::open_to_look(terminal::is_interactive())?;
            let (tasks, hidden) = select(&workspace, wanted)?;
            if format.json {
                return Ok(serde_json::to_string(&tasks)?);
            }
            let fault = workspace
                .project_fault
                .map(|it| format!("warning: {}\n", printable(&it.message())));
            Ok(fault.unwrap_or_default() + &text(&tasks, hidden))
        });
    }
    let (tasks, hidden) = select(&screen::workspace()?, wanted)?;
    format.print(&tasks, |tasks| text(tasks, hidden))?;
    if tasks.is_empty() && !format.json {
        terminal::hints(&[Verb::New.on("<task>").arg("<what you want>")]);
    }
    Ok(())
}

fn text(tasks: &[Overview], hidden: usize) -> String {
    let shown =
        if tasks.is_empty() { "No open task.".to_owned() } else { tree(tasks, &screen::screen()) };
    match hidden {
        0 => shown,
        _ => {
            let more = format!("{} closed or merged: git okstra list --all", count(hidden, "task"));
            format!("{shown}\n{}", dim(more))
        }
    }
}
