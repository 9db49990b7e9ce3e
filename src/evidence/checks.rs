//! Which checks a change needs, and what their results mean. The tool runs every check itself.

use itertools::Itertools;

use super::change::Change;
use super::shell::Purpose;
use super::trial::{Trial, circumstances, trial};
use crate::agent::dispatch::Run;
use crate::error::Result;
use crate::model::id::{ObjectId, StageNumber};
use crate::model::plan::Regression;
use crate::model::scope::Scope;
use crate::model::verdict::check::{Check, CheckResult, CheckStatus, DB_TEST};
use crate::worktree::room::Guess;

/// What a result has to be compared with.
enum Yardstick<'a> {
    Stage,
    Regression(&'a Regression),
    Project,
    /// A `db-test` that the project lacks.
    Nowhere,
}

/// The stages' checks, then the project's, in a clean room. A command that is due twice runs once.
pub fn check(run: &Run, change: &Change, guess: Option<Guess>) -> Result<Vec<CheckResult>> {
    let (task, tree) = (&run.task, run.session.workspace.repo.tree_of(&change.head)?);
    let due = due(change)?;
    let excuse = |(check, origin): &(Check, Yardstick)| match origin {
        _ if task.delivery().is_check_waived(&check.label)
            || task.delivery().is_check_waived(&check.command) =>
        {
            Some(CheckStatus::Waived)
        }
        Yardstick::Nowhere => Some(CheckStatus::Missing),
        _ => None,
    };
    let to_run = due.iter().filter(|it| excuse(it).is_none());
    let (checks, origins): (Vec<_>, Vec<_>) = to_run
        .unique_by(|(check, _)| &check.command)
        .map(|(it, origin)| (it.clone(), origin))
        .unzip();
    let mut ran = match known(run, &tree, &checks)? {
        Some(results) => results,
        None => match trial(run, &change.head, guess, Purpose::Check, &checks)? {
            Trial::Ran(results) => results,
            Trial::SetupFailed(failure) => return Ok(vec![blame_setup(run, change, failure)?]),
        },
    };
    try_failures_again(run, change, &checks, &mut ran)?;
    try_failures_at_base(run, change, (&checks, &origins), &mut ran)?;
    let result_of = |entry @ (check, origin): &(Check, Yardstick)| {
        let found = ran.iter().find(|result| result.command == check.command);
        let (Some(found), None) = (found, excuse(entry)) else {
            return Ok(check.unrun(&tree, excuse(entry).unwrap_or(CheckStatus::Missing)));
        };
        let result =
            CheckResult { label: check.label.clone(), external: check.external, ..found.clone() };
        match origin {
            Yardstick::Regression(test) if result.passed() && !change.is_final => {
                try_without_fix(run, change, (check, test), result)
            }
            _ => Ok(result),
        }
    };
    due.iter().map(result_of).collect()
}

/// The results of an earlier trial in this clone that was the same in every way, and blocked nothing.
fn known(run: &Run, tree: &ObjectId, checks: &[Check]) -> Result<Option<Vec<CheckResult>>> {
    let (since, here) =
        (run.task.progress().last_fresh_start(), run.session.workspace.store.local.clone_id()?);
    let earlier = run.task.runs().assessments().filter(|it| it.position > since);
    let earlier = earlier.filter(|it| it.entry.record.clone == here);
    let earlier = earlier.flat_map(|it| &it.value.checks).filter(|it| !it.blocks()).collect_vec();
    let mut results = Vec::new();
    for count in 1..=checks.len() {
        let room = Some(circumstances(run, &checks[..count])?);
        let same = earlier.iter().rfind(|result| result.room == room && result.tree == *tree);
        let Some(&result) = same else { return Ok(None) };
        results.push(result.clone());
    }
    Ok(Some(results))
}

/// The second try has a room of its own, with the checks before it run again, so it starts from
/// the same state as the first. An external check only advises, and gets no second try.
fn try_failures_again(
    run: &Run,
    change: &Change,
    checks: &[Check],
    results: &mut [CheckResult],
) -> Result<()> {
    let Some(last) = results.iter().rposition(has_failed) else { return Ok(()) };
    let again = trial(run, &change.head, None, Purpose::Check, &checks[..=last])?;
    for (index, result) in results.iter_mut().enumerate() {
        if has_failed(result) && again.passed(index) == Some(true) {
            (result.status, result.exit_code) = (CheckStatus::Flaky, Some(0));
        }
    }
    Ok(())
}

