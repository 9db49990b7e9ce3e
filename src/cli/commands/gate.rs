use serde_json::json;

use crate::app::push_gate;
use crate::app::sync::{Direction, sync};
use crate::cli::arguments::workspace;
use crate::cli::screen::Format;
use crate::cli::terminal;
use crate::domain::error::Result;
use crate::domain::gate::require_open;

/// Apply the push gate to a range of commits, as a CI job does
#[derive(clap::Args)]
pub struct Arguments {
    /// The commits to judge [default: the default branch..HEAD]
    #[arg(value_name = "BASE..HEAD")]
    range: Option<String>,
    /// Fetch the team's records first
    #[arg(long)]
    fetch: bool,
    #[command(flatten)]
    format: Format,
}

pub fn run(arguments: Arguments) -> Result<()> {
    if arguments.fetch {
        // A task that cannot be fetched closes the gate for its own commits only.
        let synced = sync(&workspace()?, None, Direction::FetchOnly)?;
        synced.problems.iter().for_each(|problem| terminal::note(problem.to_string()));
    }
    let refusals = push_gate::range(arguments.range.as_deref())?;
    if arguments.format.json {
        terminal::json(&json!({"open": refusals.is_empty(), "refusals": refusals}))?;
    } else if refusals.is_empty() {
        terminal::out("The gate is open");
    }
    require_open(&refusals)
}
