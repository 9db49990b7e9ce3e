//! The phases before approval: which results still hold, and which phase is due.
//!
//! A result holds until something that it builds on is recorded anew.

use itertools::Itertools;

use super::{Asked, QuestionState, Task};
use crate::domain::id::Digest;
use crate::domain::ledger::{At, events};
use crate::domain::phase::{Phase, Route};
use crate::domain::question::Blocks;
use crate::domain::record::{Conclusion, Event, RunEnd, Selection};

/// The directions that a person may choose from.
#[derive(Debug, Clone, Copy)]
pub struct Ranked<'a> {
    pub run: At<'a, RunEnd>,
    pub report: &'a Digest,
    pub titles: &'a [String],
}

impl Task {
    pub fn discovery(&self) -> Option<At<'_, RunEnd>> {
        self.last_report(Phase::RequirementsDiscovery)
            .filter(|end| end.position > self.brief().position)
    }

    pub fn diagnosis(&self) -> Option<At<'_, RunEnd>> {
        let since = self.discovery().map_or(self.brief().position, |end| end.position);
        self.last_report(Phase::ErrorAnalysis).filter(|end| end.position > since)
    }

    pub fn ranking(&self) -> Option<Ranked<'_>> {
        let since =
            self.diagnosis().or(self.discovery()).map_or(self.brief().position, |end| end.position);
        let run = self.last_report(Phase::OptionSelection).filter(|end| end.position > since)?;
        let (setup, used) = (self.setup(), &run.manifest.settings);
        let Conclusion::Ranked { directions } = &run.value.conclusion else { return None };
        (setup.direction == used.direction && setup.weights == used.weights).then_some(Ranked {
            run,
            report: run.value.report.as_ref()?,
            titles: directions,
        })
    }

    /// The person's choice among the present directions, unless planning has invalidated it.
    pub fn selection(&self) -> Option<At<'_, Selection>> {
        let report = self.ranking()?.report;
        let choices = events!(self.ledger, Event::DirectionSelected(choice) if choice.report == *report => choice);
        let latest = self.ledger.unsuperseded(choices);
        let choice = latest
            .first()
            .copied()
            .filter(|_| latest.iter().map(|choice| choice.rank).all_equal())?;
        self.invalidation().is_none_or(|reason| reason.position < choice.position).then_some(choice)
    }

    /// Why planning last gave up on one of the present directions.
    pub fn invalidation(&self) -> Option<At<'_, String>> {
        let since = self.ranking()?.run.position;
        self.run_ends().rev().take_while(|end| end.position > since).find_map(|end| {
            match &end.value.conclusion {
                Conclusion::DirectionInvalidated { reason } => Some(end.with(reason)),
                _ => None,
            }
        })
    }

    /// The best of the directions that have not been tried.
    pub fn rank_to_suggest(&self) -> usize {
        let Some(ranked) = self.ranking() else { return 1 };
        let tried = events!(self.ledger, Event::DirectionSelected(choice) if choice.report == *ranked.report => choice);
        let tried = tried.map(|choice| choice.rank).collect_vec();
        (1..=ranked.titles.len()).find(|rank| !tried.contains(rank)).unwrap_or(1)
    }

    /// The changes that a person has asked for since the plan was written.
    pub fn revision_requests(&self) -> Vec<&str> {
        let known = self.proposal().map(|proposal| self.ledger.known_to(proposal.position));
        let requests = events!(self.ledger, Event::RevisionRequested { text, .. } => text);
        let unmet =
            requests.filter(|text| known.as_ref().is_none_or(|known| !known[text.position]));
        unmet.map(|text| text.value.as_str()).collect()
    }

    /// Whether a plan exists that nothing has outdated.
    pub fn has_current_plan(&self) -> bool {
        let Some(proposal) = self.proposal() else { return false };
        if !self.revision_requests().is_empty() {
            return false;
        }
        let chosen = events!(self.ledger, Event::DirectionSelected(choice) => choice).next_back();
        let rechosen = chosen.is_some_and(|choice| choice.position > proposal.position);
        let invalidated =
            self.invalidation().is_some_and(|reason| reason.position > proposal.position);
        // A person's plan, or one approved for the new brief, outlasts a change of brief.
        let rebriefed = self.brief().position > proposal.position
            && !proposal.by_person
            && self.approval().is_none();
        !(rechosen || invalidated || rebriefed)
    }

    /// The phase that must run again to take a person's words in.
    pub fn phase_to_repeat(&self) -> Option<Phase> {
        let planned = self.has_current_plan();
        let approved = self.approval().is_some();
        let phases = self.questions().into_iter().filter_map(|asked| {
            match (asked.state, asked.question.blocks) {
                (_, Blocks::Stage | Blocks::Verdict) => None,
                _ if approved => None,
                (QuestionState::Reframed, _) => asked.phase,
                (QuestionState::Answered, Blocks::NextPhase | Blocks::Approval) if planned => {
                    Some(Phase::Planning)
                }
                (QuestionState::Answered, Blocks::NextPhase) => asked.phase,
                _ => None,
            }
        });
        phases.min()
    }

    /// Whether `phase` has what it builds on, and no question holds it back.
    pub fn may_analyse(&self, phase: Phase) -> bool {
        let holds_back = |asked: &Asked| {
            asked.is_open()
                && asked.question.blocks == Blocks::NextPhase
                && asked.phase.is_none_or(|origin| origin < phase)
        };
        let has_inputs = match phase {
            Phase::ErrorAnalysis | Phase::OptionSelection => {
                self.discovery().is_some() || !self.brief().brief.requirements.is_empty()
            }
            Phase::Planning => {
                self.proposal().is_some() || self.phase_towards_plan() == Some(Phase::Planning)
            }
            _ => true,
        };
        has_inputs && !self.questions().iter().any(holds_back)
    }

    /// The route by which an agent would write the next plan. Revising a person's plan is quick.
    pub fn planning_route(&self) -> Route {
        let own = self.proposal().filter(|proposal| proposal.route == Route::OwnPlan);
        match self.setup().route {
            _ if own.is_some() => Route::Quick,
            chosen => chosen.unwrap_or_default(),
        }
    }

    /// The next phase on the way to a plan, or `None` while a direction has to be selected.
    pub fn phase_towards_plan(&self) -> Option<Phase> {
        let revising = !self.revision_requests().is_empty()
            && self.proposal().is_some()
            && self.invalidation().is_none();
        if self.planning_route() != Route::Full
            || revising
            || self.has_finished_stage()
            || self.selection().is_some()
        {
            return Some(Phase::Planning);
        }
        match (
            self.ranking(),
            self.diagnosis().or(self.discovery()).map(|end| &end.value.conclusion),
        ) {
            (Some(ranked), _) if !ranked.titles.is_empty() => None,
            (Some(_), _) => Some(Phase::OptionSelection),
            (None, Some(Conclusion::Discovered { next, .. } | Conclusion::Diagnosed { next })) => {
                Some(*next)
            }
            (None, _) => Some(Phase::RequirementsDiscovery),
        }
    }
}
