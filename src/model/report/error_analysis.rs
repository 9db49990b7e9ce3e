//! Error analysis: from a symptom to its possible causes, and how they chain.

use itertools::Itertools;
use petgraph::algo::is_cyclic_directed;
use petgraph::graph::DiGraph;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::Display;

use super::accounting::{self, Account};
use crate::model::brief::Requirement;
use crate::model::finding::citation::{Citation, is_span_of, supported};
use crate::model::finding::{Analysis, Class};
use crate::model::phase::Phase;
use crate::model::question::{Blocks, Question};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ErrorAnalysis {
    #[serde(flatten)]
    pub diagnosis: Diagnosis,
    pub next_phase: AfterErrorAnalysis,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Diagnosis {
    /// The words in which the brief describes what is wrong, copied exactly.
    pub symptom: String,
    /// What is missing to reproduce it.
    #[serde(default)]
    pub reproduction_gaps: Vec<String>,
    /// The likeliest first.
    pub causes: Vec<Cause>,
    /// Every requirement exactly once.
    pub accounting: Vec<Account>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Cause {
    /// RC-1, RC-2 and so on.
    pub id: String,
    /// The labels of the findings that show it. The first states the cause, and the others support it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub findings: Vec<String>,
    /// Empty if it has `findings`: the program takes their words.
    #[serde(default)]
    #[schemars(extend("needs" = "nothingRefuted"))]
    pub claim: String,
    /// Empty if it has `findings`: the program takes their evidence.
    #[serde(default)]
    #[schemars(extend("needs" = "nothingRefuted"))]
    pub evidence: Vec<Citation>,
    /// What was looked at that could have shown it false, and what that showed.
    pub checked_against: String,
    pub confidence: Confidence,
    /// An experiment whose result would rule it out.
    pub how_to_disprove: String,
    /// Ids of the causes of which this one is only an effect.
    #[serde(default)]
    pub downstream_of: Vec<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, Display, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Confidence {
    High,
    Medium,
    Low,
}

/// `error-analysis` only if the cause cannot be told without a person's answer.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum AfterErrorAnalysis {
    ImplementationOptionSelection,
    ErrorAnalysis,
}

impl ErrorAnalysis {
    pub fn next(&self) -> Phase {
        match self.next_phase {
            AfterErrorAnalysis::ImplementationOptionSelection => Phase::OptionSelection,
            AfterErrorAnalysis::ErrorAnalysis => Phase::ErrorAnalysis,
        }
    }

    /// What is wrong with the phase that it names as the next.
    pub fn problems(&self, questions: &[Question]) -> Vec<String> {
        let waits = questions.iter().any(|question| question.blocks == Blocks::NextPhase);
        let problem = match self.next() {
            Phase::ErrorAnalysis if !waits => {
                "another error analysis needs something new: ask a question that blocks `next-phase`"
            }
            Phase::OptionSelection if self.diagnosis.causes.is_empty() => "`causes` is empty",
            _ => return Vec::new(),
        };
        vec![problem.to_owned()]
    }
}

impl Cause {
    /// Takes its words and evidence from its findings, so that it cannot be a refuted claim in
    /// other words. Only where nothing was refuted may it stand on the writer's own word.
    fn ground(&mut self, analysis: &Analysis) -> Result<(), String> {
        let standing = analysis.findings.iter().filter(|found| found.class != Class::Refuted);
        let named = |label: &String| {
            let found = standing.clone().find(|found| found.is_named(label));
            found.ok_or_else(|| format!("{} rests on {label}, which is not in `findings`", self.id))
        };
        let mut found: Vec<_> = self.findings.iter().unique().map(named).try_collect()?;
        if found.is_empty() && analysis.of_class(Class::Refuted).next().is_none() {
            let is_stated = supported(&self.evidence) && !self.claim.trim().is_empty();
            return is_stated.then_some(()).ok_or_else(|| {
                format!("{} needs `findings`, or a claim with a quote that is in its file", self.id)
            });
        }
        if found.is_empty() {
            let shares_a_line = |it: &Citation| self.evidence.iter().any(|own| own.overlaps(it));
            found.extend(standing.filter(|found| found.evidence.iter().any(shares_a_line)));
        }
        let first =
            found.first().ok_or_else(|| format!("{} names no label of `findings`", self.id))?;
        let evidence = found.iter().flat_map(|found| &found.evidence).filter(|it| it.holds());
        self.claim = first.claim.clone();
        self.evidence = evidence.unique_by(|it| (&it.path, it.line)).cloned().collect();
        self.findings = found.iter().map(|found| found.label().to_owned()).collect();
        Ok(())
    }
}

impl Diagnosis {
    /// Fills in each cause from its findings, and returns what must be repaired.
    pub fn complete(
        &mut self,
        brief: &str,
        requirements: &[Requirement],
        analysis: &Analysis,
    ) -> Vec<String> {
        let mut problems = accounting::problems(&self.accounting, requirements);
        if !is_span_of(&self.symptom, brief) {
            problems.push("`symptom` is not in the brief: copy its words exactly".to_owned());
        }
        problems.extend(self.causes.iter_mut().filter_map(|cause| cause.ground(analysis).err()));
        problems.extend(self.link_problems());
        problems
    }

    fn link_problems(&self) -> Vec<String> {
        let ids = self.causes.iter().map(|cause| &cause.id).collect_vec();
        let mut problems =
            ids.iter().duplicates().map(|id| format!("two causes have the id {id}")).collect_vec();
        let mut links = Vec::new();
        for (from, Cause { id, downstream_of, .. }) in self.causes.iter().enumerate() {
            for upstream in downstream_of {
                match ids.iter().position(|id| *id == upstream) {
                    Some(to) => links.push((from, to)),
                    None => problems
                        .push(format!("{id} is downstream of {upstream}, which is no cause")),
                }
            }
        }
        if is_cyclic_directed(&DiGraph::<(), (), usize>::from_edges(links)) {
            problems.push("the `downstreamOf` links form a cycle".to_owned());
        }
        problems
    }
}
