//! What `init` can save in a project.

use crate::model::text::one_line;

/// One thing that `init` can save.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Setting {
    Check { label: String, command: String },
    Setup(String),
    Include(String),
    CommitMessage(String),
}

impl std::fmt::Display for Setting {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str(&one_line(&match self {
            Self::Check { label, command } => format!("check `{label}`: {command}"),
            Self::Setup(command) => format!("set up each worktree: {command}"),
            Self::Include(path) => {
                format!("copy into each worktree, where agents can read it: {path}")
            }
            Self::CommitMessage(template) => format!("commit subjects: {template}"),
        }))
    }
}
