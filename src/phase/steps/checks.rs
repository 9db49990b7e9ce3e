//! Runs checks and setup commands. The tool believes no agent's word for a result.

use std::path::PathBuf;
use std::time::Duration;

use itertools::Itertools;

use super::assess::Change;
use super::places::listed;
use crate::dispatch::{Progress, Run, interrupted};
use crate::domain::check::{Check, CheckResult, CheckStatus, DB_TEST};
use crate::domain::error::{Error, Result};
use crate::domain::id::{Digest, ObjectId};
use crate::domain::plan::{Regression, StageNumber};
use crate::domain::record::Terms;
use crate::domain::scope::{Scope, is_manifest_or_lock};
use crate::hooks;
use crate::process::Ending;
use crate::process::shell::Shell;
use crate::worktree::Worktree;

/// Runs commands in one worktree.
pub struct Bench<'a> {
    pub run: &'a Run<'a>,
    pub worktree: &'a Worktree,
    pub terms: &'a Terms,
}

/// What a failure, or a pass, has to be compared with.
enum Origin<'a> {
    Stage,
    Regression(&'a Regression),
    Project,
}

impl Bench<'_> {
    /// The stages' checks, then the project's. `passed` holds results that need no repeating.
    pub fn check(&self, change: &Change, passed: &[&CheckResult]) -> Result<Vec<CheckResult>> {
        let tree = self.run.session.workspace.repo.tree_of(&change.head)?;
        let (due, lacks_db_test) = self.due(change)?;
        let waived = |check: &Check| {
            self.run.task.is_check_waived(&check.label)
                || self.run.task.is_check_waived(&check.command)
        };
        let mut results: Vec<CheckResult> = Vec::new();
        let mut ready = false;
        for (check, origin) in due {
            let known = results.iter().chain(passed.iter().copied()).find(|known| {
                known.command == check.command
                    && known.tree == tree
                    && (known.passed() || known.status == CheckStatus::Failed)
            });
            let mut result = match known {
                _ if waived(&check) => unrun(&check, &tree, CheckStatus::Waived),
                Some(known) => CheckResult {
                    label: check.label.clone(),
                    external: check.external,
                    ..known.clone()
                },
                None => {
                    if !std::mem::replace(&mut ready, true)
                        && let Some(failure) = self.set_up(&tree)?
                    {
                        return Ok(vec![failure]);
                    }
                    self.run.session.in_turn(|| self.try_twice(&check, &tree))?
                }
            };
            let is_the_stages = results.iter().any(|earlier| {
                earlier.command == check.command && earlier.status == CheckStatus::Failed
            });
            match origin {
                Origin::Regression(regression) if result.passed() && !change.is_final => {
                    if let Some(unfixed) = self
                        .elsewhere(&check, change, &change.base, &regression.files)?
                        .filter(CheckResult::passed)
                    {
                        result = CheckResult {
                            status: CheckStatus::PassesWithoutFix,
                            tree: tree.clone(),
                            ..unfixed
                        };
                    }
                }
                Origin::Project
                    if result.status == CheckStatus::Failed
                        && !check.external
                        && !is_the_stages =>
                {
                    let base = if change.is_final { &change.base } else { self.run.task.base() };
                    if self
                        .elsewhere(&check, change, base, &[])?
                        .is_some_and(|at_base| !at_base.passed())
                    {
                        result.status = CheckStatus::FailsAtBase;
                    }
                }
                _ => {}
            }
            results.push(result);
        }
        if lacks_db_test {
            let check = Check { label: DB_TEST.to_owned(), ..Check::default() };
            let waived = self.run.task.is_check_waived(DB_TEST);
            results.push(unrun(
                &check,
                &tree,
                if waived { CheckStatus::Waived } else { CheckStatus::Missing },
            ));
        }
        Ok(results)
    }

    /// The checks that apply, and whether a `db-test` is needed that the project lacks.
    fn due<'c>(&self, change: &'c Change) -> Result<(Vec<(Check, Origin<'c>)>, bool)> {
        let touches = |patterns: &[String]| -> Result<bool> {
            let filter = Scope::filter(patterns)?;
            Ok(change.paths.iter().any(|path| filter.contains(path)))
        };
        let plain = |label: String, command: &String| Check {
            label,
            command: command.clone(),
            ..Check::default()
        };
        let mut due = Vec::new();
        for (number, stage) in change.stages() {
            due.extend(
                stage.checks.iter().map(|command| (plain(command.clone(), command), Origin::Stage)),
            );
            let label = regression_label(number, change.plan.stages.len());
            due.extend(
                stage
                    .regression
                    .iter()
                    .map(|test| (plain(label.clone(), &test.command), Origin::Regression(test))),
            );
        }
        let commands = &self.terms.commands;
        let database = touches(&commands.db_paths)?;
        for check in &commands.checks {
            let applies = (change.is_final || !check.final_only)
                && (check.paths.is_empty() || touches(&check.paths)?);
            if check.label == DB_TEST && (database || (applies && !check.paths.is_empty())) {
                due.push((
                    Check { external: check.external && !database, ..check.clone() },
                    Origin::Project,
                ));
            } else if check.label != DB_TEST && applies {
                due.push((check.clone(), Origin::Project));
            }
        }
        let lacks_db_test = database && !commands.checks.iter().any(|check| check.label == DB_TEST);
        Ok((due.into_iter().unique_by(|(check, _)| check.label.clone()).collect(), lacks_db_test))
    }

    /// One run of `check` on `base`, with the change's version of the `overlay` files. `None`
    /// if the worktree cannot be lent for that.
    fn elsewhere(
        &self,
        check: &Check,
        change: &Change,
        base: &ObjectId,
        overlay: &[String],
    ) -> Result<Option<CheckResult>> {
        if self.worktree.branch()?.is_none() || !self.worktree.changes()?.is_empty() {
            return Ok(None);
        }
        let filter = Scope::new(overlay)?;
        let paths = change.paths.iter().filter(|path| filter.contains(path)).cloned().collect_vec();
        let tree = self.run.session.workspace.repo.tree_of(base)?;
        let label = format!(
            "{} {}",
            check.label,
            if overlay.is_empty() { "at the base" } else { "without the fix" }
        );
        let renamed = Check { label, ..check.clone() };
        let once = || self.execute("check", &renamed, &tree, !overlay.is_empty());
        let result = self.run.session.in_turn(|| {
            self.worktree.with_other_content(base, Some((&change.head, &paths)), once)
        })?;
        Ok(Some(CheckResult { label: check.label.clone(), ..result }))
    }

    fn try_twice(&self, check: &Check, tree: &ObjectId) -> Result<CheckResult> {
        let first = self.leaving_no_trace("check", check, tree)?;
        if first.status != CheckStatus::Failed {
            return Ok(first);
        }
        let second = self.leaving_no_trace("check", check, tree)?;
        Ok(if second.passed() {
            CheckResult { status: CheckStatus::Flaky, output: first.output, ..second }
        } else {
            second
        })
    }

    /// Runs `setup` unless it has run here with these commands, manifests and lock files.
    /// Returns the command that failed, if one did.
    pub fn set_up(&self, tree: &ObjectId) -> Result<Option<CheckResult>> {
        let (commands, repo) = (&self.terms.commands.setup, &self.run.session.workspace.repo);
        let digest = Digest::of_value(commands);
        let key = self.worktree.setup_key()?.unwrap_or_default();
        let last_tree =
            key.strip_prefix(digest.as_str()).and_then(|tree| tree.trim().parse::<ObjectId>().ok());
        let changed = last_tree.and_then(|last| repo.changed_paths(&last, tree).ok());
        if commands.is_empty()
            || changed.is_some_and(|paths| !paths.iter().any(|path| is_manifest_or_lock(path)))
        {
            return Ok(None);
        }
        self.run.session.in_turn(|| {
            for command in commands {
                let check =
                    Check { label: command.clone(), command: command.clone(), ..Check::default() };
                if self.run.task.is_check_waived(command) {
                    continue;
                }
                let result = self.leaving_no_trace("setup", &check, tree)?;
                hooks::ensure_live(repo, &self.worktree.path)?;
                if result.exit_code != Some(0) {
                    return Ok(Some(result));
                }
            }
            self.worktree.set_setup_key(&format!("{digest} {tree}")).map(|()| None)
        })
    }

    /// As [`Self::set_up`], where no change of the task's can be the cause of a failure.
    pub fn require_set_up(&self, tree: &ObjectId) -> Result<()> {
        let Some(failure) = self.set_up(tree)? else { return Ok(()) };
        Err(Error::refused(format!("the setup command `{}` failed", failure.command))
            .hint(format!(
                "see the output: {} {}",
                self.run.task.command("show"),
                failure.output.unwrap_or_default()
            ))
            .hint(format!(
                "or change `setup` in the project file, then: {}",
                self.run.task.command("approve")
            )))
    }

    /// Tracked files that the command changes are saved and put back; new files are by-products.
    fn leaving_no_trace(&self, who: &str, check: &Check, tree: &ObjectId) -> Result<CheckResult> {
        let (before, head) = (self.worktree.changes()?, self.worktree.head()?);
        let outcome = self.execute(who, check, tree, false);
        let after = self.worktree.changes()?;
        let new = |now: Vec<PathBuf>, earlier: &[PathBuf]| {
            now.into_iter().filter(|path| !earlier.contains(path)).collect_vec()
        };
        self.worktree.note_byproducts(&new(after.untracked, &before.untracked))?;
        let rewritten = new(after.tracked, &before.tracked);
        let moved = self.worktree.head()? != head;
        if rewritten.is_empty() && !moved {
            return outcome;
        }
        let saved = self.worktree.save(who)?;
        self.worktree.discard(&rewritten)?;
        if let Some(branch) = self.worktree.branch()?.filter(|_| moved) {
            self.worktree.reset_to(&branch, &head)?;
        }
        let notice = format!(
            "`{}` changed {}; that is undone, and saved as {saved}",
            check.label,
            listed(&rewritten)
        );
        self.run.session.tell(Progress::Notice(notice));
        Ok(CheckResult { status: CheckStatus::ChangedFiles, ..outcome? })
    }

    fn execute(
        &self,
        who: &str,
        check: &Check,
        tree: &ObjectId,
        should_fail: bool,
    ) -> Result<CheckResult> {
        let workspace = self.run.session.workspace;
        let (output, log) = workspace.store.local.new_output(&self.run.task.name, who)?;
        let activity = self.run.begin(who, &check.label);
        // A check runs code that an agent wrote, so it may decide and push as little as a worker.
        let env =
            [self.run.environment(), vec![("OKSTRA_WORKER".to_owned(), who.to_owned())]].concat();
        let ending = Shell {
            command: &check.command,
            directory: &self.worktree.path,
            env: &env,
            wrapper: workspace.settings.wrapper.as_deref(),
            timeout: check.timeout_seconds.map_or(self.run.session.timeout, Duration::from_secs),
            log: &log,
            lock: self.run.lock,
        }
        .run()?;
        let (status, exit_code) = match ending {
            Ending::Exited(0) => (CheckStatus::Passed, Some(0)),
            Ending::Exited(code) => (CheckStatus::Failed, Some(code)),
            Ending::TimedOut => (CheckStatus::TimedOut, None),
            Ending::Interrupted => return Err(interrupted()),
        };
        let result = CheckResult {
            exit_code,
            millis: activity.millis(),
            output: Some(output),
            ..unrun(check, tree, status)
        };
        let outcome = if should_fail && !result.passed() {
            "fails, as it must".to_owned()
        } else {
            status.to_string()
        };
        activity.end(result.passed() != should_fail, outcome, None);
        Ok(result)
    }
}

pub fn regression_label(stage: StageNumber, stages: usize) -> String {
    if stages == 1 { "regression".to_owned() } else { format!("regression-{stage}") }
}

fn unrun(check: &Check, tree: &ObjectId, status: CheckStatus) -> CheckResult {
    let Check { label, command, external, .. } = check.clone();
    CheckResult {
        label,
        command,
        status,
        external,
        tree: tree.clone(),
        exit_code: None,
        millis: 0,
        output: None,
    }
}
