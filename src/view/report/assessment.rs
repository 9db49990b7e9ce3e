//! The reports of a stage and of final verification: checks, reviews and coverage.

use super::document::{BlockList, Text, Tone, code, label, said, tag, text};
use super::findings::evidence;
use super::history::duration;
use super::summary::check_status;
use crate::model::id::ObjectId;
use crate::model::verdict::attempt::{Assessment, Attempt, Hand};
use crate::model::verdict::challenge::Standing;
use crate::model::verdict::check::CheckResult;
use crate::model::verdict::experiment::Basis;
use crate::model::verdict::review::{Judgement, Objection, Review, SeatOpinion};
use crate::model::verdict::{Outcome, RequirementEvidence, Verdict};

pub fn stage(attempt: &Attempt) -> BlockList {
    let result =
        if attempt.is_done() { tag("done", Tone::Good) } else { tag("needs-work", Tone::Bad) };
    let hand = if attempt.by == Hand::Person { "A person" } else { "The executor" };
    BlockList::new()
        .facts([
            ("Result", result),
            ("Written by", label(hand)),
            ("Commits", range(&attempt.start, &attempt.head)),
        ])
        .then([assessment(&attempt.assessment)])
}

pub fn verification(verdict: &Verdict) -> BlockList {
    let row = |each: &RequirementEvidence| {
        let shown = Text::lines([
            text![each.basis.map(basis)],
            Text::listed(each.checks.iter().map(code)),
            evidence(&each.citations),
        ]);
        [
            text![code(&each.id), &each.text],
            Text::listed(each.stages.iter().map(ToString::to_string)),
            Text::listed(each.commits.iter().map(|commit| code(commit.short()))),
            if shown.is_empty() { tag("No evidence", Tone::Warning) } else { shown },
        ]
    };
    BlockList::new()
        .facts([("Verdict", outcome(verdict)), ("Commits", range(&verdict.base, &verdict.head))])
        .table(
            "Coverage",
            ["Requirement", "Stages", "Commits", "Evidence"],
            verdict.requirements.iter().map(row),
        )
        .then([assessment(&verdict.assessment)])
}

/// In words.
pub fn verdict_line(verdict: &Verdict) -> Text {
    match verdict.stage {
        Some(stage) => said(format!("Verdict for stage {stage}: {}", verdict.result)),
        None => said(format!("Verdict: {}", verdict.result)),
    }
}

fn outcome(verdict: &Verdict) -> Text {
    let tone = match verdict.result {
        Outcome::Accepted => Tone::Good,
        Outcome::ConditionalAccept => Tone::Warning,
        Outcome::Blocked => Tone::Bad,
    };
    tag(verdict.result, tone)
}

fn basis(basis: Basis) -> Text {
    tag(basis, if basis == Basis::Reviewed { Tone::Warning } else { Tone::Good })
}

pub fn range(from: &ObjectId, to: &ObjectId) -> Text {
    code(format!("{}..{}", from.short(), to.short()))
}

/// What was run and who judged, without what the summary has told of it.
pub fn evidence_in_brief(assessment: &Assessment) -> BlockList {
    let run = |each: &CheckResult| {
        let [name, status, _] = check(each);
        text![name, status]
    };
    let unproved =
        assessment.review.iter().flat_map(Review::objections).filter(|it| !it.is_backed());
    let opinions = assessment.review.iter().flat_map(|review| &review.opinions);
    BlockList::new()
        .list("Checks", assessment.checks.iter().map(run))
        .list("Experiments", assessment.experiments.iter().flat_map(|it| it.told()).map(said))
        .list("Reviews", opinions.map(judgement))
        .list("Unproved claims: no quote of theirs is in the code", unproved.map(|it| &it.claim))
}

fn assessment(assessment: &Assessment) -> BlockList {
    BlockList::new()
        .list("What blocks it", assessment.problems.iter().map(|it| said(it.to_string())))
        .list("Notices", assessment.notices.iter().map(said))
        .table("Checks", ["Check", "Result", "Time"], assessment.checks.iter().map(check))
        .list("Experiments", assessment.experiments.iter().flat_map(|it| it.told()).map(said))
        .list("Hunks that no check notices", assessment.untested().iter().map(code))
        .list("No time to test", assessment.untried().iter().map(code))
        .list("Changes to tests", assessment.test_changes.iter().map(|it| said(it.notice())))
        .part(label("Reviews"), BlockList::new().then(assessment.review.as_ref().map(review)))
}

fn check(check: &CheckResult) -> [Text; 3] {
    [
        text![(check.label != check.command).then_some(&check.label), code(&check.command)],
        text![
            check_status(check),
            check.unconfined.then(|| tag("Outside the sandbox", Tone::Warning))
        ],
        duration(check.millis),
    ]
}

fn review(review: &Review) -> BlockList {
    let silent = review.silent.iter().map(|seat| text![seat, tag("No answer", Tone::Warning)]);
    BlockList::new()
        .bullets(review.opinions.iter().map(judgement).chain(silent))
        .then(review.opinions.iter().map(opinion))
}

fn judgement(SeatOpinion { seat, opinion, .. }: &SeatOpinion) -> Text {
    let tone = if opinion.verdict == Judgement::Pass { Tone::Good } else { Tone::Bad };
    text![seat, tag(opinion.verdict, tone)]
}

fn opinion(SeatOpinion { seat, opinion, .. }: &SeatOpinion) -> BlockList {
    let (findings, dropped): (Vec<_>, Vec<_>) =
        opinion.findings.iter().partition(|each| each.is_backed());
    let claim = |each: &Objection| text![code(&each.id), &each.claim];
    let row = |each: &Objection| {
        let tone = if each.blocks() { Tone::Bad } else { Tone::Neutral };
        let severity = each.severity.map(|severity| tag(severity, tone));
        let waived = each.waived.then(|| tag("waived", Tone::Warning));
        let standing = Some(each.standing()).filter(|it| *it != Standing::Upheld);
        let standing = standing.map(|it| tag(it, Tone::Warning));
        let against = each.challenge.rebuttals().into_iter().map(said);
        let words = Text::lines([claim(each)].into_iter().chain(against));
        [words, text![severity, standing, waived], evidence(&each.evidence)]
    };
    let conditions = opinion.conditions.iter().map(|it| [&it.condition, &it.evidence_needed]);
    let risks = opinion.risks.iter().map(|each| [&each.risk, &each.trigger]);
    let body = BlockList::new()
        .rows(["Finding", "Severity", "Evidence"], findings.into_iter().map(row))
        .rows(["Condition", "Evidence needed"], conditions)
        .rows(["Risk", "Trigger"], risks)
        .folded(
            label("Unproved claims: no quote of theirs is in the code"),
            BlockList::new().bullets(dropped.into_iter().map(claim)),
        );
    BlockList::new().part(text![seat], body)
}
