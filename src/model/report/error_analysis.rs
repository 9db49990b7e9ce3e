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
use crate::model::phase::Phase;
use crate::model::question::{Blocks, Question};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ErrorAnalysis {
    /// The words in which the brief describes what is wrong, copied exactly.
    pub symptom: String,
    /// What is missing to reproduce it.
    #[serde(default)]
    pub reproduction_gaps: Vec<String>,
    /// The likeliest first.
    pub causes: Vec<Cause>,
    /// Every requirement exactly once.
    pub accounting: Vec<Account>,
    pub next_phase: AfterErrorAnalysis,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Cause {
    /// RC-1, RC-2 and so on.
    pub id: String,
    pub claim: String,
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

    pub fn problems(
        &self,
        brief: &str,
        requirements: &[Requirement],
        questions: &[Question],
    ) -> Vec<String> {
        let mut problems = accounting::problems(&self.accounting, requirements);
        if !is_span_of(&self.symptom, brief) {
            problems.push("`symptom` is not in the brief: copy its words exactly".to_owned());
        }
        let waits = questions.iter().any(|question| question.blocks == Blocks::NextPhase);
        match self.next() {
            Phase::ErrorAnalysis if !waits => problems.push(
                "another error analysis needs something new: ask a question that blocks `next-phase`".to_owned(),
            ),
            Phase::OptionSelection if self.causes.is_empty() => problems.push("`causes` is empty".to_owned()),
            _ => {}
        }
        for cause in self.causes.iter().filter(|cause| !supported(&cause.evidence)) {
            problems.push(format!("no quote of {} is in the file that it cites", cause.id));
        }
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
