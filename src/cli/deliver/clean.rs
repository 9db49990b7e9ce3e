use itertools::Itertools;

use crate::cli::arguments::{TaskArgument, workspace};
use crate::cli::terminal;
use crate::cli::terminal::screen::Format;
use crate::commands::deliver::clean::{Cleaned, clean, merged_tasks};
use crate::error::{Explain, Result, refused};
use crate::hint::{Flag, Verb};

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
        cleaned.iter().for_each(show);
    }
    let kept = cleaned.iter().filter(|each| !each.kept.is_empty()).map(|each| {
        let error = refused!("kept of {}:\n  {}", each.task, each.kept.join("\n  "));
        let status = each.hints.is_empty().then(|| Verb::Status.on(&each.task));
        let force = each.yields_to_force.then(|| {
            Verb::Clean.on(&each.task).flag(Flag::Force).lead("or save that work and remove it")
        });
        error.with_hints(each.hints.iter().cloned().chain(status).chain(force))
    });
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

fn show(cleaned: &Cleaned) {
    for saved in &cleaned.saved {
        terminal::out(format!("Saved {}\n  to get it back: {}", saved.what, saved.restore));
    }
    for path in &cleaned.worktrees {
        terminal::out(format!("Removed the worktree {}", path.display()));
    }
    for branch in &cleaned.branches {
        terminal::out(format!("Removed the branch {branch}"));
    }
}
