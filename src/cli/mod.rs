//! The command line: arguments, questions and printing. Nothing else touches the terminal.

mod arguments;
mod commands;
mod editor;
mod progress;
mod prompts;
mod screen;
mod terminal;

use std::process::ExitCode;

use clap::Parser;

use crate::process::interrupt;

/// What a shell reports for a command that Ctrl-C has ended.
const INTERRUPTED: u8 = 130;

/// Takes a request through analysis, a plan, your approval, staged implementation and
/// verification, with AI coding CLIs that check each other.
#[derive(Parser)]
#[command(name = "git-okstra", bin_name = "git okstra", version, arg_required_else_help = true)]
pub struct Cli {
    #[command(subcommand)]
    command: commands::Command,
}

pub fn main() -> ExitCode {
    let Err(error) = Cli::parse().command.run() else { return ExitCode::SUCCESS };
    terminal::report(&error);
    ExitCode::from(if interrupt::requested() { INTERRUPTED } else { error.kind as u8 })
}
