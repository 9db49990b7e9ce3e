//! The verdict on one tree. It follows from the evidence; no worker's word sets it.

use itertools::Itertools;
use serde::{Deserialize, Serialize};
use strum::Display;

use super::attempt::{Assessment, Problem};
use super::citation::Citation;
use super::id::{Digest, ObjectId};
use super::phase::Phase;
use super::plan::StageNumber;
use super::question::{Blocks, Question, QuestionKind};
use super::review::Condition;
use super::test_changes::{Kind, TestChange};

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

/// A verifier's condition, as the question that a person answers.
pub fn condition_question(condition: &Condition) -> Question {
    Question {
        kind: QuestionKind::DataPoint,
        ..Question::decision(
            Blocks::Verdict,
            condition.condition.clone(),
            "Yes, I have checked this, and it holds.",
            &format!("The evidence needed: {}", condition.evidence_needed),
            "No, it does not hold.",
        )
    }
}

/// Passing checks mean little once an agent has removed tests, so a person is asked about that.
pub fn lost_tests_question(changes: &[TestChange]) -> Option<Question> {
    let lost = changes.iter().filter(|change| change.kind != Kind::Changed).join("; ");
    (!lost.is_empty()).then(|| {
        Question::decision(
            Blocks::Verdict,
            format!("The executor deleted or skipped tests. Is that what you want? {lost}"),
            "No, keep the tests.",
            "A check cannot fail on a test that does not run.",
            "Yes, they may go.",
        )
    })
}

/// Whether an answer is a plain yes. Anything else is not consent.
pub fn consents(answer: &str) -> bool {
    let first = answer.split(|c: char| !c.is_alphanumeric()).find(|word| !word.is_empty());
    first.is_some_and(|word| ["yes", "y", "ok", "네", "예"].contains(&word.to_lowercase().as_str()))
}
