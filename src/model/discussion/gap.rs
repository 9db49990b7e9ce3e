//! The things that a discussion still lacks. The user is asked about the first of them next.

use super::{Discussion, Failure};
use crate::hint::{Flag, Hint, Verb};
use crate::model::question::Question;
use crate::model::record::discussion::{Kind, Side};
use crate::model::task::Task;
use crate::model::text::one_line;

#[derive(Debug, Clone, PartialEq, thiserror::Error)]
pub enum Gap {
    #[error("the subject is not confirmed")]
    Subject,
    #[error("the last run has no result: {}", one_line(&.0.reason))]
    Failure(Failure),
    #[error("no research cycle is closed")]
    Cycle,
    #[error("the question {} is open", .0.id)]
    Question(Question),
    #[error("there is no requirement")]
    Requirement,
    #[error("nothing is named as {} scope", if *.0 == Side::In { "in" } else { "out of" })]
    Scope(Side),
}

impl Discussion {
    /// Disagreement among the agents does not count as a gap.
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
    pub fn next_question(&self, task: &Task) -> (String, Vec<Hint>) {
        let step = |verb| task.to(verb);
        match (self.editions.last().filter(|_| self.is_complete), self.gaps().first()) {
            (Some((edition, _)), _) => {
                let is_followed = !self.follow_ups.is_empty();
                let show = if is_followed { Verb::DiscussLinks } else { Verb::DiscussRevisionShow };
                let make = step(Verb::DiscussFollowUpBrief).raw("<name>").lead("make a task of it");
                let reason = format!("the discussion is complete, as revision {}", edition.number);
                (reason, vec![step(show), make])
            }
            (None, Some(gap)) => (gap.question(task), gap.hints(task)),
            (None, None) => {
                let mut hints = vec![step(Verb::DiscussDraft)];
                let research = step(Verb::DiscussResearch).lead("or have the newest input studied");
                hints.extend((!self.is_researched(task)).then_some(research));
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

    pub fn hints(&self, task: &Task) -> Vec<Hint> {
        let step = |verb| task.to(verb);
        match self {
            Self::Subject => {
                let other = step(Verb::DiscussConfirmSubject).with(Flag::Subject, "<subject>");
                vec![step(Verb::DiscussConfirmSubject), other.lead("or put it differently")]
            }
            Self::Failure(failure) if failure.participants.is_empty() => {
                vec![step(Verb::DiscussRecoverRetry)]
            }
            Self::Failure(failure) => {
                let who = failure.participants.join(" and ");
                let replace = step(Verb::DiscussRecoverReplace).flag(Flag::With).raw("<provider>");
                vec![
                    step(Verb::DiscussRecoverRetry),
                    replace.lead(format!("or replace {who}")),
                    step(Verb::DiscussRecoverReduce).lead("or go on without"),
                ]
            }
            Self::Cycle => vec![step(Verb::DiscussResearch)],
            Self::Question(Question { id, .. }) => vec![
                step(Verb::DiscussAnswer).arg(id).flag(Flag::Recommended),
                step(Verb::DiscussAnswer).arg(id).arg("<answer>").lead("or in your own words"),
                step(Verb::DiscussWithdraw).arg(id).lead("or leave it out"),
            ],
            Self::Requirement => vec![step(Verb::DiscussAddRequirement).arg("<requirement>")],
            Self::Scope(Side::In) => vec![step(Verb::DiscussAddScope).with(Flag::In, "<what>")],
            Self::Scope(Side::Out) => vec![step(Verb::DiscussAddScope).with(Flag::Out, "<what>")],
        }
    }
}
