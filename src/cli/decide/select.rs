use crate::cli::arguments::{ResultFormat, TaskArgument, decider, task_and_value};
use crate::commands::decide;
use crate::error::{Explain, Result, bad_input};

/// Choose one of the ranked directions
#[derive(clap::Args)]
#[command(override_usage = "git okstra select [TASK] <N>")]
pub struct Arguments {
    /// The task [default: that of this worktree or branch, else the only open one]
    task: Option<String>,
    /// The direction's rank
    #[arg(value_name = "N")]
    rank: Option<String>,
    /// Refuse unless the directions are those of the report with this digest
    #[arg(long)]
    digest: Option<String>,
    #[command(flatten)]
    outcome: ResultFormat,
}

pub fn run(arguments: Arguments) -> Result<()> {
    let decider = decider()?;
    let (task, rank) = task_and_value(arguments.task, arguments.rank);
    let rank = rank.and_then(|rank| rank.parse().ok());
    let rank: usize =
        rank.ok_or_else(|| bad_input!("give the direction's number").hint("git okstra select 1"))?;
    let (workspace, task) = TaskArgument { task }.open_planned()?;
    let saw = arguments.digest.as_deref();
    let task =
        workspace.store.update(&task.name, |task| decide::select(task, rank, saw, decider))?;
    let title = task.pipeline().ranking().and_then(|ranked| ranked.titles.get(rank - 1));
    let done = format!("Selected direction {rank}: {}", title.map_or("", String::as_str));
    arguments.outcome.end(&workspace, &task, done)
}
