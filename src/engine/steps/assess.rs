//! Judges a committed change: its scope, then its checks, then the verifiers' review.

use itertools::Itertools;

use super::review::review;
use crate::agent::dispatch::Run;
use crate::agent::places::names;
use crate::config::project;
use crate::error::Result;
use crate::evidence::change::{Change, require_standing};
use crate::evidence::checks::check;
use crate::model::verdict::attempt::{Assessment, Problem};
use crate::model::verdict::check::{CheckResult, CheckStatus};
use crate::model::verdict::review::Review;
use crate::model::verdict::test_changes;
use crate::model::verdict::test_changes::{is_runner_setting, steers};
use crate::worktree::room::Guess;

/// Each step runs only if the one before found nothing: verifiers cost money.
pub fn assess(run: &Run, change: &Change, guess: Option<Guess>) -> Result<Assessment> {
    let scope = change.terms.scope(change.plan, |number| change.numbers.contains(&number))?;
    let outside = scope.outside(&change.paths).into_iter().cloned().collect_vec();
    if !outside.is_empty() {
        return Ok(Assessment {
            problems: vec![Problem::OutOfScope { paths: names(&outside) }],
            ..Assessment::default()
        });
    }
    let diff = run.session.workspace.repo.trees().diff(&change.base, &change.head)?;
    let checks = check(run, change, guess)?;
    let mut assessment = Assessment {
        problems: checks
            .iter()
            .filter(|check| check.blocks())
            .cloned()
            .map(Problem::Check)
            .collect(),
        checks,
        test_changes: test_changes::find(&diff),
        ..Assessment::default()
    };
    if assessment.problems.is_empty() {
        require_standing(run)?;
        assessment.review = review(run, change, &diff, &assessment)?;
        assessment.problems.extend(
            assessment.review.iter().flat_map(Review::blockers).cloned().map(Problem::Finding),
        );
    }
    assessment.notices = notices(run, change, &assessment);
    Ok(assessment)
}

fn notices(run: &Run, change: &Change, assessment: &Assessment) -> Vec<String> {
    let about = |check: &CheckResult| match check.status {
        CheckStatus::Flaky => {
            Some(format!("The check `{}` is flaky: it failed once, then passed.", check.label))
        }
        CheckStatus::Waived => {
            Some(format!("The check `{}` is waived, and was not run.", check.label))
        }
        _ if check.external && !check.passed() => Some(format!(
            "The external check `{}` did not pass; run it yourself: {}",
            check.label, check.command
        )),
        _ => None,
    };
    let mut notices = assessment.checks.iter().filter_map(about).collect_vec();
    notices.extend(assessment.test_changes.iter().map(|change| format!("Tests: {change}.")));
    let repo = &run.session.workspace.repo;
    for path in names(&change.paths) {
        let is_told = assessment.test_changes.iter().any(|test| test.path == path);
        if let Some(check) = assessment.checks.iter().find(|check| steers(&path, &check.command))
            && !is_told
            && (is_runner_setting(&path)
                || repo.trees().file_at(&change.base, &path).is_ok_and(|file| file.is_some()))
        {
            let label = &check.label;
            notices.push(format!("{path} is changed, and the check `{label}` depends on it."));
        }
    }
    let silent = assessment.review.iter().flat_map(|review| &review.silent);
    notices.extend(silent.map(|seat| format!("The verifier {seat} gave no answer.")));
    if change.paths.iter().any(|path| path.as_os_str() == project::PATH) {
        notices.push(format!("The project file, {}, is changed.", project::PATH));
    }
    notices
}
