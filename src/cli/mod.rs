//! The command line: arguments, questions and printing. Nothing else touches the terminal.

mod arguments;
mod commands;
mod disk;
mod editor;
mod help;
mod progress;
mod prompts;
mod screen;
mod terminal;

use std::process::ExitCode;

use clap::{FromArgMatches, Parser};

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
    let Err(error) = parse().run().map_err(disk::explained) else { return ExitCode::SUCCESS };
    terminal::report(&error);
    ExitCode::from(if interrupt::requested() { INTERRUPTED } else { error.kind as u8 })
}

fn parse() -> commands::Command {
    // git waits for every hook, so a hook's call is parsed without building the other commands.
    if std::env::args_os().nth(1).is_some_and(|first| first == "hook")
        && let Ok(commands::HookCall::Hook(arguments)) = commands::HookCall::try_parse()
    {
        return commands::Command::Hook(arguments);
    }
    let parsed = Cli::from_arg_matches_mut(&mut help::command().get_matches());
    parsed.unwrap_or_else(|error| error.exit()).command
}
