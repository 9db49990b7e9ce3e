//! What a signature means for each kind of record, where the project requires signatures.
//!
//! Anyone may add a record that proposes work or closes a gate. An approval names its plan, and
//! has seen the brief and the creation, so its signature covers them.

use super::Ledger;
use crate::model::question::Blocks;
use crate::model::record::Event;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Weight {
    /// It can open a gate, so unsigned it is void. Holds its name in an error.
    Decision(&'static str),
    /// Unsigned it counts as progress, but no verdict rests on it.
    Evidence,
    None,
}

impl Weight {
    pub fn of(event: &Event, ledger: &Ledger) -> Self {
        match event {
            Event::Approved(_) => Self::Decision("an approval"),
            Event::Waived(_) => Self::Decision("a waiver"),
            Event::Verdict(_) => Self::Decision("a verdict"),
            // It has the executor write code that no plan describes.
            Event::SentBack(_) => Self::Decision("a fix"),
            // Commits below the base are no longer the task's.
            Event::Rebased { .. } => Self::Decision("a new base"),
            Event::Answered(answer) if decides_verdict(&answer.question, ledger) => {
                Self::Decision("an answer to a verdict's condition")
            }
            Event::Configured(_) => Self::Evidence,
            Event::RunFinished(end) if end.attempt().is_some() => Self::Evidence,
            _ => Self::None,
        }
    }
}

fn decides_verdict(id: &str, ledger: &Ledger) -> bool {
    let mut questions = ledger.events().flat_map(|event| match event.value {
        Event::RunFinished(end) => &end.questions[..],
        Event::BriefSet(set) => &set.questions[..],
        _ => &[],
    });
    questions.any(|question| question.id == id && question.blocks == Blocks::Verdict)
}
