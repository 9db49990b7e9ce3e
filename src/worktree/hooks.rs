//! Runs the git commands that fire the project's hooks.

use std::process::Output;

use super::Worktree;
use crate::domain::error::Result;
use crate::git::Git;

impl Worktree {
    pub(super) fn run_with_hooks(&self, git: Git) -> Result<Output> {
        let variables = self.own_environment()?;
        variables.iter().fold(git, |git, (name, value)| git.env(name, value)).output()
    }
}
