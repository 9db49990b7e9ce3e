//! Cross-verification: analysers work apart, then try to refute each other.

use std::collections::BTreeMap;

use itertools::Itertools;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::context::report_of;
use super::or_silence;
use crate::dispatch::{Data, Run, joined, side_by_side};
use crate::domain::citation::{Citation, supported};
use crate::domain::error::Result;
use crate::domain::finding::{Analysis, Finding, Stance, Vote};
use crate::domain::id::Digest;
use crate::domain::report::accounting::exactly_once;
use crate::domain::report::options::Appraisal;
use crate::domain::roster::{self, Seat};
use crate::domain::worker::Role;

/// Each finding costs every examiner a look at the code.
const MAX_FINDINGS: usize = 20;

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Contribution {
    /// The most important first; seldom more than 8.
    pub findings: Vec<Claim>,
    /// What no quote can show: suggestions, questions for the person, what you could not check.
    #[serde(default)]
    pub remarks: Vec<String>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Claim {
    /// One statement that someone else can confirm or refute from the code.
    pub claim: String,
    pub evidence: Vec<Citation>,
}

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
    /// `disagree` counts only with a citation that contradicts the claim.
    #[serde(default)]
    pub evidence: Vec<Citation>,
    /// The label of an entry of `yourOwn`, if that says the same.
    #[serde(default)]
    pub same_as: Option<String>,
}

/// Analysis and cross-examination. If the phase's last report had the same inputs, it serves.
pub fn investigate(run: &Run, data: &Data) -> Result<Analysis> {
    let seats = run.session.roster.analysers(run.phase)?;
    let setup = run.task.setup();
    let tree = run.session.workspace.repo.tree_of(&run.commit)?;
    let who = seats.iter().map(|seat| &seat.worker).collect_vec();
    let inputs = Some(Digest::of_value(&(
        data,
        tree,
        who,
        setup.generation,
        setup.critic,
        setup.max_rounds,
    )));
    let earlier =
        report_of(run, run.task.last_report(run.phase))?.and_then(|report| report.analysis);
    if let Some(analysis) = earlier.filter(|analysis| analysis.inputs == inputs) {
        return Ok(analysis);
    }
    let answers = side_by_side(&seats, |seat| {
        contribute(run, seat, Role::Analyser, data.clone().with("angle", seat.angle))
    });
    let mut examination = Examination::new(run, data, &seats);
    for (seat, answer) in seats.iter().zip(answers) {
        examination.take(seat, answer?);
    }
    examination.conduct()?;
    Ok(Analysis { inputs, ..examination.analysis })
}

fn contribute(run: &Run, seat: &Seat, role: Role, data: Data) -> Result<Contribution> {
    run.ask(run.question_for(seat, role, &role.to_string(), data), |answer: &mut Contribution| {
        let too_many = answer.findings.len() > MAX_FINDINGS;
        Ok(Vec::from_iter(too_many.then(|| {
            format!("there are more than {MAX_FINDINGS} findings: keep those that matter most")
        })))
    })
}

pub struct Examination<'a> {
    run: &'a Run<'a>,
    data: &'a Data,
    seats: &'a [Seat],
    pub analysis: Analysis,
    /// Candidates by finding id. If there are any, round 1 also appraises them.
    pub candidates: BTreeMap<String, Value>,
    /// Each names its candidate by finding id.
    pub appraisals: Vec<Appraisal>,
}

impl<'a> Examination<'a> {
    pub fn new(run: &'a Run<'a>, data: &'a Data, seats: &'a [Seat]) -> Self {
        let mut caveats = roster::caveats(seats);
        let earlier = run.task.run_ends().filter(|end| end.manifest.phase == run.phase);
        let failed =
            earlier.flat_map(|end| &end.value.manifest.workers).filter(|call| call.error.is_some());
        let left_out = failed.filter(|call| {
            call.role == Role::Analyser && !seats.iter().any(|seat| seat.name == call.seat)
        });
        caveats.extend(
            left_out
                .map(|call| format!("{} failed, and the run went on without it.", call.seat))
                .unique(),
        );
        let analysers = seats.iter().map(|seat| seat.name.clone()).collect();
        let analysis = Analysis { analysers, caveats, ..Analysis::default() };
        Self { run, data, seats, analysis, candidates: BTreeMap::new(), appraisals: Vec::new() }
    }

    fn take(&mut self, seat: &Seat, contribution: Contribution) {
        self.analysis.remarks.extend(contribution.remarks);
        for (number, Claim { claim, evidence }) in (1..).zip(contribution.findings) {
            self.add(Finding::new(&seat.name, number, claim, evidence));
        }
    }

