//! Runs the git commands that fire the project's hooks.
//!
//! Hooks run what an agent wrote, and may lie in the worktree themselves. So the tool's git finds
//! none by default. Where they are wanted it finds a folder of scripts, each of which starts the
//! real hook in the sandbox. Git itself stays outside, and can sign and push.

use std::env;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::Output;

use fs_err as fs;

use super::{Changes, Worktree};
use crate::error::{Error, Explain, Result, refused};
use crate::hint::{Hint, Verb};
use crate::hooks::theirs;
use crate::model::text::listing;
use crate::store::local::Local;
use crate::sys::files::{self, Mode, if_present};
use crate::sys::git::Git;
use crate::sys::process::program::program_path;
use crate::sys::process::terminal;

const FOLDER_VARIABLE: &str = "OKSTRA_HOOKS";

/// The file in that folder which says why a hook could not do its work.
const STOP: &str = "stop";
/// The file there which shows that a hook of the user's has run.
const RAN: &str = "ran";

/// Not those that fire at each write to the index or a ref: confined, they could not see it.
const HOOKS: &str = "pre-commit pre-merge-commit prepare-commit-msg commit-msg post-commit \
    post-merge post-checkout pre-rebase post-rewrite pre-push";

/// A variable names the folder, so that it can change once the command has its arguments.
pub(super) fn turned_off(git: Git) -> Git {
    git.arg(format!("--config-env=core.hooksPath={FOLDER_VARIABLE}"))
        .env(FOLDER_VARIABLE, "/dev/null")
}

impl Worktree {
    /// `git` comes from [`Self::git`].
    pub(super) fn run_with_hooks(&self, git: Git) -> Result<Output> {
        self.run_noting_hooks(git).map(|(output, _)| output)
    }

    /// Also says whether a hook of the user's has run.
    pub(super) fn run_noting_hooks(&self, git: Git) -> Result<(Output, bool)> {
        self.hooked(git, |mut git| git.output())
            .map_err(|error| error.hint(Verb::Run.on(&self.owner.task)))
    }

    /// Lets `run` start `git`, which comes from [`Self::git`], with the project's hooks.
    pub fn with_hooks<T>(&self, git: Git, run: impl FnOnce(Git) -> Result<T>) -> Result<T> {
        self.hooked(git, run).map(|(outcome, _)| outcome)
    }

    fn hooked<T>(&self, git: Git, run: impl FnOnce(Git) -> Result<T>) -> Result<(T, bool)> {
        let local = Local::new(self.common_dir());
        let folder = tempfile::tempdir_in(local.folder("hook-starters")?)?;
        for name in self.hooks_to_start()? {
            let program = program_path()?;
            let program = shlex::bytes::try_quote(program.as_os_str().as_bytes())?;
            let call = format!(" hook confined {name} -- \"$@\"\n");
            let script = [b"#!/bin/sh\nexec ", &program[..], call.as_bytes()].concat();
            files::replace(&folder.path().join(name), &script, Mode::Exactly(0o700))?;
        }
        let variables = self.place().own_environment(self.repo()?)?;
        let git = variables.iter().fold(git, |git, (name, value)| git.env(name, value));
        let git = git.env(FOLDER_VARIABLE, folder.path());
        let outcome = terminal::lend(|is_lent| match is_lent {
            true => run(git.env(terminal::LENT, local.path("terminal.lock"))),
            false => run(git),
        });
        match if_present(fs::read(folder.path().join(STOP)))? {
            // A merge or rebase that is under way has to be finished or undone by its caller.
            Some(stop) if !self.is_combining() => {
                let (message, hints): (String, Vec<Hint>) = serde_json::from_slice(&stop)?;
                Err(refused!(message).with_hints(hints))
            }
            _ => Ok((outcome?, folder.path().join(RAN).exists())),
        }
    }

    /// None if there are only our gates, since the tool applies their rules itself.
    pub(super) fn hooks_to_start(&self) -> Result<Vec<&'static str>> {
        theirs::any_beyond_gates(self.repo()?, &self.path, HOOKS.split_whitespace())
    }

    /// Of the `paths` that a hook has staged, as with `git add -A`, those that may be committed.
    pub fn fit_to_stage(&self, mut paths: Vec<PathBuf>) -> Result<Vec<PathBuf>> {
        let (unchanged, is_byproduct) = (self.as_checked_out(&paths)?, self.byproduct_test()?);
        paths.retain(|path| !unchanged.contains(path));
        if paths.iter().any(|path| is_byproduct(path)) {
            let tracked = self.authorship().tracked()?;
            paths.retain(|path| !is_byproduct(path) || tracked.contains(path));
        }
        Ok(paths)
    }

    /// What hooks have left since `before` would pass for the work of a person or the executor.
    pub(super) fn tidy_after_hooks(&self, before: &Changes) -> Result<()> {
        let mut left = self.changes()?;
        left.forget(&before.all());
        self.record_byproducts(&left.untracked)?;
        left.forget(&left.foreign.clone());
        self.set_aside_hooks_edits(&left.tracked)
    }

    /// Saves the edits that a hook has made to `paths`, and undoes them.
    pub fn set_aside_hooks_edits(&self, paths: &[PathBuf]) -> Result<()> {
        if paths.is_empty() {
            return Ok(());
        }
        let saved = self.save("Changes that a hook made")?;
        let paths_shown = listing(paths.iter().map(|path| path.display()));
        self.tell_later(&format!(
            "A git hook changed {paths_shown}; that is undone, and saved as {saved}"
        ))?;
        self.discard(paths)
    }
}

/// From a hook, has the run that started git stop with `error`.
pub fn leave_stop(error: &Error) -> Result<()> {
    leave(STOP, &serde_json::to_vec(&(&error.message(), &error.hints()))?)
}

/// From a hook, tells the run that started git that the user's code runs.
pub fn note_hook() -> Result<()> {
    leave(RAN, b"")
}

fn leave(name: &str, content: &[u8]) -> Result<()> {
    let Some(folder) = env::var_os(FOLDER_VARIABLE) else { return Ok(()) };
    Ok(fs::write(Path::new(&folder).join(name), content)?)
}
