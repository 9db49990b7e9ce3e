use std::io::{IsTerminal, stdout};

use console::style;
use itertools::Itertools;

use crate::cli::arguments::TaskArgument;
use crate::cli::terminal;
use crate::cli::terminal::screen::{self, Format};
use crate::commands::inspect::diff::{self, TaskDiff};
use crate::error::Result;
use crate::hint::{Flag, Verb};
use crate::model::id::StageNumber;
use crate::model::text::{one_line, printable};
use crate::view::spelling::spell;
use crate::view::table::aligned;

/// Show the change of a task, or of one stage
#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    task: TaskArgument,
    /// This stage's change; while it is unfinished, with what is uncommitted
    #[arg(long, value_name = "N")]
    stage: Option<StageNumber>,
    /// Only the files, with the lines added and removed
    #[arg(long)]
    stat: bool,
    #[command(flatten)]
    format: Format,
}

pub fn run(arguments: Arguments) -> Result<()> {
    let (workspace, task) = screen::open_task(arguments.task.task.as_deref())?;
    let change = match arguments.stage {
        Some(number) => diff::of_stage(&workspace, &task, number)?,
        None => diff::of_task(&workspace, &task)?,
    };
    match &change {
        _ if arguments.format.json => return terminal::json(&change),
        TaskDiff { files, .. } if files.is_empty() => terminal::note("There is no change yet."),
        _ if arguments.stat => terminal::out_styled(stat(&change)),
        TaskDiff { patch, .. } if stdout().is_terminal() => terminal::out_styled(coloured(patch)),
        // Through a pipe it is a patch, and has to apply.
        TaskDiff { patch, .. } => terminal::out_bytes(patch.as_bytes()),
    }
    if change.uncommitted {
        terminal::note("This includes uncommitted changes.");
    }
    let integrated = task.progress().integrated();
    for stage in task.stages().iter().filter(|_| arguments.stage.is_none()) {
        let number = stage.number;
        if stage.start().is_some() && !integrated.contains(&number) {
            let lead = format!("Stage {number} is not in the task branch yet");
            terminal::note(spell(&task.to(Verb::Diff).with(Flag::Stage, number).lead(lead)));
        }
    }
    Ok(())
}

fn stat(change: &TaskDiff) -> String {
    let rows = change.files.iter().map(|file| {
        let added = style(format!("+{}", file.added)).green().to_string();
        vec![added, style(format!("-{}", file.removed)).red().to_string(), one_line(&file.path)]
    });
    aligned(&rows.collect_vec(), &[0, 1]).join("\n")
}

fn coloured(patch: &str) -> String {
    let mut in_hunk = false;
    let patch = printable(patch);
    let mut lines = patch.lines().map(|line| {
        in_hunk = line.starts_with("@@") || (in_hunk && !line.starts_with("diff "));
        match line.bytes().next() {
            _ if !in_hunk => style(line).bold(),
            Some(b'@') => style(line).cyan(),
            Some(b'+') => style(line).green(),
            Some(b'-') => style(line).red(),
            _ => style(line),
        }
    });
    lines.join("\n")
}
