//! Decisions kept across projects, as Markdown files.
