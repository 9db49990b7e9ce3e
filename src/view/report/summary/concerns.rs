//! What speaks against the work now, and what did once and has been dealt with.

use std::collections::HashSet;

use itertools::Itertools;

use super::{Grounds, cited};
use crate::model::question::Blocks;
use crate::model::record::rework::Source;
use crate::model::text::{excerpt, person};
use crate::model::verdict::attempt::{Assessment, Problem, is_setback_notice};
use crate::model::verdict::challenge::Standing;
use crate::model::verdict::check::CheckStatus;
use crate::model::verdict::experiment::Hunk;
use crate::model::verdict::review::{Objection, Review, verifier_in};
use crate::model::verdict::test_change::Kind;
use crate::view::report::document::{Note, Text, Tone, code, label, place, said, tag, text};

pub fn blockers(grounds: &Grounds) -> Vec<Text> {
    let problems = grounds.assessments().into_iter().flat_map(|it| &it.problems);
    problems.map(|problem| said(problem.to_string())).collect()
}

/// What reviewers and experiments held against earlier versions, and what people sent back. Their
/// line numbers were those of other code, so only the files are named.
pub fn caught(grounds: &Grounds) -> Vec<Text> {
    let (task, mut caught) = (grounds.task, Vec::new());
    let current = grounds.assessments();
    let is_standing = |claim: &str| {
        let mut open = current.iter().flat_map(|it| &it.review).flat_map(Review::objections);
        open.any(|it| it.claim == claim)
    };
    let is_refuted = |claim| {
        let mut refuted = current.iter().flat_map(|it| &it.experiments).flat_map(|it| it.refuted());
        refuted.any(|it| it.claim == claim)
    };
    let attempts = task.runs().ends().filter_map(|end| Some((end.position, end.value.attempt()?)));
    let attempts = attempts.map(|(at, it)| (at, Some(it.stage), &it.left, &it.assessment));
    let verdicts = task.delivery().verdicts();
    let verdicts = verdicts.map(|it| (it.position, None, &it.value.tree, &it.value.assessment));
    let versions = attempts.chain(verdicts).sorted_by_key(|(at, ..)| *at).collect_vec();
    // Nothing here has seen a stranger put it right.
    let outcome = if task.reviewed().is_some() { "No longer raised" } else { "Put right" };
    let mut claims = HashSet::new();
    for (index, (_, stage, tree, assessment)) in versions.iter().enumerate() {
        let is_outgrown = versions[index + 1..].iter().any(|(_, of, later, judged)| {
            (stage.is_none() || of == stage) && later != tree && judged.problems.is_empty()
        });
        if !is_outgrown || !stage.map_or(grounds.stage.is_none(), |it| grounds.has_stage(it)) {
            continue;
        }
        for problem in &assessment.problems {
            let what = match problem {
                Problem::Finding(it)
                    if !is_standing(&it.claim) && !task.delivery().is_finding_waived(it) =>
                {
                    claims.insert(it.claim.as_str());
                    text![
                        finder(it),
                        &it.claim,
                        it.evidence.first().map(|it| place(&it.path, None))
                    ]
                }
                Problem::Experiment(it) if !is_refuted(it.claim) => said(problem.to_string()),
                _ => continue,
            };
            caught.push(text![tag(outcome, Tone::Good), what]);
        }
    }
    for settled in task.reworks().settled() {
        let remark = settled.remark;
        let is_told = claims.iter().any(|claim| remark.text.starts_with(claim));
        if settled.declined.is_some() || is_told || !grounds.has_stage(settled.attempt.stage) {
            continue;
        }
        let first = excerpt(remark.text.trim().lines().next().unwrap_or_default(), 200);
        let what = match remark.source {
            Source::Verdict if is_standing(&first) => continue,
            Source::Person | Source::Verdict => {
                text![said(first), remark.path.as_ref().map(|path| place(path, None))]
            }
            _ => said(remark.gist()),
        };
        // Nothing shows that the executor did what was asked.
        let mut reviewers = settled.attempt.assessment.review.iter().flat_map(|it| it.reviewers());
        let known = match reviewers.next() {
            Some(_) => tag("Requested, then reviewed", Tone::Neutral),
            None => tag("Requested", Tone::Neutral),
        };
        caught.push(text![known, what]);
    }
    caught
}

