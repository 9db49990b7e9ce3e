use crate::cli::arguments::{TaskArgument, show_next};
use crate::cli::terminal::screen::Format;
use crate::cli::terminal::{self, progress};
use crate::commands::deliver::update::{How, Updated, update};
use crate::error::Result;

/// Bring the newer target branch into a task's branch
#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    task: TaskArgument,
    /// Replay the task's commits on the target, in place of a merge
    #[arg(long)]
    rebase: bool,
    #[command(flatten)]
    format: Format,
}

pub fn run(Arguments { task, rebase, format }: Arguments) -> Result<()> {
    let (workspace, task) = task.open_planned()?;
    let updated =
        progress::shown(&workspace, &task.name, |to| update(&workspace, &task, rebase, to))?;
    if format.json {
        return terminal::json(&updated);
    }
    let Updated { how, target, base, retargeted, .. } = updated;
    let (branch, base) = (task.branch(), base.short());
    if retargeted {
        terminal::out(match task.progress().stacked_on() {
            Some(_) => format!("The task that {} was stacked on has landed in {target}", task.name),
            None => format!("{} has no other target here, so it now follows {target}", task.name),
        });
    }
    terminal::out(match how {
        How::Unchanged => format!("{branch} is up to date with {target}"),
        How::Merged => format!("Merged {target} ({base}) into {branch}"),
        How::Rebased => format!("Rebased {branch} onto {target} ({base})"),
    });
    show_next(&workspace, &workspace.store.load(&task.name)?)
}
