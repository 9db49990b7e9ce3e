//! Runs the git commands that fire the project's hooks.
//!
//! Hooks run what an agent wrote, and may lie in the worktree themselves. So the tool's git finds
//! none by default. Where they are wanted it finds a folder of scripts, each of which starts the
//! real hook in the sandbox. Git itself stays outside, and can sign and push.

use std::env;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::process::Output;

use fs_err as fs;

use super::Worktree;
use crate::error::{Error, Explain, Result, refused};
use crate::hint::{Hint, Verb};
use crate::store::local::Local;
use crate::sys::files::{self, Mode, if_present};
use crate::sys::git::Git;
use crate::sys::process::program::program_path;

const FOLDER_VARIABLE: &str = "OKSTRA_HOOKS";

/// The file in that folder which says what the sandbox has denied a hook.
const DENIAL: &str = "denial";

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
        self.with_hooks(git, |mut git| git.output())
            .map_err(|error| error.hint(Verb::Run.on(&self.owner.task)))
    }

    /// Lets `run` start `git`, which comes from [`Self::git`], with the project's hooks.
    pub fn with_hooks<T>(&self, git: Git, run: impl FnOnce(Git) -> Result<T>) -> Result<T> {
        let theirs = self.checkout.git().args(["rev-parse", "--git-path", "hooks"]).path()?;
        let folder = tempfile::tempdir_in(Local::new(self.common_dir()).folder("hook-starters")?)?;
        let exists = |name: &&str| self.path.join(&theirs).join(name).exists();
        for name in HOOKS.split_whitespace().filter(exists) {
            let program = program_path()?;
            let program = shlex::bytes::try_quote(program.as_os_str().as_bytes())?;
            let call = format!(" hook confined {name} -- \"$@\"\n");
            let script = [b"#!/bin/sh\nexec ", &program[..], call.as_bytes()].concat();
            files::replace(&folder.path().join(name), &script, Mode::Exactly(0o700))?;
        }
        let variables = self.place().own_environment(&self.repo()?)?;
        let git = variables.iter().fold(git, |git, (name, value)| git.env(name, value));
        let outcome = run(git.env(FOLDER_VARIABLE, folder.path()));
        match if_present(fs::read(folder.path().join(DENIAL)))? {
            // A merge or rebase that is under way has to be finished or undone by its caller.
            Some(denial) if !self.is_combining() => {
                let (message, hints): (String, Vec<Hint>) = serde_json::from_slice(&denial)?;
                Err(refused!(message).with_hints(hints))
            }
            _ => outcome,
        }
    }
}

/// From a hook, has the run that started git stop with `error`.
pub fn leave_denial(error: &Error) -> Result<()> {
    let Some(folder) = env::var_os(FOLDER_VARIABLE) else { return Ok(()) };
    let denial = serde_json::to_vec(&(&error.message(), &error.hints()))?;
    Ok(fs::write(Path::new(&folder).join(DENIAL), denial)?)
}
