use std::path::PathBuf;

use chrono::Local;
use itertools::Itertools;

use crate::cli::arguments::SecretArgument;
use crate::cli::terminal;
use crate::cli::terminal::screen::{self, Format};
use crate::commands::decide::note::{Note, attach, notes};
use crate::error::Result;
use crate::input::file;
use crate::model::id::TaskName;
use crate::model::text::{one_line, printable};
use crate::view::table::bold;

/// Attach text to a task, or list its notes; no run reads them
#[derive(clap::Args)]
pub struct Arguments {
    /// The task [default: that of this worktree or branch, else the only open one]
    #[arg(value_name = "TASK")]
    task: Option<String>,
    /// The note; a single word needs the task before it [default: list the notes]
    #[arg(value_name = "TEXT", conflicts_with = "from")]
    text: Option<String>,
    /// Read the note from a file, or with `-` from stdin
    #[arg(long, value_name = "FILE")]
    from: Option<PathBuf>,
    #[command(flatten)]
    secret: SecretArgument,
    #[command(flatten)]
    format: Format,
}

pub fn run(Arguments { task, text, from, secret, format }: Arguments) -> Result<()> {
    let (task, text) = match (task, text, from) {
        (task, _, Some(path)) => (task, Some(file::read(&path)?.text)),
        // A record is for good, so a mistyped task must not become a note.
        (Some(text), None, _) if text.parse::<TaskName>().is_err() => (None, Some(text)),
        (task, text, _) => (task, text),
    };
    let (workspace, mut task) = screen::open_task(task.as_deref())?;
    if let Some(text) = text {
        task = attach(&workspace, &task, &text, secret.decider()?)?;
        if !format.json {
            terminal::out(format!("Attached a note to {}", task.name));
            return Ok(());
        }
    }
    format.print(&notes(&task), |notes| match notes[..] {
        [] => format!("{} has no notes.", task.name),
        _ => notes.iter().map(entry).join("\n\n"),
    })
}

fn entry(Note { at, by, text }: &Note) -> String {
    let heading =
        format!("{}  {}", at.with_timezone(&Local).format("%Y-%m-%d %H:%M"), one_line(by));
    format!("{}\n{}", bold(heading), textwrap::indent(printable(text).trim_end(), "  "))
}
