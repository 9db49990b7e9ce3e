//! What one phase has already worked out for the phases after it.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::error_analysis::Diagnosis;
use super::options::{Comparison, Ranking, Slate};
use crate::model::id::Digest;

/// A later phase takes its part from here, and calls models only if that is missing.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Ahead {
    /// Over what the person had said and chosen. Once that changes, none of this is used.
    pub basis: Digest,
    pub diagnosis: Option<Part<Diagnosis>>,
    pub slate: Option<Slate>,
    pub comparison: Option<Part<Comparison>>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Part<B> {
    /// This part's result in two or three plain sentences, the conclusion first.
    pub summary: String,
    #[serde(flatten)]
    pub report: B,
}

impl Part<Comparison> {
    /// The comparison of `ranking`, if no writer is needed for it: `written` is for the same
    /// order, or there is nothing to compare.
    pub fn known(written: Option<&Self>, ranking: &Ranking) -> Option<Self> {
        if let Some(written) = written.filter(|it| it.report.is_of(ranking)) {
            return Some(written.clone());
        }
        let [only] = &ranking.directions[..] else { return None };
        let summary = format!("One direction stands: {}", only.candidate.title);
        Comparison::of_one(only).map(|report| Self { summary, report })
    }
}
