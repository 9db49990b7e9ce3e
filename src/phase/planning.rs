//! Planning: a plan from the writer, judged item by item, and sent back once if it is rejected.

use itertools::Itertools;
use serde_json::{Value, json};

use super::options::with_causes;
use super::steps::context::{background, report_of};
use super::steps::plan_review::review;
use super::steps::protocol::{investigate, quoted};
use super::steps::write::{finish, write};
use crate::dispatch::{Data, Finish, Run};
use crate::domain::brief::{OpenQuestionKind, Requirement};
use crate::domain::citation::supported;
use crate::domain::error::Result;
use crate::domain::finding::{Analysis, Class};
use crate::domain::manifest::RunStatus;
use crate::domain::phase::Route;
use crate::domain::plan::review::{JudgedItem, PlanResult, PlanReview};
use crate::domain::plan::{Plan, Preparation, rules};
use crate::domain::question::{Blocks, Question};
use crate::domain::record::{Conclusion, Event, Proposal};
use crate::domain::report::planning::{Planning, accounting};
use crate::domain::report::{Body, Report, Written};
use crate::domain::text::one_line;

pub fn run(run: &Run) -> Result<Finish> {
    let (task, requirements) = (&run.task, run.task.requirements());
    let route = task.planning_route();
    let data =
        with_causes(run, background(run, &requirements)?)?.with("direction", direction(run)?).with(
            "projectChecks",
            run.session
                .workspace
                .project
                .commands()
                .checks
                .iter()
                .map(|check| &check.command)
                .collect_vec(),
        );
    // A revision builds on a plan that was analysed for already.
    let analysed =
        route == Route::Full && task.revision_requests().is_empty() && !task.has_finished_stage();
    let analysis = analysed.then(|| investigate(run, &data)).transpose()?;
    let previous = task.proposal();
    let finished = task
        .stages()
        .into_iter()
        .filter_map(|stage| Some(json!({"stage": stage.number, "summary": stage.done?.summary})));
    let data =
        data.with("category", task.category()).with("finishedStages", finished.collect_vec());
    let brief_for_writer = data
        .clone()
        .with("previousPlan", previous.map(|proposal| &proposal.value.plan))
        .with(
            "whatStoppedIt",
            task.standing_problems().iter().map(|(_, problem)| problem.to_string()).collect_vec(),
        )
        .with("revisionRequests", task.revision_requests());

    let judge = |written: &Written<Planning>, earlier: Option<&PlanReview>| {
        let plan = written.report.plan.as_ref();
        plan.map(|plan| review(run, &data, route, plan, earlier)).transpose().map(Option::flatten)
    };
    let mut written = draft(run, brief_for_writer.clone(), analysis.as_ref(), &requirements)?;
    let mut judged = judge(&written, previous.and_then(|proposal| proposal.value.review.as_ref()))?;
    if let Some(first) = judged.take_if(|judged| judged.result == PlanResult::BlockedByDisagreement)
    {
        let rejected =
            first.items.iter().filter(|item| item.is_rejected()).map(objections).collect_vec();
        let again = brief_for_writer
            .with("previousPlan", &written.report.plan)
            .with("rejectedItems", rejected);
        written = draft(run, again, analysis.as_ref(), &requirements)?;
        judged = judge(&written, Some(&first))?;
    }
    written.report.accounting =
        written.report.plan.iter().flat_map(|plan| accounting(plan, &requirements)).collect();
    written.report.review = judged;
    Ok(conclude(written, analysis, route))
}

/// The direction that the person selected, or the one that they named.
fn direction(run: &Run) -> Result<Value> {
    let Some(selection) = run.task.selection() else {
        return Ok(json!(run.task.setup().direction));
    };
    let Some(Report { body: Body::Options(ranking), .. }) =
        report_of(run, run.task.ranking().map(|ranked| ranked.run))?
    else {
        return Ok(Value::Null);
    };
    Ok(ranking.directions.get(selection.rank.wrapping_sub(1)).map_or(Value::Null, |direction| {
        let chosen = &direction.candidate;
        json!({
            "title": chosen.title,
            "mechanism": chosen.mechanism,
            "boundary": chosen.boundary,
            "invariants": chosen.invariants,
            "counterEvidence": direction.counter_evidence,
        })
    }))
}

