use crate::app::list;
use crate::cli::arguments::{TaskArgument, workspace};
use crate::cli::terminal;
use crate::domain::error::Result;

/// Show where a task stands, and what it needs next
#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    task: TaskArgument,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub fn run(arguments: Arguments) -> Result<()> {
    let workspace = workspace()?;
    let name = match &arguments.task.task {
        Some(argument) => workspace.task_name(argument)?,
        None => workspace.task(None)?.name,
    };
    let overview = list::one(&workspace, &name)?;
    if arguments.json {
        return terminal::json(&overview);
    }
    terminal::out(format!("{} is {}: {}", overview.name, overview.state, overview.reason));
    terminal::hints(&overview.hints);
    Ok(())
}
