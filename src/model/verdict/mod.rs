//! The verdict on one tree. It follows from the evidence; no worker's word sets it.

pub(crate) mod attempt;
pub(crate) mod challenge;
pub(crate) mod check;
pub(crate) mod condition;
pub(crate) mod experiment;
pub(crate) mod leak;
pub(crate) mod review;
pub(crate) mod split;
pub(crate) mod test_change;
#[cfg(test)]
mod tests;

use serde::{Deserialize, Serialize};
use strum::Display;

use self::attempt::{Assessment, Problem};
use self::experiment::Basis;
use super::finding::citation::Citation;
use super::id::{Digest, ObjectId, StageNumber};
use super::phase::Phase;
use super::question::Question;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Verdict {
    pub result: Outcome,
    /// Set if it is on one stage's commit, and not on the task branch.
    pub stage: Option<StageNumber>,
    pub base: ObjectId,
    pub head: ObjectId,
    pub tree: ObjectId,
    /// The digest of the approval under which it was given.
    pub approval: Digest,
    /// For a blocked result.
    pub return_to: Option<Phase>,
    pub requirements: Vec<RequirementEvidence>,
    /// Its problems are the blockers.
    #[serde(flatten)]
    pub assessment: Assessment,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Outcome {
    Accepted,
    ConditionalAccept,
    Blocked,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct RequirementEvidence {
    pub id: String,
    pub text: String,
    pub stages: Vec<StageNumber>,
    pub commits: Vec<ObjectId>,
    /// The labels of the checks that passed.
    pub checks: Vec<String>,
    pub citations: Vec<Citation>,
    /// Unset if neither a check nor a reviewer has looked at it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub basis: Option<Basis>,
}

impl Verdict {
    pub fn accepts(&self) -> bool {
        self.result == Outcome::Accepted
    }
}

impl Outcome {
    pub fn of(problems: &[Problem], open_conditions: &[Question]) -> Self {
        match (problems, open_conditions) {
            ([], []) => Self::Accepted,
            ([], _) => Self::ConditionalAccept,
            _ => Self::Blocked,
        }
    }
}

pub fn phase_to_return_to(problems: &[Problem]) -> Option<Phase> {
    let replan =
        |problem: &Problem| matches!(problem, Problem::Finding(found) if found.needs_new_plan);
    match problems {
        [] => None,
        _ if problems.iter().any(replan) => Some(Phase::Planning),
        _ => Some(Phase::Implementation),
    }
}
