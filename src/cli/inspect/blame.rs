use std::path::{Path, PathBuf};

use crate::cli::terminal::screen::{self, Format};
use crate::commands::inspect::blame::blame;
use crate::error::Result;
use crate::view::blame::spans;

/// Lead from a line to its task, stage, requirement, approver and verdict
#[derive(clap::Args)]
pub struct Arguments {
    /// A file, or one line of it
    #[arg(value_name = "FILE[:LINE]")]
    place: PathBuf,
    #[command(flatten)]
    format: Format,
}

pub fn run(Arguments { place, format }: Arguments) -> Result<()> {
    let with_line = || {
        let (path, line) = place.to_str().filter(|_| !place.exists())?.rsplit_once(':')?;
        Some((Path::new(path), Some(line.parse().ok()?)))
    };
    let (path, line) = with_line().unwrap_or((&place, None));
    format.print(&blame(&screen::workspace()?, path, line)?, |found| spans(found, screen::width()))
}
