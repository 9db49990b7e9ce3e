use itertools::Itertools;

use crate::cli::arguments::{TaskArgument, workspace};
use crate::cli::terminal;
use crate::cli::terminal::screen::Format;
use crate::commands::deliver::clean::{Cleaned, clean, merged_tasks};
use crate::error::{Error, Explain, Result, refused};
use crate::hint::{Flag, Verb};
use crate::model::task::Task;
use crate::workspace::Workspace;

/// Remove the worktrees and branches whose work is merged or kept elsewhere
#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    task: TaskArgument,
    /// Clean every task that has reached its target branch
    #[arg(long, conflicts_with = "task")]
    merged: bool,
    /// Remove the rest too, after saving its work under a ref
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    format: Format,
}

pub fn run(arguments: Arguments) -> Result<()> {
    let workspace = workspace()?;
    let tasks = if arguments.merged {
        merged_tasks(&workspace)?
    } else {
        let task = workspace
            .task(arguments.task.task.as_deref())
            .map_err(|error| error.hint("or clean every merged task: git okstra clean --merged"))?;
        // Without the remote, less is known to be merged, and so less is removed.
        workspace.fetch_target(&task).ok();
        vec![task]
    };
    let outcomes = tasks.iter().map(|task| clean(&workspace, task, arguments.force));
    let (cleaned, refusals): (Vec<_>, Vec<_>) = outcomes.partition_result();
    if arguments.format.json {
        terminal::json(&cleaned)?;
    } else {
        cleaned.iter().flat_map(lines).for_each(terminal::out);
    }
    let kept = cleaned.iter().filter_map(refusal_of);
    let refusal = refusals.into_iter().chain(kept).reduce(|first, other| {
        first
            .kind()
            .error(format!("{first:#}\n{other:#}"))
            .with_hints([first.hints(), other.hints()].concat())
    });
    let is_idle = cleaned.iter().all(|each| each.worktrees.is_empty() && each.branches.is_empty());
    if is_idle && refusal.is_none() {
        terminal::note("There is nothing to clean.");
    }
    refusal.map_or(Ok(()), Err)
}

/// Removes all of a task's worktrees and branches, and saves what exists nowhere else.
pub fn abandon(workspace: &Workspace, task: &Task, tell: impl Fn(String)) -> Result<()> {
    let cleaned = clean(workspace, task, true)?;
    lines(&cleaned).for_each(tell);
    refusal_of(&cleaned).map_or(Ok(()), Err)
}

fn refusal_of(cleaned: &Cleaned) -> Option<Error> {
    let Cleaned { task, kept, hints, yields_to_force, .. } = cleaned;
    let error = refused!("kept of {task}:\n  {}", kept.join("\n  "));
    let status = hints.is_empty().then(|| Verb::Status.on(task));
    let force = yields_to_force
        .then(|| Verb::Clean.on(task).flag(Flag::Force).lead("or save that work and remove it"));
    (!kept.is_empty()).then(|| error.with_hints(hints.iter().cloned().chain(status).chain(force)))
}

pub fn lines(cleaned: &Cleaned) -> impl Iterator<Item = String> {
    let saved = cleaned.saved.iter();
    let saved = saved.map(|it| format!("Saved {}\n  to get it back: {}", it.what, it.restore));
    let worktrees =
        cleaned.worktrees.iter().map(|it| format!("Removed the worktree {}", it.display()));
    let branches = cleaned.branches.iter().map(|it| format!("Removed the branch {it}"));
    saved.chain(worktrees).chain(branches)
}
