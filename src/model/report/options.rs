//! Option selection: which candidates are thrown out, and how the rest are ranked.

use std::collections::BTreeMap;

use itertools::Itertools;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::{Display, VariantArray};

use super::accounting::{Account, AccountStatus};
use crate::model::brief::{Requirement, says_nothing};
use crate::model::finding::citation::{Citation, supported};
use crate::model::finding::{Analysis, Class, Finding, Tally};
use crate::model::roster::setup::Criterion;

pub const MAX_DIRECTIONS: usize = 3;
const FEASIBILITY_VOTES: usize = 2;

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

/// The writer's part.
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
}

impl Candidate {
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

impl Ranking {
    /// `candidates` is keyed by finding id. Each appraisal names its candidate by that id.
    pub fn new(
        analysis: &Analysis,
        candidates: &BTreeMap<String, Candidate>,
        appraisals: &[Appraisal],
        requirements: &[Requirement],
        chosen_weights: &BTreeMap<Criterion, u32>,
    ) -> Self {
        let weight =
            |it: Criterion| chosen_weights.get(&it).copied().unwrap_or(it.default_weight());
        let weights = Criterion::VARIANTS.iter().map(|&it| (it, weight(it))).collect();
        let mut ranking = Self { weights, directions: Vec::new(), rejected: Vec::new() };
        for finding in analysis.findings.iter().chain(&analysis.unsupported) {
            let Some(candidate) = candidates.get(&finding.id) else { continue };
            let is_on_it = |each: &&Appraisal| {
                each.candidate == finding.id || finding.merged.contains(&each.candidate)
            };
            let on_it = appraisals.iter().filter(is_on_it).cloned().collect_vec();
            let mut reasons = reasons_to_reject(finding, candidate, &on_it, analysis, requirements);
            // What one author admits holds for every candidate that is the same.
            let twins = finding.merged.iter().filter_map(|id| candidates.get(id));
            reasons.extend([candidate].into_iter().chain(twins).flat_map(Candidate::admissions));
            if reasons.is_empty() {
                ranking.directions.push(ranking.score(finding, candidate, on_it));
            } else {
                ranking.reject(&finding.id, candidate, reasons);
            }
            for (id, twin) in finding.merged.iter().filter_map(|id| candidates.get_key_value(id)) {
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

fn reasons_to_reject(
    finding: &Finding,
    candidate: &Candidate,
    appraisals: &[Appraisal],
    analysis: &Analysis,
    requirements: &[Requirement],
) -> Vec<String> {
    if !supported(&finding.evidence) {
        return vec!["no evidence: none of its quotes is in the code".to_owned()];
    }
    let addressed = candidate.accounting.iter().filter(|it| it.status == AccountStatus::Addressed);
    let meets = |id: &str| addressed.clone().any(|account| account.requirement == id);
    let missed = requirements.iter().filter(|requirement| !meets(&requirement.id));
    let mut reasons =
        missed.map(|each| format!("{}: {}", FlawKind::MissesRequirement, each.id)).collect_vec();
    // One analyser's word alone rules nothing out. It stays in the appraisal, for the person to see.
    let faults =
        appraisals.iter().flat_map(|each| each.faults.iter().map(move |fault| (&each.seat, fault)));
    let seconded = faults
        .unique_by(|(seat, fault)| (*seat, fault.kind))
        .duplicates_by(|(_, fault)| fault.kind);
    reasons.extend(seconded.map(|(_, fault)| format!("{}: {}", fault.kind, fault.detail)));
    let Tally { support, seats, .. } = finding.tally(&analysis.analysers);
    if support < FEASIBILITY_VOTES || finding.class == Class::Refuted {
        reasons.push(format!("too few votes for its feasibility: {support} of {seats}"));
    }
    reasons
}
