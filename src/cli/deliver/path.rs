use std::os::unix::ffi::OsStrExt;

use serde_json::json;

use crate::cli::arguments::TaskArgument;
use crate::cli::terminal;
use crate::cli::terminal::progress::Display;
use crate::cli::terminal::screen::Format;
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

pub fn run(arguments: Arguments) -> Result<()> {
    let (workspace, task) = arguments.task.open()?;
    let display = Display::new(&workspace, &task);
    let path = worktree(&workspace, &task, arguments.stage, &|progress| display.show(progress));
    display.finish();
    let path = path?;
    if arguments.format.json {
        return terminal::json(&json!({"path": path.to_string_lossy()}));
    }
    terminal::out_bytes(&[path.as_os_str().as_bytes(), b"\n"].concat());
    Ok(())
}
