//! A session for a command other than `run`, which has no flags for its roster or limits.

use crate::agent::dispatch::{Limits, Observer, Session, roster};
use crate::error::Result;
use crate::model::task::Task;
use crate::workspace::Workspace;

/// A task whose agents this machine lacks has none.
pub fn plain_session<'a>(
    workspace: &'a Workspace,
    task: &Task,
    observer: Observer<'a>,
) -> Result<Session<'a>> {
    workspace.require_commits(task)?;
    let settings = &workspace.settings;
    let limits = Limits {
        jobs: 1,
        budget: settings.budget,
        max_calls: None,
        timeout: settings.timeout,
        wait_for_quota: false,
    };
    let roster = roster(&task.setup(), settings).unwrap_or_default();
    Session::new(workspace, task.name.clone(), roster, limits, observer)
}
