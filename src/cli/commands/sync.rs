use crate::app::sync::{Direction, sync, take_theirs};
use crate::cli::arguments::workspace;
use crate::cli::screen::Format;
use crate::cli::terminal;
use crate::domain::error::Result;
use crate::domain::text::count;

/// Exchange records, and the commits that they name, with a remote
#[derive(clap::Args)]
pub struct Arguments {
    /// A remote's name or URL [default: origin, else the first remote]
    remote: Option<String>,
    /// Upload nothing
    #[arg(long)]
    fetch_only: bool,
    /// Give this name to the remote's task, and save the different task that has it here
    #[arg(long, value_name = "TASK")]
    take_theirs: Option<String>,
    #[command(flatten)]
    format: Format,
}

pub fn run(arguments: Arguments) -> Result<()> {
    let (workspace, remote) = (workspace()?, arguments.remote.as_deref());
    if let Some(task) = &arguments.take_theirs {
        let name = workspace.task_name(task)?;
        let saved = take_theirs(&workspace, remote, &name)?;
        terminal::note(format!("Your {name} is saved as {}", saved.join(", ")));
    }
    let direction = if arguments.fetch_only { Direction::FetchOnly } else { Direction::Both };
    let synced = sync(&workspace, remote, direction)?;
    if arguments.format.json {
        terminal::json(&synced)?;
        return synced.require_whole();
    }
    for (verb, tasks) in [("received", &synced.received), ("sent", &synced.sent)] {
        for (task, records) in tasks {
            terminal::out(format!("{task}: {verb} {}", count(*records, "record")));
        }
    }
    if synced.received.is_empty() && synced.sent.is_empty() && synced.problems.is_empty() {
        terminal::out(format!("No new records to exchange with {}", synced.remote));
    }
    synced.notices.iter().for_each(terminal::note);
    synced.require_whole()
}
