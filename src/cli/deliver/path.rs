use std::os::unix::ffi::OsStrExt;

use serde_json::json;

use crate::cli::arguments::TaskArgument;
use crate::cli::terminal::screen::Format;
use crate::cli::terminal::{self, progress};
use crate::commands::deliver::path::worktree;
use crate::error::Result;
use crate::model::id::StageNumber;

/// Print the path of a task's worktree, and make the worktree if need be
#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    task: TaskArgument,
    /// That of this stage
    #[arg(long, value_name = "N")]
    stage: Option<StageNumber>,
    #[command(flatten)]
    format: Format,
}

pub fn run(Arguments { task, stage, format }: Arguments) -> Result<()> {
    let (workspace, task) = task.open_planned()?;
    let path =
        progress::shown(&workspace, &task.name, |to| worktree(&workspace, &task, stage, to))?;
    if format.json {
        return terminal::json(&json!({"path": path.to_string_lossy()}));
    }
    terminal::out_bytes(&[path.as_os_str().as_bytes(), b"\n"].concat());
    Ok(())
}
