//! What a verdict tells besides its result: each requirement's evidence, and how the stages went.

use std::slice::from_ref;

use itertools::Itertools;

use super::change::Change;
use crate::agent::dispatch::Run;
use crate::error::Result;
use crate::model::brief::{Requirement, is_preserved};
use crate::model::gate::History;
use crate::model::id::ObjectId;
use crate::model::record::Event;
use crate::model::record::ledger::events;
use crate::model::task::trailers::trailers;
use crate::model::task::{StageProgress, Task};
use crate::model::text::excerpt;
use crate::model::verdict::RequirementEvidence;
use crate::model::verdict::attempt::{AT_FIRST, Assessment, Hand};
use crate::model::verdict::check::CheckResult;
use crate::model::verdict::experiment::{Basis, Experiments, Hypothesis, Tried};
use crate::model::verdict::split::is_lint;
use crate::sys::git::Repo;

pub fn requirement_evidence(
    run: &Run,
    change: &Change,
    assessment: &Assessment,
) -> Result<Vec<RequirementEvidence>> {
    let stages = stages_of(run, change);
    let history =
        run.session.workspace.repo.range(from_ref(&change.head), from_ref(&change.base))?;
    // After a rebase only the trailers tell which commits are a stage's.
    let commits_of = |stage: &&StageProgress| -> Vec<ObjectId> {
        let marks = trailers(&run.task, Some(stage.number), None);
        let is_marked =
            |message: &str| marks.iter().all(|mark| message.lines().any(|line| line == mark));
        let marked =
            history.iter().filter(|commit| commit.parents.len() == 1 && is_marked(&commit.message));
        let marked = marked.map(|commit| commit.id.clone()).collect_vec();
        if marked.is_empty() {
            stage.done.iter().map(|done| done.head.clone()).collect()
        } else {
            marked
        }
    };
    let opinions = assessment.review.iter().flat_map(|review| &review.opinions);
    let proofs = opinions.flat_map(|seat| &seat.opinion.requirements).collect_vec();
    let evidence = |Requirement { id, text }| {
        let numbers = change.plan.stages_covering(&id).collect_vec();
        let covering = stages.iter().filter(|stage| numbers.contains(&stage.number)).collect_vec();
        let is_theirs = |check: &&CheckResult| {
            let own = covering.iter().flat_map(|each| {
                each.stage
                    .checks
                    .iter()
                    .chain(each.stage.regression.iter().map(|test| &test.command))
            });
            own.chain(change.terms.commands.checks.iter().map(|check| &check.command))
                .contains(&check.command)
        };
        let checks = assessment.checks.iter().filter(|check| check.passed()).filter(is_theirs);
        let proofs = proofs.iter().filter(|proof| proof.requirement.eq_ignore_ascii_case(&id));
        let cited = proofs.flat_map(|proof| &proof.evidence).filter(|citation| citation.holds());
        let citations = cited.unique_by(|citation| citation.to_string()).cloned().collect_vec();
        let is_shown = |found: Option<&Experiments>| {
            let holds = |claim| found?.holds(claim);
            holds(Hypothesis::ChangeIsNeeded) == Some(true)
                && holds(Hypothesis::FaultIsNoticed) != Some(false)
                && holds(Hypothesis::TestsAssert) != Some(false)
        };
        let of_stages = covering.iter().filter_map(|stage| stage.done);
        let (experiments, by_script) =
            (assessment.experiments.as_ref(), conformance_basis(run, &id, assessment));
        let is_checked = experiments
            .is_some_and(|it| it.reach_the_change() && !it.leave_untested(&citations))
            && checks
                .clone()
                .any(|check| !check.external && !is_lint(&check.label, &check.command));
        let is_shown = !is_preserved(&id)
            && is_shown(experiments)
            && (stages.len() <= 1 || { of_stages }
                .any(|done| is_shown(done.assessment.experiments.as_ref())));
        let basis = match is_checked {
            _ if by_script.is_some() => by_script,
            true => Some(if is_shown { Basis::Shown } else { Basis::Checked }),
            false => assessment.review.as_ref().map(|_| Basis::Reviewed),
        };
        RequirementEvidence {
            basis,
            stages: covering.iter().map(|stage| stage.number).collect(),
            commits: covering.iter().flat_map(commits_of).collect(),
            checks: checks.map(|check| check.label.clone()).collect(),
            citations,
            id,
            text,
        }
    };
    Ok(change.requirements().into_iter().map(evidence).collect())
}

/// What a conformance script that has passed shows, given what it did at the base.
fn conformance_basis(run: &Run, id: &str, assessment: &Assessment) -> Option<Basis> {
    let proposal = run.task.proposal()?.value;
    let passed =
        |script: &String| assessment.checks.iter().any(|it| it.passed() && it.command == *script);
    let scripts = proposal.plan.conformance.iter().zip(&proposal.conformance_at_base);
    let own = scripts.filter(|(test, _)| test.requirement == id && passed(&test.script));
    own.filter_map(|(_, at_base)| match at_base {
        Tried::Failed(_) => Some(Basis::Shown),
        Tried::Passed => is_preserved(id).then_some(Basis::Checked),
        Tried::NotRun => None,
    })
    .max()
}

pub fn stage_notices(run: &Run, change: &Change) -> Result<Vec<String>> {
    let (repo, stages) = (&run.session.workspace.repo, stages_of(run, change));
    let done = stages.iter().filter_map(|stage| stage.done).collect_vec();
    let mut notices = done.iter().flat_map(|done| done.assessment.notices.clone()).collect_vec();
    for stage in &stages {
        let problems = stage.setbacks.iter().flat_map(|attempt| &attempt.assessment.problems);
        let told = excerpt(&problems.map(ToString::to_string).unique().join("; "), 400);
        if !told.is_empty() {
            notices.push(format!("Stage {} {AT_FIRST}: {told}.", stage.number));
        }
        notices.extend(left_out_commits(repo, &run.task, stage, &change.head)?);
    }
    let by_hand =
        done.iter().filter(|done| done.by == Hand::Person).map(|done| done.stage).collect_vec();
    if !by_hand.is_empty() && by_hand.len() < done.len() {
        notices.push(format!("Done by hand: stage {}.", by_hand.iter().join(", ")));
    }
    Ok(notices)
}

/// A notice for each branch on which the stage was finished, if someone has added to it since, and
/// `head` lacks that. A stage that is sent back goes on from the task's branch, on a new one.
pub fn left_out_commits(
    repo: &Repo,
    task: &Task,
    stage: &StageProgress,
    head: &ObjectId,
) -> Result<Vec<String>> {
    let reworks = task.reworks().all().filter(|it| it.stage == stage.number);
    let earlier = reworks.filter_map(|rework| {
        let mut openings = events!(task.ledger, Event::StageOpened(it) => it);
        let opening =
            openings.rfind(|it| it.stage == stage.number && it.position < rework.position)?;
        Some((opening.value.branch.as_str(), rework.value.reopens.as_ref()?))
    });
    let last = stage.branch().zip(stage.done.map(|done| &done.value.head));
    let mut notices = Vec::new();
    for (branch, finished_at) in earlier.chain(last) {
        if let Some(tip) = repo.branch_head(branch)?.filter(|tip| tip != finished_at)
            && !repo.reaches(head, &tip)?
        {
            notices.push(format!("{branch} has commits that are no part of the finished stage."));
        }
    }
    Ok(notices)
}

fn stages_of<'a>(run: &'a Run, change: &Change) -> Vec<StageProgress<'a>> {
    run.task.stages().into_iter().filter(|stage| change.numbers.contains(&stage.number)).collect()
}
