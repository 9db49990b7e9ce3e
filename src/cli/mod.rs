//! The command line: arguments, questions and printing. Nothing else touches the terminal.

mod admin;
mod arguments;
mod attach;
mod commands;
mod decide;
mod deliver;
mod discuss;
mod help;
mod inspect;
mod outsiders;
mod reach;
mod terminal;

use std::process::ExitCode;

use clap::{Arg, Command, FromArgMatches, Parser};

use self::terminal::{disk, progress};
use crate::error::{Explain, Result};
use crate::sys::files::wait::{self, Waiter};
use crate::sys::process::interrupt;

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
    // A panic in any thread ends the process in every build, and `run` goes on as after a kill.
    let report = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        report(panic);
        std::process::abort()
    }));
    let verb = std::env::args_os().nth(1).unwrap_or_default();
    wait::introduce(Waiter {
        command: format!("git okstra {}", verb.display()),
        tell: progress::interject,
        sleep: interrupt::sleep,
    });
    crate::sys::process::terminal::introduce(progress::hide);
    let outcome = parse().and_then(commands::Command::run).and_then(|()| terminal::all_written());
    let Err(error) = outcome.map_err(disk::explained) else { return ExitCode::SUCCESS };
    terminal::report(&error);
    ExitCode::from(if interrupt::requested() { INTERRUPTED } else { error.kind() as u8 })
}

fn parse() -> Result<commands::Command> {
    let first = std::env::args_os().nth(1).unwrap_or_default();
    let mut command = match commands::Command::named(&first.to_string_lossy()) {
        Some(named) => Command::new("git-okstra").bin_name("git okstra").subcommand(named),
        None => help::command(),
    };
    if std::env::args_os().any(|word| is_text_with_a_dash(&word.to_string_lossy())) {
        command = taking_dashes(command);
    }
    let mut matches = command.get_matches();
    reach::follow_key(&matches)?;
    Ok(Cli::from_arg_matches_mut(&mut matches).unwrap_or_else(|error| error.exit()).command)
}

/// Such as a Markdown list, or `--force is ignored`. No flag has a space in its name.
fn is_text_with_a_dash(word: &str) -> bool {
    let name = word.split('=').next().unwrap_or(word);
    name.starts_with('-') && name.contains(char::is_whitespace)
}

/// Not for every call, since a mistyped flag would then pass for text.
fn taking_dashes(command: Command) -> Command {
    let relaxed = |argument: Arg| {
        let is_list = argument.get_num_args().is_some_and(|range| range.max_values() > 1);
        let takes_one = argument.get_action().takes_values() && !is_list;
        if takes_one { argument.allow_hyphen_values(true) } else { argument }
    };
    command.mut_args(relaxed).mut_subcommands(taking_dashes)
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;
    use strum::IntoEnumIterator;

    use super::*;
    use crate::hint::{Flag, Verb};
    use crate::view::spelling::spell;

    #[test]
    fn every_verb_and_flag_of_a_hint_exists() {
        let (root, mut flags) = (Cli::command(), Vec::new());
        for line in Verb::iter().map(|verb| spell(&verb.bare())) {
            let mut command = &root;
            // A third word, as in `discuss recover retry`, may be a value.
            for name in line.split(' ').skip(2) {
                if command.has_subcommands() {
                    command = command.find_subcommand(name).expect(&line);
                }
            }
            let names = command.get_arguments().filter_map(Arg::get_long);
            flags.extend(names.map(str::to_owned));
        }
        let unknown = Flag::iter().filter(|flag| !flags.contains(&flag.to_string()));
        assert_eq!(Vec::from_iter(unknown), []);
    }
}
