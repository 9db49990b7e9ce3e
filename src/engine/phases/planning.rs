//! Planning: a plan from the writer, judged item by item, and sent back once if it is rejected.

use itertools::Itertools;
use serde_json::{Value, json};

use super::options::with_results;
use crate::agent::dispatch::{Data, Finish, Run};
use crate::engine::steps::context::{arguments, background, quoted, report_of};
use crate::engine::steps::plan_review::review;
use crate::engine::steps::protocol::investigate;
use crate::engine::steps::write::{finish, write};
use crate::error::Result;
use crate::evidence::scripts::try_conformance;
use crate::model::brief::{OpenQuestionKind, Requirement};
use crate::model::finding::citation::supported;
use crate::model::finding::{Analysis, Class};
use crate::model::phase::Route;
use crate::model::plan::review::{JudgedItem, PlanResult, PlanReview};
use crate::model::plan::{Plan, Preparation, rules};
use crate::model::question::{Blocks, Question};
use crate::model::record::manifest::RunStatus;
use crate::model::record::{Conclusion, Event, Proposal};
use crate::model::report::planning::{Planning, accounting};
use crate::model::report::{Body, Report, Written};
use crate::model::task::Task;
use crate::model::text::{count, one_line};
use crate::model::verdict::check::ProjectCommands;
use crate::model::verdict::experiment::Tried;

pub fn run(run: &Run) -> Result<Finish> {
    let (task, requirements) = (&run.task, run.task.requirements());
    let route = task.pipeline().planning_route();
    let ProjectCommands { setup, checks, .. } = run.session.workspace.commands_for(&run.task);
    let data = with_results(run, background(run, &requirements)?)?
        .with("direction", direction(run)?)
        .with("projectSetup", setup)
        .with("projectChecks", checks.iter().map(|check| &check.command).collect_vec());
    let analysis = analysis(run, &data, route)?;
    let data = data.with("category", task.category()).with("finishedStages", finished_stages(task));
    let judge =
        |written: &Written<Planning>, earlier: Option<&PlanReview>| match &written.report.plan {
            Some(plan) => review(run, &data, route, plan, earlier),
            None => Ok(None),
        };

    let previous = task
        .proposal()
        .filter(|_| !task.pipeline().is_plan_superseded() || task.progress().has_finished_stage());
    let previous = previous.map(|proposal| proposal.value);
    let stopped =
        task.delivery().standing_problems().iter().map(|(_, it)| it.to_string()).collect_vec();
    let order = data
        .clone()
        .with("mayInvalidate", may_invalidate(task))
        .with("invalidatedBefore", task.pipeline().invalidation().map(|reason| reason.value))
        .with("previousPlan", previous.map(|proposal| &proposal.plan))
        .with("whatStoppedIt", stopped)
        .with("revisionRequests", task.pipeline().revision_requests());
    let (mut written, mut at_base) =
        tried_draft(run, order.clone(), analysis.as_ref(), &requirements)?;
    let mut judged = judge(&written, previous.and_then(|proposal| proposal.review.as_ref()))?;
    if let Some(first) = judged.take_if(|it| it.result == PlanResult::BlockedByDisagreement) {
        let again = order
            .with("previousPlan", &written.report.plan)
            .with("rejectedItems", first.rejected().map(objections).collect_vec());
        (written, at_base) = tried_draft(run, again, analysis.as_ref(), &requirements)?;
        judged = judge(&written, Some(&first))?;
    }
    written.report.accounting =
        written.report.plan.iter().flat_map(|plan| accounting(plan, &requirements)).collect();
    written.report.review = judged;
    Ok(conclude(written, analysis, route, at_base))
}

/// An amendment rests on the analysis of the plan that it amends, while brief and code are the same.
fn analysis(run: &Run, data: &Data, route: Route) -> Result<Option<Analysis>> {
    let task = &run.task;
    if route != Route::Full || task.progress().has_finished_stage() {
        return Ok(None);
    }
    if !task.pipeline().is_amending() {
        return investigate(run, data).map(Some);
    }
    let earlier = task
        .runs()
        .last_report(run.phase)
        .filter(|end| task.pipeline().follows_brief(end.position));
    Ok(report_of(run, earlier)?.and_then(|report| report.analysis))
}

fn finished_stages(task: &Task) -> Vec<Value> {
    let finished = task.stages().into_iter().filter_map(|stage| Some((stage.number, stage.done?)));
    finished.map(|(number, done)| json!({"stage": number, "summary": done.summary})).collect()
}

/// Invalidation leads back to the selection, so there must be one that can still be undone.
fn may_invalidate(task: &Task) -> bool {
    task.pipeline().selection().is_some() && !task.progress().has_finished_stage()
}

/// The direction that the person selected, or the one that they named.
fn direction(run: &Run) -> Result<Value> {
    let Some(selection) = run.task.pipeline().selection() else {
        return Ok(json!(run.task.setup().direction));
    };
    let Some(Report { body: Body::Options(ranking), analysis, .. }) =
        report_of(run, run.task.pipeline().ranking().map(|ranked| ranked.run))?
    else {
        return Ok(Value::Null);
    };
    Ok(ranking.directions.get(selection.rank.wrapping_sub(1)).map_or(Value::Null, |direction| {
        let chosen = &direction.candidate;
        let examined = analysis.as_ref().and_then(|analysis| analysis.find(&direction.label));
        json!({
            "title": chosen.title,
            "mechanism": chosen.mechanism,
            "boundary": chosen.boundary,
            "invariants": chosen.invariants,
            "counterEvidence": direction.counter_evidence,
            "arguments": examined.map(arguments),
        })
    }))
}

