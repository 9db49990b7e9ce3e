//! One attempt at a stage, and the problems that keep a change from being accepted.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::check::{CheckResult, CheckStatus};
use super::experiment::{Experiment, Experiments, Hunk, Hypothesis};
use super::leak::Leak;
use super::review::{Objection, Review};
use super::test_change::TestChange;
use crate::model::finding::citation::places;
use crate::model::id::{Digest, ObjectId, StageNumber};
use crate::model::text::{listing, one_line};

/// The executor's answer.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Handover {
    /// What you changed and why, in a few sentences. Later stages and the commit message get this.
    pub summary: String,
    /// Paths outside the stage's files without which it cannot be done. Usually empty.
    #[serde(default)]
    #[schemars(extend("needs" = "stage"))]
    pub needs_scope: Vec<String>,
    /// Only if the work cannot be done as planned: why not.
    pub plan_is_wrong: Option<String>,
    /// The remarks for which you changed nothing. Usually empty.
    #[serde(default)]
    #[schemars(extend("needs" = "remarks"))]
    pub declined: Vec<Declined>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Declined {
    /// Its label.
    pub remark: String,
    /// Your answer to its author, in a sentence or two.
    pub reason: String,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Attempt {
    pub stage: StageNumber,
    pub by: Hand,
    pub start: ObjectId,
    pub head: ObjectId,
    /// The tree of the working files at its end. It differs from `head`'s if work is uncommitted.
    pub left: ObjectId,
    /// Whether the tool made `head`, and so may amend it.
    pub own_commit: bool,
    pub summary: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub declined: Vec<Declined>,
    #[serde(flatten)]
    pub assessment: Assessment,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Hand {
    Executor,
    /// The executor's last work, judged again with no new call to it.
    Recheck,
    Person,
}

/// What scope, checks and verifiers made of a change.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Assessment {
    /// None means that the change is good.
    pub problems: Vec<Problem>,
    pub checks: Vec<CheckResult>,
    pub review: Option<Review>,
    pub test_changes: Vec<TestChange>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub experiments: Option<Experiments>,
    /// A digest of the problems and their output, by which a repeat of them is known.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub failure: Option<Digest>,
    /// What a person should know, though it blocks nothing.
    pub notices: Vec<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, thiserror::Error)]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub enum Problem {
    #[error("nothing is committed yet")]
    NothingCommitted,
    #[error("uncommitted changes in {}", listing(.paths))]
    Uncommitted { paths: Vec<String> },
    #[error("changes outside the approved scope: {}", listing(.paths))]
    OutOfScope { paths: Vec<String> },
    #[error("the executor needs files outside the approved scope: {}", listing(.paths))]
    NeedsScope { paths: Vec<String> },
    #[error("the executor says that the plan is wrong: {}", one_line(.reason))]
    PlanIsWrong { reason: String },
    /// One of the user's hooks refused the commit; `output` names its local log.
    #[error("a commit hook refused the commit")]
    CommitRefused { output: String },
    /// A hook staged these files, or changed them and refused. Its edits are undone.
    #[error("a git hook changes files outside the approved scope: {}", listing(.paths))]
    HookNeedsScope { paths: Vec<String> },
    #[error("a git hook stages private files, which git must be made to ignore: {}", listing(.paths))]
    HookStagesPrivate { paths: Vec<String> },
    #[error("the work lies in another repository, which no commit of this one can hold: {}", listing(.paths))]
    InOtherRepository { paths: Vec<String> },
    /// A hook refused every message that the tool can write, which the executor cannot change.
    #[error("a commit hook refused the message; `commitMessage` in the project file sets its form")]
    MessageRefused { output: String },
    #[error("a directive came after the executor had begun, and the work must follow it")]
    Redirected,
    /// Tests were deleted or skipped, and the answer to this question is not a yes.
    #[error("tests were deleted or skipped, and your answer to {question} is not a yes")]
    TestsLost { question: String },
    /// A person answered no to a condition of the verdict on this content.
    #[error("you said no to {question}: {text}")]
    ConditionRefused { question: String, text: String },
    /// The executor's change was not committed, as it adds something private.
    #[error("{0}")]
    Secret(Leak),
    #[error("the check `{}` {}", one_line(&.0.label), how_it_failed(.0.status))]
    Check(CheckResult),
    /// An experiment refuted what it had to show.
    #[error("{}", refutation(.0))]
    Experiment(Experiment),
    #[error("{}", one_line(&format!("{}: {} ({})", .0.id, .0.claim, places(&.0.evidence).join(", "))))]
    Finding(Objection),
}

