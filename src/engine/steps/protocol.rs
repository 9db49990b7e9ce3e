//! Cross-verification: analysers work apart, then try to refute each other.

use itertools::Itertools;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::context::{SETTLED, report_of};
use super::examination::Examination;
use crate::agent::dispatch::{Data, Run, side_by_side};
use crate::error::Result;
use crate::model::finding::citation::Citation;
use crate::model::finding::{Analysis, Finding};
use crate::model::id::Digest;
use crate::model::roster::Seat;
use crate::model::roster::worker::Role;

/// Each finding costs every examiner a look at the code.
const MAX_FINDINGS: usize = 20;

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Contribution {
    /// The most important first; seldom more than 8.
    pub findings: Vec<StatedFinding>,
    /// What no quote can show: suggestions, questions for the person, what you could not check.
    #[serde(default)]
    pub remarks: Vec<String>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct StatedFinding {
    /// One statement that someone else can confirm or refute from the code.
    pub claim: String,
    pub evidence: Vec<Citation>,
}

/// Analysis and cross-examination. The phase's last report is reused if its inputs are the same.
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
        report_of(run, run.task.runs().last_report(run.phase))?.and_then(|report| report.analysis);
    if let Some(analysis) = earlier.filter(|analysis| analysis.inputs == inputs) {
        return Ok(analysis);
    }
    let answers = side_by_side(&seats, |seat| {
        contribute(run, seat, Role::Analyser, data.clone().with("angle", seat.angle))
    });
    // A claim about the code is tested against the code alone.
    let bare = data.clone().without(&SETTLED).without(&["causes", "discovery"]);
    let mut examination = Examination::new(run, bare, &seats);
    for answer in answers {
        let (findings, remarks) = answer?;
        findings.into_iter().for_each(|found| examination.analysis.add(found));
        examination.analysis.remarks.extend(remarks);
    }
    let critic = setup.critic.then(|| run.session.roster.critic()).transpose()?;
    let missed = examination.first_round_beside(critic.as_ref(), |seat, known| {
        contribute(run, seat, Role::Critic, data.clone().with("findings", known))
    })?;
    let (late, remarks) = missed.unwrap_or_default();
    examination.analysis.remarks.extend(remarks);
    examination.further_rounds(late)?;
    Ok(Analysis { inputs, ..examination.analysis })
}

/// The seat's findings and its remarks.
fn contribute(
    run: &Run,
    seat: &Seat,
    role: Role,
    data: Data,
) -> Result<(Vec<Finding>, Vec<String>)> {
    let job = role.to_string();
    let ask = run.question_for(seat, role, &job, data);
    let Contribution { findings, remarks } = run.ask(ask, |answer: &mut Contribution| {
        answer.findings.retain(|each| !each.claim.trim().is_empty());
        Ok(Vec::from_iter((answer.findings.len() > MAX_FINDINGS).then(|| {
            format!("there are more than {MAX_FINDINGS} findings: keep those that matter most")
        })))
    })?;
    let finding = |(number, StatedFinding { claim, evidence })| {
        Finding::new(&seat.name, number, claim, evidence)
    };
    Ok(((1..).zip(findings).map(finding).collect(), remarks))
}
