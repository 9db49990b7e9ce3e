//! `sync`: exchanges records through a git remote, whose atomic ref update is the only coordination.

mod exchange;
mod namesake;
mod outrun;

use std::collections::BTreeMap;

use itertools::Itertools;
pub use namesake::take_theirs;
use serde::Serialize;

use self::exchange::Exchange;
use crate::domain::error::{Error, Result};
use crate::domain::id::TaskName;
use crate::store::Book;
use crate::workspace::Workspace;

#[derive(Debug, Default, Serialize)]
pub struct Synced {
    pub remote: String,
    /// How many records, by task.
    pub received: BTreeMap<String, usize>,
    pub sent: BTreeMap<String, usize>,
    pub notices: Vec<String>,
    /// The tasks that were left as they are, on both sides.
    pub problems: Vec<Problem>,
}

#[derive(Debug, Serialize)]
pub struct Problem {
    pub task: String,
    pub reason: String,
    pub hints: Vec<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Direction {
    Both,
    FetchOnly,
}

pub fn sync(workspace: &Workspace, remote: Option<&str>, direction: Direction) -> Result<Synced> {
    let mut exchange = Exchange::open(workspace, remote)?;
    if direction == Direction::Both {
        exchange.publish_all()?;
    }
    Ok(exchange.synced)
}

/// Syncs if the project shares its records, and returns what `task`'s user should hear of it.
/// Work goes on without a remote: the next sync makes up for this one.
pub fn share(workspace: &Workspace, remote: Option<&str>, task: Option<&TaskName>) -> Vec<String> {
    if !workspace.project.share || workspace.repo.remotes().is_ok_and(|all| all.is_empty()) {
        return Vec::new();
    }
    let Synced { mut notices, problems, .. } = match sync(workspace, remote, Direction::Both) {
        Ok(synced) => synced,
        Err(error) => {
            return vec![format!("The records are not shared: {error}\nLater: git okstra sync")];
        }
    };
    let own = problems.iter().filter(|each| task.is_some_and(|task| task.as_str() == each.task));
    notices.extend(own.map(|each| format!("{each}\nSee: git okstra sync")));
    notices
}

/// Calls `push` with the refspecs that publish `task`'s records, if the project shares them, and
/// again if another clone was faster. What the remote knows of the task is taken in first.
pub fn with_records(
    workspace: &Workspace,
    remote: &str,
    task: &TaskName,
    mut push: impl FnMut(&[String]) -> Result<()>,
) -> Result<()> {
    if !workspace.project.share {
        return push(&[]);
    }
    let mut exchange = Exchange::open(workspace, Some(remote))?;
    exchange.publish(&[Book::Task(task.clone()), Book::Waivers], &mut push)?;
    exchange.synced.problems.retain(|problem| problem.task == task.as_str());
    exchange.synced.require_whole()
}

impl Synced {
    pub fn require_whole(&self) -> Result<()> {
        if self.problems.is_empty() {
            return Ok(());
        }
        let hints = self.problems.iter().flat_map(|problem| problem.hints.clone()).unique();
        Err(hints.fold(Error::failed(self.problems.iter().join("\n")), Error::hint))
    }
}

impl std::fmt::Display for Problem {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "{} is not synced: {}", self.task, self.reason)
    }
}
