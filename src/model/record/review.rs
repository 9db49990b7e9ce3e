//! The records of a review: a task that judges work which it did not write.

use serde::{Deserialize, Serialize};
use strum::Display;

use super::Terms;
use crate::model::id::ObjectId;

/// The work that a review looks at. The tool never moves it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, Display)]
#[serde(rename_all = "kebab-case")]
pub enum Reviewed {
    /// A local branch, without `refs/heads/`.
    #[strum(to_string = "{0}")]
    Branch(String),
    #[strum(to_string = "pull request {0}")]
    PullRequest(u64),
    /// A remote's branch, a tag or a commit.
    #[strum(to_string = "{0}")]
    Revision(String),
}

/// One version of that work, and all that it is judged by.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Submission {
    pub base: ObjectId,
    pub head: ObjectId,
    pub target: Target,
    pub intent: Intent,
    /// Its verdict opens the gate once a person has approved these.
    pub terms: Terms,
}

/// The branch that the work is meant for, and which copies of it count. Another remote may be a
/// fork, whose branch of that name holds whatever its owner likes.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Target {
    pub branch: String,
    pub remote: Option<String>,
    pub is_local_too: bool,
}

/// Where the brief comes from.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, Display)]
#[serde(rename_all = "kebab-case")]
pub enum Intent {
    #[strum(to_string = "its commit messages")]
    Commits,
    #[strum(to_string = "the pull request's text")]
    PullRequest,
    #[strum(to_string = "your brief")]
    Brief,
}
