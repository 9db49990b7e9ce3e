use crate::cli::terminal;
use crate::cli::terminal::screen::{self, Format};
use crate::commands::inspect::list::select;
use crate::error::{Explain, Result};
use crate::hint::{Flag, Verb};
use crate::model::next::overview::Overview;
use crate::model::text::{count, printable};
use crate::view::list::{brief, tree};
use crate::view::spelling::spell;
use crate::view::table::dim;
use crate::workspace::Workspace;

/// More tasks than this get one line each.
const MOST_IN_FULL: usize = 3;

/// List tasks with their branches and worktrees
#[derive(clap::Args)]
pub struct Arguments {
    /// Also closed and merged tasks
    #[arg(long, short)]
    all: bool,
    /// Show every branch and worktree, however many tasks there are
    #[arg(long, short)]
    long: bool,
    /// Redraw it whenever something changes; with --json, print one line each time
    #[arg(long, short)]
    watch: bool,
    #[command(flatten)]
    format: Format,
}

pub fn run(Arguments { all, long, watch, format }: Arguments) -> Result<()> {
    let wanted = |task: &Overview| all || !task.state.is_over();
    if watch {
        return screen::watch(!format.json, || {
            // Opened anew, since the project file and the settings may have changed too.
            let workspace = Workspace::open_to_look(terminal::is_interactive())?;
            let (mut tasks, hidden) = select(&workspace, wanted)?;
            if format.json {
                return Ok(serde_json::to_string(&tasks)?);
            }
            let fault = workspace
                .project_fault
                .map(|it| format!("warning: {}\n", printable(&it.message())));
            Ok(fault.unwrap_or_default() + &text(&mut tasks, hidden, long))
        });
    }
    let (mut tasks, hidden) = select(&screen::workspace()?, wanted)?;
    if format.json {
        return terminal::json(&tasks);
    }
    terminal::out_styled(text(&mut tasks, hidden, long));
    if tasks.is_empty() {
        terminal::hints(&[Verb::New.on("<task>").arg("<what you want>")]);
    }
    Ok(())
}

fn text(tasks: &mut [Overview], hidden: usize, long: bool) -> String {
    tasks.sort_by_key(|task| task.state.urgency());
    let shown = match tasks.len() {
        0 => "No open task.".to_owned(),
        number if long || number <= MOST_IN_FULL => tree(tasks, &screen::screen()),
        _ => {
            let more = Verb::List.bare().flag(Flag::Long).lead("Branches and worktrees");
            format!("{}\n{}", brief(tasks, &screen::screen()), dim(spell(&more)))
        }
    };
    match hidden {
        0 => shown,
        _ => {
            let more = format!("{} closed or merged: git okstra list --all", count(hidden, "task"));
            format!("{shown}\n{}", dim(more))
        }
    }
}
