//! Findings and the votes on them. Only the tool counts.

pub(crate) mod citation;
mod tally;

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
    /// The provider of each seat. A seat that is not here is named after its provider.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub providers: BTreeMap<String, String>,
    /// Whether an earlier phase made it, and has it in its own report.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_carried: bool,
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
    /// What its first finder said to the objections.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reply: Option<Vote>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Vote {
    pub seat: String,
    pub round: usize,
    pub stance: Stance,
    pub reason: String,
    pub evidence: Vec<Citation>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub experiment: Option<Experiment>,
}

/// A voter's script that tests a claim, and what came of it when the tool ran it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Experiment {
    pub script: String,
    /// Whether it passed, which says that the claim is true.
    pub holds: bool,
    /// If it failed: the name of its output among the clone's local files.
    pub output: Option<String>,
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

    /// Adds what a later analysis came to. Its word on a finding replaces the earlier one.
    pub fn take_in(&mut self, later: Self) {
        self.findings.retain(|found| later.find(found.label()).is_none());
        self.findings.extend(later.findings);
        self.analysers = self.analysers.drain(..).chain(later.analysers).unique().collect();
        self.providers.extend(later.providers);
        self.remarks = self.remarks.drain(..).chain(later.remarks).unique().collect();
        let symptoms = self.symptoms.drain(..).chain(later.symptoms);
        self.symptoms = symptoms.unique_by(|it| it.command.clone()).collect();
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

    pub fn reply(&mut self, label: &str, reply: Vote) {
        if let Some(found) = self.findings.iter_mut().find(|found| found.is_named(label)) {
            found.reply = Some(reply);
        }
    }

    /// For the report of a later phase.
    pub fn carried(self) -> Self {
        Self { is_carried: true, inputs: None, ..self }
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
            reply: None,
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

    /// Those that came with the standing votes and the finder's reply.
    pub fn experiments(&self) -> impl Iterator<Item = &Experiment> {
        let votes = self.standing_votes().into_iter().chain(&self.reply);
        votes.filter_map(|vote| vote.experiment.as_ref())
    }

    pub fn is_withdrawn(&self) -> bool {
        self.reply.as_ref().is_some_and(|reply| reply.counts_as() == Stance::Disagree)
    }

    /// Whether an experiment went against it, and its finder accepts that.
    pub fn is_disproved(&self) -> bool {
        self.is_withdrawn() && self.experiments().any(|it| !it.holds)
    }
}

impl Vote {
    /// An objection needs a true quote or an experiment that failed. If its own experiment passed,
    /// it has confirmed the claim.
    pub fn counts_as(&self) -> Stance {
        match (self.stance, self.experiment.as_ref().map(|it| it.holds)) {
            (Stance::Disagree, Some(true)) => Stance::Agree,
            (Stance::Disagree, None) if !supported(&self.evidence) => Stance::VerificationError,
            (stance, _) => stance,
        }
    }
}
