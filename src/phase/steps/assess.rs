//! Judges a committed change: its scope, then its checks, then the verifiers' review.

use std::collections::BTreeSet;
use std::path::PathBuf;

use itertools::Itertools;

use super::checks::check;
use super::places::names;
use super::review::review;
use super::trial::bare_room;
use crate::config::project;
use crate::dispatch::Run;
use crate::domain::attempt::{Assessment, Problem};
use crate::domain::brief::Requirement;
use crate::domain::check::{CheckResult, CheckStatus};
use crate::domain::error::{Error, Result};
use crate::domain::id::ObjectId;
use crate::domain::phase::Phase;
use crate::domain::plan::{Plan, Stage, StageNumber};
use crate::domain::record::Terms;
use crate::domain::review::Review;
use crate::domain::task::Task;
use crate::domain::test_changes::{self, is_runner_setting, steers};
use crate::room::Guess;

/// The work of some stages, from `base` to `head`.
pub struct Change<'a> {
    pub plan: &'a Plan,
    pub terms: &'a Terms,
    pub numbers: BTreeSet<StageNumber>,
    pub base: ObjectId,
    pub head: ObjectId,
    pub paths: Vec<PathBuf>,
    pub is_final: bool,
}

/// The plan and the terms under which work may go on.
pub fn approved(task: &Task) -> Result<(&Plan, &Terms)> {
    task.approved().ok_or_else(|| {
        Error::refused(format!("{} has no approved plan", task.name)).hint(task.command("status"))
    })
}

/// Refuses once a person has withdrawn or replaced the approval, or closed the task, since `run`
/// began. One that only widens a scope replaces nothing.
pub fn require_standing(run: &Run) -> Result<()> {
    let (now, then) = (run.session.task()?, approved(&run.task)?.1);
    let cause = match now.approved() {
        _ if now.is_closed() => "the task was closed",
        None => "the approval was withdrawn",
        Some((_, now)) if (&now.plan, &now.commands) != (&then.plan, &then.commands) => {
            "the approval was replaced"
        }
        Some(_) => return Ok(()),
    };
    Err(Error::refused(format!("{cause} during the run; the work so far is kept")))
}

impl<'a> Change<'a> {
    pub fn new(
        run: &'a Run,
        numbers: BTreeSet<StageNumber>,
        base: ObjectId,
        head: ObjectId,
    ) -> Result<Self> {
        let (plan, terms) = approved(&run.task)?;
        let paths = run.session.workspace.repo.changed_paths(&base, &head)?;
        let is_final = run.phase == Phase::FinalVerification;
        Ok(Self { plan, terms, numbers, base, head, paths, is_final })
    }

    pub fn stages(&self) -> impl Iterator<Item = (StageNumber, &'a Stage)> {
        self.plan.numbered().filter(|(number, _)| self.numbers.contains(number))
    }

    pub fn requirements(&self) -> Vec<Requirement> {
        let covered = |each: &&Requirement| {
            self.plan.stages_covering(&each.id).any(|number| self.numbers.contains(&number))
        };
        self.terms.requirements.iter().filter(covered).cloned().collect()
    }
}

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
    let diff = run.session.workspace.repo.diff(&change.base, &change.head)?;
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
        if !run.session.roster.verifiers(run.task.route())?.is_empty() {
            // There they see the commit, and nothing that a person or a command has left beside it.
            let room = bare_room(run, &change.head)?;
            assessment.review = review(&run.in_folder(&room.path), change, &diff, &assessment)?;
        }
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
                || repo.file_at(&change.base, &path).is_ok_and(|file| file.is_some()))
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
