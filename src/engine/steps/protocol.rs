//! Cross-verification: analysers work apart, then try to refute each other.

use itertools::Itertools;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::context::{SETTLED, answers, report_of};
use super::examination::Examination;
use super::findings::with_findings;
use super::related::RELATED;
use crate::agent::dispatch::{Data, Run};
use crate::error::Result;
use crate::evidence::scripts::confirm_symptom;
use crate::model::brief::Requirement;
use crate::model::finding::citation::Citation;
use crate::model::finding::{Analysis, Finding};
use crate::model::id::Digest;
use crate::model::report::Report;
use crate::model::report::options::{Candidate, MAX_DIRECTIONS, Slate};
use crate::model::roster::Seat;
use crate::model::roster::worker::Role;
use crate::model::text::count;
use crate::sys::threads::side_by_side;

/// Each finding costs every examiner a look at the code.
const MAX_FINDINGS: usize = 20;

#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Contribution {
    /// The most important first. Seldom more than 8, and never more than 20.
    pub findings: Vec<StatedFinding>,
    /// What no quote can show: suggestions, questions for the person, what you could not check.
    #[serde(default)]
    pub remarks: Vec<String>,
    /// Only for something broken: shell text that exits non-zero now, and with 0 once the request is met, however that is done. It runs from the root of a fresh clone, after setup, with no network.
    #[serde(default)]
    #[schemars(extend("needs" = "mayShowSymptom"))]
    pub symptom: Option<String>,
    /// Ways to meet the request, at most `maxCandidates`.
    #[serde(default)]
    #[schemars(extend("needs" = "maxCandidates"))]
    pub candidates: Vec<Candidate>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct StatedFinding {
    /// One statement that someone else can confirm or refute from the code.
    pub claim: String,
    pub evidence: Vec<Citation>,
}

/// One seat's call, which may give so many candidates.
type Contribute = fn(&Run, &Seat, Role, Data, usize) -> Result<Contribution>;

/// The analysis of a side track. The phase's last report is reused if its inputs are the same.
pub fn investigate(run: &Run, data: &Data) -> Result<Analysis> {
    let (inputs, earlier) = earlier_report(run, data)?;
    if let Some(analysis) = earlier.and_then(|report| report.analysis) {
        return Ok(analysis);
    }
    let seats = run.session.roster.analysers()?;
    let slate = cross_verify(run, data, &seats, &[], contribute)?;
    Ok(Analysis { inputs, ..slate.analysis })
}

/// Findings and candidate directions at once, on top of what is `known`. The phase's last report is
/// reused if its inputs are the same, though its candidates only if the person has said nothing new.
pub fn investigate_and_propose(
    run: &Run,
    data: &Data,
    requirements: &[Requirement],
    known: &Analysis,
) -> Result<(Analysis, Option<Slate>)> {
    let (inputs, earlier) = earlier_report(run, data)?;
    if let Some(Report { analysis: Some(mut analysis), ahead, .. }) = earlier {
        analysis.classify();
        let ahead = ahead.filter(|ahead| ahead.basis == run.task.pipeline().basis());
        return Ok((analysis, ahead.and_then(|ahead| ahead.slate)));
    }
    let data = with_findings(data.clone().with("answers", answers(run, |_| true)), known);
    let seats = run.session.roster.analysers()?;
    let (analysis, slate) = cross_verify(run, &data, &seats, requirements, contribute)?.divide();
    Ok((Analysis { inputs, ..analysis }, slate))
}

fn contribute(run: &Run, seat: &Seat, role: Role, data: Data, most: usize) -> Result<Contribution> {
    let (job, workspace) = (role.to_string(), run.session.workspace);
    let may_run = workspace.settings.sandbox.runs_scripts();
    let may_show = may_run && role == Role::Analyser && !run.phase.is_side_track();
    let setup = may_run.then(|| workspace.commands_for(&run.task).setup);
    let data = data.with("projectSetup", setup).with("mayShowSymptom", may_show);
    run.ask(run.question_for(seat, role, &job, data), |answer: &mut Contribution| {
        answer.symptom.take_if(|_| !may_show);
        answer.findings.retain(|each| !each.claim.trim().is_empty());
        let mut problems = excess(&mut answer.candidates, most);
        problems.extend((answer.findings.len() > MAX_FINDINGS).then(|| {
            format!("there are more than {MAX_FINDINGS} findings: keep those that matter most")
        }));
        Ok(problems)
    })
}

