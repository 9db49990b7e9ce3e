//! The rounds of cross-examination: who sees which findings, and what becomes of their votes.

use std::collections::BTreeMap;

use itertools::Itertools;
use serde_json::{Value, json};

use super::ballots::{AppraisedBallots, Ballot, Paper};
use super::context::{arguments, quoted};
use crate::agent::dispatch::{Data, Run, joined, or_silence, side_by_side};
use crate::error::{Explain, Result};
use crate::model::finding::{Analysis, Finding, Stance, Vote};
use crate::model::id::Digest;
use crate::model::record::manifest::{Call, CallStatus};
use crate::model::report::options::{Appraisal, Candidate};
use crate::model::roster::worker::Role;
use crate::model::roster::{self, Seat};

pub struct Examination<'a> {
    run: &'a Run<'a>,
    data: Data,
    seats: &'a [Seat],
    pub analysis: Analysis,
    /// By finding id. Each is appraised in the first round that it faces.
    pub candidates: BTreeMap<String, Candidate>,
    /// Each names its candidate by finding id.
    pub appraisals: Vec<Appraisal>,
}

impl<'a> Examination<'a> {
    pub fn new(run: &'a Run<'a>, data: Data, seats: &'a [Seat]) -> Self {
        let analysis = Analysis {
            analysers: seats.iter().map(|seat| seat.name.clone()).collect(),
            caveats: [roster::caveats(seats), left_out(run, seats)].concat(),
            ..Analysis::default()
        };
        Self { run, data, seats, analysis, candidates: BTreeMap::new(), appraisals: Vec::new() }
    }

    /// Turns the directions that one worker proposed into findings.
    pub fn enter(&mut self, seat: &Seat, candidates: Vec<Candidate>) -> Vec<Finding> {
        let enter = |(number, candidate): (_, Candidate)| {
            let claim = format!("{}: {}", candidate.title, candidate.mechanism);
            let finding = Finding::new(&seat.name, number, claim, candidate.evidence.clone());
            self.candidates.insert(finding.id.clone(), candidate);
            finding
        };
        (1..).zip(candidates).map(enter).collect()
    }

    /// Every finding faces this round, while the critic is shown them and makes its `search`.
    pub fn first_round_beside<T: Send>(
        &mut self,
        critic: Option<&Seat>,
        search: impl FnOnce(&Seat, Value) -> Result<T> + Send,
    ) -> Result<Option<T>> {
        let known = critic.map(|seat| (seat, self.shown(seat, &self.analysis.findings)));
        std::thread::scope(|scope| {
            let search = known.map(|(seat, known)| scope.spawn(move || search(seat, known)));
            self.round(1, |_| true).and(search.map(joined).transpose())
        })
    }

    /// Split findings go on until the last round, and `late` ones face one round whatever the
    /// limit. Then every finding is classified.
    pub fn further_rounds(&mut self, late: Vec<Finding>) -> Result<()> {
        let last = self.run.task.setup().max_rounds.unwrap_or(self.run.phase.default_rounds());
        let late = late.into_iter().filter(|found| self.analysis.find(found.label()).is_none());
        let late = late.collect_vec();
        let late_ids = late.iter().map(|found| found.id.clone()).collect_vec();
        late.into_iter().for_each(|found| self.analysis.add(found));
        let analysers = self.analysis.analysers.clone();
        for round in 2..=last.max(2) {
            self.round(round, |found| match late_ids.contains(&found.id) {
                true => round == 2,
                false => round <= last && found.tally(&analysers).is_split(),
            })?;
        }
        self.analysis.classify();
        self.analysis.caveats.extend(stand_ins(self.run, self.seats));
        Ok(())
    }

