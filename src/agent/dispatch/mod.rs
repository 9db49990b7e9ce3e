//! Runs and their calls: prompts, the journal, retries, repair and limits.
//!
//! A phase says whom to ask and what makes an answer valid. All else about a call is here.

mod ask;
mod call;
mod calls;
mod citations;
mod directives;
mod failure;
mod feed;
mod limits;
mod material;
mod progress;
mod prompt;
pub mod roster;
mod run;
mod servers;

use std::time::Duration;

pub use ask::{Ask, Heard};
pub use calls::RenderedCall;
pub use limits::{Limits, Pool, interrupted};
pub use material::Exhibit;
pub use progress::{Activity, Observer, Progress};
pub use prompt::Data;
pub use roster::roster;
pub use run::{Finish, Run, Site};

use self::feed::Feed;
use self::limits::Meter;
use crate::error::{Explain, Result};
use crate::model::id::TaskName;
use crate::model::roster::Roster;
use crate::model::task::Task;
use crate::sys::files::lock_for;
use crate::sys::process::CancellationToken;
use crate::workspace::Workspace;
use crate::worktree::Worktree;

/// One `run` command's work on one task. Its threads share it.
pub struct Session<'a> {
    pub workspace: &'a Workspace,
    pub name: TaskName,
    pub roster: Roster,
    pub timeout: Duration,
    observer: Observer<'a>,
    meter: Meter,
    feed: Feed<'a>,
}

impl<'a> Session<'a> {
    pub fn new(
        workspace: &'a Workspace,
        name: TaskName,
        roster: Roster,
        pool: impl Into<Pool>,
        observer: Observer<'a>,
    ) -> Result<Self> {
        let roster = Roster { task: Some(name.clone()), ..roster };
        let (meter, feed) = (Meter::new(pool.into()), Feed::new(&workspace.store.local, &name));
        Ok(Self { workspace, name, roster, timeout: meter.limits.timeout, observer, meter, feed })
    }

    /// For a command other than `run`, which has no flags for its roster or limits. A task whose
    /// agents this machine lacks has no roster.
    pub fn plain(workspace: &'a Workspace, task: &Task, observer: Observer<'a>) -> Result<Self> {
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
        Self::new(workspace, task.name.clone(), roster, limits, observer)
    }

    pub fn task(&self) -> Result<Task> {
        self.workspace.store.load(&self.name)
    }

    pub fn tell(&self, progress: Progress) {
        self.feed.take(&progress);
        (self.observer)(progress);
    }

    pub fn notify(&self, notice: String) {
        self.tell(Progress::Notice(notice));
    }

    /// Tells what was moved out of the way there, and where it is now. A notice that cannot be
    /// read now stays for the next command.
    pub fn tell_kept(&self, worktree: &Worktree) {
        worktree.take_notices().into_iter().flatten().for_each(|notice| self.notify(notice));
    }

    /// Runs checks while no other checks of this clone run, since they may share a port or a database.
    pub fn in_turn<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        let lock = self.workspace.store.local.folder("locks")?.join("checks.lock");
        let go_on =
            || if self.meter.pool.stop.is_cancelled() { Err(interrupted()) } else { Ok(()) };
        let _turn = lock_for(&lock, Some(&format!("the checks of {}", self.name)), go_on)?;
        work()
    }

    /// Whether Ctrl-C or `stop` has asked this task's work to end.
    pub fn is_interrupted(&self) -> bool {
        self.meter.pool.is_interrupted()
    }

    /// It is cancelled when this task alone is stopped. Cancelling it stops nothing else.
    pub fn cancellation(&self) -> CancellationToken {
        self.meter.pool.stop.child_token()
    }

    pub fn jobs(&self) -> usize {
        self.meter.limits.jobs
    }
}

/// Any step may have moved a worktree, and may then have failed.
impl Drop for Session<'_> {
    fn drop(&mut self) {
        let all = self.workspace.worktrees().and_then(|worktrees| worktrees.all());
        for worktree in all.iter().flatten().filter(|it| it.owner.task == self.name) {
            self.tell_kept(worktree);
        }
    }
}

/// Sets a worker's failure, which a vote can do without, apart from an error that stops the run.
pub fn or_silence<T>(outcome: Result<T>) -> Result<Result<T>> {
    match outcome {
        Err(error) if !error.is_silence() => Err(error),
        outcome => Ok(outcome),
    }
}