/// The words by which a notice tells of attempts that were replaced.
pub const AT_FIRST: &str = "was not accepted at first";

pub fn is_setback_notice(notice: &str) -> bool {
    notice
        .strip_prefix("Stage ")
        .and_then(|it| it.split_once(' '))
        .is_some_and(|(_, rest)| rest.starts_with(AT_FIRST))
}

impl Assessment {
    /// The notices that follow from its checks and its changes to tests.
    pub fn notices_of_checks(&self) -> Vec<String> {
        let checks = self.checks.iter().filter_map(CheckResult::notice);
        checks.chain(self.test_changes.iter().map(TestChange::notice)).collect()
    }

    pub fn untested(&self) -> &[Hunk] {
        self.experiments.as_ref().map_or(&[], |found| &found.untested)
    }

    pub fn untried(&self) -> &[Hunk] {
        self.experiments.as_ref().map_or(&[], |found| &found.untried_hunks)
    }
}

impl Attempt {
    pub fn is_done(&self) -> bool {
        self.assessment.problems.is_empty()
    }

    /// Whether another call to the executor could help.
    pub fn is_fixable(&self) -> bool {
        self.assessment.problems.iter().any(Problem::is_the_executors) && !self.asks_person()
    }

    pub fn asks_person(&self) -> bool {
        let asks =
            |it: &Problem| matches!(it, Problem::NeedsScope { .. } | Problem::PlanIsWrong { .. });
        self.assessment.problems.iter().any(asks)
    }
}

impl Problem {
    /// Whether it lies in the change, and not in the project or the plan.
    pub fn is_the_executors(&self) -> bool {
        match self {
            Self::Check(check) => {
                !matches!(check.status, CheckStatus::FailsAtBase | CheckStatus::Missing)
            }
            Self::Experiment(_) => true,
            Self::Finding(objection) => !objection.needs_new_plan,
            Self::OutOfScope { .. }
            | Self::CommitRefused { .. }
            | Self::NothingCommitted
            | Self::Redirected
            | Self::Secret(_) => true,
            Self::Uncommitted { .. }
            | Self::NeedsScope { .. }
            | Self::HookNeedsScope { .. }
            | Self::HookStagesPrivate { .. }
            | Self::InOtherRepository { .. }
            | Self::PlanIsWrong { .. }
            | Self::MessageRefused { .. }
            | Self::ConditionRefused { .. }
            | Self::TestsLost { .. } => false,
        }
    }

    /// The local log that shows it, if there is one.
    pub fn output(&self) -> Option<&str> {
        match self {
            Self::CommitRefused { output } | Self::MessageRefused { output } => Some(output),
            Self::Check(check) => check.output.as_deref(),
            Self::Finding(objection) => objection.proof.as_ref()?.output.as_deref(),
            Self::Experiment(experiment) => experiment.failure.as_ref()?.output.as_deref(),
            _ => None,
        }
    }
}

fn refutation(experiment: &Experiment) -> String {
    match experiment.claim {
        Hypothesis::NothingSwitchedOff => format!("an old test no longer passes: {experiment}"),
        Hypothesis::NothingWeakened => format!("a test was weakened: {experiment}"),
        Hypothesis::SymptomIsGone | Hypothesis::TestsAssert => experiment.to_string(),
        _ => format!("no test shows the change: {experiment}"),
    }
}

fn how_it_failed(status: CheckStatus) -> &'static str {
    match status {
        CheckStatus::TimedOut => "timed out",
        CheckStatus::ChangedFiles => "changed tracked files",
        CheckStatus::FailsAtBase => "fails, and also fails at the base, without this change",
        CheckStatus::PassesWithoutFix => "passes without the fix, so it does not show the bug",
        CheckStatus::Missing => "is needed for a change to the database, and the project has none",
        _ => "failed",
    }
}