    pub fn add(&mut self, finding: Finding) {
        if !supported(&finding.evidence) {
            self.analysis.unsupported.push(finding);
        } else if let Some(equal) = self.find(&finding.label()) {
            equal.absorb(finding);
        } else {
            self.analysis.findings.push(finding);
        }
    }

    /// Holds the rounds, and classifies every finding.
    pub fn conduct(&mut self) -> Result<()> {
        let setup = self.run.task.setup();
        let last_round = setup.max_rounds.unwrap_or(self.run.phase.default_rounds());
        let mut queue = self.analysis.findings.iter().map(Finding::label).collect_vec();
        let critic = (setup.critic && self.candidates.is_empty())
            .then(|| self.run.session.roster.critic())
            .transpose()?;
        let (run, known) = (self.run, self.data.clone().with("findings", self.shown(None, &queue)));
        let (first, criticism) = std::thread::scope(|scope| {
            let search = scope
                .spawn(|| critic.as_ref().map(|seat| contribute(run, seat, Role::Critic, known)));
            (self.round(1, &queue), joined(search))
        });
        first?;
        let examined = self.analysis.findings.len();
        if let Some((seat, contribution)) = critic.as_ref().zip(criticism) {
            self.take(seat, contribution?);
        }
        let mut fresh = self.analysis.findings[examined..].iter().map(Finding::label).collect_vec();
        for round in 2.. {
            let is_split = |found: &&Finding| {
                round <= last_round && found.tally(&self.analysis.analysers).is_split()
            };
            let open = self.analysis.findings[..examined.min(self.analysis.findings.len())]
                .iter()
                .filter(is_split);
            queue = open.map(Finding::label).chain(fresh.drain(..)).unique().collect();
            if queue.is_empty() {
                break;
            }
            self.round(round, &queue)?;
        }
        let Analysis { findings, analysers, .. } = &mut self.analysis;
        findings.iter_mut().for_each(|finding| finding.class = finding.tally(analysers).class());
        Ok(())
    }

    fn round(&mut self, round: usize, queue: &[String]) -> Result<()> {
        let answers = side_by_side(self.seats, |seat| self.examine(seat, round, queue));
        let mut equal = Vec::new();
        for (seat, answer) in self.seats.iter().zip(answers) {
            let vote = |stance, reason, evidence| Vote {
                seat: seat.name.clone(),
                round,
                stance,
                reason,
                evidence,
            };
            match or_silence(answer)? {
                Ok(None) => continue,
                Ok(Some(AppraisedBallots { votes, appraisals })) => {
                    for Ballot { finding, vote: stance, reason, evidence, same_as } in votes {
                        let own = same_as
                            .filter(|own| self.find(own).is_some_and(|own| own.is_by(&seat.name)));
                        equal.extend(
                            own.filter(|_| stance != Stance::Disagree)
                                .map(|own| (finding.clone(), own)),
                        );
                        self.find(&finding).into_iter().for_each(|found| {
                            found.votes.push(vote(stance, reason.clone(), evidence.clone()))
                        });
                    }
                    for appraisal in appraisals {
                        let id = self.find(&appraisal.candidate).map(|found| found.id.clone());
                        self.appraisals.extend(id.map(|candidate| Appraisal {
                            candidate,
                            seat: seat.name.clone(),
                            ..appraisal
                        }));
                    }
                }
                // Candidates are ranked on everyone's scores, so there a failure stops the run.
                Err(error) if !self.candidates.is_empty() => return Err(error),
                Err(error) => {
                    self.analysis
                        .caveats
                        .push(format!("{} gave no votes in round {round}.", seat.name));
                    let unjudged =
                        self.analysis.findings.iter_mut().filter(|found| {
                            queue.contains(&found.label()) && !found.is_by(&seat.name)
                        });
                    unjudged.for_each(|found| {
                        found.votes.push(vote(
                            Stance::VerificationError,
                            error.message.clone(),
                            Vec::new(),
                        ))
                    });
                }
            }
            self.analysis.rounds = round;
        }
        self.merge(equal);
        Ok(())
    }

