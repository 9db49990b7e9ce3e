//! What `init` can save in a project.

use crate::model::text::{listing, one_line};

/// One thing that `init` can save.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Setting {
    Check { label: String, command: String, paths: Vec<String> },
    Setup(String),
    Include(String),
    CommitMessage(String),
}

impl Setting {
    /// A check for every change.
    pub fn check(label: &str, command: &str) -> Self {
        Self::Check { label: label.to_owned(), command: command.to_owned(), paths: Vec::new() }
    }
}

impl std::fmt::Display for Setting {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str(&one_line(&match self {
            Self::Check { label, command, paths } if paths.is_empty() => {
                format!("check `{label}`: {command}")
            }
            Self::Check { label, command, paths } => {
                format!("check `{label}`: {command} (for changes to {})", listing(paths))
            }
            Self::Setup(command) => format!("set up each worktree: {command}"),
            Self::Include(path) => {
                format!("copy into each worktree, where agents can read it: {path}")
            }
            Self::CommitMessage(template) => format!("commit subjects: {template}"),
        }))
    }
}
