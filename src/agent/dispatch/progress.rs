//! What a run tells of itself as it goes. Only `cli` draws it.

use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Instant;

use super::Session;
use crate::model::id::StageNumber;
use crate::model::phase::Phase;
use crate::model::record::manifest::{RunStatus, Usage};

pub type Observer<'a> = &'a (dyn Fn(Progress) + Sync);

#[derive(Debug, Clone)]
pub enum Progress {
    RunStarted {
        number: usize,
        phase: Phase,
        stage: Option<StageNumber>,
    },
    RunFinished {
        number: usize,
        phase: Phase,
        status: RunStatus,
        summary: String,
    },
    /// A call or a check has begun. `who` is a seat, `check` or `setup`; `what`, its role or label.
    Started {
        id: u64,
        stage: Option<StageNumber>,
        who: String,
        what: String,
    },
    Doing {
        id: u64,
        text: String,
    },
    Ended {
        id: u64,
        ok: bool,
        outcome: String,
        millis: u64,
        usage: Option<Usage>,
    },
    Notice(String),
}

/// A call or a check in progress.
pub struct Activity<'a> {
    id: u64,
    session: &'a Session<'a>,
    started: Instant,
}

impl<'a> Session<'a> {
    pub(super) fn begin(
        &'a self,
        stage: Option<StageNumber>,
        who: &str,
        what: &str,
    ) -> Activity<'a> {
        static NEXT_ID: AtomicU64 = AtomicU64::new(0);
        let id = NEXT_ID.fetch_add(1, Ordering::Relaxed);
        self.tell(Progress::Started { id, stage, who: who.to_owned(), what: what.to_owned() });
        Activity { id, session: self, started: Instant::now() }
    }
}

impl Activity<'_> {
    pub fn doing(&self, text: &str) {
        self.session.tell(Progress::Doing { id: self.id, text: text.to_owned() });
    }

    pub fn millis(&self) -> u64 {
        self.started.elapsed().as_millis().try_into().unwrap_or(u64::MAX)
    }

    pub fn end(self, ok: bool, outcome: impl ToString, usage: Option<Usage>) {
        let (id, outcome, millis) = (self.id, outcome.to_string(), self.millis());
        self.session.tell(Progress::Ended { id, ok, outcome, millis, usage });
    }
}

/// What the agent CLIs call their tools, in lower case, and what a worker does with each.
const TOOLS: [(&str, &str); 7] = [
    ("reads", "read read_file read_many_files view_file"),
    ("edits", "edit multiedit notebookedit replace patch apply_patch"),
    ("writes", "write write_file"),
    ("runs", "bash run run_shell_command"),
    ("searches for", "grep grep_search search_file_content glob"),
    ("lists", "ls list list_directory"),
    ("answers", "structuredoutput"),
];

/// `Read /its/directory/a.rs` as `reads a.rs`.
pub(super) fn in_words(action: &str, directory: &Path) -> String {
    let action = action.replace(&format!("{}/", directory.display()), "");
    let (tool, subject) = action.split_once(' ').unwrap_or((&action, ""));
    let is_it = |name: &str| name.eq_ignore_ascii_case(tool);
    let verb = TOOLS.iter().find(|(_, names)| names.split(' ').any(is_it));
    format!("{} {subject}", verb.map_or(tool, |(verb, _)| verb)).trim_end().to_owned()
}
