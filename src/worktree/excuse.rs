//! Tells what approved commands and the user's own hooks did to hooks and config from what a
//! worker did. A worker of any run in the clone may be at work meanwhile, so the log is shared.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom, Write};
use std::process::Output;

use serde::{Deserialize, Serialize};

use super::Worktree;
use super::guard::{Guard, Shift, fingerprint};
use crate::domain::error::Result;
use crate::files::if_present;
use crate::git::{Git, Repo};
use crate::store::local::Local;

/// A line for each piece of work that changed something.
const LOG: &str = "excused";
/// Shared by all such work that is under way.
const LOCK: &str = "excusing";

/// Hooks and config at one moment, from which only excused changes may lead on.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Baseline {
    pub(super) before: Guard,
    /// How long the log was then.
    #[serde(default)]
    logged: u64,
}

impl Baseline {
    pub fn now(repo: &Repo) -> Result<Self> {
        let log = if_present(Local::new(repo.common_dir()).path(LOG).metadata())?;
        Ok(Self { logged: log.map_or(0, |log| log.len()), before: fingerprint(repo)? })
    }

    /// A line for each change since then that has no excuse.
    pub fn changes(&self, repo: &Repo) -> Result<Vec<String>> {
        let look = || Ok(fingerprint(repo)?.changes_since(&self.expected(repo)?));
        let changes: Vec<String> = look()?;
        if changes.is_empty() {
            return Ok(changes);
        }
        // Another stage's setup may be installing hooks just now.
        let _quiet = Local::new(repo.common_dir()).wait_for(LOCK)?;
        look()
    }

    /// How things stand if nothing else has changed them.
    pub(super) fn expected(&self, repo: &Repo) -> Result<Guard> {
        let mut lines = Vec::new();
        if let Some(mut log) = if_present(File::open(Local::new(repo.common_dir()).path(LOG)))? {
            log.seek(SeekFrom::Start(self.logged))?;
            log.read_to_end(&mut lines)?;
        }
        let lines = lines.split(|&byte| byte == b'\n');
        Ok(self.before.after(lines.filter_map(|line| serde_json::from_slice::<Shift>(line).ok())))
    }
}

/// What `work` does to hooks and config is held against no worker.
pub fn excusing<T>(repo: &Repo, work: impl FnOnce() -> Result<T>) -> Result<T> {
    let local = Local::new(repo.common_dir());
    let _under_way = local.share(LOCK)?;
    let before = fingerprint(repo)?;
    let outcome = work();
    if let Some(shift) = fingerprint(repo)?.shift_from(&before) {
        // The line break comes first, so that a line that a crash cut short spoils no other.
        let line = [b"\n".to_vec(), serde_json::to_vec(&shift)?].concat();
        File::options().create(true).append(true).open(local.path(LOG))?.write_all(&line)?;
    }
    outcome
}

impl Worktree {
    /// Runs a git command that fires the user's hooks. Some reinstall themselves as they run.
    pub(super) fn run_with_hooks(&self, git: Git) -> Result<Output> {
        let variables = self.own_environment()?;
        let mut git = variables.iter().fold(git, |git, (name, value)| git.env(name, value));
        excusing(&self.repo()?, || git.output())
    }
}
