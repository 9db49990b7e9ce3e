//! Option selection: which candidates are thrown out, and how the rest are ranked.

use std::collections::BTreeMap;

use itertools::Itertools;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::{Display, VariantArray};

use super::accounting::{self, Account, AccountStatus, exactly_once};
use crate::model::brief::{Requirement, says_nothing};
use crate::model::finding::citation::{Citation, supported};
use crate::model::finding::{Analysis, Class, Finding};
use crate::model::roster::setup::Criterion;

pub const MAX_DIRECTIONS: usize = 3;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Candidate {
    pub title: String,
    /// How it works. No file lists, stages or commands.
    pub mechanism: String,
    /// Which parts of the system change, and which stay as they are.
    pub boundary: String,
    /// What must stay true.
    #[serde(default)]
    pub invariants: Vec<String>,
    /// Every requirement exactly once, with how this candidate meets it.
    #[schemars(extend("needs" = "requirements"))]
    #[serde(default)]
    pub accounting: Vec<Account>,
    /// The code that shows it can be done this way.
    pub evidence: Vec<Citation>,
    /// Only if it would lose data, open a security hole or break users.
    pub safety_blocker: Option<String>,
    /// Only if whether it can work at all hangs on a fact that you could not establish.
    pub open_critical_fact: Option<String>,
}

/// Each from 1 to 5, where 5 is always best: the best fit, the least risk, the lowest cost.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Scores {
    pub requirement_fit: u8,
    pub architecture_fit: u8,
    pub change_locality: u8,
    pub implementation_complexity: u8,
    pub correctness_risk: u8,
    pub reversibility: u8,
    pub verification_cost: u8,
    pub rollout_cost: u8,
}

