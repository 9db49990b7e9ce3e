//! Sends work back to the executor: a fix, or a stage to do again. The plan and its approval stay.

use itertools::Itertools;

use super::decider::Decider;
use crate::error::{Explain, Result, refused};
use crate::hint::{Flag, Verb};
use crate::model::id::StageNumber;
use crate::model::record::Event;
use crate::model::record::rework::{Remark, Rework, Source};
use crate::model::task::{StageProgress, Task};
use crate::model::verdict::attempt::{Assessment, Problem};
use crate::model::verdict::review::Objection;
use crate::workspace::Workspace;

#[derive(Debug, Clone)]
pub enum Request {
    Fix(Vec<Remark>),
    Redo(StageNumber),
}

/// `None` if the stage is being done again already.
pub fn event(
    workspace: &Workspace,
    task: &Task,
    request: &Request,
    decider: Decider,
) -> Result<Option<Event>> {
    require_open(workspace, task)?;
    let (progress, mut remarks) = match request {
        Request::Fix(remarks) => (stage_to_fix(task)?, remarks.clone()),
        Request::Redo(number) => match task.progress_of(*number)? {
            progress if progress.done.is_some() => (progress, Vec::new()),
            progress if progress.reopened().is_some() => return Ok(None),
            _ => {
                return Err(refused!("stage {number} is not finished, so it cannot be done again")
                    .hint(task.to(Verb::Run).with(Flag::Stage, number)));
            }
        },
    };
    for remark in remarks.iter().filter(|remark| remark.source == Source::Person) {
        decider.words(&remark.text, "the remark")?;
    }
    remarks.retain(|remark| progress.done.is_some() || !progress.remarks().contains(remark));
    Ok(Some(Event::SentBack(Rework {
        stage: progress.number,
        reopens: progress.done.map(|done| done.head.clone()),
        is_redo: matches!(request, Request::Redo(_)),
        remarks,
        channel: decider.channel(),
    })))
}

/// Refuses a task that is over, or whose plan is not the approved one.
pub fn require_open(workspace: &Workspace, task: &Task) -> Result<()> {
    task.refuse_if_review("stage to do again")?;
    task.refuse_if_closed()?;
    let next = workspace.next_when_idle(task)?;
    if next.state.is_over() {
        return Err(refused!("{} is over: {}", task.name, next.reason)
            .hint(Verb::Do.bare().arg("<what to change>")));
    }
    if task.approval().is_none() || !task.pipeline().has_current_plan() {
        let (name, reason) = (&task.name, next.reason);
        let refusal =
            refused!("{name} has no approved plan for the executor to work under: {reason}");
        return Err(refusal.with_hints(next.hints));
    }
    Ok(())
}

/// The stage that is under way, else the last finished one on which no other builds.
fn stage_to_fix(task: &Task) -> Result<StageProgress<'_>> {
    let (finished, open): (Vec<_>, Vec<_>) =
        task.stages().into_iter().partition(|stage| stage.done.is_some());
    let is_begun = |stage: &&StageProgress| stage.last_run.is_some() || stage.reopened().is_some();
    let is_last = |stage: &&StageProgress| {
        !finished.iter().any(|other| other.stage.depends_on.contains(&stage.number))
    };
    open.iter().find(is_begun).or(finished.iter().rfind(is_last)).cloned().ok_or_else(|| {
        refused!("nothing of {} is built yet, so there is nothing to fix", task.name)
            .hint(task.to(Verb::Run))
            .hint(task.to(Verb::Run).with(Flag::Directive, "<what you want>").lead("or steer it"))
    })
}

/// What verification holds against the work as it is: what blocks it, or else the lesser findings.
/// The executor hears of an unfinished stage's problems anyway, so those give an empty list.
pub fn findings(workspace: &Workspace, task: &Task) -> Result<Vec<Remark>> {
    let verdict = workspace.facts(task)?.verdict(task);
    let found = verdict.map(|verdict| remarks_on(&verdict.value.assessment)).unwrap_or_default();
    let is_under_way = || stage_to_fix(task).map(|stage| stage.done.is_none());
    if task.reviewed().is_none() && is_under_way()? {
        return Ok(Vec::new());
    }
    if found.is_empty() {
        let has_pull_request =
            task.delivery().last_handoff(None).is_some_and(|it| it.pull_request.is_some());
        let from_pr = has_pull_request.then(|| task.to(Verb::Fix).flag(Flag::FromPr));
        let own = task.to(Verb::Fix).arg("<what to change>");
        let own = if has_pull_request { own.lead("or say what to fix") } else { own };
        let refusal = refused!("the verdict on {} has no finding for the executor", task.name);
        return Err(refusal.with_hints(from_pr.into_iter().chain([own])));
    }
    Ok(found)
}

fn remarks_on(assessment: &Assessment) -> Vec<Remark> {
    let of_finding = |found: &Objection| {
        let place = found.evidence.first();
        let test =
            found.proof.as_ref().map(|it| format!("\nThis fails because of it: {}", it.command));
        Remark {
            path: place.map(|it| it.path.clone()),
            line: place.map(|it| it.line as u64),
            ..Remark::new(found.claim.clone() + &test.unwrap_or_default(), Source::Verdict)
        }
    };
    let of_problem = |problem: &Problem| match problem {
        Problem::Finding(found) => (!found.needs_new_plan).then(|| of_finding(found)),
        Problem::Check(check) if problem.is_the_executors() => {
            Some(Remark::new(format!("{problem}: {}", check.command), Source::Verdict))
        }
        Problem::ConditionRefused { .. } | Problem::TestsLost { .. } | Problem::Experiment(_) => {
            Some(Remark::new(problem.to_string(), Source::Verdict))
        }
        _ => None,
    };
    if !assessment.problems.is_empty() {
        return assessment.problems.iter().filter_map(of_problem).collect();
    }
    let lesser = assessment.review.iter().flat_map(|review| review.objections());
    lesser.filter(|it| !it.waived && !it.needs_new_plan).map(of_finding).collect_vec()
}