    /// Findings with their authors hidden, in an order of the reader's own.
    fn shown<'f>(&self, reader: &Seat, all: impl IntoIterator<Item = &'f Finding>) -> Value {
        let place = |found: &&Finding| {
            Digest::of_value(&(&self.run.task.name, &reader.name, found.label()))
        };
        all.into_iter().sorted_by_cached_key(place).map(|found| self.entry(found)).collect()
    }

    fn entry(&self, found: &Finding) -> Value {
        let mut entry = json!({"label": found.label()});
        match self.candidates.get(&found.id).map(|candidate| json!(candidate)) {
            Some(Value::Object(fields)) => {
                fields.into_iter().for_each(|(name, value)| entry[name] = value)
            }
            _ => entry["claim"] = json!(found.claim),
        }
        entry["evidence"] = quoted(&found.evidence);
        entry["arguments"] = arguments(found);
        entry
    }

    fn round(&mut self, round: usize, is_due: impl Fn(&Finding) -> bool + Sync) -> Result<()> {
        let unscored = self.analysis.findings.iter().filter(|found| {
            self.candidates.contains_key(&found.id)
                && self.appraisals.iter().all(|each| each.candidate != found.id)
        });
        let unscored = unscored.map(|found| found.id.clone()).collect_vec();
        let is_appraising = !unscored.is_empty();
        let answers =
            side_by_side(self.seats, |seat| self.examine(seat, round, is_appraising, &is_due));
        let due = self.analysis.findings.iter().filter(|found| is_due(found));
        let due = due.map(|found| found.label().to_owned()).collect_vec();
        let mut equal = Vec::new();
        for (seat, answer) in self.seats.iter().zip(answers) {
            let Some(answer) = answer else { continue };
            self.analysis.rounds = round;
            let AppraisedBallots { votes, appraisals } = match or_silence(answer)? {
                Ok(answer) => answer,
                // Candidates are ranked on everyone's scores, so there a failure stops the run.
                Err(error) if is_appraising => return Err(error),
                Err(error) => {
                    let caveat = format!("{} gave no votes in round {round}.", seat.name);
                    self.analysis.caveats.push(caveat);
                    unchecked(&due, &error.message())
                }
            };
            for Ballot { finding, vote: stance, reason, evidence, same_as } in votes {
                let vote = Vote { seat: seat.name.clone(), round, stance, reason, evidence };
                self.analysis.cast(&finding, vote);
                equal.extend(same_as.map(|own| (finding, own)));
            }
            for appraisal in appraisals {
                let found = self.analysis.find(&appraisal.candidate);
                let Some(found) = found.filter(|it| unscored.contains(&it.id)) else { continue };
                let (candidate, seat) = (found.id.clone(), seat.name.clone());
                self.appraisals.push(Appraisal { candidate, seat, ..appraisal });
            }
        }
        self.analysis.merge(&equal);
        Ok(())
    }

    /// `None` if the seat has nothing to do in this round.
    fn examine(
        &self,
        seat: &Seat,
        round: usize,
        is_appraising: bool,
        is_due: impl Fn(&Finding) -> bool,
    ) -> Option<Result<AppraisedBallots>> {
        let due = self.analysis.findings.iter().filter(|found| is_due(found));
        let (own, others) = due.partition(|found| found.is_by(&seat.name));
        let paper = Paper { seat, own, others };
        let data = self.data.clone().with("round", (round > 1).then_some(round));
        let others = self.shown(seat, paper.others.iter().copied());
        if is_appraising {
            let own = self.shown(seat, paper.own.iter().copied());
            let data = data.with("yourOwn", own).with("toExamine", others);
            return Some(paper.vote_and_appraise(self.run, data));
        }
        // Its own findings are shown only so that it can name their twins.
        let own = paper.own.iter().filter(|_| round == 1);
        let own = own.map(|found| json!({"label": found.label(), "claim": found.claim}));
        let data = data.with("yourOwn", own.collect_vec()).with("toExamine", others);
        (!paper.others.is_empty()).then(|| paper.vote(self.run, data))
    }
}

/// The votes of an examiner whose call failed.
fn unchecked(labels: &[String], reason: &str) -> AppraisedBallots {
    let ballot = |label: &String| Ballot {
        finding: label.clone(),
        vote: Stance::VerificationError,
        reason: reason.to_owned(),
        evidence: Vec::new(),
        same_as: None,
    };
    AppraisedBallots { votes: labels.iter().map(ballot).collect(), appraisals: Vec::new() }
}

/// A line for each provider that failed in this phase and has been taken off the roster since.
fn left_out(run: &Run, seats: &[Seat]) -> Vec<String> {
    let earlier = run.task.runs().ends().filter(|end| end.manifest.phase == run.phase);
    let failed = earlier.flat_map(|end| &end.value.manifest.workers).filter(|call| {
        call.error.is_some()
            && call.fallback_for.is_none()
            && matches!(call.role, Role::Analyser | Role::Examiner)
            && seats.iter().all(|seat| seat.worker.provider != call.provider)
    });
    let caveat = |provider| format!("{provider} failed, and the run went on without it.");
    failed.map(|call| &call.provider).unique().map(caveat).collect()
}

/// A line for each worker whose findings or votes came from its fallback provider.
fn stand_ins(run: &Run, seats: &[Seat]) -> Vec<String> {
    let caveat = |Call { seat, provider, .. }: Call| {
        let has_own_seat = seats.iter().any(|it| it.name != seat && it.worker.provider == provider);
        let effect = ", so where the two agree, one vendor agrees with itself";
        format!("{provider} stood in for {seat}{}.", if has_own_seat { effect } else { "" })
    };
    let calls = run.calls_so_far().into_iter();
    let calls =
        calls.filter(|call| call.fallback_for.is_some() && call.status == CallStatus::Completed);
    calls.map(caveat).sorted().dedup().collect()
}
