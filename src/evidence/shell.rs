//! Runs one approved command, and readies a worktree with `setup`.

use std::path::PathBuf;
use std::time::Duration;

use itertools::Itertools;

use super::change::{approved, require_standing};
use crate::agent::dispatch::{Progress, Run, Session, interrupted};
use crate::agent::places::listed;
use crate::error::{Error, Explain, Result, refused};
use crate::gate::hooks;
use crate::hint::Verb;
use crate::model::id::{Digest, ObjectId};
use crate::model::phase::Phase;
use crate::model::scope::is_manifest_or_lock;
use crate::model::task::Task;
use crate::model::verdict::check::{Check, CheckResult, CheckStatus};
use crate::store::locks::Lock;
use crate::sys::process::Ending;
use crate::sys::process::shell::Shell;
use crate::sys::sandbox::{Denial, Runner};
use crate::view::spelling::spell;
use crate::worktree::{Maker, Workplace, Worktree};

/// Commands take turns across the clone. Unless a method says otherwise, the caller holds the turn.
#[derive(Clone, Copy)]
pub struct Commands<'a> {
    pub run: &'a Run<'a>,
    pub worktree: &'a Worktree,
}

/// Why a command is run.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    Setup,
    /// A `setup` that may turn out to be for nothing, and so is not shown.
    EarlySetup,
    Check,
    /// A regression test without its fix.
    ShouldFail,
}

impl Commands<'_> {
    /// Readies a worktree for a person or for the user's commit hooks, if `setup` may run here.
    /// A failure is told, and stops nothing.
    pub fn set_up_outside_run(
        session: &Session,
        task: &Task,
        worktree: &Worktree,
        lock: &Lock,
    ) -> Result<()> {
        if !session.workspace.store.may_run_commands(task)?
            || approved(task)?.1.commands.setup.is_empty()
        {
            return Ok(());
        }
        let (phase, stage) = (Phase::Implementation, worktree.owner.stage);
        let mut run = Run::rendering(session, task.clone(), phase, stage, worktree.head()?)?;
        run.lock = Some(&lock.file);
        // A person is waiting, so this takes no turn behind another task's checks.
        if let Some(failure) = (Commands { run: &run, worktree }).set_up(&worktree.snapshot()?)? {
            let error = setup_failed(task, &failure);
            session.tell(Progress::Notice(format!("{error:#}; {}", spell(&error.hints()[0]))));
        }
        Ok(())
    }

    /// As [`Self::set_up`], and waits for its turn if there is something to run.
    pub fn set_up_in_turn(&self, tree: &ObjectId) -> Result<Option<CheckResult>> {
        if self.due_setup(tree)?.is_none() {
            return Ok(None);
        }
        self.run.session.in_turn(|| self.set_up(tree))
    }

    /// Runs `setup` unless it has run here with these commands, manifests and lock files.
    /// Returns the command that failed, if one did.
    pub fn set_up(&self, tree: &ObjectId) -> Result<Option<CheckResult>> {
        let Some(commands) = self.due_setup(tree)? else { return Ok(None) };
        // Half a set-up serves neither the old manifests nor the new.
        self.worktree.set_setup_key("")?;
        for command in &commands {
            let set_up = || self.leaving_no_trace(&Check::plain(command), tree);
            let result = self.worktree.authorship().making(Maker::Tool, set_up)?;
            hooks::ensure_live(&self.run.session.workspace.repo, &self.worktree.path)?;
            if result.exit_code != Some(0) {
                return Ok(Some(result));
            }
        }
        let key = format!("{} {tree}", Digest::of_value(&commands));
        self.worktree.set_setup_key(&key).map(|()| None)
    }

    fn due_setup(&self, tree: &ObjectId) -> Result<Option<Vec<&String>>> {
        let commands = setup_commands(&self.run.task)?;
        if commands.is_empty() {
            return Ok(None);
        }
        let key = self.worktree.setup_key()?.unwrap_or_default();
        let last_tree = key.strip_prefix(Digest::of_value(&commands).as_str());
        let last_tree = last_tree.and_then(|tree| tree.trim().parse::<ObjectId>().ok());
        let repo = &self.run.session.workspace.repo;
        let changed = last_tree.and_then(|last| repo.trees().changed_paths(&last, tree).ok());
        let is_due = changed.is_none_or(|paths| paths.iter().any(|path| is_manifest_or_lock(path)));
        Ok(is_due.then_some(commands))
    }

    /// Tracked files that the command changes are saved and put back; new files are by-products.
    fn leaving_no_trace(&self, check: &Check, tree: &ObjectId) -> Result<CheckResult> {
        let (before, head) = (self.worktree.changes()?, self.worktree.head()?);
        let outcome = execute(self.run, &self.worktree.place(), Purpose::Setup, check, tree);
        let after = self.worktree.changes()?;
        let new = |now: Vec<PathBuf>, earlier: &[PathBuf]| {
            now.into_iter().filter(|path| !earlier.contains(path)).collect_vec()
        };
        self.worktree.record_byproducts(&new(after.untracked, &before.untracked))?;
        let rewritten = new(after.tracked, &before.tracked);
        let moved = self.worktree.head()? != head;
        if rewritten.is_empty() && !moved {
            return outcome;
        }
        let (label, what) =
            (&check.label, if moved { "HEAD".to_owned() } else { listed(&rewritten) });
        // A person may add commits to the task's branch at any time.
        let is_on_task_branch = self.worktree.branch()?.as_deref() == Some(self.run.task.branch());
        if moved && is_on_task_branch {
            let notice = format!("{what} changed while `{label}` ran; that is left as it is");
            self.run.session.tell(Progress::Notice(notice));
            return Ok(CheckResult { status: CheckStatus::ChangedFiles, ..outcome? });
        }
        let saved = self.worktree.save(label)?;
        self.worktree.discard(&rewritten)?;
        if let Some(branch) = self.worktree.branch()?.filter(|_| moved) {
            self.worktree.reset_to(&branch, &head)?;
        }
        let notice = format!("`{label}` changed {what}; that is undone, and saved as {saved}");
        self.run.session.tell(Progress::Notice(notice));
        Ok(CheckResult { status: CheckStatus::ChangedFiles, ..outcome? })
    }
}

