//! Work that a person sends back to the executor, under the approval that stands.

use serde::{Deserialize, Serialize};

use super::Channel;
use crate::model::id::{Digest, ObjectId, StageNumber};
use crate::model::text::{count, excerpt, one_line};

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Rework {
    pub stage: StageNumber,
    /// The commit with which the stage was finished, if it was. It is then open again, and goes on
    /// from the task's branch.
    pub reopens: Option<ObjectId>,
    /// A redo keeps to the stage's own files. A fix may touch those of every finished stage.
    pub is_redo: bool,
    pub remarks: Vec<Remark>,
    pub channel: Channel,
}

/// One thing to put right.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Remark {
    pub text: String,
    pub path: Option<String>,
    pub line: Option<u64>,
    pub source: Source,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "kebab-case", rename_all_fields = "camelCase")]
pub enum Source {
    /// The person who asked for the fix.
    Person,
    /// What the tool's own verification found.
    Verdict,
    /// A comment on the pull request, or a thread up to this comment.
    Comment { id: String, thread: Option<String>, by_outsider: bool },
    /// A check that failed on the host. The text is the end of its log.
    Check { name: String, run: String },
}

impl Remark {
    pub fn new(text: impl Into<String>, source: Source) -> Self {
        Self { text: text.into(), path: None, line: None, source }
    }

    /// The name by which the executor refers to it.
    pub fn label(&self) -> String {
        format!("R-{}", &Digest::of_value(self).short()[..6])
    }

    /// `path:line`, as far as it has them.
    pub fn place(&self) -> Option<String> {
        let line = self.line.map(|line| format!(":{line}")).unwrap_or_default();
        self.path.as_ref().map(|path| format!("{}{line}", one_line(path)))
    }

    pub fn is_by_outsider(&self) -> bool {
        matches!(self.source, Source::Comment { by_outsider: true, .. })
    }

    /// On one line.
    pub fn gist(&self) -> String {
        // A comment is kept as a quotation below a line with its author and its time.
        let plain = |line: &str| match line.strip_prefix('>') {
            Some(words) => words.to_owned(),
            None => format!("{}:", line.split(' ').next().unwrap_or_default()),
        };
        let words = match self.source {
            Source::Comment { .. } => self.text.lines().map(plain).collect::<Vec<_>>().join(" "),
            _ => self.text.clone(),
        };
        match (&self.source, self.place()) {
            (Source::Check { name, .. }, _) => format!("the failed check {}", one_line(name)),
            (_, Some(place)) => format!("{place}: {}", excerpt(&words, 200)),
            _ => excerpt(&words, 200),
        }
    }

    /// Its text, after its place if it has one.
    pub fn placed(&self) -> String {
        self.place().map(|place| format!("On {place}, ")).unwrap_or_default() + &self.text
    }
}

impl Rework {
    /// The subject of its commit. Only the person's own words get into one.
    pub fn title(&self, of_stage: &str) -> String {
        let all = |test: fn(&Source) -> bool| self.remarks.iter().all(|it| test(&it.source));
        match &self.remarks[..] {
            _ if self.is_redo => format!("Redo: {of_stage}"),
            [Remark { source: Source::Person, text, .. }] => {
                excerpt(text.trim().lines().next().unwrap_or_default(), 72)
            }
            _ if all(|it| matches!(it, Source::Check { .. })) => "Fix the failed checks".to_owned(),
            _ => "Address the review".to_owned(),
        }
    }
}

impl std::fmt::Display for Rework {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match &self.remarks[..] {
            _ if self.is_redo => write!(formatter, "do stage {} again", self.stage),
            [] => write!(formatter, "try stage {} again", self.stage),
            [only] => write!(formatter, "{}", only.gist()),
            several => write!(formatter, "{}", count(several.len(), "remark")),
        }
    }
}
