//! Planning: a plan from the writer, judged item by item, and sent back once if it is rejected.

use itertools::Itertools;
use serde_json::{Value, json};

use crate::agent::dispatch::{Data, Finish, Run};
use crate::engine::steps::context::{arguments, assumed, background, db_test, quoted, report_of};
use crate::engine::steps::findings::{self, new_terms, with_findings, with_results};
use crate::engine::steps::plan_review::review;
use crate::engine::steps::write::{finish, write};
use crate::error::Result;
use crate::evidence::scripts::try_conformance;
use crate::model::brief::{Category, OpenQuestionKind, Requirement};
use crate::model::finding::citation::supported;
use crate::model::finding::{Analysis, Class};
use crate::model::phase::Route;
use crate::model::plan::glossary::{GLOSSARY_FILE, GlossaryEntry};
use crate::model::plan::review::{JudgedItem, PlanResult, PlanReview};
use crate::model::plan::{Plan, Preparation, Step, rules};
use crate::model::question::{Blocks, Question};
use crate::model::record::manifest::RunStatus;
use crate::model::record::{Conclusion, Event, Proposal};
use crate::model::report::discovery::Drafted;
use crate::model::report::planning::{Planning, Reading, accounting};
use crate::model::report::{Body, Report, Written};
use crate::model::task::{Asked, Task};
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
        .with("dbTest", db_test(&checks))
        .with("projectChecks", checks.iter().map(|check| &check.command).collect_vec());
    let found = findings::of_task(run)?;
    let data = with_findings(data, &found);
    let analysis = (!found.analysers.is_empty()).then(|| found.carried());
    let data = data.with("finishedStages", finished_stages(task));
    let judge = |written: &Written<Planning>, at_base: &[Tried], earlier: Option<(&Plan, &_)>| {
        let Planning { plan: Some(plan), reading, .. } = &written.report else { return Ok(None) };
        let scripts = plan.conformance.iter().zip(at_base);
        let scripts = scripts.map(|(test, tried)| format!("{} {tried}", test.label()));
        let data = with_reading(task, data.clone(), reading)
            .with("assumed", assumed(run, &written.questions))
            .with("conformanceAtBase", scripts.collect_vec());
        review(run, &data, route, plan, reading, earlier)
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
        .with("mayDraft", may_draft(task))
        .with("mayCategorise", may_categorise(task))
        .with("mayAdvise", task.pipeline().may_deepen())
        .with("runsScripts", run.session.workspace.settings.sandbox.runs_scripts())
        .with("newTerms", new_terms(run)?)
        .with("adrCandidates", adr_candidates(task))
        .with("invalidatedBefore", task.pipeline().invalidation().map(|reason| reason.value))
        .with("previousPlan", previous.map(|proposal| &proposal.plan))
        .with("whatStoppedIt", stopped)
        .with("revisionRequests", task.pipeline().revision_requests());
    let known = task.pipeline().reading().filter(|_| task.pipeline().discovery().is_none());
    let known = Reading { needs_analysis: None, ..known.cloned().unwrap_or_default() };
    let (mut written, mut at_base) = tried_draft(run, order.clone(), analysis.as_ref(), &known)?;
    let before = previous.and_then(|it| Some((&it.plan, it.review.as_ref()?)));
    let mut judged = judge(&written, &at_base, before)?;
    if let Some(first) = judged.take_if(|it| it.earns_revision(before.map(|(_, review)| review))) {
        let Planning { plan, reading, .. } = written.report;
        let again = order
            .with("previousPlan", &plan)
            .with("previousQuestions", &written.questions)
            .with("rejectedItems", first.opposed().map(objections).collect_vec());
        (written, at_base) = tried_draft(run, again, analysis.as_ref(), &reading)?;
        judged = judge(&written, &at_base, plan.as_ref().map(|plan| (plan, &first)))?;
    }
    let requirements = written.report.reading.drafted().unwrap_or(requirements);
    written.report.accounting =
        written.report.plan.iter().flat_map(|plan| accounting(plan, &requirements)).collect();
    written.report.review = judged;
    Ok(conclude(written, analysis, route, at_base))
}

fn finished_stages(task: &Task) -> Vec<Value> {
    let finished = task.stages().into_iter().filter_map(|stage| Some((stage.number, stage.done?)));
    finished.map(|(number, done)| json!({"stage": number, "summary": done.summary})).collect()
}

/// Whether the planner has to read the request itself, and work has not yet built on a reading.
fn reads_request(task: &Task) -> bool {
    task.pipeline().discovery().is_none() && !task.progress().has_finished_stage()
}

