use serde_json::{Value, json};

use crate::cli::arguments::workspace;
use crate::cli::terminal;
use crate::cli::terminal::screen::Format;
use crate::commands::deliver::sync::{Flow, sync};
use crate::error::Result;
use crate::gate::push;
use crate::model::gate::{Refusal, require_open};
use crate::view::spelling::spell;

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
        let synced = sync(&workspace()?, None, Flow::FetchOnly)?;
        synced.problems.iter().for_each(|problem| terminal::note(problem.to_string()));
    }
    let refusals = push::range(arguments.range.as_deref())?;
    if arguments.format.json {
        let listed = Vec::from_iter(refusals.iter().map(to_json));
        terminal::json(&json!({"open": refusals.is_empty(), "refusals": listed}))?;
    } else if refusals.is_empty() {
        terminal::out("The gate is open");
    }
    require_open(&refusals)
}

fn to_json(refusal: &Refusal) -> Value {
    let mut value = json!(refusal);
    value["next"] = spell(&refusal.next).into();
    refusal.otherwise.iter().for_each(|hint| value["otherwise"] = spell(hint).into());
    value
}
