//! What keeps a discussion from completion. The first gap is the one next question.

use std::fmt;

use super::{Discussion, Failure};
use crate::model::question::Question;
use crate::model::record::discussion::{Kind, Side};
use crate::model::task::Task;
use crate::model::text::one_line;

#[derive(Debug, Clone, PartialEq)]
pub enum Gap {
    Subject,
    Failure(Failure),
    Cycle,
    Question(Question),
    Requirement,
    Scope(Side),
}

impl Discussion {
    /// Disagreement is none of them.
    pub fn gaps(&self) -> Vec<Gap> {
        let draft = self.draft();
        let mut gaps = Vec::from_iter(draft.subject.is_none().then_some(Gap::Subject));
        gaps.extend(self.failure.clone().map(Gap::Failure));
        gaps.extend(draft.cycle.is_none().then_some(Gap::Cycle));
        let open = draft.questions.iter().filter(|asked| asked.answer.is_none());
        gaps.extend(open.map(|asked| Gap::Question(asked.question.clone())));
        if draft.items_where(|kind| matches!(kind, Kind::Requirement { .. })).next().is_none() {
            gaps.push(Gap::Requirement);
        }
        let is_empty =
            |&side: &Side| draft.items_where(|kind| *kind == Kind::Scope { side }).count() == 0;
        gaps.extend([Side::In, Side::Out].into_iter().filter(is_empty).map(Gap::Scope));
        gaps
    }

    /// What the person is asked next, and the commands that answer it.
    pub fn next_question(&self, task: &Task) -> (String, Vec<String>) {
        let command = |verb| task.command(&format!("discuss {verb}"));
        match (self.editions.last().filter(|_| self.is_complete), self.gaps().first()) {
            (Some((edition, _)), _) => (
                format!("the discussion is complete, as revision {}", edition.number),
                vec![
                    command(if self.follow_ups.is_empty() { "revision-show" } else { "links" }),
                    format!("make a task of it: {} <name>", command("follow-up-brief")),
                ],
            ),
            (None, Some(gap)) => (gap.question(task), gap.hints(task)),
            (None, None) => {
                let mut hints = vec![command("draft")];
                if !self.is_researched(task) {
                    hints
                        .push(format!("or have the newest input studied: {}", command("research")));
                }
                ("Does the draft say what you want?".to_owned(), hints)
            }
        }
    }
}

impl Gap {
    pub fn question(&self, task: &Task) -> String {
        match self {
            Self::Subject => format!("Is this the subject: {}", task.title()),
            Self::Failure(_) => format!("How shall it go on? For now, {self}"),
            Self::Cycle => "Shall the participants research the subject?".to_owned(),
            Self::Question(question) => question.with_offers(),
            Self::Requirement => "What must be true when the work is done?".to_owned(),
            Self::Scope(Side::In) => "What is in scope?".to_owned(),
            Self::Scope(Side::Out) => "What is out of scope?".to_owned(),
        }
    }

    pub fn hints(&self, task: &Task) -> Vec<String> {
        let command = |verb| task.command(&format!("discuss {verb}"));
        match self {
            Self::Subject => vec![
                command("confirm-subject"),
                format!(
                    "or put it differently: {} --subject '<subject>'",
                    command("confirm-subject")
                ),
            ],
            Self::Failure(failure) if failure.participants.is_empty() => {
                vec![command("recover retry")]
            }
            Self::Failure(failure) => {
                let who = failure.participants.join(" and ");
                vec![
                    command("recover retry"),
                    format!("or replace {who}: {} --with <provider>", command("recover replace")),
                    format!("or go on without: {}", command("recover reduce")),
                ]
            }
            Self::Cycle => vec![command("research")],
            Self::Question(Question { id, .. }) => vec![
                format!("{} {id} --recommended", command("answer")),
                format!("or in your own words: {} {id} '<answer>'", command("answer")),
                format!("or leave it out: {} {id}", command("withdraw")),
            ],
            Self::Requirement => vec![format!("{} '<requirement>'", command("add-requirement"))],
            Self::Scope(side) => vec![format!("{} --{side} '<what>'", command("add-scope"))],
        }
    }
}

impl fmt::Display for Gap {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Subject => write!(formatter, "the subject is not confirmed"),
            Self::Failure(failure) => {
                write!(formatter, "the last run has no result: {}", one_line(&failure.reason))
            }
            Self::Cycle => write!(formatter, "no research cycle is closed"),
            Self::Question(question) => write!(formatter, "the question {} is open", question.id),
            Self::Requirement => write!(formatter, "there is no requirement"),
            Self::Scope(Side::In) => write!(formatter, "nothing is named as in scope"),
            Self::Scope(Side::Out) => write!(formatter, "nothing is named as out of scope"),
        }
    }
}