/// The weightiest first.
pub fn care(grounds: &Grounds) -> Vec<Text> {
    let (task, assessments, reviews) = (grounds.task, grounds.assessments(), grounds.reviews());
    let warn = |name, what: Text| text![tag(name, Tone::Warning), what];
    let waivers = task.delivery().waivers();
    let mut care = Vec::from_iter(waivers.iter().map(|waiver| {
        let by = format!("({}, {})", person(&waiver.entry.record.by), waiver.channel);
        warn("Waived", text![said(waiver.subject.to_string()), "—", &waiver.reason, by])
    }));
    // Otherwise they are asked, and the work waits for the answers.
    if !waivers.is_empty() && grounds.verdict.is_some() {
        let open = task.questions().into_iter().filter(|asked| asked.is_open());
        let open = open.filter(|asked| asked.question.blocks == Blocks::Verdict);
        care.extend(open.map(|asked| warn("Condition", said(&asked.question.text))));
    }
    let unplanned = grounds.by_hand.iter().filter(|it| !it.is_of_stage);
    let unplanned = Text::listed(unplanned.map(|it| code(it.id.short())));
    if grounds.plan().is_some() && !unplanned.is_empty() {
        let doubt = label("The approach is the plan's, and may not describe these commits.");
        care.push(warn("Committed by hand", text![unplanned, "—", doubt]));
    }
    care.extend(reviews.iter().filter_map(|review| review.self_review()).map(said));
    let lesser = findings(grounds).into_iter().filter(|it| !it.blocks() && !it.waived);
    care.extend(
        lesser.map(|it| text![finding(it), it.evidence.iter().find(|it| it.holds()).map(cited)]),
    );
    let hunks = assessments.iter().flat_map(|it| it.untested()).map(hunk).collect_vec();
    care.extend((!hunks.is_empty()).then(|| warn("Untested", Text::listed(hunks))));
    let hunks = assessments.iter().flat_map(|it| it.untried()).map(hunk).collect_vec();
    care.extend((!hunks.is_empty()).then(|| warn("No time to test", Text::listed(hunks))));
    let tests = assessments.iter().flat_map(|it| &it.test_changes);
    care.extend(tests.map(|it| {
        let what = if it.kind == Kind::Changed { "Test changed" } else { "Test taken out" };
        warn(what, text![place(&it.path, None), it.name.as_ref().map(code)])
    }));
    let unconfined = assessments.iter().flat_map(|it| &it.checks).filter(|it| it.unconfined);
    let unconfined = Text::listed(unconfined.map(|it| &it.label).unique().map(code));
    care.extend((!unconfined.is_empty()).then(|| warn("Outside the sandbox", unconfined)));
    care.extend(notices(grounds, &assessments).into_iter().map(said));
    if let Some((plan, proposal)) = grounds.plan().zip(task.proposal()) {
        care.extend(proposal.dissent.iter().map(|line| warn("Dissent", said(line))));
        let untested = Text::listed(plan.untested.iter().map(|path| place(path, None)));
        care.extend((!untested.is_empty()).then(|| warn("No check reaches", untested)));
    }
    let risks = reviews.iter().flat_map(|it| &it.opinions).flat_map(|seat| &seat.opinion.risks);
    let risks = risks.map(|it| text![&it.risk, "·", label("Trigger:"), &it.trigger]);
    let planned = grounds.plan().into_iter().flat_map(|plan| &plan.risks).map(Text::from);
    care.extend(risks.chain(planned).map(|risk| text![tag("Risk", Tone::Neutral), risk]));
    let gates = task.brief().value.brief.external_gates.iter();
    care.extend(gates.map(|gate| text![tag("External gate", Tone::Neutral), gate]));
    care
}

/// A verdict repeats its stages' notices. Those about a check that it no longer has, or about an
/// attempt that was replaced, are history. Changes to tests are told from their own record.
fn notices(grounds: &Grounds, current: &[&Assessment]) -> Vec<String> {
    // A waived check is told with its waiver.
    let own =
        current.iter().flat_map(|it| &it.checks).filter(|it| it.status != CheckStatus::Waived);
    let own = own.filter_map(|it| it.notice()).collect_vec();
    let has_check =
        |label: &str| current.iter().flat_map(|it| &it.checks).any(|it| it.label == label);
    let attempts = || grounds.task.runs().attempts().map(|attempt| &attempt.assessment);
    let flaky = attempts().flat_map(|it| &it.checks);
    let flaky = flaky.filter(|it| it.status == CheckStatus::Flaky && has_check(&it.label));
    let flaky = flaky.filter_map(|check| check.notice()).collect_vec();
    let earlier = attempts().chain(current.iter().copied()).flat_map(Assessment::notices_of_checks);
    let past: HashSet<_> = earlier.filter(|it| !own.contains(it) && !flaky.contains(it)).collect();
    let recorded = current.iter().flat_map(|it| &it.notices);
    let recorded = recorded.filter(|it| !past.contains(*it) && !is_setback_notice(it)).cloned();
    recorded.chain(grounds.task.approvals().notices()).chain(grounds.notices.clone()).collect()
}

pub fn notes(grounds: &Grounds) -> Vec<Note> {
    let at_its_line = |found: &Objection| {
        let citation = found.evidence.iter().find(|it| it.holds())?;
        let against = found.challenge.rebuttals().into_iter().map(said);
        Some(Note {
            path: citation.path.clone(),
            lines: Some((citation.line, citation.line)),
            quote: Some(citation.quote.clone()),
            tone: if found.blocks() { Tone::Bad } else { Tone::Warning },
            text: Text::lines([finding(found)].into_iter().chain(against)),
        })
    };
    let untested =
        grounds.assessments().into_iter().flat_map(Assessment::untested).map(|it| Note {
            path: it.path.clone(),
            lines: it.lines,
            quote: None,
            tone: Tone::Warning,
            text: text![
                tag("Untested", Tone::Warning),
                label("No check fails when this part of the change is undone.")
            ],
        });
    findings(grounds).into_iter().filter_map(at_its_line).chain(untested).collect()
}

/// Those that the code bears out, and that their finders stand by.
fn findings<'a>(grounds: &Grounds<'a>) -> Vec<&'a Objection> {
    let all = grounds.reviews().into_iter().flat_map(Review::objections);
    let standing = all.filter(|it| it.is_backed() && it.standing() != Standing::Withdrawn);
    standing.unique_by(|it| &it.claim).collect()
}

fn finding(found: &Objection) -> Text {
    let tone = if found.blocks() { Tone::Bad } else { Tone::Warning };
    let weight = match found.standing() {
        _ if found.waived => tag("Overruled", tone),
        Standing::Upheld => found.severity.map(|severity| tag(severity, tone)).into(),
        standing => tag(standing, tone),
    };
    text![weight, finder(found), &found.claim]
}

/// An id starts with its finder's seat.
fn finder(found: &Objection) -> Option<String> {
    let (seat, _) = found.id.rsplit_once(':')?;
    Some(format!("{}:", verifier_in(seat)))
}

fn hunk(hunk: &Hunk) -> Text {
    place(&hunk.path, hunk.lines.map(|(first, _)| first))
}
