//! Cross-examines the verifiers' findings that would send the work back, and that no test proves.

use std::cell::Cell;

use itertools::Itertools;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::ballots::Cast;
use super::context::quoted;
use crate::agent::dispatch::{Ask, Data, Run, or_silence};
use crate::error::Result;
use crate::evidence::scripts::try_script;
use crate::model::finding::citation::supported;
use crate::model::finding::{Finding, Stance};
use crate::model::report::accounting::exactly_once;
use crate::model::roster::worker::Role;
use crate::model::roster::{CRITIC, Seat};
use crate::model::verdict::challenge::{Standing, Testimony};
use crate::model::verdict::review::{Objection, Review, verifier_in};
use crate::sys::threads::side_by_side;

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Rulings {
    /// One for each entry of `toExamine`.
    pub votes: Vec<Ruling>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Ruling {
    #[serde(flatten)]
    pub cast: Cast,
    /// With `agree`: shell text that fails because of this fault, and passes once it is mended. It runs from the root of a fresh clone, after setup, with no network, and may write the test files that it needs.
    #[serde(default)]
    #[schemars(extend("needs" = "mayProve"))]
    pub test: Option<String>,
}

/// The findings that one seat is asked about, by their labels.
type Paper = (Seat, Vec<(String, Objection)>);

/// The other verifiers vote on each such finding. If most refute it, its finder may prove it
/// with a test, or withdraw it. `seats` are those that were asked for the review.
pub fn cross_examine(run: &Run, review: &mut Review, seats: &[Seat], data: &Data) -> Result<()> {
    // The analysers' findings have labels too, and are not what the votes are about.
    let data = data.clone().without(&["findings", "refuted", "earlierFindings"]);
    let data = data.without(&["earlierConditions", "conditionAnswers"]);
    let mut asked = Vec::new();
    for (finder, found) in unproven(review) {
        asked.extend(examiners(run, review, seats, finder)?.into_iter().map(|seat| (seat, found)));
    }
    let heard = hear(run, review, Role::Examiner, &data, papers(asked))?;
    for (id, testimony, _) in &heard {
        let found = review.objections_mut().find(|found| found.id == *id);
        found.into_iter().for_each(|found| found.challenge.votes.push(testimony.clone()));
    }

    let opposed = with_finders(review).filter(|(_, found)| {
        found.standing() == Standing::Disputed && heard.iter().any(|(id, ..)| *id == found.id)
    });
    let asked = opposed.filter_map(|(finder, found)| {
        Some((seats.iter().find(|seat| seat.name == finder)?.clone(), found))
    });
    let may_prove = run.session.workspace.settings.sandbox.runs_scripts();
    let data = data.with("isReply", true).with("mayProve", may_prove);
    let (replies, head) =
        (hear(run, review, Role::Verifier, &data, papers(asked.collect()))?, review.head.clone());
    for (id, reply, test) in replies {
        let Some(found) = review.objections_mut().find(|found| found.id == id) else { continue };
        if let Some(test) = test {
            let tried = try_script(run, &head, &format!("the test of {id}"), &test)?;
            (found.proof, found.test) = (tried.fault().cloned(), Some(test));
        }
        found.challenge.reply = Some(reply);
    }
    Ok(())
}

fn with_finders(review: &Review) -> impl Iterator<Item = (&str, &Objection)> {
    review.opinions.iter().flat_map(|each| {
        let finder = verifier_in(&each.seat);
        each.opinion.findings.iter().map(move |found| (finder, found))
    })
}

/// A finding that two seats made in the same words has had its second opinion.
fn unproven(review: &Review) -> Vec<(&str, &Objection)> {
    let blockers = with_finders(review).filter(|(_, found)| found.blocks()).collect_vec();
    let is_open = |&(finder, found): &(&str, &Objection)| {
        found.proof.is_none()
            && found.challenge.is_unheard()
            && !blockers.iter().any(|&(other, it)| other != finder && label(it) == label(found))
    };
    blockers.iter().copied().filter(is_open).collect()
}

fn label(found: &Objection) -> String {
    Finding::label_of(&found.claim)
}

/// The other verifiers, or else one fresh seat: if possible of a provider that has neither made
/// the finding nor written the code.
fn examiners(run: &Run, review: &Review, seats: &[Seat], finder: &str) -> Result<Vec<Seat>> {
    let is_other = |seat: &&Seat| {
        ![finder, CRITIC].contains(&seat.name.as_str()) && !review.silent.contains(&seat.name)
    };
    let others = seats.iter().filter(is_other).cloned().collect_vec();
    if !others.is_empty() {
        return Ok(others);
    }
    let own = seats.iter().find(|seat| seat.name == finder).map(|seat| &seat.worker.provider);
    let fresh = run.session.roster.seats(1)?.into_iter().min_by_key(|seat| {
        let provider = &seat.worker.provider;
        let is_down = review.silent.contains(&seat.name);
        (is_down, own == Some(provider), review.authors.contains(provider))
    });
    let apart = |seat: Seat| match seat.name == finder {
        true => Seat { name: format!("{finder}-fresh"), ..seat },
        false => seat,
    };
    Ok(Vec::from_iter(fresh.map(apart)))
}

/// One paper for each seat. Its order gives no hint of who found what.
fn papers(asked: Vec<(Seat, &Objection)>) -> Vec<Paper> {
    let seats = asked.iter().map(|(seat, _)| seat).unique_by(|seat| &seat.name);
    let paper = |seat: &Seat| {
        let own = asked.iter().filter(|(other, _)| other.name == seat.name);
        let labelled = own.map(|&(_, found)| (label(found), found.clone()));
        (seat.clone(), labelled.sorted_by(|left, right| left.0.cmp(&right.0)).collect())
    };
    seats.map(paper).collect()
}

/// For each finding's id, what a seat said of it, and its test. A seat that fails says nothing.
fn hear(
    run: &Run,
    review: &Review,
    role: Role,
    data: &Data,
    papers: Vec<Paper>,
) -> Result<Vec<(String, Testimony, Option<String>)>> {
    let answers = side_by_side(&papers, |(seat, findings)| {
        let entries = findings.iter().unique_by(|(label, _)| label);
        let shown = entries.clone().map(|(label, found)| entry(label, found));
        let data = data.clone().with("toExamine", shown.collect_vec());
        let commits = vec![review.head.clone(), review.base.clone()];
        let ask = Ask { commits, ..run.question_for(seat, role, "examiner-review", data) };
        let was_told = Cell::new(false);
        or_silence(run.ask(ask, |Rulings { votes }: &mut Rulings| {
            let named = votes.iter().map(|it| it.cast.finding.as_str());
            let labels = entries.clone().map(|(label, _)| label.as_str());
            let mut problems = exactly_once("votes", named, labels);
            if !was_told.replace(true) {
                problems.extend(votes.iter().filter_map(|it| lacks_quote(&it.cast)));
            }
            Ok(problems)
        }))
    });
    let mut heard = Vec::new();
    for ((seat, findings), answer) in papers.iter().zip(answers) {
        let votes = answer?.map_or(Vec::new(), |answer| answer.votes);
        for Ruling { cast: Cast { finding, vote, reason, evidence }, test } in votes {
            let testimony = Testimony { seat: seat.name.clone(), stance: vote, reason, evidence };
            let meant = findings.iter().filter(|(label, _)| label.eq_ignore_ascii_case(&finding));
            heard.extend(meant.map(|(_, it)| (it.id.clone(), testimony.clone(), test.clone())));
        }
    }
    Ok(heard)
}

fn lacks_quote(Cast { finding, vote, evidence, .. }: &Cast) -> Option<String> {
    (*vote == Stance::Disagree && !supported(evidence)).then(|| {
        format!(
            "your `disagree` on {finding} has no quote that is in the file, so it would not count"
        )
    })
}

fn entry(label: &str, found: &Objection) -> Value {
    let invented = found.evidence.iter().filter(|citation| !citation.holds());
    let invented = invented.map(|it| json!({"path": it.path, "quote": it.quote}));
    let against = found.challenge.against();
    let against = against.map(|it| json!({"reason": it.reason, "evidence": quoted(&it.evidence)}));
    json!({
        "label": label,
        "claim": found.claim,
        "severity": found.severity,
        "evidence": quoted(&found.evidence),
        "inventedQuotes": invented.collect::<Value>(),
        "testThatProvedNothing": found.test,
        "arguments": against.collect::<Value>(),
    })
}
