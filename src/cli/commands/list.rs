use crate::app::list;
use crate::cli::arguments::workspace;
use crate::cli::terminal;
use crate::domain::error::Result;

/// List tasks with their worktrees
#[derive(clap::Args)]
pub struct Arguments {
    /// Also closed and merged tasks
    #[arg(long, short)]
    all: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub fn run(arguments: Arguments) -> Result<()> {
    let mut tasks = list::all(&workspace()?)?;
    tasks.retain(|task| arguments.all || !task.state.is_over());
    if arguments.json {
        return terminal::json(&tasks);
    }
    tasks.iter().for_each(|task| terminal::out(format!("{}  {}", task.name, task.state)));
    Ok(())
}
