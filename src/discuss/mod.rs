//! What a person says in a discussion. Saying the same again records nothing.

pub(crate) mod apply;
pub(crate) mod follow_up;
pub(crate) mod publish;
pub(crate) mod research;
pub(crate) mod runs;
pub(crate) mod text;

use itertools::Itertools;

use crate::agent::dispatch::roster;
use crate::commands::decide::decider::Decider;
use crate::error::{Explain, Result, bad_input};
use crate::hint::Verb;
use crate::model::discussion::{DEFAULT_PARTICIPANTS, Discussion, MAX_PARTICIPANTS};
use crate::model::record::discussion::{Content, Kind, Step};
use crate::model::roster::setup::RunChoices;
use crate::model::roster::worker::Worker;
use crate::model::task::Task;
use crate::workspace::Workspace;

/// A person at one task's discussion.
pub struct Table<'a> {
    pub workspace: &'a Workspace,
    /// As of the last thing that was recorded.
    pub task: Task,
    pub decider: Decider,
}

/// Who would take part: those named, or as many as `count` from the roster, in turn.
pub fn participants(
    workspace: &Workspace,
    setup: RunChoices,
    named: Option<Vec<Worker>>,
    count: Option<usize>,
) -> Result<Vec<Worker>> {
    let count = count.or(named.as_ref().map(Vec::len)).unwrap_or(DEFAULT_PARTICIPANTS);
    if !(1..=MAX_PARTICIPANTS).contains(&count) {
        return Err(bad_input!(
            "a discussion has 1 to {MAX_PARTICIPANTS} participants, not {count}"
        ));
    }
    let setup = RunChoices { workers: named.or(setup.workers), ..setup };
    let seats = roster(&setup, &workspace.settings)?.seats(count)?;
    Ok(seats.into_iter().take(count).map(|seat| seat.worker).collect())
}

impl Table<'_> {
    pub fn discussion(&self) -> Result<Discussion> {
        Discussion::of(&self.task)
    }

    /// Begins the discussion, or changes who takes part.
    pub fn seat(&mut self, participants: &[Worker]) -> Result<()> {
        let step = Step::Seated { participants: participants.to_vec() };
        let event = step.event(Some(self.decider.channel()));
        self.task = self.workspace.store.update(&self.task.name, |task| {
            match Discussion::of(task) {
                Ok(begun) if begun.participants == participants => return Ok(Vec::new()),
                Ok(_) => drop(Discussion::open(task)?),
                Err(_) => {}
            }
            Ok(vec![event.clone()])
        })?;
        Ok(())
    }

    /// Without `subject`, it confirms the current subject, or else the task's title.
    pub fn confirm_subject(&mut self, subject: Option<&str>) -> Result<String> {
        let standing = self.discussion()?.draft().subject;
        let text = subject.or(standing.as_deref()).unwrap_or(self.task.title());
        let text = self.decider.words(text, "the subject")?;
        self.record(|discussion| {
            let is_new = discussion.draft().subject.as_ref() != Some(&text);
            Ok(is_new.then(|| Step::SubjectConfirmed { text: text.clone() }))
        })?;
        Ok(text)
    }

    /// Returns the item's id.
    pub fn add(&mut self, kind: Kind, text: &str) -> Result<String> {
        self.decider.words(&kind.to_string(), "its title or reason")?;
        let content = Content { kind, text: self.decider.words(text, "the text")? };
        self.record(|discussion| {
            let is_new = discussion.draft().items.iter().all(|item| item.content != content);
            Ok(is_new.then(|| Step::Added(content.clone())))
        })?;
        Ok(self.discussion()?.id_of(&content.key()).to_owned())
    }

    /// Without `text`, the recommended answer.
    pub fn answer(&mut self, id: &str, text: Option<&str>) -> Result<()> {
        let text = text.map(|text| self.decider.words(text, "the answer")).transpose()?;
        let status = self.task.to(Verb::DiscussStatus);
        self.record(|discussion| {
            let questions = discussion.draft().questions;
            let asked = questions.iter().find(|asked| asked.question.id.eq_ignore_ascii_case(id));
            let asked = asked.ok_or_else(|| {
                bad_input!("the discussion has no question {id}").hint(status.clone())
            })?;
            let text = text.clone().unwrap_or_else(|| asked.question.recommended.clone());
            Ok((asked.answer.as_ref() != Some(&text))
                .then(|| Step::Answered { key: asked.key(), text }))
        })
    }

    pub fn withdraw(&mut self, id: &str) -> Result<()> {
        let draft = self.task.to(Verb::DiscussDraft);
        self.record(|discussion| {
            let found = discussion.keys().find(|(own, _)| own.eq_ignore_ascii_case(id));
            let (_, key) = found.ok_or_else(|| {
                let ids = discussion.keys().map(|(id, _)| id).join(", ");
                bad_input!("the discussion has no {id} among its ids: {ids}").hint(draft.clone())
            })?;
            Ok((!discussion.is_withdrawn(&key)).then_some(Step::Withdrawn { key }))
        })
    }

    /// Records the step, if there is one, in a discussion that is open.
    fn record(&mut self, decide: impl Fn(&Discussion) -> Result<Option<Step>>) -> Result<()> {
        let channel = Some(self.decider.channel());
        self.task = self.workspace.store.update(&self.task.name, |task| {
            let step = decide(&Discussion::of(task)?)?;
            if step.is_some() {
                Discussion::open(task)?;
            }
            Ok(step.map(|step| step.event(channel)))
        })?;
        Ok(())
    }
}
