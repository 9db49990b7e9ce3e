use itertools::Itertools;

use crate::cli::arguments::workspace;
use crate::cli::terminal;
use crate::cli::terminal::screen::Format;
use crate::commands::admin::fsck::fsck;
use crate::error::{Explain, Result, anyhow};
use crate::model::text::count;

/// Check the records, and rebuild what follows from them
#[derive(clap::Args)]
pub struct Arguments {
    /// Mend what can be mended; no record is deleted
    #[arg(long)]
    repair: bool,
    #[command(flatten)]
    format: Format,
}

pub fn run(arguments: Arguments) -> Result<()> {
    let checked = fsck(&workspace()?, arguments.repair)?;
    if arguments.format.json {
        terminal::json(&checked)?;
    } else {
        for each in &checked.problems {
            let mark = if each.repaired { "repaired: " } else { "" };
            terminal::out(format!("{mark}{}", each.problem));
        }
        checked.notices.iter().for_each(terminal::note);
        terminal::out(format!("Checked {}", count(checked.tasks, "task")));
    }
    let hints = checked.problems.iter().filter_map(|each| each.next.clone()).unique().collect_vec();
    match checked.problems.iter().filter(|each| !each.repaired).count() {
        0 => {
            terminal::hints(&hints);
            Ok(())
        }
        left => Err(anyhow!("the store has {}", count(left, "problem")).with_hints(hints)),
    }
}