fn may_draft(task: &Task) -> bool {
    reads_request(task) && task.brief().brief.requirements.is_empty()
}

fn may_categorise(task: &Task) -> bool {
    reads_request(task) && task.origin().category == Category::Unknown
}

fn with_reading(task: &Task, data: Data, reading: &Reading) -> Data {
    let category = reading.category.unwrap_or(task.category());
    data.with("requirements", reading.drafted().unwrap_or_else(|| task.requirements()))
        .with("category", Some(category).filter(|it| *it != Category::Unknown))
}

/// Keeps what the planner may say of the request, takes the rest from `known`, and returns what
/// must be repaired. A draft may quote any of `sources`.
fn settle(task: &Task, reading: &mut Reading, known: &Reading, sources: &str) -> Vec<String> {
    let category = reading.category.filter(|it| may_categorise(task) && *it != Category::Unknown);
    reading.category = category.or(known.category);
    let advice = reading.needs_analysis.take().filter(|_| task.pipeline().may_deepen());
    reading.needs_analysis = advice.or(known.needs_analysis.clone());
    if may_draft(task) && !reading.requirements.is_empty() {
        return Drafted::problems(&reading.requirements, sources);
    }
    reading.requirements.clone_from(&known.requirements);
    Vec::new()
}

fn adr_candidates(task: &Task) -> Vec<&String> {
    let open = task.brief().value.brief.open_questions.iter();
    open.filter(|it| it.kind == OpenQuestionKind::AdrCandidate).map(|it| &it.text).collect()
}

/// Invalidation leads back to the selection, so there must be one that can still be undone.
fn may_invalidate(task: &Task) -> bool {
    task.pipeline().chosen_rank().is_some() && !task.progress().has_finished_stage()
}

/// The direction that was selected or stood alone, or else the one that the person named.
fn direction(run: &Run) -> Result<Value> {
    let Some(rank) = run.task.pipeline().chosen_rank() else {
        return Ok(json!(run.task.setup().direction));
    };
    let Some(Report { body: Body::Options(ranking), analysis, .. }) =
        report_of(run, run.task.pipeline().ranking().map(|ranked| ranked.run))?
    else {
        return Ok(Value::Null);
    };
    Ok(ranking.directions.get(rank.wrapping_sub(1)).map_or(Value::Null, |direction| {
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
    known: &Reading,
) -> Result<(Written<Planning>, Vec<Tried>)> {
    let data = with_reading(&run.task, data, known);
    let attempt = |data| -> Result<_> {
        let written = draft(run, data, analysis, known)?;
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
    known: &Reading,
) -> Result<Written<Planning>> {
    let (task, questions, brief) = (&run.task, run.task.questions(), run.brief_text()?);
    // A person's later words are part of the request too.
    let later = questions.iter().filter_map(Asked::answer_text);
    let later = later.chain(task.pipeline().revision_requests());
    let quoted = known.requirements.iter().map(|it| it.quote.as_str());
    let proposed = new_terms(run)?;
    let sources = later.chain(quoted).chain([brief.as_str()]).join("\n");
    write(run, "writer-planning", data, analysis, |written: &mut Written<Planning>| {
        let Planning { plan, direction_invalidated, adr_candidates, reading, .. } =
            &mut written.report;
        let mut problems = settle(task, reading, known, &sources);
        let requirements = reading.drafted().unwrap_or_else(|| task.requirements());
        let problem = match (plan, direction_invalidated) {
            (Some(plan), None) => {
                plan_glossary(plan, &proposed);
                problems.extend(plan_problems(task, plan, &requirements, adr_candidates));
                None
            }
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
        problems.extend(problem.map(str::to_owned));
        problems
    })
}

/// Makes up for what the planner left out, which spares a call: the `proposed` terms, and the step.
fn plan_glossary(plan: &mut Plan, proposed: &[GlossaryEntry]) {
    if plan.glossary.is_empty() {
        plan.glossary = proposed.to_vec();
    }
    let mut steps = plan.stages.iter().flat_map(|stage| &stage.steps);
    if plan.glossary.is_empty() || steps.any(|it| it.files.iter().any(|it| it == GLOSSARY_FILE)) {
        return;
    }
    if let Some(stage) = plan.stages.last_mut().filter(|it| it.steps.len() < rules::MAX_STEPS) {
        let (action, files) =
            ("Add the new terms to the glossary".into(), vec![GLOSSARY_FILE.into()]);
        stage.steps.push(Step { action, files, ..Step::default() });
    }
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
    let candidates = adr_candidates(task).len();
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
    let Planning { plan, direction_invalidated, review, reading, .. } = &written.report;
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
            reading: reading.clone(),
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
