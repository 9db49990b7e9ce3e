//! What a discussion's participants hand back.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::model::finding::citation::Citation;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Research {
    /// Ways to go that differ in what the person gets. At most 4; none if there is no real choice.
    #[serde(default)]
    pub alternatives: Vec<Alternative>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Alternative {
    pub title: String,
    /// What the person gains by it.
    pub gain: String,
    /// What it costs or puts at risk.
    pub cost: String,
}

/// One participant's answer to the person. Nobody has examined it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct ParticipantReply {
    /// The answer first, then its reasons, in a short paragraph.
    pub answer: String,
    /// For each thing that you say about the code.
    #[serde(default)]
    pub evidence: Vec<Citation>,
}
