//! Each shell's script only passes the words of the line back to this command, so that all three
//! complete alike, know the tasks, and never go stale.

use std::ffi::OsString;

use clap::{Arg, Command, ValueEnum, ValueHint};
use clap_complete::engine::{ArgValueCandidates, CompletionCandidate, complete};
use itertools::Itertools;

use crate::cli::{help, terminal};
use crate::error::Result;
use crate::model::id::DEFAULT_GROUP;
use crate::store::Store;
use crate::sys::git::Repo;

/// Print the completion script for a shell
#[derive(clap::Args)]
#[command(after_help = "To set it up:
  bash  git okstra completions bash > ~/.local/share/bash-completion/completions/git-okstra
  zsh   git okstra completions zsh > \"${fpath[1]}/_git-okstra\"
  fish  git okstra completions fish > ~/.config/fish/conf.d/git-okstra.fish")]
pub struct Arguments {
    /// The shell
    shell: Dialect,
    /// The words after `git okstra`, the last being the one to complete.
    #[arg(last = true, hide = true)]
    words: Vec<String>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Dialect {
    Bash,
    Zsh,
    Fish,
}

pub fn run(Arguments { shell, words }: Arguments) -> Result<()> {
    let Some((typed, before)) = words.split_last() else {
        terminal::out(match shell {
            Dialect::Bash => include_str!("../../../templates/completions/git-okstra.bash"),
            Dialect::Zsh => include_str!("../../../templates/completions/git-okstra.zsh"),
            Dialect::Fish => include_str!("../../../templates/completions/git-okstra.fish"),
        });
        return Ok(());
    };
    // bash makes three words of `--name=value`.
    let earlier = before.iter().map(String::as_str).filter(|word| *word != "=");
    // After one dash, clap would offer `-y` in place of `--yes`.
    let line =
        earlier.chain([if typed == "-" { "--" } else { typed }]).map(OsString::from).collect_vec();
    let (mut root, last) = (offering_tasks(help::command()).no_binary_name(true), line.len() - 1);
    for found in complete(&mut root, line, last, None).unwrap_or_default() {
        let word = found.get_value().to_string_lossy().into_owned();
        if found.is_hide_set() || word.starts_with('-') != typed.starts_with('-') {
            continue;
        }
        let help = found.get_help().map(ToString::to_string).unwrap_or_default();
        let meaning = help.lines().next().unwrap_or_default();
        terminal::out(match shell {
            Dialect::Bash => word,
            Dialect::Zsh => format!("{}:{meaning}", word.replace(':', "\\:")),
            Dialect::Fish => format!("{word}\t{meaning}"),
        });
    }
    Ok(())
}

/// Paths are left to the shell, which completes them when nothing is offered.
fn offering_tasks(command: Command) -> Command {
    // The one task that `new` takes must not exist yet.
    let is_new = command.get_name() == "new";
    let offer = |argument: Arg| match argument.get_value_names().and_then(<[_]>::first) {
        Some(name) if matches!(name.as_str(), "TASK" | "TASKS" | "WORDS") => {
            // Outside a repository there is nothing to offer, and nothing to complain of.
            let is_wanted = !(is_new && argument.is_positional());
            argument.add(ArgValueCandidates::new(move || {
                is_wanted.then(tasks).and_then(Result::ok).unwrap_or_default()
            }))
        }
        _ if argument.get_action().takes_values() => argument.value_hint(ValueHint::Other),
        _ => argument,
    };
    command.mut_args(offer).mut_subcommands(offering_tasks)
}

/// From the names of the refs alone: no task is read.
fn tasks() -> Result<Vec<CompletionCandidate>> {
    let tips = Store::new(Repo::discover()?.into()).tips()?;
    let uses = tips.iter().counts_by(|(name, _)| name.id());
    let spellings = tips.iter().flat_map(|(name, _)| {
        let is_unique = uses[name.id()] == 1;
        let whole = (!is_unique || name.group() != DEFAULT_GROUP)
            .then(|| format!("{}/{}", name.group(), name.id()));
        whole.into_iter().chain(is_unique.then(|| name.id().to_owned()))
    });
    Ok(spellings.map(|word| CompletionCandidate::new(word).help(Some("task".into()))).collect())
}