fn has_failed(result: &CheckResult) -> bool {
    result.status == CheckStatus::Failed && !result.external
}

/// Only the project's checks: what a stage's own check runs is meant to fail at the base.
fn try_failures_at_base(
    run: &Run,
    change: &Change,
    (checks, origins): (&[Check], &[&Yardstick]),
    results: &mut [CheckResult],
) -> Result<()> {
    let projects = origins.iter().positions(|it| matches!(it, Yardstick::Project)).collect_vec();
    let Some(last) = projects.iter().rposition(|&index| has_failed(&results[index])) else {
        return Ok(());
    };
    let labelled = projects[..=last].iter().map(|&index| relabelled(&checks[index], "at the base"));
    let base = untouched_base(run, change)?;
    let at_base = trial(run, &base, None, Purpose::Check, &labelled.collect_vec())?;
    for (position, index) in projects.into_iter().enumerate() {
        if has_failed(&results[index]) && at_base.passed(position) == Some(false) {
            results[index].status = CheckStatus::FailsAtBase;
        }
    }
    Ok(())
}

fn blame_setup(run: &Run, change: &Change, failure: CheckResult) -> Result<CheckResult> {
    Ok(match trial(run, &untouched_base(run, change)?, None, Purpose::Check, &[])? {
        Trial::SetupFailed(_) => CheckResult { status: CheckStatus::FailsAtBase, ..failure },
        Trial::Ran(_) => failure,
    })
}

/// Runs a regression test on the change's base, with only the test's own files changed.
fn try_without_fix(
    run: &Run,
    change: &Change,
    (check, test): (&Check, &Regression),
    result: CheckResult,
) -> Result<CheckResult> {
    let filter = Scope::new(&test.files)?;
    let paths = change.paths.iter().filter(|path| filter.contains(path)).cloned().collect_vec();
    let unfixed = run.session.workspace.repo.trees().overlay(&change.base, &change.head, &paths)?;
    let check = relabelled(check, "without the fix");
    let unfixed = trial(run, &unfixed, None, Purpose::ShouldFail, &[check])?;
    Ok(match unfixed.result(0).filter(|unfixed| unfixed.passed()) {
        Some(CheckResult { output, .. }) => {
            CheckResult { status: CheckStatus::PassesWithoutFix, output: output.clone(), ..result }
        }
        None => result,
    })
}

fn relabelled(check: &Check, place: &str) -> Check {
    Check { label: format!("{} {place}", check.label), ..check.clone() }
}

/// The commit that `change` builds on, before any of the task's work.
fn untouched_base(run: &Run, change: &Change) -> Result<ObjectId> {
    let fork = run.session.workspace.repo.merge_base(run.task.base(), &change.base)?;
    Ok(fork.filter(|_| !change.is_final).unwrap_or(change.base.clone()))
}

fn due<'c>(change: &'c Change) -> Result<Vec<(Check, Yardstick<'c>)>> {
    let touches = |patterns: &[String]| -> Result<bool> {
        let filter = Scope::filter(patterns)?;
        Ok(change.paths.iter().any(|path| filter.contains(path)))
    };
    let mut due = Vec::new();
    for (number, stage) in change.stages() {
        due.extend(stage.checks.iter().map(|command| (Check::plain(command), Yardstick::Stage)));
        if let Some(test) = &stage.regression {
            let label = regression_label(number, change.plan.stages.len());
            due.push((Check { label, ..Check::plain(&test.command) }, Yardstick::Regression(test)));
        }
    }
    let commands = &change.terms.commands;
    let database = touches(&commands.db_paths)?;
    for check in &commands.checks {
        let is_db_test = check.label == DB_TEST;
        let applies = (change.is_final || !check.final_only)
            && if check.paths.is_empty() { !is_db_test } else { touches(&check.paths)? };
        if is_db_test && database {
            due.push((Check { external: false, ..check.clone() }, Yardstick::Project));
        } else if applies {
            due.push((check.clone(), Yardstick::Project));
        }
    }
    if database && !commands.checks.iter().any(|check| check.label == DB_TEST) {
        due.push((Check { label: DB_TEST.to_owned(), ..Check::default() }, Yardstick::Nowhere));
    }
    let same = |(check, _): &(Check, _)| (check.label.clone(), check.command.clone());
    Ok(due.into_iter().unique_by(same).collect())
}

pub fn regression_label(stage: StageNumber, stages: usize) -> String {
    if stages == 1 { "regression".to_owned() } else { format!("regression-{stage}") }
}
