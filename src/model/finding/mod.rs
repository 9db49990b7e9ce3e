//! Findings, the votes on them, and the tally. Only the tool counts.

pub(crate) mod citation;

use std::collections::BTreeMap;

use itertools::Itertools;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::Display;

use self::citation::{Citation, supported};
use super::id::{Digest, fold_name};
use super::text::one_line;

/// What analysis and cross-examination came to.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Analysis {
    /// Over all that the analysers were given. The same inputs are never analysed twice.
    pub inputs: Option<Digest>,
    /// The seats that took part.
    pub analysers: Vec<String>,
    pub rounds: usize,
    pub findings: Vec<Finding>,
    /// Claims of which no citation holds. They are kept for the record, and carry nothing.
    pub unsupported: Vec<Finding>,
    /// The analysers' suggestions and doubts, which nobody has checked.
    pub remarks: Vec<String>,
    /// What weakens the result: one analyser, a shared vendor, a worker that failed.
    pub caveats: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub symptoms: Vec<Symptom>,
}

/// An analyser's command that failed when the tool ran it on the unchanged code.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Symptom {
    pub command: String,
    /// The name of its output among the clone's local files.
    pub output: String,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Finding {
    /// `claude:F-001`.
    pub id: String,
    label: String,
    /// The seats that found it on their own, the first finder first.
    pub authors: Vec<String>,
    /// The ids of equal findings that were merged into this one.
    pub merged: Vec<String>,
    pub claim: String,
    pub evidence: Vec<Citation>,
    pub votes: Vec<Vote>,
    pub class: Class,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Vote {
    pub seat: String,
    pub round: usize,
    pub stance: Stance,
    pub reason: String,
    pub evidence: Vec<Citation>,
}

/// From the most doubting stance to the least.
#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "kebab-case")]
#[derive(Display)]
#[strum(serialize_all = "kebab-case")]
pub enum Stance {
    Disagree,
    Supplement,
    Agree,
    VerificationError,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Class {
    FullConsensus,
    PartialConsensus,
    WorkerUnique,
    Refuted,
    Contested,
}

/// Seats for and against a finding, its first finder not counted.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Tally {
    pub support: usize,
    pub against: usize,
    /// All who could have voted.
    pub seats: usize,
}

impl Analysis {
    /// Sets aside a finding without a true quote, and merges one that repeats another's words.
    pub fn add(&mut self, finding: Finding) {
        if !supported(&finding.evidence) {
            self.unsupported.push(finding);
        } else if let Some(same) = self.findings.iter_mut().find(|it| it.is_named(&finding.label)) {
            same.absorb(finding);
        } else {
            self.findings.push(finding);
        }
    }

    pub fn find(&self, label: &str) -> Option<&Finding> {
        self.findings.iter().find(|found| found.is_named(label))
    }

    /// A vote on one's own finding is dropped.
    pub fn cast(&mut self, label: &str, vote: Vote) {
        let found = self.findings.iter_mut().find(|found| found.is_named(label));
        if let Some(found) = found.filter(|found| !found.is_by(&vote.seat)) {
            found.votes.push(vote);
        }
    }

    /// Merges each pair of labels into the earlier finding, unless one's author disputes the other.
    pub fn merge(&mut self, equal: &[(String, String)]) {
        let id_of = |label| Some(self.find(label)?.id.clone());
        let pairs: Vec<_> = equal.iter().filter_map(|(a, b)| id_of(a).zip(id_of(b))).collect();
        for (left, right) in pairs {
            let home =
                |id| self.findings.iter().position(|it| it.id == id || it.merged.contains(&id));
            let Some((left, right)) = home(left).zip(home(right)) else { continue };
            let (a, b) = (&self.findings[left], &self.findings[right]);
            if left != right && !a.is_disputed_by(b) && !b.is_disputed_by(a) {
                let twin = self.findings.remove(left.max(right));
                self.findings[left.min(right)].absorb(twin);
            }
        }
    }

    pub fn classify(&mut self) {
        for finding in &mut self.findings {
            finding.class = finding.tally(&self.analysers).class();
        }
    }

    pub fn of_class(&self, class: Class) -> impl Iterator<Item = &Finding> {
        self.findings.iter().filter(move |found| found.class == class)
    }
}

impl Finding {
    pub fn new(seat: &str, number: usize, claim: String, evidence: Vec<Citation>) -> Self {
        Self {
            id: format!("{seat}:F-{number:03}"),
            label: Self::label_of(&claim),
            authors: vec![seat.to_owned()],
            merged: Vec::new(),
            claim,
            evidence,
            votes: Vec::new(),
            class: Class::WorkerUnique,
        }
    }

    pub fn label_of(claim: &str) -> String {
        format!("K-{}", &Digest::of(fold_name(&one_line(claim))).as_str()[..8])
    }

    /// The name under which other workers see it. It gives no hint of its author, and equal
    /// claims share it.
    pub fn label(&self) -> &str {
        &self.label
    }

    pub fn is_named(&self, label: &str) -> bool {
        self.label.eq_ignore_ascii_case(label)
    }

    fn is_disputed_by(&self, other: &Self) -> bool {
        let against = |vote: &Vote| other.is_by(&vote.seat) && vote.counts_as() == Stance::Disagree;
        self.votes.iter().any(against)
    }

    pub fn is_by(&self, seat: &str) -> bool {
        self.authors.iter().any(|author| author == seat)
    }

    /// Takes in a finding that says the same.
    fn absorb(&mut self, other: Self) {
        self.merged.push(other.id);
        self.merged.extend(other.merged);
        self.authors = self.authors.drain(..).chain(other.authors).unique().collect();
        for citation in other.evidence {
            if !self.evidence.contains(&citation) {
                self.evidence.push(citation);
            }
        }
        let votes = std::mem::take(&mut self.votes).into_iter().chain(other.votes);
        self.votes = votes.filter(|vote| !self.is_by(&vote.seat)).collect();
    }

    /// Each examiner's last word. An error never replaces a judgement, and of two votes in one
    /// round, which merging can leave, the more doubting one counts.
    pub fn standing_votes(&self) -> Vec<&Vote> {
        let rank = |vote: &Vote| {
            let stance = vote.counts_as();
            (stance != Stance::VerificationError, vote.round, std::cmp::Reverse(stance))
        };
        let mut by_seat = BTreeMap::<&str, &Vote>::new();
        for vote in self.votes.iter().filter(|vote| !self.is_by(&vote.seat)) {
            let held = by_seat.entry(&vote.seat).or_insert(vote);
            if rank(vote) > rank(held) {
                *held = vote;
            }
        }
        by_seat.into_values().collect()
    }

    pub fn tally(&self, analysers: &[String]) -> Tally {
        let votes = self.standing_votes();
        let with = |stances: &[Stance]| {
            votes.iter().filter(|vote| stances.contains(&vote.counts_as())).count()
        };
        let other_finders = self.authors.len().saturating_sub(1);
        Tally {
            support: other_finders + with(&[Stance::Agree, Stance::Supplement]),
            against: with(&[Stance::Disagree]),
            seats: other_finders + analysers.iter().filter(|seat| !self.is_by(seat)).count(),
        }
    }
}

impl Vote {
    /// Disagreement without counter-evidence is a claim that nobody can check.
    pub fn counts_as(&self) -> Stance {
        match self.stance {
            Stance::Disagree if !supported(&self.evidence) => Stance::VerificationError,
            stance => stance,
        }
    }
}

impl Tally {
    /// Whether another round could settle it.
    pub fn is_split(self) -> bool {
        self.against > 0 && (self.support > 0 || self.against * 2 <= self.seats)
    }

    /// The class once the last round is over.
    pub fn class(self) -> Class {
        match self {
            Self { support: 0, against: 0, .. } => Class::WorkerUnique,
            Self { support, seats, .. } if support == seats => Class::FullConsensus,
            Self { support, against, .. } if support > against => Class::PartialConsensus,
            // Its finder stands behind a claim too, so one more vote is needed to outweigh it.
            Self { support, against, seats }
                if against * 2 > seats && (support == 0 || against > support + 1) =>
            {
                Class::Refuted
            }
            _ => Class::Contested,
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::Stance::*;
    use super::citation::CitationStatus;
    use super::*;

    fn seats(count: usize) -> Vec<String> {
        (0..count).map(|seat| seat.to_string()).collect()
    }

    fn vote(seat: usize, round: usize, stance: Stance) -> Vote {
        let status = CitationStatus::Verified;
        let evidence = vec![Citation { path: "a".into(), line: 1, quote: "q".into(), status }];
        Vote { seat: seat.to_string(), round, stance, reason: String::new(), evidence }
    }

    fn finding(votes: Vec<Vote>) -> Finding {
        Finding { votes, ..Finding::new("0", 1, "claim".into(), Vec::new()) }
    }

    #[test]
    fn votes_give_the_five_classes() {
        for (stances, class, split) in [
            (&[][..], Class::WorkerUnique, false),
            (&[VerificationError], Class::WorkerUnique, false),
            (&[Agree, Supplement], Class::FullConsensus, false),
            (&[Agree, VerificationError], Class::PartialConsensus, false),
            (&[Agree, Agree, Disagree], Class::PartialConsensus, true),
            (&[Disagree], Class::Refuted, false),
            (&[Agree, Disagree, Disagree, Disagree], Class::Refuted, true),
            (&[Agree, Disagree], Class::Contested, true),
            (&[Disagree, VerificationError], Class::Contested, true),
        ] {
            let votes = (1..).zip(stances).map(|(seat, &stance)| vote(seat, 1, stance)).collect();
            let tally = finding(votes).tally(&seats(stances.len() + 1));
            assert_eq!((tally.class(), tally.is_split()), (class, split), "{stances:?}");
        }
    }

    #[test]
    fn disagreement_without_evidence_refutes_nothing() {
        let bare = Vote { evidence: Vec::new(), ..vote(1, 1, Disagree) };
        assert_eq!(finding(vec![bare]).tally(&seats(2)).class(), Class::WorkerUnique);
    }

    fn any_votes() -> impl Strategy<Value = Vec<Vote>> {
        let stance = prop::sample::select(vec![Agree, Disagree, Supplement, VerificationError]);
        let one = (0..5_usize, 1..4_usize, stance).prop_map(|(s, r, stance)| vote(s, r, stance));
        prop::collection::vec(one, 0..12)
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn the_order_of_votes_is_irrelevant(
            (votes, shuffled) in any_votes().prop_flat_map(|v| (Just(v.clone()), Just(v).prop_shuffle()))
        ) {
            prop_assert_eq!(finding(votes).tally(&seats(5)), finding(shuffled).tally(&seats(5)));
        }

        #[test]
        fn nobody_votes_for_themselves_or_twice(votes in any_votes()) {
            let others = votes.iter().filter(|vote| vote.seat != "0").cloned().collect();
            let tally = finding(votes).tally(&seats(5));
            prop_assert_eq!(tally, finding(others).tally(&seats(5)));
            prop_assert!(tally.support + tally.against <= tally.seats);
        }
    }
}