/// The digest of what the analysers would be given, and the last report if it had the same.
fn earlier_report(run: &Run, data: &Data) -> Result<(Option<Digest>, Option<Report>)> {
    let (setup, tree) = (run.task.setup(), run.session.workspace.repo.tree_of(&run.commit)?);
    let who = &run.session.roster.workers;
    // Another task's progress is no reason to pay for an analysis again.
    let data = data.clone().without(&[RELATED]);
    let inputs = (data, tree, who, setup.generation, setup.critic, setup.max_rounds);
    let inputs = Some(Digest::of_value(&inputs));
    let earlier = report_of(run, run.task.runs().last_report(run.phase))?;
    let is_same = |it: &Report| it.analysis.as_ref().is_some_and(|it| it.inputs == inputs);
    let earlier = earlier.filter(is_same);
    Ok((inputs, earlier))
}

/// What `analysers` and the critic bring, examined. Candidates account for `requirements`.
pub fn cross_verify(
    run: &Run,
    data: &Data,
    analysers: &[Seat],
    requirements: &[Requirement],
    contribute: Contribute,
) -> Result<Slate> {
    let (roster, setup) = (&run.session.roster, run.task.setup());
    let named = setup.direction.as_ref().filter(|_| !run.phase.is_side_track());
    let ask = |seat: &Seat, role, data: Data| {
        // A person's own direction is worked out once, and the others examine it.
        let most = match named {
            None if !run.phase.is_side_track() => MAX_DIRECTIONS,
            Some(_) if *seat == analysers[0] => 1,
            _ => 0,
        };
        let data = (data.with("angle", seat.angle))
            .with("requestedDirection", named.filter(|_| most > 0))
            .with("maxCandidates", (most > 0).then_some(most));
        contribute(run, seat, role, data, most)
    };
    let brought = side_by_side(analysers, |seat| ask(seat, Role::Analyser, data.clone()));
    let brought: Vec<_> = brought.into_iter().try_collect()?;
    let mut slate = Slate { requirements: requirements.to_vec(), ..Slate::default() };
    for command in brought.iter().filter_map(|it| it.symptom.clone()).unique() {
        slate.analysis.symptoms.extend(confirm_symptom(run, command)?);
    }
    for (seat, contribution) in analysers.iter().zip(brought) {
        enter(&mut slate, seat, contribution).into_iter().for_each(|it| slate.analysis.add(it));
    }

    let seats = roster.examiners(run.phase)?;
    let critic = setup.has_critic_in(run.phase).then(|| roster.critic()).transpose()?;
    // A claim about the code is tested against the code alone.
    let bare =
        data.clone().without(&SETTLED).without(&["findings", "causes", "discovery", "category"]);
    let mut examination = Examination::new(run, bare, &seats, critic.as_ref(), slate);
    let missed = examination.first_round_beside(|seat, known| {
        ask(seat, Role::Critic, data.clone().with("reported", known))
    })?;
    let late =
        critic.as_ref().zip(missed).map(|(seat, it)| enter(&mut examination.slate, seat, it));
    examination.conclude(late.unwrap_or_default())
}

/// Keeps one seat's remarks and candidates, and returns all that it brought as findings.
fn enter(slate: &mut Slate, seat: &Seat, contribution: Contribution) -> Vec<Finding> {
    let Contribution { findings, remarks, candidates, .. } = contribution;
    slate.analysis.remarks.extend(remarks);
    let findings = (1..).zip(findings);
    let findings =
        findings.map(|(number, it)| Finding::new(&seat.name, number, it.claim, it.evidence));
    let proposed = (1..).zip(candidates).map(|(number, it)| slate.enter(&seat.name, number, it));
    findings.chain(proposed).collect()
}

/// Drops the candidates if none was asked for. Otherwise too many are a problem to repair.
pub fn excess(candidates: &mut Vec<Candidate>, most: usize) -> Vec<String> {
    candidates.retain(|_| most > 0);
    let problem = || format!("give at most {}", count(most, "candidate"));
    Vec::from_iter((candidates.len() > most).then(problem))
}
