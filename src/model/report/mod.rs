//! Reports: the one source from which a run's Markdown and HTML are made.
//!
//! Doc comments on types that derive `JsonSchema` are the descriptions that workers read.

pub(crate) mod accounting;
pub(crate) mod ahead;
pub(crate) mod discovery;
pub(crate) mod error_analysis;
pub(crate) mod grounding;
pub(crate) mod improvements;
pub(crate) mod options;
pub(crate) mod planning;
pub(crate) mod research;
pub(crate) mod survey;
#[cfg(test)]
mod tests;

use itertools::Itertools;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::finding::{Analysis, Class};
use super::question::Question;
use super::verdict::Verdict;
use super::verdict::attempt::Attempt;

const MAX_QUESTIONS: usize = 8;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Report {
    pub summary: String,
    /// Put here by the tool, whole, whatever the writer made of it.
    pub analysis: Option<Analysis>,
    pub dissent: Vec<Dissent>,
    pub body: Body,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ahead: Option<Box<ahead::Ahead>>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub enum Body {
    Discovery(discovery::Discovery),
    ErrorAnalysis(error_analysis::ErrorAnalysis),
    Options(options::Ranking),
    Planning(Box<planning::Planning>),
    Stage(Box<Attempt>),
    /// The executor's try at a merge conflict. The summary says how it went.
    Merge {
        conflicts: Vec<String>,
    },
    Verification(Box<Verdict>),
    ProjectAnalysis(survey::ProjectAnalysis),
    FeatureAnalysis(survey::FeatureAnalysis),
    ImpactAnalysis(survey::ImpactAnalysis),
    Improvements(improvements::Improvements),
    Research(research::Research),
    Reply(research::ParticipantReply),
}

/// A writer's answer.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Written<B> {
    /// The result in two to four plain sentences, the conclusion first.
    pub summary: String,
    pub report: B,
    /// One entry for each finding whose class is `contested`.
    #[serde(default)]
    #[schemars(extend("needs" = "hasContested"))]
    pub dissent: Vec<Dissent>,
    /// At most 8, and only what the code cannot answer. Usually none.
    #[serde(default)]
    #[schemars(extend("needs" = "mayAsk"))]
    pub questions: Vec<Question>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Dissent {
    /// The finding's label.
    pub finding: String,
    /// What changes in your report if the other side is right.
    pub consequence: String,
}

impl Report {
    /// A report that the tool composes alone.
    pub fn new(summary: String, body: Body) -> Self {
        Self { summary, analysis: None, dissent: Vec::new(), body, ahead: None }
    }
}

impl<B> Written<B> {
    /// What every writer's answer must get right. `reframed` has the ids that need a successor.
    pub fn problems(&self, analysis: Option<&Analysis>, reframed: &[&str]) -> Vec<String> {
        let mut problems = Vec::new();
        if self.summary.trim().is_empty() {
            problems.push("`summary` is empty".to_owned());
        }
        for found in analysis.iter().flat_map(|analysis| analysis.of_class(Class::Contested)) {
            let is_on_it =
                |it: &Dissent| found.is_named(&it.finding) && !it.consequence.trim().is_empty();
            if !self.dissent.iter().any(is_on_it) {
                let label = found.label();
                problems.push(format!("the contested finding {label} has no entry in `dissent`"));
            }
        }
        if self.questions.len() > MAX_QUESTIONS {
            problems.push(format!(
                "there are more than {MAX_QUESTIONS} questions: keep those that matter most"
            ));
        }
        for (number, question) in (1..).zip(&self.questions) {
            let texts = [&question.text, &question.recommended, &question.reason];
            if texts.iter().any(|text| text.trim().is_empty()) || question.alternatives.is_empty() {
                problems.push(format!(
                    "question {number} needs its text, a recommended answer, the reason and an alternative"
                ));
            }
        }
        let replaced =
            self.questions.iter().filter_map(|question| question.replaces.as_deref()).collect_vec();
        for id in reframed.iter().filter(|id| !replaced.contains(id)) {
            problems.push(format!(
                "the person asked for {id} to be reframed, and no question `replaces` it"
            ));
        }
        problems
    }
}