/// One analyser's view of one candidate.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Appraisal {
    /// The candidate's label.
    pub candidate: String,
    #[serde(default)]
    #[schemars(skip)]
    pub seat: String,
    pub scores: Scores,
    /// The strongest reason not to choose it, in a sentence.
    pub against: String,
    /// Only faults that rule it out. Usually empty.
    #[serde(default)]
    pub faults: Vec<Flaw>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Flaw {
    pub kind: FlawKind,
    pub detail: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize, Display, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum FlawKind {
    MissesRequirement,
    ContradictsRequirement,
    Unrequested,
    SafetyBlocker,
    OpenCriticalFact,
}

/// The candidates, with the votes and scores from which they are ranked.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Slate {
    /// Each candidate as a finding: that it can be built as described.
    pub analysis: Analysis,
    /// By the id of that finding.
    pub candidates: BTreeMap<String, Candidate>,
    /// Each names its candidate by that id.
    pub appraisals: Vec<Appraisal>,
    /// Those that the candidates account for. None if they were yet to be drafted.
    pub requirements: Vec<Requirement>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Ranking {
    pub weights: BTreeMap<Criterion, u32>,
    /// Best first.
    pub directions: Vec<Direction>,
    pub rejected: Vec<Rejected>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Direction {
    /// The id of its finding, which holds the votes on its feasibility.
    pub id: String,
    pub label: String,
    #[serde(flatten)]
    pub candidate: Candidate,
    /// The mean over its appraisals.
    pub scores: BTreeMap<Criterion, f64>,
    /// The weighted mean, from 1 to 5.
    pub total: f64,
    pub counter_evidence: String,
    pub appraisals: Vec<Appraisal>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Rejected {
    pub id: String,
    pub title: String,
    pub reasons: Vec<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Comparison {
    /// One entry for each ranked direction.
    pub directions: Vec<CounterEvidence>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct CounterEvidence {
    pub label: String,
    /// The strongest reason not to choose it, of all that the analysers gave.
    pub counter_evidence: String,
    /// Every requirement exactly once, with how this direction meets it.
    #[schemars(extend("needs" = "mustAccount"))]
    #[serde(default)]
    pub accounting: Vec<Account>,
}

impl Comparison {
    /// `None` if the direction has yet to be held against the requirements.
    pub fn of_one(only: &Direction) -> Option<Self> {
        let entry = CounterEvidence {
            label: only.label.clone(),
            counter_evidence: only.appraisals.iter().map(|it| &it.against).unique().join(" "),
            accounting: Vec::new(),
        };
        (!only.candidate.accounting.is_empty()).then(|| Self { directions: vec![entry] })
    }

    pub fn is_of(&self, ranking: &Ranking) -> bool {
        let labels = self.directions.iter().map(|it| it.label.to_uppercase());
        labels.eq(ranking.directions.iter().map(|it| it.label.to_uppercase()))
    }

    /// Puts its entries in the order of `ranking`, and returns what must be repaired.
    pub fn complete(&mut self, ranking: &Ranking, requirements: &[Requirement]) -> Vec<String> {
        let labels = ranking.directions.iter().map(|each| each.label.as_str());
        let rank = |it: &CounterEvidence| {
            labels.clone().position(|label| label.eq_ignore_ascii_case(&it.label))
        };
        self.directions.retain(|it| rank(it).is_some());
        self.directions.sort_by_key(rank);
        let named = self.directions.iter().map(|each| each.label.as_str());
        let mut problems = exactly_once("directions", named, labels.clone());
        if ranking.directions.iter().any(|it| it.candidate.accounting.is_empty()) {
            for CounterEvidence { label, accounting, .. } in &self.directions {
                let found = accounting::problems(accounting, requirements);
                problems.extend(found.iter().map(|problem| format!("for {label}, {problem}")));
            }
        }
        problems
    }
}

impl Candidate {
    fn misses(&self, requirements: &[Requirement]) -> Vec<String> {
        let addressed = self.accounting.iter().filter(|it| it.status == AccountStatus::Addressed);
        let meets = |id: &str| addressed.clone().any(|account| account.requirement == id);
        let missed = requirements.iter().filter(|requirement| !meets(&requirement.id));
        missed.map(|each| format!("{}: {}", FlawKind::MissesRequirement, each.id)).collect()
    }

    /// The faults that its own author names.
    fn admissions(&self) -> impl Iterator<Item = String> {
        let fields = [
            (FlawKind::SafetyBlocker, &self.safety_blocker),
            (FlawKind::OpenCriticalFact, &self.open_critical_fact),
        ];
        fields.into_iter().filter_map(|(kind, text)| {
            // Models write "None" or "N/A" where null is meant.
            let text = text.as_deref().filter(|text| !says_nothing(text))?;
            Some(format!("{kind}: {text}"))
        })
    }
}

impl Scores {
    fn of(self, criterion: Criterion) -> u8 {
        match criterion {
            Criterion::RequirementFit => self.requirement_fit,
            Criterion::ArchitectureFit => self.architecture_fit,
            Criterion::ChangeLocality => self.change_locality,
            Criterion::ImplementationComplexity => self.implementation_complexity,
            Criterion::CorrectnessRisk => self.correctness_risk,
            Criterion::Reversibility => self.reversibility,
            Criterion::VerificationCost => self.verification_cost,
            Criterion::RolloutCost => self.rollout_cost,
        }
    }

    pub fn are_in_range(self) -> bool {
        Criterion::VARIANTS.iter().all(|criterion| (1..=5).contains(&self.of(*criterion)))
    }
}

impl Slate {
    /// Keeps the candidate, and returns the finding under which it is voted on.
    pub fn enter(&mut self, seat: &str, number: usize, mut candidate: Candidate) -> Finding {
        candidate.accounting.retain(|_| !self.requirements.is_empty());
        let claim = format!("{}: {}", candidate.title, candidate.mechanism);
        let mut finding = Finding::new(seat, number, claim, candidate.evidence.clone());
        finding.id = format!("{seat}:D-{number:03}");
        self.candidates.insert(finding.id.clone(), candidate);
        finding
    }

    pub fn is_candidate(&self, finding: &Finding) -> bool {
        self.candidates.contains_key(&finding.id)
    }

    /// `appraisal` names its candidate by label. It replaces the same seat's earlier one.
    pub fn appraise(&mut self, appraisal: Appraisal) {
        let Some(found) = self.analysis.find(&appraisal.candidate) else { return };
        self.appraisals.retain(|it| it.candidate != found.id || it.seat != appraisal.seat);
        self.appraisals.push(Appraisal { candidate: found.id.clone(), ..appraisal });
    }

    pub fn appraisals_of<'a>(&'a self, found: &'a Finding) -> impl Iterator<Item = &'a Appraisal> {
        let is_on_it =
            |it: &&Appraisal| it.candidate == found.id || found.merged.contains(&it.candidate);
        self.appraisals.iter().filter(is_on_it)
    }

    /// Whether a hearing could change its fate: the votes are split, or one side finds a fault.
    pub fn is_disputed(&self, finding: &Finding) -> bool {
        let is_faulted = self.appraisals_of(finding).any(|each| !each.faults.is_empty());
        (is_faulted || self.analysis.tally(finding).is_split())
            && self.reasons_to_reject(finding).is_empty()
    }

    /// The findings proper, and apart from them the candidates, if there are any.
    pub fn divide(mut self) -> (Analysis, Option<Self>) {
        let (mut analysis, candidates) = (self.analysis.clone(), &self.candidates);
        let is_candidate = |found: &Finding| candidates.contains_key(&found.id);
        analysis.findings.retain(|found| !is_candidate(found));
        analysis.unsupported.retain(|found| !is_candidate(found));
        self.analysis.findings.retain(is_candidate);
        self.analysis.unsupported.retain(is_candidate);
        (self.analysis.remarks, self.analysis.symptoms) = Default::default();
        (analysis, (!self.candidates.is_empty()).then_some(self))
    }

    fn reasons_to_reject(&self, finding: &Finding) -> Vec<String> {
        let Some(candidate) = self.candidates.get(&finding.id) else { return Vec::new() };
        if !supported(&finding.evidence) {
            return vec!["no evidence: none of its quotes is in the code".to_owned()];
        }
        let mut reasons = candidate.misses(&self.requirements);
        // What one author admits holds for every candidate that is the same.
        let twins = finding.merged.iter().filter_map(|id| self.candidates.get(id));
        reasons.extend([candidate].into_iter().chain(twins).flat_map(Candidate::admissions));
        // One side's word rules nothing out. It stays in the appraisal, for the person to see.
        let faults = self.appraisals_of(finding);
        let faults = faults.flat_map(|it| it.faults.iter().map(move |fault| (&*it.seat, fault)));
        let faults = faults.collect_vec();
        for (_, Flaw { kind, detail }) in faults.iter().unique_by(|(_, fault)| fault.kind) {
            let seats = faults.iter().filter(|(_, it)| it.kind == *kind).map(|(seat, _)| *seat);
            if self.analysis.are_independent(&seats.collect_vec()) {
                reasons.push(format!("{kind}: {detail}"));
            }
        }
        if finding.class == Class::Refuted {
            reasons.push("refuted: it cannot be built as described".to_owned());
        }
        reasons
    }

    pub fn ranking(&self, chosen_weights: &BTreeMap<Criterion, u32>) -> Ranking {
        let weight =
            |it: Criterion| chosen_weights.get(&it).copied().unwrap_or(it.default_weight());
        let weights = Criterion::VARIANTS.iter().map(|&it| (it, weight(it))).collect();
        let mut ranking = Ranking { weights, directions: Vec::new(), rejected: Vec::new() };
        for finding in self.analysis.findings.iter().chain(&self.analysis.unsupported) {
            let Some(candidate) = self.candidates.get(&finding.id) else { continue };
            let reasons = self.reasons_to_reject(finding);
            if reasons.is_empty() {
                let appraisals = self.appraisals_of(finding).cloned().collect();
                ranking.directions.push(ranking.score(finding, candidate, appraisals));
            } else {
                ranking.reject(&finding.id, candidate, reasons);
            }
            for (id, twin) in
                finding.merged.iter().filter_map(|id| self.candidates.get_key_value(id))
            {
                ranking.reject(id, twin, vec![format!("the same as {}", finding.id)]);
            }
        }
        let directions = &mut ranking.directions;
        directions.sort_by(|a, b| b.total.total_cmp(&a.total).then_with(|| a.label.cmp(&b.label)));
        for outranked in directions.split_off(directions.len().min(MAX_DIRECTIONS)) {
            let reason = format!("outranked, with a score of {:.2}", outranked.total);
            ranking.reject(&outranked.id, &outranked.candidate, vec![reason]);
        }
        ranking
    }
}

impl Ranking {
    /// Takes in the writer's comparison, and rejects a direction that it finds to miss a requirement.
    pub fn adopt(&mut self, comparison: &Comparison, requirements: &[Requirement]) {
        let directions = std::mem::take(&mut self.directions);
        for (mut direction, entry) in directions.into_iter().zip(&comparison.directions) {
            direction.counter_evidence.clone_from(&entry.counter_evidence);
            if direction.candidate.accounting.is_empty() {
                direction.candidate.accounting.clone_from(&entry.accounting);
            }
            match direction.candidate.misses(requirements) {
                missed if missed.is_empty() => self.directions.push(direction),
                missed => self.reject(&direction.id, &direction.candidate, missed),
            }
        }
    }

    fn reject(&mut self, id: &str, candidate: &Candidate, reasons: Vec<String>) {
        self.rejected.push(Rejected { id: id.to_owned(), title: candidate.title.clone(), reasons });
    }

    fn score(
        &self,
        finding: &Finding,
        candidate: &Candidate,
        appraisals: Vec<Appraisal>,
    ) -> Direction {
        let mean = |criterion: Criterion| {
            let sum: f64 = appraisals.iter().map(|each| f64::from(each.scores.of(criterion))).sum();
            sum / appraisals.len().max(1) as f64
        };
        let weighted: f64 =
            self.weights.iter().map(|(&each, &weight)| mean(each) * f64::from(weight)).sum();
        Direction {
            id: finding.id.clone(),
            label: finding.label().to_owned(),
            candidate: candidate.clone(),
            scores: self.weights.keys().map(|&criterion| (criterion, mean(criterion))).collect(),
            total: weighted / self.weights.values().copied().map(f64::from).sum::<f64>().max(1.0),
            counter_evidence: String::new(),
            appraisals,
        }
    }
}
