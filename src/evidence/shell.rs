//! Runs one approved command, and readies a worktree with `setup`.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::time::Duration;

use itertools::Itertools;

use super::change::{approved, require_standing};
use crate::agent::dispatch::{Progress, Run, Session, interrupted};
use crate::agent::places::listed;
use crate::error::{Context, Error, Explain, Result, refused};
use crate::hint::Verb;
use crate::hooks;
use crate::model::id::{Digest, ObjectId};
use crate::model::phase::Phase;
use crate::model::task::Task;
use crate::model::verdict::check::{Check, CheckResult, CheckStatus, ProjectCommands};
use crate::store::locks::Lock;
use crate::sys::process::shell::Shell;
use crate::sys::process::{CancellationToken, Ending};
use crate::sys::sandbox::{Denial, Network, Policy, Runner};
use crate::view::spelling::spell;
use crate::workspace::Workspace;
use crate::worktree::{Maker, Workplace, Worktree};

/// How many ports, from `OKSTRA_PORT` up, belong to a room.
const OWN_PORTS: u16 = 10;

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
    /// The `setup` of an experiment, or one that may turn out to be for nothing. It is not shown.
    QuietSetup,
    Check,
    /// Checks on a tree that is nobody's commit. Only their outcome as a whole is shown.
    Experiment,
    /// The same, up to the first one that fails.
    FirstFailure,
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

    /// Runs `setup` unless it has run here with these commands, and the files that they read are the same.
    /// Returns the command that failed, if one did.
    pub fn set_up(&self, tree: &ObjectId) -> Result<Option<CheckResult>> {
        let Some(commands) = self.due_setup(tree)? else { return Ok(None) };
        // Half a set-up serves neither the old manifests nor the new.
        self.worktree.set_setup_key("")?;
        self.worktree.forget_setup_inputs()?;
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

    fn due_setup(&self, tree: &ObjectId) -> Result<Option<Vec<String>>> {
        let commands = setup_commands(self.run)?;
        if commands.is_empty() {
            return Ok(None);
        }
        let key = self.worktree.setup_key()?.unwrap_or_default();
        let last_tree = key.strip_prefix(Digest::of_value(&commands).as_str());
        let last_tree = last_tree.and_then(|tree| tree.trim().parse::<ObjectId>().ok());
        let is_due =
            last_tree.map_or(Ok(true), |last| self.worktree.setup_inputs_differ(&last, tree))?;
        Ok(is_due.then_some(commands))
    }

    /// Tracked files that the command changes are saved and put back; new files are by-products.
    fn leaving_no_trace(&self, check: &Check, tree: &ObjectId) -> Result<CheckResult> {
        let (before, head) = (self.worktree.changes()?, self.worktree.head()?);
        let set_up = || execute(self.run, &self.worktree.place(), Purpose::Setup, check, tree);
        let outcome = self.worktree.noting_setup_inputs(tree, set_up);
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

/// The approved ones. Before there is an approval, those of the project file.
pub fn commands_of(run: &Run) -> Result<ProjectCommands> {
    Ok(match run.is_under_approval() {
        true => approved(&run.task)?.1.commands.clone(),
        false => run.session.workspace.commands_for(&run.task),
    })
}

/// `setup`, less what a person has waived.
pub fn setup_commands(run: &Run) -> Result<Vec<String>> {
    let mut commands = commands_of(run)?.setup;
    commands.retain(|command| !run.task.delivery().is_check_waived(command));
    Ok(commands)
}

/// How one command of the project's is started.
pub struct Launch<'a> {
    pub workspace: &'a Workspace,
    pub place: &'a Workplace<'a>,
    pub runner: Runner<'a>,
    pub policy: Option<&'a Policy>,
    pub log: &'a Path,
    pub lock: Option<&'a File>,
    pub cancel: Option<&'a CancellationToken>,
}

impl Launch<'_> {
    pub fn run(
        &self,
        command: &str,
        mut env: Vec<(String, String)>,
        timeout: Duration,
    ) -> Result<Ending> {
        let Self { workspace, place, runner, policy, log, lock, cancel } = *self;
        env.extend(variables(place, runner));
        let (command, directory) = (&(place.own_exports(&workspace.repo)? + command), place.path);
        let wrapper = workspace.settings.wrapper.as_deref();
        match (Shell { command, directory, env: &env, wrapper, policy, timeout, log, lock, cancel })
            .run()?
        {
            Ending::Interrupted => Err(interrupted()),
            ending => Ok(ending),
        }
    }
}

/// What every command of the project's is told.
pub fn variables(place: &Workplace, runner: Runner) -> [(String, String); 2] {
    // It runs code that an agent wrote, so it may decide and push as little as a worker.
    [("OKSTRA_PORT", place.port.to_string()), ("OKSTRA_WORKER", name_of(runner).to_owned())]
        .map(|(name, value)| (name.to_owned(), value))
}

fn name_of(runner: Runner) -> &'static str {
    if runner == Runner::Setup { "setup" } else { "check" }
}

/// The one place that starts an approved command, and so the one that asks if it still is.
pub fn execute(
    run: &Run,
    place: &Workplace,
    purpose: Purpose,
    check: &Check,
    tree: &ObjectId,
) -> Result<CheckResult> {
    if run.is_under_approval() {
        require_standing(run)?;
    }
    let workspace = run.session.workspace;
    let runner = match purpose {
        Purpose::Setup | Purpose::QuietSetup => Runner::Setup,
        _ => Runner::Check,
    };
    let mut sandbox = match commands_of(run)?.leaves_sandbox(check) {
        true => None,
        false => workspace.sandbox(runner, place.path)?,
    };
    if check.unapproved {
        let sandbox =
            sandbox.as_mut().context("a script that nobody approved needs the sandbox")?;
        sandbox.policy.network = Network::Only(place.port..place.port + OWN_PORTS);
    }
    let (policy, who) = (sandbox.as_ref().map(|sandbox| &sandbox.policy), name_of(runner));
    let (output, log) = workspace.store.local.new_output(&run.task.name, who)?;
    let is_shown = matches!(purpose, Purpose::Setup | Purpose::Check);
    let activity = is_shown.then(|| run.begin(who, &check.label));
    let timeout = check.timeout_seconds.map_or(run.session.timeout, Duration::from_secs);
    let launch = Launch {
        workspace,
        place,
        runner,
        policy,
        log: &log,
        lock: run.lock,
        cancel: run.cancel.as_ref(),
    };
    let (status, exit_code) = match launch.run(&check.command, run.environment(), timeout)? {
        Ending::Exited(0) => (CheckStatus::Passed, Some(0)),
        Ending::Exited(code) => (CheckStatus::Failed, Some(code)),
        Ending::TimedOut | Ending::Interrupted => (CheckStatus::TimedOut, None),
    };
    let mut result = CheckResult { exit_code, output: Some(output), ..check.unrun(tree, status) };
    result.unconfined = policy.is_none();
    if let Some(activity) = activity {
        result.millis = activity.millis();
        let outside = if result.unconfined { ", outside the sandbox" } else { "" };
        activity.end(result.passed(), format!("{status}{outside}"), None);
    }
    let counts = (is_shown || *tree == workspace.repo.tree_of(run.task.base())?)
        && !check.external
        && !check.unapproved;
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
