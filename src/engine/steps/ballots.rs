//! One examiner's call: its votes on the others' findings, and its scores for candidates.

use itertools::Itertools;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::agent::dispatch::{Data, Run};
use crate::error::Result;
use crate::model::finding::citation::Citation;
use crate::model::finding::{Finding, Stance};
use crate::model::report::accounting::exactly_once;
use crate::model::report::options::Appraisal;
use crate::model::roster::Seat;
use crate::model::roster::worker::Role;

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Ballots {
    /// One for each entry of `toExamine`.
    pub votes: Vec<Ballot>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct AppraisedBallots {
    /// One for each entry of `toExamine`, on whether it can be built as described.
    pub votes: Vec<Ballot>,
    /// One for each entry of `toExamine` and of `yourOwn`.
    pub appraisals: Vec<Appraisal>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Ballot {
    /// The entry's label.
    pub finding: String,
    pub vote: Stance,
    /// What you checked and saw, in a sentence or two.
    #[serde(default)]
    pub reason: String,
    /// `disagree` counts only with a citation that contradicts the claim. `agree` needs none.
    #[serde(default)]
    pub evidence: Vec<Citation>,
    /// With `agree`: the label of an entry of `yourOwn` that says the same, and nothing more.
    #[serde(default)]
    pub same_as: Option<String>,
}

/// What one seat has before it in one round.
pub(super) struct Paper<'a> {
    pub seat: &'a Seat,
    pub own: Vec<&'a Finding>,
    pub others: Vec<&'a Finding>,
}

impl Paper<'_> {
    pub fn vote(&self, run: &Run, data: Data) -> Result<AppraisedBallots> {
        let ask = run.question_for(self.seat, Role::Examiner, "examiner", data);
        let Ballots { votes } = run.ask(ask, |it: &mut Ballots| Ok(self.check(&mut it.votes)))?;
        Ok(AppraisedBallots { votes, appraisals: Vec::new() })
    }

    pub fn vote_and_appraise(&self, run: &Run, data: Data) -> Result<AppraisedBallots> {
        let ask = run.question_for(self.seat, Role::Examiner, "examiner-options", data);
        run.ask(ask, |AppraisedBallots { votes, appraisals }| {
            let named = appraisals.iter().map(|each| each.candidate.as_str());
            let all = self.others.iter().chain(&self.own).map(|found| found.label());
            let out_of_range = appraisals
                .iter()
                .filter(|each| !each.scores.are_in_range())
                .map(|each| format!("a score of {} is not from 1 to 5", each.candidate));
            let appraised = exactly_once("appraisals", named, all);
            Ok([self.check(votes), appraised, out_of_range.collect_vec()].concat())
        })
    }

    /// Drops the votes that do not count, and returns the problems that the worker must repair.
    fn check(&self, votes: &mut Vec<Ballot>) -> Vec<String> {
        let is_own = |label: &str| self.own.iter().any(|found| found.is_named(label));
        votes.retain(|ballot| !is_own(&ballot.finding));
        for ballot in votes.iter_mut() {
            let agrees = ballot.vote == Stance::Agree;
            ballot.same_as.take_if(|label| !agrees || !is_own(label));
        }
        let named = votes.iter().map(|ballot| ballot.finding.as_str());
        exactly_once("votes", named, self.others.iter().map(|found| found.label()))
    }
}
