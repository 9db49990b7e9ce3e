//! Cross-examination: who sees which findings and candidates, and how a split is settled.

use itertools::Itertools;
use serde_json::{Value, json};

use super::ballots::{Ballot, Ballots, Cast, Paper};
use super::context::{arguments, quoted, shown_symptoms};
use crate::agent::dispatch::{Data, Run, or_silence};
use crate::error::{Explain, Result};
use crate::evidence::scripts::try_claim;
use crate::model::finding::{Class, Finding, Stance, Symptom, Vote};
use crate::model::id::Digest;
use crate::model::record::manifest::{Call, CallStatus};
use crate::model::report::options::{Appraisal, Slate};
use crate::model::roster::worker::Role;
use crate::model::roster::{self, Seat};
use crate::sys::threads::{joined, side_by_side};

const REPLY: &str = "examiner-reply";

pub struct Examination<'a> {
    run: &'a Run<'a>,
    data: Data,
    seats: &'a [Seat],
    critic: Option<&'a Seat>,
    /// Until the end, its analysis holds the findings as well as the candidates.
    pub slate: Slate,
}

type Answers = Vec<(Seat, Result<Ballots>)>;

impl<'a> Examination<'a> {
    pub fn new(
        run: &'a Run<'a>,
        data: Data,
        seats: &'a [Seat],
        critic: Option<&'a Seat>,
        mut slate: Slate,
    ) -> Self {
        let analysis = &mut slate.analysis;
        analysis.analysers = seats.iter().map(|seat| seat.name.clone()).collect();
        analysis.caveats = [roster::caveats(seats), left_out(run, seats)].concat();
        for seat in seats.iter().chain(critic).chain(&roster::fresh(seats)) {
            analysis.providers.insert(seat.name.clone(), seat.worker.provider.clone());
        }
        let data =
            data.with("mayExperiment", run.session.workspace.settings.sandbox.runs_scripts());
        Self { run, data, seats, critic, slate }
    }

    /// Everything faces this round, while the critic is shown it and makes its `search`.
    pub fn first_round_beside<T: Send>(
        &mut self,
        search: impl FnOnce(&Seat, Value) -> Result<T> + Send,
    ) -> Result<Option<T>> {
        let known = self.critic.map(|seat| (seat, self.shown(seat, &self.slate.analysis.findings)));
        std::thread::scope(|scope| {
            let search = known.map(|(seat, known)| scope.spawn(move || search(seat, known)));
            self.vote(self.seats, 1, &self.ids(|_| true)).and(search.map(joined).transpose())
        })
    }

    /// The critic's `late` findings face the examiners too. Then each split gets its hearing.
    pub fn conclude(mut self, late: Vec<Finding>) -> Result<Slate> {
        let known = self.ids(|_| true);
        for found in late {
            if self.slate.analysis.find(found.label()).is_none() {
                self.slate.analysis.add(found);
            }
        }
        self.vote(self.seats, 1, &self.ids(|found| !known.contains(&found.id)))?;
        for round in 2..=self.run.task.setup().max_rounds() {
            let open = self.ids(|found| match round {
                2 => self.slate.is_disputed(found),
                _ => self.slate.is_disputed(found) && found.class == Class::Contested,
            });
            self.hear_finders(round, &open)?;
            let open = self.ids(|found| open.contains(&found.id) && !found.is_disproved());
            self.vote(&roster::fresh(self.seats), round, &open)?;
        }
        self.slate.analysis.caveats.extend(stand_ins(self.run, self.seats));
        Ok(self.slate)
    }

    fn ids(&self, wanted: impl Fn(&Finding) -> bool) -> Vec<String> {
        let all = self.slate.analysis.findings.iter();
        all.filter(|found| wanted(found)).map(|found| found.id.clone()).collect()
    }

    fn findings(&self, ids: &[String]) -> Vec<&Finding> {
        self.slate.analysis.findings.iter().filter(|found| ids.contains(&found.id)).collect()
    }

    /// Each seat votes on those of `due` that are not its own, and scores the candidates.
    fn vote(&mut self, seats: &[Seat], round: usize, due: &[String]) -> Result<()> {
        let due = self.findings(due);
        let to_score = due.iter().copied().filter(|it| self.slate.is_candidate(it)).collect_vec();
        let papers = seats.iter().map(|seat| {
            let (own, to_examine) = due.iter().copied().partition(|found| found.is_by(&seat.name));
            Paper { seat, job: "examiner", own, to_examine, to_score: to_score.clone() }
        });
        let mut papers = papers.collect_vec();
        // What everyone has proposed needs no votes, but it does need scores.
        if to_score.is_empty() || papers.iter().any(|paper| !paper.to_examine.is_empty()) {
            papers.retain(|paper| !paper.to_examine.is_empty());
        }
        let mut answers = self.ask(&papers, round)?;
        let is_unscored =
            round == 1 && !to_score.is_empty() && answers.iter().all(|(_, it)| it.is_err());
        if let Some((_, failure)) = answers.pop_if(|_| is_unscored) {
            return failure.map(drop);
        }
        let due = due.iter().map(|found| found.label().to_owned()).collect_vec();
        self.count(answers, round, &due, false)
    }

