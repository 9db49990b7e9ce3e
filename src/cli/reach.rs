//! How a command reaches beyond the repository that it was started in: by `--everywhere`, or by a
//! task's full key.

use clap::ArgMatches;
use itertools::Itertools;

use super::terminal::{self, screen};
use crate::config;
use crate::error::{Error, Explain, Result, anyhow, bad_input};
use crate::hint::{Flag, Verb};
use crate::model::id::TaskName;
use crate::model::text::{printable, shell_path};
use crate::sys::git::Repo;
use crate::view::table::{bold, dim};
use crate::workspace::{Clones, Workspace};

/// The commands that do no harm in the wrong clone.
const ONLY_READING: [&str; 10] =
    ["status", "watch", "log", "show", "diff", "usage", "recap", "graph", "report", "wait"];

#[derive(clap::Args, Clone, Copy)]
pub struct Reach {
    /// In all clones on this machine that have run the tool
    #[arg(long)]
    pub everywhere: bool,
}

/// What a look has found in each clone.
pub struct Seen<T> {
    pub found: Vec<(Workspace, T)>,
    pub warnings: Vec<Error>,
    /// How many clones could not be read.
    pub missed: usize,
}

impl Reach {
    /// Among several clones, one that fails is left out with a warning.
    pub fn look<T>(self, look: impl Fn(&Workspace) -> Result<T>) -> Result<Seen<T>> {
        if !self.everywhere {
            let workspace = screen::quiet_workspace()?;
            let warnings = workspace.project_fault.iter().map(|it| it.saved().raise()).collect();
            let value = look(&workspace)?;
            return Ok(Seen { found: vec![(workspace, value)], warnings, missed: 0 });
        }
        let mut clones = Clones::under(&config::home()?);
        // This one counts even if it cannot be registered.
        if let Some(here) = here().filter(Workspace::has_been_used) {
            screen::register(&here);
            clones.add(here);
        }
        let gone = clones.forget_the_gone();
        let mut seen =
            Seen { found: Vec::new(), missed: clones.faults.len(), warnings: clones.faults };
        seen.warnings.extend(gone.iter().map(|path| {
            let path = path.display();
            anyhow!(
                "{path} is gone. If you have moved it, any command in its new place lists it again."
            )
        }));
        for mut workspace in clones.open {
            workspace.terminal = terminal::is_interactive();
            let place = workspace.directory().display().to_string();
            let fault = workspace.project_fault.iter();
            seen.warnings.extend(fault.map(|it| anyhow!("{place}: {}", it.message())));
            match look(&workspace) {
                Ok(value) => seen.found.push((workspace, value)),
                Err(error) => {
                    seen.warnings.push(error.context(format!("{place} is left out")));
                    seen.missed += 1;
                }
            }
        }
        Ok(seen)
    }
}

impl<T> Seen<T> {
    pub fn warned(self) -> Self {
        screen::warn(&self.warnings);
        self
    }

    /// The warnings as lines, for a screen that is redrawn.
    pub fn warning_lines(&self) -> String {
        self.warnings.iter().map(|it| format!("warning: {}\n", printable(&it.message()))).collect()
    }
}

impl<T> Seen<Vec<T>> {
    pub fn joined(self) -> Vec<T> {
        self.found.into_iter().flat_map(|(_, items)| items).collect()
    }
}

/// The line above a clone's part of a listing. It is empty unless several are listed.
pub fn heading(workspace: &Workspace) -> String {
    if !workspace.repo.is_visited() {
        return String::new();
    }
    let place = screen::screen().path(&workspace.directory().to_string_lossy());
    format!("{}  {}\n", bold(printable(&workspace.project_id())), dim(place))
}

/// If the command names its task by the key of another project, it works in the clone that has it.
pub fn follow_key(matches: &ArgMatches) -> Result<()> {
    let Some(key) = key_in(matches) else { return Ok(()) };
    let here = here();
    if here.as_ref().is_some_and(|here| here.parse_name(key).is_ok()) {
        return Ok(());
    }
    let clones = Clones::under(&config::home()?);
    let words = std::env::args_os().skip(1).map(|it| shell_path(it.as_ref())).join(" ");
    let again = |clone: &Workspace| clone.addressed(format!("git okstra {words}").into());
    match clones.open.iter().filter(|clone| clone.has_key(key)).collect_vec()[..] {
        [only] => {
            if let Some(doubt) = clones.doubt(key, only) {
                if !matches.subcommand_name().is_some_and(|name| ONLY_READING.contains(&name)) {
                    let list = Verb::List.bare().flag(Flag::Everywhere);
                    return Err(bad_input!("{doubt}")
                        .with_hints([again(only)])
                        .hint(list.lead("or bring the list of clones up to date")));
                }
                screen::warn([&anyhow!("{doubt}")]);
            }
            let place = screen::screen().path(&only.directory().to_string_lossy());
            terminal::note(format!("In {place}:"));
            Repo::choose(only.directory());
        }
        [] if here.is_some() => screen::warn(&clones.faults),
        [] => {
            screen::warn(&clones.faults);
            return Err(bad_input!("no clone on this machine has the task {key}")
                .hint(Verb::List.bare().flag(Flag::Everywhere).flag(Flag::All)));
        }
        ref several => {
            let again = several.iter().copied().map(again);
            return Err(bad_input!("several clones have {key}, so choose one").with_hints(again));
        }
    }
    Ok(())
}

fn here() -> Option<Workspace> {
    Repo::discover().and_then(Workspace::visit).ok()
}

/// The full key that stands where the command takes its task. Of several tasks, all must be keys.
fn key_in(matches: &ArgMatches) -> Option<&str> {
    if let Some((name, inner)) = matches.subcommand() {
        return key_in(inner).filter(|_| !["memory", "hook"].contains(&name));
    }
    let places = [("task", 1), ("tasks", usize::MAX), ("words", 1), ("remote", 1)];
    let words = places.into_iter().find_map(|(id, most)| {
        Some(matches.try_get_raw(id).ok()??.take(most).map(|word| word.to_str()).collect_vec())
    })?;
    let is_key = |word: &str| word.contains(':') && word.parse::<TaskName>().is_ok();
    words.iter().all(|word| word.is_some_and(is_key)).then(|| *words.first()?)?
}