fn draft(
    run: &Run,
    data: Data,
    analysis: Option<&Analysis>,
    requirements: &[Requirement],
) -> Result<Written<Planning>> {
    let task = &run.task;
    let candidates = task
        .brief()
        .brief
        .open_questions
        .iter()
        .filter(|open| open.kind == OpenQuestionKind::AdrCandidate)
        .count();
    write(run, "writer-planning", data, analysis, |written: &mut Written<Planning>| {
        let Planning { plan, direction_invalidated, adr_candidates, .. } = &mut written.report;
        let problem = |text: &str| vec![text.to_owned()];
        match (plan, direction_invalidated) {
            (Some(_), Some(_)) => problem("give a plan or invalidate the direction, not both"),
            (None, Some(_)) if task.selection().is_none() || task.has_finished_stage() => problem(
                "there is no direction to invalidate: give a plan, or ask a question that blocks `next-phase`",
            ),
            (None, Some(why)) if !supported(&why.evidence) => {
                problem("no quote in `directionInvalidated` is in the file that it cites")
            }
            (None, Some(_)) => Vec::new(),
            (None, None) => {
                written
                    .questions
                    .iter_mut()
                    .for_each(|question| question.blocks = Blocks::NextPhase);
                if written.questions.is_empty() {
                    problem("there is no `plan`, and no new question that says why")
                } else {
                    Vec::new()
                }
            }
            (Some(plan), None) => {
                // A finished stage from a person's plan may have no exit contract.
                for (stage, _) in plan
                    .stages
                    .iter_mut()
                    .zip(task.stages())
                    .filter(|(new, old)| old.done.is_some() && new.exit_contract.is_empty())
                {
                    stage.exit_contract.clone_from(&stage.title);
                }
                let mut problems = rules::check(plan, requirements, rules::Author::Agent);
                problems.extend(task.rewrites_finished(plan));
                if adr_candidates.len() < candidates {
                    problems.push(format!(
                        "`adrCandidates` must weigh each of the brief's {candidates}"
                    ));
                }
                problems
            }
        }
    })
}

fn objections(item: &JudgedItem) -> Value {
    let said = item
        .objections()
        .map(|vote| json!({"reason": vote.reason, "evidence": quoted(&vote.evidence)}));
    json!({"item": item.id, "subject": item.subject, "objections": said.collect::<Value>()})
}

fn conclude(mut written: Written<Planning>, analysis: Option<Analysis>, route: Route) -> Finish {
    let Planning { plan, direction_invalidated, review, .. } = &written.report;
    let (mut status, mut conclusion, mut events) =
        (RunStatus::Completed, Conclusion::Reported, Vec::new());
    if let Some(why) = direction_invalidated {
        (status, conclusion) = (
            RunStatus::DirectionInvalidated,
            Conclusion::DirectionInvalidated { reason: why.reason.clone() },
        );
    } else if review.as_ref().is_some_and(|review| review.result == PlanResult::AbortedNonResult) {
        status = RunStatus::Blocked;
        written.summary = format!(
            "plan verification ended as {}: no reviewer judged the plan",
            PlanResult::AbortedNonResult
        );
        written.questions.clear();
    } else if let Some(plan) = plan {
        let rejected =
            review.iter().flat_map(|review| &review.items).filter(|item| item.is_rejected());
        written.questions.extend(
            rejected.map(JudgedItem::question).chain(plan.preparations.iter().map(preparation)),
        );
        let dissent = dissent(analysis.as_ref(), review.as_ref());
        let proposal = Proposal {
            plan: Plan::clone(plan),
            route,
            by_person: false,
            review: review.clone(),
            dissent,
        };
        events.push(Event::PlanSet(Box::new(proposal)));
    }
    Finish {
        status,
        events,
        ..finish(written, analysis, |planning| Body::Planning(Box::new(planning)), conclusion)
    }
}

pub fn preparation(preparation: &Preparation) -> Question {
    let Preparation { stage, question, recommended, reason, alternatives } = preparation;
    let mut question = Question::decision(
        Blocks::Stage,
        question.clone(),
        recommended,
        reason,
        "Settle it another way.",
    );
    question.stage = Some(*stage);
    if !alternatives.is_empty() {
        question.alternatives.clone_from(alternatives);
    }
    question
}

/// What the person sees at approval besides the plan.
fn dissent(analysis: Option<&Analysis>, review: Option<&PlanReview>) -> Vec<String> {
    let findings = analysis.iter().flat_map(|analysis| &analysis.findings);
    let contested = findings.filter(|found| found.class == Class::Contested);
    let mut dissent = contested
        .map(|found| format!("{} is contested: {}", found.id, one_line(&found.claim)))
        .collect_vec();
    dissent.extend(
        review
            .map_or_else(|| vec!["Plan verification was skipped.".to_owned()], PlanReview::dissent),
    );
    dissent
}
