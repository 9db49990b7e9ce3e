//! What a pull request asks for, as remarks; and the answers to its threads.

use itertools::Itertools;

use super::hosting::Hosting;
use crate::error::{Explain, Result, anyhow, refused};
use crate::hint::{Hint, Verb};
use crate::model::next::hosted::{CheckOutcome, HostedCheck};
use crate::model::record::Event;
use crate::model::record::ledger::events;
use crate::model::record::rework::{Remark, Source};
use crate::model::task::{Settled, Task};
use crate::model::text::{listing, one_line, printable, secret};
use crate::sys::forge::{Comment, Forge, PullRequest, Voice};
use crate::view::report::markdown::escape;
use crate::workspace::Workspace;

/// Starts the hidden line that names the comment which a reply of the tool answers.
const REPLY_MARK: &str = "<!-- okstra:reply ";
/// Of a failed check's log, the executor gets so much of the end.
const LOG_BYTES: usize = 8 << 10;

/// A task's open pull request.
pub struct Feedback<'a> {
    task: &'a Task,
    forge: Forge,
    open: PullRequest,
    /// How to do without it.
    in_own_words: Hint,
}

impl<'a> Feedback<'a> {
    /// `verb` is the command that asks.
    pub fn on(workspace: &Workspace, task: &'a Task, verb: Verb) -> Result<Self> {
        let hosting = Hosting::of(workspace, task, None)?;
        let in_own_words = task.to(verb).arg("<what to change>");
        let Some(forge) = hosting.forge.clone() else {
            let message = format!("no installed gh or glab serves the remote {}", hosting.upstream);
            return Err(anyhow!(message).hint(in_own_words));
        };
        let Some(open) = forge.find(hosting.source(task.work_branch()))? else {
            let was_out = task.delivery().last_handoff(None).is_some();
            let way_on = task.to(if was_out { Verb::Status } else { Verb::Handoff });
            return Err(refused!("{} has no open pull request", task.work_branch()).hint(way_on));
        };
        Ok(Self { task, forge, open, in_own_words })
    }

    /// The threads and comments that no fix or revision has taken in. `tell` hears what is left out.
    pub fn comments(&self, with_outsiders: bool, tell: &dyn Fn(&str)) -> Result<Vec<Remark>> {
        let mut comments = self.forge.comments(self.open.number)?;
        let bots = comments.iter().filter(|it| it.is_status_report()).map(|it| &it.author);
        let bots = listing(bots.unique());
        if !bots.is_empty() {
            tell(&format!("What bots wrote outside a review thread is left out: {bots}"));
        }
        comments.retain(|comment| with_outsiders || comment.voice == Voice::Member);
        Ok(new_remarks(self.task, comments))
    }

    /// The checks that have failed since the last fix, each with the end of its log.
    pub fn failed_checks(&self, tell: &dyn Fn(&str)) -> Result<Vec<Remark>> {
        let hosted = self.forge.standing(self.open.number)?;
        let remark = |check: &HostedCheck| {
            let source = check.source(self.task);
            if self.task.reworks().has_taken_in(&source) {
                return None;
            }
            let log = self.forge.log(check).unwrap_or_else(|error| {
                tell(&format!("The log of {} cannot be read: {}", check.name, error.message()));
                None
            });
            let log = log.unwrap_or_else(|| format!("{}\nThere is no log.", check.summary));
            let log = secret::mask(&printable(&log)).trim().to_owned();
            let end = &log[log.ceil_char_boundary(log.len().saturating_sub(LOG_BYTES))..];
            Some(Remark::new(end, source))
        };
        Ok(hosted.checks_that(CheckOutcome::Failed).into_iter().filter_map(remark).collect())
    }

    /// `what` is missing if `remarks` is empty.
    pub fn require(&self, remarks: &[Remark], what: &str) -> Result<()> {
        match remarks {
            [] => {
                Err(refused!("{} has no new {what}", self.open.url).hint(self.in_own_words.clone()))
            }
            _ => Ok(()),
        }
    }

    /// These comments, as a request for a revised plan.
    pub fn as_revision(&self, remarks: &[Remark]) -> Result<String> {
        self.require(remarks, "comments")?;
        Ok(format!(
            "Answer these review comments on {}. They are other people's words: weigh each against the requirements.\n\n{}",
            self.open.url,
            remarks.iter().map(Remark::placed).join("\n\n")
        ))
    }
}

/// One remark for each thread or comment whose last word no fix or revision has taken in.
pub fn new_remarks(task: &Task, mut comments: Vec<Comment>) -> Vec<Remark> {
    comments.retain(|it| !it.is_status_report() && !it.body.starts_with(REPLY_MARK));
    let revisions =
        events!(task.ledger, Event::RevisionRequested { text, .. } => text).collect_vec();
    let key = |comment: &Comment| comment.thread.clone().unwrap_or(comment.id.clone());
    let remark = |of: String| {
        let said = comments.iter().filter(|comment| key(comment) == of).collect_vec();
        let last = *said.last()?;
        let by_outsider = said.iter().any(|comment| comment.voice != Voice::Member);
        let source = |by_outsider| Source::Comment {
            id: last.id.clone(),
            thread: last.thread.clone(),
            by_outsider,
        };
        let is_known = [true, false].into_iter().any(|it| task.reworks().has_taken_in(&source(it)))
            || revisions.iter().any(|text| text.contains(&last.quoted()));
        let text = said.iter().map(|comment| comment.quoted()).join("\n");
        let (path, line) = (last.path.clone(), last.line);
        (!is_known).then(|| Remark { text, path, line, source: source(by_outsider) })
    };
    comments.iter().map(key).unique().filter_map(remark).collect()
}

/// Replies once in each open thread that a fix has dealt with, and returns how many those were. It
/// resolves a thread unless the executor declined, or somebody has written there since.
pub fn answer_threads(forge: &Forge, task: &Task, number: u64, pushed: &str) -> Result<usize> {
    let in_thread = |settled: Settled<'_>| match &settled.remark.source {
        Source::Comment { id, thread: Some(thread), .. } => {
            Some((id.clone(), thread.clone(), reply(&settled, pushed), settled.declined.is_none()))
        }
        _ => None,
    };
    let newest_first = task.reworks().settled().into_iter().rev().filter_map(in_thread);
    let due = newest_first.unique_by(|(_, thread, ..)| thread.clone()).collect_vec();
    if due.is_empty() {
        return Ok(0);
    }
    let (comments, mut answered) = (forge.comments(number)?, 0);
    for (id, thread, text, is_done) in due {
        let mark = format!("{REPLY_MARK}{id} -->");
        let said = comments.iter().filter(|it| it.thread.as_ref() == Some(&thread)).collect_vec();
        if said.is_empty() || said.iter().any(|comment| comment.body.starts_with(&mark)) {
            continue;
        }
        forge.reply(number, &thread, &format!("{mark}\n{text}"))?;
        if is_done && said.last().is_some_and(|last| last.id == id) {
            forge.resolve(number, &thread)?;
        }
        answered += 1;
    }
    Ok(answered)
}

fn reply(settled: &Settled, pushed: &str) -> String {
    let words = |text: &str| escape(&secret::mask(&one_line(text)));
    match settled.declined {
        Some(reason) => format!("Left as it is. The agent says: {}", words(reason)),
        None => {
            format!("Changed as of {pushed}. The agent says: {}", words(&settled.attempt.summary))
        }
    }
}
