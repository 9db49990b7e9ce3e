//! `sync`: exchanges records through a git remote, whose atomic ref update is the only coordination.

mod exchange;
mod namesake;
mod outrun;
mod private;
mod theirs;

use std::collections::BTreeMap;

use itertools::Itertools;
pub use private::{Disclosure, Private};
use serde::Serialize;
pub use theirs::take_theirs;

use self::exchange::Exchange;
use crate::error::{Explain, Result, anyhow};
use crate::hint::{Flag, Hint, Verb};
use crate::model::id::TaskName;
use crate::model::text::count;
use crate::store::Chain;
use crate::store::locks::Slot;
use crate::view::spelling::{self, spell};
use crate::workspace::Workspace;

/// Of more private commits than this, a message shows only the newest.
const LISTED: usize = 10;

#[derive(Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Synced {
    pub remote: String,
    /// How many records, by task.
    pub received: BTreeMap<String, usize>,
    pub sent: BTreeMap<String, usize>,
    /// How many of the commits that its records name were sent, by task.
    pub sent_commits: BTreeMap<String, usize>,
    /// The commits that stay here until a person allows them to go, by task and newest first.
    pub held_back: BTreeMap<String, Vec<Private>>,
    pub notices: Vec<String>,
    /// The tasks that were left as they are, on both sides.
    pub problems: Vec<Unsynced>,
}

#[derive(Debug, Serialize)]
pub struct Unsynced {
    pub task: String,
    pub reason: String,
    #[serde(serialize_with = "spelling::all")]
    pub hints: Vec<Hint>,
}

#[derive(Debug, Clone)]
pub enum Flow {
    /// Sends every task, or `only` one.
    Both {
        only: Option<TaskName>,
        consent: Disclosure,
    },
    FetchOnly,
}

pub fn sync(workspace: &Workspace, remote: Option<&str>, direction: Flow) -> Result<Synced> {
    let mut exchange = Exchange::open(workspace, remote)?;
    if let Flow::Both { only, consent } = direction {
        exchange.consent = consent;
        exchange.publish_new(only.as_ref())?;
    }
    Ok(exchange.synced)
}

/// The sync with which a run begins. `stop` reaches it, if the task is known here already.
pub fn share_before_run(workspace: &Workspace, task: Option<&TaskName>) -> Result<Vec<String>> {
    let hold = |task| workspace.store.locks().take(task, Slot::Process(std::process::id()));
    let _running = task.filter(|_| workspace.project.share).map(hold).transpose()?;
    Ok(share(workspace, None, None))
}

/// Syncs if the project shares its records, and returns what `task`'s user should hear of it.
/// Work goes on without a remote: the next sync makes up for this one.
pub fn share(workspace: &Workspace, remote: Option<&str>, task: Option<&TaskName>) -> Vec<String> {
    if !workspace.project.share || workspace.repo.remotes().names().is_ok_and(|all| all.is_empty())
    {
        return Vec::new();
    }
    let direction = Flow::Both { only: None, consent: Disclosure::None };
    let again = spell(&Verb::Sync.bare());
    let synced = match sync(workspace, remote, direction) {
        Ok(synced) => synced,
        Err(error) => {
            return vec![format!("The records are not shared: {error:#}\nLater: {again}")];
        }
    };
    let mut notices = synced.notices.clone();
    let Some(task) = task.map(TaskName::as_str) else { return notices };
    let own = synced.problems.iter().filter(|each| each.task == task);
    notices.extend(own.map(|each| format!("{each}\nSee: {again}")));
    let held_back = synced.describe_held_back(task);
    notices.extend(held_back.map(|text| format!("{text}\n{}", synced.release_hint(task))));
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
    exchange.publish(&[Chain::Task(task.clone()), Chain::Waivers], &mut push)?;
    exchange.synced.problems.retain(|problem| problem.task == task.as_str());
    exchange.synced.require_whole()
}

impl Synced {
    pub fn describe_held_back(&self, task: &str) -> Option<String> {
        let private = self.held_back.get(task)?;
        let more = (private.len() > LISTED).then(|| format!("and {} more", private.len() - LISTED));
        let mut lines = private.iter().take(LISTED).map(Private::to_string).chain(more);
        Some(format!(
            "{task} builds on {} that no remote branch has. Other clones can read the task, \
             but do not get this work:\n  {}",
            count(private.len(), "commit"),
            lines.join("\n  ")
        ))
    }

    pub fn release_hint(&self, task: &str) -> String {
        let sync = Verb::Sync.bare().arg(&self.remote).raw(task).flag(Flag::IncludePrivate);
        spell(&sync.lead("to upload it too"))
    }

    pub fn require_whole(&self) -> Result<()> {
        if self.problems.is_empty() {
            return Ok(());
        }
        let hints = self.problems.iter().flat_map(|problem| problem.hints.clone()).unique();
        Err(anyhow!(self.problems.iter().join("\n")).with_hints(hints))
    }
}

impl std::fmt::Display for Unsynced {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "{} is not synced: {}", self.task, self.reason)
    }
}