    /// `None` if the seat has nothing to do in this round.
    fn examine(
        &self,
        seat: &Seat,
        round: usize,
        queue: &[String],
    ) -> Result<Option<AppraisedBallots>> {
        let (own, others): (Vec<_>, Vec<_>) =
            self.analysis.findings.iter().partition(|found| found.is_by(&seat.name));
        let others = others
            .into_iter()
            .map(Finding::label)
            .filter(|label| queue.contains(label))
            .collect_vec();
        let own = own.into_iter().map(Finding::label).filter(|_| round == 1).collect_vec();
        if others.is_empty() {
            return Ok(None);
        }
        let shown = |labels| self.shown(Some(seat), labels);
        let appraising = round == 1 && !self.candidates.is_empty();
        let data = self.data.clone().with("yourOwn", shown(&own)).with("toExamine", shown(&others));
        let job = if appraising { "examiner-options" } else { "examiner" };
        let ask = self.run.question_for(
            seat,
            Role::Examiner,
            job,
            data.with("round", (round > 1).then_some(round)),
        );
        let check = |votes: &mut Vec<Ballot>| {
            votes.retain(|ballot| {
                !own.iter().any(|label| label.eq_ignore_ascii_case(&ballot.finding))
            });
            exactly_once(
                "votes",
                votes.iter().map(|ballot| ballot.finding.as_str()),
                others.iter().map(String::as_str),
            )
        };
        if !appraising {
            let Ballots { votes } =
                self.run.ask(ask, |answer: &mut Ballots| Ok(check(&mut answer.votes)))?;
            return Ok(Some(AppraisedBallots { votes, appraisals: Vec::new() }));
        }
        let validate = |answer: &mut AppraisedBallots| {
            let mut problems = check(&mut answer.votes);
            let appraised = answer.appraisals.iter().map(|each| each.candidate.as_str());
            problems.extend(exactly_once(
                "appraisals",
                appraised,
                others.iter().chain(&own).map(String::as_str),
            ));
            let out_of_range = answer.appraisals.iter().filter(|each| !each.scores.are_in_range());
            problems.extend(
                out_of_range
                    .map(|each| format!("a score of {} is not from 1 to 5", each.candidate)),
            );
            Ok(problems)
        };
        self.run.ask(ask, validate).map(Some)
    }

    /// Findings with their authors hidden, in an order of the reader's own.
    fn shown(&self, reader: Option<&Seat>, labels: &[String]) -> Vec<Value> {
        let place = |found: &&Finding| {
            Digest::of_value(&(&self.run.task.name, reader.map(|seat| &seat.name), found.label()))
        };
        let chosen = self.analysis.findings.iter().filter(|found| labels.contains(&found.label()));
        let show = |found: &Finding| {
            let mut entry =
                self.candidates.get(&found.id).cloned().unwrap_or(json!({"claim": found.claim}));
            entry["evidence"] = quoted(&found.evidence);
            entry["arguments"] = arguments(found);
            let mut labelled = json!({"label": found.label()});
            labelled
                .as_object_mut()
                .into_iter()
                .for_each(|fields| fields.append(entry.as_object_mut().expect("an object")));
            labelled
        };
        chosen.sorted_by_cached_key(place).map(show).collect()
    }

    /// Merges findings that an examiner called equal, unless one's author disputes the other.
    fn merge(&mut self, equal: Vec<(String, String)>) {
        let mut homes = BTreeMap::<String, usize>::new();
        homes.extend(
            self.analysis
                .findings
                .iter()
                .enumerate()
                .map(|(index, found)| (found.label().to_uppercase(), index)),
        );
        let mut findings = self.analysis.findings.drain(..).map(Some).collect_vec();
        let disputes = |a: &Finding, b: &Finding| {
            b.votes.iter().any(|vote| a.is_by(&vote.seat) && vote.counts_as() == Stance::Disagree)
        };
        for (left, right) in equal {
            let (Some(&left), Some(&right)) =
                (homes.get(&left.to_uppercase()), homes.get(&right.to_uppercase()))
            else {
                continue;
            };
            let (kept, gone) = (left.min(right), left.max(right));
            if let Ok([Some(first), second]) = findings.get_disjoint_mut([kept, gone])
                && let Some(second) =
                    second.take_if(|second| !disputes(first, second) && !disputes(second, first))
            {
                first.absorb(second);
                homes.values_mut().filter(|home| **home == gone).for_each(|home| *home = kept);
            }
        }
        self.analysis.findings = findings.into_iter().flatten().collect();
    }

    fn find(&mut self, label: &str) -> Option<&mut Finding> {
        self.analysis.findings.iter_mut().find(|found| found.label().eq_ignore_ascii_case(label))
    }
}

/// The citations that hold, as a worker sees them.
pub fn quoted(evidence: &[Citation]) -> Value {
    let holding = evidence.iter().filter(|citation| citation.holds());
    holding.map(|Citation { path, line, quote, .. }| json!({"path": path, "line": line, "quote": quote})).collect()
}

/// What examiners have said against a finding or added to it, without their names.
pub fn arguments(finding: &Finding) -> Value {
    let votes = finding
        .standing_votes()
        .into_iter()
        .filter(|vote| matches!(vote.counts_as(), Stance::Disagree | Stance::Supplement));
    votes.map(|vote| json!({"vote": vote.stance, "reason": vote.reason, "evidence": quoted(&vote.evidence)})).collect()
}
