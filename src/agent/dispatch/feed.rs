//! Keeps what a run is doing in a file, where `watch` finds it.

use std::path::PathBuf;

use chrono::Utc;
use parking_lot::Mutex;

use super::Progress;
use crate::model::id::TaskName;
use crate::model::next::live::{Live, Step};
use crate::model::text::{excerpt, secret};
use crate::store::local::Local;
use crate::sys::files::{self, Mode};

const LONGEST_TEXT: usize = 300;

pub(super) struct Feed<'a> {
    local: &'a Local,
    path: PathBuf,
    /// Unset until there is something to tell.
    live: Mutex<Option<Live>>,
}

impl<'a> Feed<'a> {
    pub fn new(local: &'a Local, task: &TaskName) -> Self {
        Self { local, path: Local::live_file(task, std::process::id()), live: Mutex::default() }
    }

    /// The file is only for show, so a run goes on without it.
    pub fn take(&self, progress: &Progress) {
        let short = |text: &str| excerpt(&secret::mask(text), LONGEST_TEXT);
        let mut live = self.live.lock();
        let live = live.get_or_insert_with(|| {
            self.path.parent().map(|folder| self.local.folder(folder));
            Live { began: Utc::now(), ..Live::default() }
        });
        match progress {
            Progress::Started { id, stage, who, what } => live.working.push(Step {
                id: *id,
                stage: *stage,
                who: who.clone(),
                what: short(what),
                began: Utc::now(),
                ..Step::default()
            }),
            Progress::Doing { id, text } => live.act(*id, short(text)),
            Progress::Ended { id, ok, outcome, millis, usage } => {
                live.end(*id, *ok, short(outcome), *millis);
                live.spent += usage.unwrap_or_default();
            }
            Progress::Notice(text) => live.notice = Some(short(text)),
            Progress::RunStarted { .. } | Progress::RunFinished { .. } => live.notice = None,
        }
        if let Ok(bytes) = serde_json::to_vec(live) {
            files::replace(&self.local.path(&self.path), &bytes, Mode::Private).ok();
        }
    }
}

impl Drop for Feed<'_> {
    fn drop(&mut self) {
        if self.live.get_mut().is_some() {
            files::delete_file(self.local.path(&self.path)).ok();
        }
    }
}
