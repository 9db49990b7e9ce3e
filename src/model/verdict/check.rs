//! Checks: commands that the tool runs itself, and what came of them.

use serde::{Deserialize, Serialize};
use strum::Display;

use crate::model::id::{Digest, ObjectId};

/// The label of the check that a change under `dbPaths`, or to a query, needs.
pub const DB_TEST: &str = "db-test";

/// The limit for a script that an agent wrote.
const SCRIPT_SECONDS: u64 = 300;

/// What the project file asks to have run. A copy of it is part of each approval.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ProjectCommands {
    pub checks: Vec<Check>,
    pub setup: Vec<String>,
    pub db_paths: Vec<String>,
    /// Ignored folders that one clean room hands on to the next.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub keep: Vec<String>,
    /// Paths that every stage may touch, such as those that a commit hook writes.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub always_in_scope: Vec<String>,
}

impl ProjectCommands {
    /// By its command, since a stage may name the same one, and it then runs only once.
    pub fn leaves_sandbox(&self, check: &Check) -> bool {
        !check.unapproved
            && self.checks.iter().any(|it| it.unconfined && it.command == check.command)
    }
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Check {
    pub label: String,
    pub command: String,
    /// If any are given, the check runs only when the change touches one of them.
    pub paths: Vec<String>,
    pub timeout_seconds: Option<u64>,
    /// Left out of stages, and run in final verification.
    pub final_only: bool,
    /// Depends on the world outside the repository, so it only advises.
    pub external: bool,
    /// Runs outside the sandbox.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub unconfined: bool,
    /// An agent wrote it, and no person has seen it, so it gets no network.
    #[serde(skip)]
    pub unapproved: bool,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct CheckResult {
    pub label: String,
    pub command: String,
    pub status: CheckStatus,
    pub external: bool,
    /// The tree that it ran on.
    pub tree: ObjectId,
    pub exit_code: Option<i32>,
    pub millis: u64,
    /// The name of its output among the clone's local files. Output never enters a record.
    pub output: Option<String>,
    /// A digest of all that ran in its clean room, itself included. Unset if it ran in none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub room: Option<Digest>,
    /// It ran outside the sandbox, by the project's word or because that was turned off.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub unconfined: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum CheckStatus {
    Passed,
    /// Failed once, then passed.
    Flaky,
    Failed,
    TimedOut,
    /// It changed tracked files.
    ChangedFiles,
    /// A project check that fails without the task's change too.
    FailsAtBase,
    /// A regression test that passes without the fix, and so shows nothing.
    PassesWithoutFix,
    /// A `db-test` is needed, and the project has none.
    Missing,
    Waived,
}

impl Check {
    /// A command that is its own label.
    pub fn plain(command: &str) -> Self {
        Self { label: command.to_owned(), command: command.to_owned(), ..Self::default() }
    }

    pub fn unapproved(label: &str, script: &str) -> Self {
        let (label, timeout_seconds) = (label.to_owned(), Some(SCRIPT_SECONDS));
        Self { label, timeout_seconds, unapproved: true, ..Self::plain(script) }
    }

    pub fn unrun(&self, tree: &ObjectId, status: CheckStatus) -> CheckResult {
        let Self { label, command, external, .. } = self.clone();
        let tree = tree.clone();
        CheckResult {
            label,
            command,
            status,
            external,
            tree,
            exit_code: None,
            millis: 0,
            output: None,
            room: None,
            unconfined: false,
        }
    }
}

impl CheckResult {
    pub fn passed(&self) -> bool {
        matches!(self.status, CheckStatus::Passed | CheckStatus::Flaky)
    }

    /// What a person should know of it, though it blocks nothing.
    pub fn notice(&self) -> Option<String> {
        let Self { label, command, .. } = self;
        Some(match self.status {
            CheckStatus::Flaky => {
                format!("The check `{label}` is flaky: it failed once, then passed.")
            }
            CheckStatus::Waived => format!("The check `{label}` is waived, and was not run."),
            _ if self.external && !self.passed() => {
                format!("The external check `{label}` did not pass; run it yourself: {command}")
            }
            _ => return None,
        })
    }

    pub fn blocks(&self) -> bool {
        !(self.passed() || self.external || self.status == CheckStatus::Waived)
    }
}