    /// The first finder of each opposed claim upholds it or withdraws it.
    fn hear_finders(&mut self, round: usize, open: &[String]) -> Result<()> {
        let mut opposed = self.findings(open);
        opposed.retain(|found| self.slate.analysis.tally(found).is_split());
        let papers = self.seats.iter().chain(self.critic).filter_map(|seat| {
            let own = opposed.iter().copied().filter(|found| found.authors[0] == seat.name);
            let to_examine = own.collect_vec();
            let paper = Paper { seat, job: REPLY, own: vec![], to_examine, to_score: vec![] };
            (!paper.to_examine.is_empty()).then_some(paper)
        });
        let answers = self.ask(&papers.collect_vec(), round)?;
        self.count(answers, round, &[], true)
    }

    fn ask(&self, papers: &[Paper], round: usize) -> Result<Answers> {
        let answers = side_by_side(papers, |paper| {
            let Paper { seat, own, to_examine, to_score, .. } = paper;
            let experiments = to_examine.iter().flat_map(|found| found.experiments());
            let failed = experiments.filter_map(|it| {
                Some(Symptom { command: it.script.clone(), output: it.output.clone()? })
            });
            let failed = self.slate.analysis.symptoms.iter().cloned().chain(failed).collect_vec();
            // Its own claims are shown only so that it can name their twins.
            let own = own.iter().map(|found| match self.slate.is_candidate(found) {
                true => self.entry(found),
                false => json!({"label": found.label(), "claim": found.claim}),
            });
            let data = (self.data.clone().with("isHearing", round > 1))
                .with("symptoms", shown_symptoms(self.run, &failed)?)
                .with("yourOwn", own.collect_vec())
                .with("toExamine", self.shown(seat, to_examine.iter().copied()))
                .with("toScore", to_score.iter().map(|it| it.label()).sorted().collect_vec());
            or_silence(paper.vote(self.run, data)).map(|answer| ((*seat).clone(), answer))
        });
        answers.into_iter().collect()
    }

    /// Runs the experiments that came with the votes, and records both.
    fn count(
        &mut self,
        answers: Answers,
        round: usize,
        due: &[String],
        is_reply: bool,
    ) -> Result<()> {
        let mut equal = Vec::new();
        for (Seat { name: seat, .. }, answer) in answers {
            let analysis = &mut self.slate.analysis;
            analysis.rounds = round;
            let Ballots { votes, appraisals } = answer.unwrap_or_else(|error| {
                analysis.caveats.push(format!("{seat} gave no votes in round {round}."));
                unchecked(due, &error.message())
            });
            for Ballot { cast, experiment, same_as } in votes {
                let Cast { finding, vote: stance, reason, evidence } = cast;
                let script = experiment.filter(|_| round > 1 || stance == Stance::Disagree);
                let experiment = script.map(|it| try_claim(self.run, it)).transpose()?.flatten();
                let vote = Vote { seat: seat.clone(), round, stance, reason, evidence, experiment };
                match is_reply {
                    true => analysis.reply(&finding, vote),
                    false => analysis.cast(&finding, vote),
                }
                equal.extend(same_as.map(|own| (finding, own)));
            }
            for appraisal in appraisals {
                self.slate.appraise(Appraisal { seat: seat.clone(), ..appraisal });
            }
        }
        let kind = |label| self.slate.analysis.find(label).map(|it| self.slate.is_candidate(it));
        let equal = equal.iter().filter(|(a, b)| kind(a) == kind(b)).cloned().collect_vec();
        self.slate.analysis.merge(&equal);
        self.slate.analysis.classify();
        Ok(())
    }

    /// Findings with their authors hidden, in an order of the reader's own.
    fn shown<'f>(&self, reader: &Seat, all: impl IntoIterator<Item = &'f Finding>) -> Value {
        let place = |found: &&Finding| {
            let place = Digest::of_value(&(&self.run.task.name, &reader.name, found.label()));
            (self.slate.is_candidate(found), place)
        };
        all.into_iter().sorted_by_cached_key(place).map(|found| self.entry(found)).collect()
    }

    fn entry(&self, found: &Finding) -> Value {
        let mut entry = json!({"label": found.label()});
        match self.slate.candidates.get(&found.id).map(|candidate| json!(candidate)) {
            Some(Value::Object(fields)) => {
                fields.into_iter().for_each(|(name, value)| entry[name] = value)
            }
            _ => entry["claim"] = json!(found.claim),
        }
        let invented = found.evidence.iter().filter(|citation| !citation.holds());
        let faults = self.slate.appraisals_of(found).flat_map(|each| &each.faults);
        entry["evidence"] = quoted(&found.evidence);
        entry["inventedQuotes"] =
            invented.map(|it| json!({"path": it.path, "quote": it.quote})).collect();
        entry["arguments"] = arguments(found);
        entry["faults"] = json!(faults.collect_vec());
        entry
    }
}

/// The votes of an examiner whose call failed.
fn unchecked(labels: &[String], reason: &str) -> Ballots {
    let ballot = |label: &String| Ballot {
        cast: Cast {
            finding: label.clone(),
            vote: Stance::VerificationError,
            reason: reason.to_owned(),
            evidence: Vec::new(),
        },
        experiment: None,
        same_as: None,
    };
    Ballots { votes: labels.iter().map(ballot).collect(), appraisals: Vec::new() }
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
