//! Each shell's script only passes the words of the line back to this command, so that all three
//! complete alike, know the tasks, and never go stale.

use clap::{Arg, Command, ValueEnum};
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
    shell: Shell,
    /// The words after `git okstra`, the last being the one to complete.
    #[arg(last = true, hide = true)]
    words: Vec<String>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Shell {
    Bash,
    Zsh,
    Fish,
}

/// A word, and what it means.
type Candidate = (String, String);

pub fn run(Arguments { shell, words }: Arguments) -> Result<()> {
    let Some((typed, before)) = words.split_last() else {
        terminal::out(match shell {
            Shell::Bash => include_str!("../../../templates/completions/git-okstra.bash"),
            Shell::Zsh => include_str!("../../../templates/completions/git-okstra.zsh"),
            Shell::Fish => include_str!("../../../templates/completions/git-okstra.fish"),
        });
        return Ok(());
    };
    let mut root = help::command();
    root.build();
    for (word, meaning) in
        candidates(&root, before, typed).into_iter().filter(|(word, _)| word.starts_with(typed))
    {
        terminal::out(match shell {
            Shell::Bash => word,
            Shell::Zsh => format!("{}:{meaning}", word.replace(':', "\\:")),
            Shell::Fish => format!("{word}\t{meaning}"),
        });
    }
    Ok(())
}

fn candidates(root: &Command, before: &[String], typed: &str) -> Vec<Candidate> {
    let (mut command, mut position, mut awaited) = (root, 0, None);
    // bash makes three words of `--name=value`.
    for word in before.iter().filter(|word| *word != "=") {
        if awaited.take().is_some() {
            continue;
        }
        if word.starts_with('-') {
            awaited = option(command, word).filter(|option| {
                option.get_action().takes_values() && !option.is_require_equals_set()
            });
        } else if let Some(inner) = command.find_subcommand(word) {
            (command, position) = (inner, 0);
        } else {
            position += 1;
        }
    }
    if let Some(option) = awaited {
        return values(option);
    }
    if let Some((name, option)) =
        typed.split_once('=').and_then(|(name, _)| Some((name, option(command, name)?)))
    {
        return values(option)
            .into_iter()
            .map(|(word, meaning)| (format!("{name}={word}"), meaning))
            .collect();
    }
    if typed.starts_with('-') {
        let options = command.get_arguments().filter(|option| !option.is_hide_set());
        return options
            .filter_map(|option| {
                Some((format!("--{}", option.get_long()?), first_line(option.get_help())))
            })
            .collect();
    }
    // The one task that `new` takes must not exist yet.
    if command.get_name() == "new" {
        return Vec::new();
    }
    let inner = command.get_subcommands().filter(|inner| !inner.is_hide_set());
    let inner = inner.map(|inner| (inner.get_name().to_owned(), first_line(inner.get_about())));
    inner.chain(command.get_positionals().nth(position).into_iter().flat_map(values)).collect()
}

fn option<'a>(command: &'a Command, word: &str) -> Option<&'a Arg> {
    let name = word.strip_prefix("--")?;
    command.get_arguments().find(|option| option.get_long() == Some(name))
}

fn values(argument: &Arg) -> Vec<Candidate> {
    let name = argument.get_value_names().and_then(|names| names.first());
    if name.is_some_and(|name| matches!(name.as_str(), "TASK" | "TASKS" | "WORDS")) {
        // Outside a repository there is nothing to offer, and nothing to complain of.
        return tasks().unwrap_or_default();
    }
    let values = argument.get_possible_values().into_iter().filter(|value| !value.is_hide_set());
    values.map(|value| (value.get_name().to_owned(), first_line(value.get_help()))).collect()
}

/// From the names of the refs alone: no task is read.
fn tasks() -> Result<Vec<Candidate>> {
    let tips = Store::new(Repo::discover()?.into()).tips()?;
    let uses = tips.iter().counts_by(|(name, _)| name.id());
    let spellings = tips.iter().flat_map(|(name, _)| {
        let is_unique = uses[name.id()] == 1;
        let whole = (!is_unique || name.group() != DEFAULT_GROUP)
            .then(|| format!("{}/{}", name.group(), name.id()));
        whole.into_iter().chain(is_unique.then(|| name.id().to_owned()))
    });
    Ok(spellings.map(|word| (word, "task".to_owned())).collect())
}

fn first_line(help: Option<&impl ToString>) -> String {
    help.map(ToString::to_string).unwrap_or_default().lines().next().unwrap_or_default().to_owned()
}