/// A draft, and what its conformance scripts do at the base. If that is wrong, it goes back once.
fn tried_draft(
    run: &Run,
    data: Data,
    analysis: Option<&Analysis>,
    requirements: &[Requirement],
) -> Result<(Written<Planning>, Vec<Tried>)> {
    let attempt = |data| -> Result<_> {
        let written = draft(run, data, analysis, requirements)?;
        let at_base = written.report.plan.as_ref().map(|plan| try_conformance(run, plan));
        Ok((written, at_base.transpose()?.unwrap_or_default()))
    };
    let (written, at_base) = attempt(data.clone())?;
    let scripts = written.report.plan.iter().flat_map(|plan| &plan.conformance);
    let misfits =
        scripts.zip(&at_base).filter_map(|(test, tried)| tried.misfit(test)).collect_vec();
    if misfits.is_empty() {
        return Ok((written, at_base));
    }
    attempt(data.with("yourLastAnswer", serde_json::to_string(&written)?).with("problems", misfits))
}

fn draft(
    run: &Run,
    data: Data,
    analysis: Option<&Analysis>,
    requirements: &[Requirement],
) -> Result<Written<Planning>> {
    let task = &run.task;
    write(run, "writer-planning", data, analysis, |written: &mut Written<Planning>| {
        let Planning { plan, direction_invalidated, adr_candidates, .. } = &mut written.report;
        let problem = match (plan, direction_invalidated) {
            (Some(plan), None) => return plan_problems(task, plan, requirements, adr_candidates),
            (Some(_), Some(_)) => Some("give a plan or invalidate the direction, not both"),
            (None, Some(_)) if !may_invalidate(task) => {
                Some("no direction can be invalidated: give a plan, or ask what stands in its way")
            }
            (None, Some(why)) => (!supported(&why.evidence))
                .then_some("no quote in `directionInvalidated` is in the file that it cites"),
            (None, None) => {
                let questions = &mut written.questions;
                questions.iter_mut().for_each(|question| question.blocks = Blocks::NextPhase);
                questions
                    .is_empty()
                    .then_some("there is no `plan`, and no new question that says why")
            }
        };
        Vec::from_iter(problem.map(str::to_owned))
    })
}

fn plan_problems(
    task: &Task,
    plan: &mut Plan,
    requirements: &[Requirement],
    weighed: &[String],
) -> Vec<String> {
    // A finished stage from a person's plan may have no exit contract.
    for (stage, old) in plan.stages.iter_mut().zip(task.stages()) {
        if old.done.is_some() && stage.exit_contract.is_empty() {
            stage.exit_contract.clone_from(&stage.title);
        }
    }
    let mut problems = rules::check(plan, requirements, rules::Author::Agent);
    problems.extend(task.progress().rewrites_finished(plan));
    let open = &task.brief().value.brief.open_questions;
    let candidates = open.iter().filter(|it| it.kind == OpenQuestionKind::AdrCandidate).count();
    if weighed.len() < candidates {
        let candidates = count(candidates, "`adr-candidate`");
        problems.push(format!("the brief has {candidates}, and `adrCandidates` must weigh each"));
    }
    problems
}

fn objections(item: &JudgedItem) -> Value {
    let said = item
        .objections()
        .map(|vote| json!({"reason": vote.reason, "evidence": quoted(&vote.evidence)}));
    json!({"item": item.id, "subject": item.subject, "objections": said.collect::<Value>()})
}

fn conclude(
    mut written: Written<Planning>,
    analysis: Option<Analysis>,
    route: Route,
    conformance_at_base: Vec<Tried>,
) -> Finish {
    let Planning { plan, direction_invalidated, review, .. } = &written.report;
    let (mut status, mut conclusion, mut events) =
        (RunStatus::Completed, Conclusion::Reported, Vec::new());
    if let Some(why) = direction_invalidated {
        status = RunStatus::DirectionInvalidated;
        conclusion = Conclusion::DirectionInvalidated { reason: why.reason.clone() };
    } else if review.as_ref().is_some_and(|review| review.result == PlanResult::AbortedNonResult) {
        status = RunStatus::Blocked;
        written.summary = format!(
            "plan verification ended as {}: no reviewer judged the plan",
            PlanResult::AbortedNonResult
        );
        written.questions.clear();
    } else if let Some(plan) = plan {
        let rejected = review.iter().flat_map(PlanReview::rejected);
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
            conformance_at_base,
        };
        events.push(Event::PlanSet(Box::new(proposal)));
    }
    Finish {
        status,
        events,
        ..finish(written, analysis, |planning| Body::Planning(Box::new(planning)), conclusion)
    }
}

fn preparation(preparation: &Preparation) -> Question {
    let Preparation { stage, question, recommended, reason, alternatives } = preparation;
    let otherwise = "Settle it another way.";
    let mut question =
        Question::decision(Blocks::Stage, question.clone(), recommended, reason, otherwise);
    question.stage = Some(*stage);
    if !alternatives.is_empty() {
        question.alternatives.clone_from(alternatives);
    }
    question
}

/// What the person sees at approval besides the plan.
fn dissent(analysis: Option<&Analysis>, review: Option<&PlanReview>) -> Vec<String> {
    let contested = analysis.iter().flat_map(|analysis| analysis.of_class(Class::Contested));
    let contested = contested.map(|it| format!("{} is contested: {}", it.id, one_line(&it.claim)));
    let skipped = || vec!["Plan verification was skipped.".to_owned()];
    contested.chain(review.map_or_else(skipped, PlanReview::dissent)).collect()
}
