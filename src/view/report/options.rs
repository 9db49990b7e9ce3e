//! The report of option selection.

use super::document::{BlockList, Text, Tone, bar, code, label, tag, term, text};
use super::findings::{coverage, evidence};
use crate::model::brief::Requirement;
use crate::model::report::options::{Appraisal, Direction, Ranking};
use crate::model::roster::setup::Criterion;

const BEST_SCORE: f64 = 5.0;

/// `selected` is the rank that goes on to planning.
pub fn blocks(
    ranking: &Ranking,
    requirements: &[Requirement],
    selected: Option<usize>,
) -> BlockList {
    let card = |(rank, direction): (usize, &Direction)| {
        let chosen = (selected == Some(rank)).then(|| tag("Selected", Tone::Good));
        BlockList::new()
            .card(text![name(rank, direction), chosen], details(direction, requirements))
    };
    let rejected = ranking
        .rejected
        .iter()
        .map(|each| [text![code(&each.id), &each.title], Text::lines(&each.reasons)]);
    BlockList::new()
        .part(label("Scores, from 1 to 5 (best)"), scores(ranking))
        .part(label("Directions"), BlockList::new().then((1..).zip(&ranking.directions).map(card)))
        .table("Rejected candidates", ["Candidate", "Reason"], rejected)
}

fn scores(Ranking { directions, weights, .. }: &Ranking) -> BlockList {
    if directions.is_empty() {
        return BlockList::new();
    }
    let score = |value: f64| text![bar(0.0, value, BEST_SCORE), format!("{value:.2}")];
    let names = (1..).zip(directions).map(|(rank, direction)| name(rank, direction));
    let head = [label("Criterion"), label("Weight")].into_iter().chain(names);
    let totals = directions.iter().map(|direction| score(direction.total));
    let total =
        [tag("Weighted mean", Tone::Neutral), Text::default()].into_iter().chain(totals).collect();
    let row = |(criterion, weight): (&Criterion, &u32)| {
        let scores =
            directions.iter().map(|each| each.scores.get(criterion).copied().map(score).into());
        [term(criterion), text![weight.to_string()]].into_iter().chain(scores).collect()
    };
    BlockList::new().grid(head.collect(), [total].into_iter().chain(weights.iter().map(row)))
}

fn name(rank: usize, direction: &Direction) -> Text {
    text![format!("{rank}."), &direction.candidate.title]
}

fn details(direction: &Direction, requirements: &[Requirement]) -> BlockList {
    let candidate = &direction.candidate;
    let faults = direction.appraisals.iter().flat_map(|each| {
        each.faults.iter().map(|fault| {
            text![tag(fault.kind, Tone::Bad), format!("{}:", each.seat), &fault.detail]
        })
    });
    let appraisal = |each: &Appraisal| [text![&each.seat], text![&each.against]];
    let more = BlockList::new()
        .table("Appraisals", ["Worker", "Against it"], direction.appraisals.iter().map(appraisal))
        .then([coverage(&candidate.accounting, requirements)]);
    BlockList::new()
        .paragraph(&candidate.mechanism)
        .facts([
            ("Boundary", text![&candidate.boundary]),
            ("Invariants", Text::lines(&candidate.invariants)),
            ("Against it", text![&direction.counter_evidence]),
            ("Objections", Text::lines(faults)),
            ("Evidence", evidence(&candidate.evidence)),
        ])
        .folded(label("Appraisals and coverage"), more)
}