/// The approved `setup`, less what a person has waived.
pub fn setup_commands(task: &Task) -> Result<Vec<&String>> {
    let commands = approved(task)?.1.commands.setup.iter();
    Ok(commands.filter(|command| !task.delivery().is_check_waived(command)).collect())
}

/// The one place that starts an approved command, and so the one that asks if it still is.
pub fn execute(
    run: &Run,
    place: &Workplace,
    purpose: Purpose,
    check: &Check,
    tree: &ObjectId,
) -> Result<CheckResult> {
    require_standing(run)?;
    let workspace = run.session.workspace;
    let (who, runner) = match purpose {
        Purpose::Setup | Purpose::EarlySetup => ("setup", Runner::Setup),
        _ => ("check", Runner::Check),
    };
    // By its command, since a stage may name the same one, and it then runs only once.
    let mut projects = approved(&run.task)?.1.commands.checks.iter();
    let sandbox = match projects.any(|it| it.unconfined && it.command == check.command) {
        true => None,
        false => workspace.sandbox(runner, place.path)?,
    };
    let policy = sandbox.as_ref().map(|sandbox| &sandbox.policy);
    let (output, log) = workspace.store.local.new_output(&run.task.name, who)?;
    let activity = (purpose != Purpose::EarlySetup).then(|| run.begin(who, &check.label));
    let mut env = run.environment();
    env.push(("OKSTRA_PORT".to_owned(), place.port.to_string()));
    // A check runs code that an agent wrote, so it may decide and push as little as a worker.
    env.push(("OKSTRA_WORKER".to_owned(), who.to_owned()));
    let ending = Shell {
        command: &(place.own_exports(&workspace.repo)? + &check.command),
        directory: place.path,
        env: &env,
        wrapper: workspace.settings.wrapper.as_deref(),
        policy,
        timeout: check.timeout_seconds.map_or(run.session.timeout, Duration::from_secs),
        log: &log,
        lock: run.lock,
        cancel: None,
    }
    .run()?;
    let (status, exit_code) = match ending {
        Ending::Exited(0) => (CheckStatus::Passed, Some(0)),
        Ending::Exited(code) => (CheckStatus::Failed, Some(code)),
        Ending::TimedOut => (CheckStatus::TimedOut, None),
        Ending::Interrupted => return Err(interrupted()),
    };
    let mut result = CheckResult { exit_code, output: Some(output), ..check.unrun(tree, status) };
    result.unconfined = policy.is_none();
    if let Some(activity) = activity {
        result.millis = activity.millis();
        let should_fail = purpose == Purpose::ShouldFail;
        let outcome = match should_fail && !result.passed() {
            true => "fails, as it must".to_owned(),
            false if result.unconfined => format!("{status}, outside the sandbox"),
            false => status.to_string(),
        };
        activity.end(result.passed() != should_fail, outcome, None);
    }
    let counts = matches!(purpose, Purpose::Setup | Purpose::Check) && !check.external;
    if let Some(policy) = policy.filter(|_| counts && status == CheckStatus::Failed)
        && let Some(denial) = workspace.denial(policy, &fs_err::read(&log)?)
    {
        return Err(denied(&run.task, runner, &result, denial));
    }
    Ok(result)
}

/// Only a person can allow it, so it stops the run and goes to no executor.
fn denied(task: &Task, runner: Runner, failure: &CheckResult, denial: Denial) -> Error {
    let output = failure.output.as_deref().unwrap_or_default();
    let error = denial
        .stop(&format!("`{}`", failure.label))
        .hint(task.to(Verb::Run))
        .hint(task.to(Verb::Show).arg(output).lead("see all the output"));
    if runner != Runner::Check {
        return error;
    }
    error.hint(task.to(Verb::Revise).arg("TEXT").lead("or have the change do without it"))
}

/// For a failure that no change of the task's can have caused.
pub fn setup_failed(task: &Task, failure: &CheckResult) -> Error {
    let output = failure.output.as_deref().unwrap_or_default();
    refused!("the setup command `{}` failed", failure.command)
        .hint(task.to(Verb::Show).arg(output).lead("see the output"))
        .hint(task.to(Verb::Approve).lead("or change `setup` in the project file, then"))
}
