//! Judges a committed change: its scope, then its checks, then the verifiers' review.

use std::sync::mpsc::channel;

use itertools::Itertools;

use super::findings;
use super::review::{look_again, review};
use crate::agent::dispatch::Run;
use crate::agent::places::names;
use crate::config::project;
use crate::error::Result;
use crate::evidence::change::{Change, require_standing};
use crate::evidence::checks::check;
use crate::evidence::experiments::Lab;
use crate::evidence::splitting::{split, test_changes};
use crate::model::text::one_line;
use crate::model::verdict::attempt::{Assessment, Problem};
use crate::model::verdict::challenge::Standing;
use crate::model::verdict::check::CheckResult;
use crate::model::verdict::experiment::Experiments;
use crate::model::verdict::review::Review;
use crate::sys::threads::joined;
use crate::worktree::room::Guess;

/// Each step runs only if the one before found nothing: verifiers cost money.
pub fn assess(run: &Run, change: &Change, guess: Option<Guess>) -> Result<Assessment> {
    let scope = change.terms.scope(change.plan, |number| change.numbers.contains(&number))?;
    let outside = scope.outside(&change.paths).into_iter().cloned().collect_vec();
    // Nobody planned the work that a review looks at, so it has no scope.
    if !outside.is_empty() && run.task.reviewed().is_none() {
        return Ok(Assessment {
            problems: vec![Problem::OutOfScope { paths: names(&outside) }],
            ..Assessment::default()
        });
    }
    let repo = &run.session.workspace.repo;
    let (mut checks, split) = (check(run, change, guess)?, split(repo, change)?);
    let lab = Lab::new(run, change, &split, &checks)?;
    if !checks.iter().any(CheckResult::blocks) {
        lab.try_regressions(&mut checks)?;
    }
    let mut assessment = Assessment {
        problems: checks.iter().filter(|it| it.blocks()).cloned().map(Problem::Check).collect(),
        checks,
        test_changes: test_changes(repo, change, &split)?,
        ..Assessment::default()
    };
    if assessment.problems.is_empty() {
        require_standing(run)?;
        (assessment.review, assessment.experiments) = examine(run, change, &lab, &assessment)?;
        assessment.problems.extend(
            assessment.review.iter().flat_map(Review::blockers).cloned().map(Problem::Finding),
        );
    }
    assessment.notices = notices(change, &assessment);
    assessment.notices.extend(lab.notice_of_untried_tests());
    assessment.notices.extend(run.session.workspace.linked_neighbours()?.map(|it| it.notice()));
    Ok(assessment)
}

/// The review, and beside it the experiments, whose results the verifiers get as they come in.
/// They cannot run beside the checks, with which they may share a port or a database.
fn examine(
    run: &Run,
    change: &Change,
    lab: &Lab,
    so_far: &Assessment,
) -> Result<(Option<Review>, Option<Experiments>)> {
    let (reviewing, review_end) = channel();
    let symptoms = if change.is_judged_whole() { symptoms(run)? } else { Vec::new() };
    let results = lab.has_work(&symptoms).then(|| lab.post_start(&symptoms)).transpose()?;
    let (review, experiments) = std::thread::scope(|scope| {
        let experiments =
            results.as_ref().map(|_| scope.spawn(|| lab.experiment(&symptoms, review_end)));
        let review = review(run, change, so_far, results.as_deref());
        drop(reviewing);
        (review, experiments.map(joined).transpose())
    });
    let (mut review, experiments) = (review?, experiments?);
    if let (Some(review), Some(found)) = (&mut review, &experiments)
        && let patches = lab.patches(&found.untested)
        && !patches.is_empty()
        && (change.is_final || found.refuted().next().is_none())
    {
        look_again(run, change, review, patches)?;
    }
    Ok((review, experiments))
}

/// The analysers' commands that showed the symptom of the present brief.
fn symptoms(run: &Run) -> Result<Vec<String>> {
    Ok(findings::of_task(run)?.symptoms.into_iter().map(|it| it.command).collect())
}

fn notices(change: &Change, assessment: &Assessment) -> Vec<String> {
    let mut notices = assessment.notices_of_checks();
    let experiments = assessment.experiments.iter().flat_map(|it| &it.results);
    let undecided = experiments.filter(|it| it.required && it.holds().is_none());
    notices.extend(undecided.map(|it| format!("It is not known whether {}: {it}.", it.claim)));
    let silent = assessment.review.iter().flat_map(|review| &review.silent);
    notices.extend(silent.map(|seat| format!("The verifier {seat} gave no answer.")));
    let findings = assessment.review.iter().flat_map(Review::objections);
    notices.extend(findings.filter(|it| it.standing() == Standing::Withdrawn).map(|it| {
        one_line(&format!("{} was refuted, and its verifier withdrew it: {}", it.id, it.claim))
    }));
    if change.paths.iter().any(|path| path.as_os_str() == project::PATH) {
        notices.push(format!("The project file, {}, is changed.", project::PATH));
    }
    notices
}
