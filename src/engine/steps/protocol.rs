//! Cross-verification: analysers work apart, then try to refute each other.

use itertools::Itertools;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::context::{SETTLED, report_of, shown_symptoms};
use super::examination::Examination;
use crate::agent::dispatch::{Data, Run, side_by_side};
use crate::error::Result;
use crate::evidence::scripts::confirm_symptom;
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
    /// Only for something broken: shell text that exits non-zero now, and with 0 once the request is met, however that is done. It runs from the root of a fresh clone, after setup, with no network.
    #[serde(default)]
    pub symptom: Option<String>,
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
    let inputs = (data, tree, who, setup.generation, setup.critic, setup.max_rounds);
    let inputs = Some(Digest::of_value(&inputs));
    let earlier =
        report_of(run, run.task.runs().last_report(run.phase))?.and_then(|report| report.analysis);
    if let Some(analysis) = earlier.filter(|analysis| analysis.inputs == inputs) {
        return Ok(analysis);
    }
    let answers = side_by_side(&seats, |seat| {
        contribute(run, seat, Role::Analyser, data.clone().with("angle", seat.angle))
    });
    let answers: Vec<_> = answers.into_iter().try_collect()?;
    let commands =
        answers.iter().filter_map(|it| it.2.clone()).filter(|_| !run.phase.is_side_track());
    let symptoms: Vec<_> =
        commands.unique().filter_map(|it| confirm_symptom(run, it).transpose()).try_collect()?;
    // A claim about the code is tested against the code alone.
    let bare = data.clone().without(&SETTLED).without(&["causes", "discovery"]);
    let mut examination =
        Examination::new(run, bare.with("symptoms", shown_symptoms(run, &symptoms)?), &seats);
    examination.analysis.symptoms = symptoms;
    for (findings, remarks, _) in answers {
        findings.into_iter().for_each(|found| examination.analysis.add(found));
        examination.analysis.remarks.extend(remarks);
    }
    let critic = setup.critic.then(|| run.session.roster.critic()).transpose()?;
    let missed = examination.first_round_beside(critic.as_ref(), |seat, known| {
        contribute(run, seat, Role::Critic, data.clone().with("findings", known))
    })?;
    let (late, remarks, _) = missed.unwrap_or_default();
    examination.analysis.remarks.extend(remarks);
    examination.further_rounds(late)?;
    Ok(Analysis { inputs, ..examination.analysis })
}

/// The seat's findings, its remarks, and its command that shows the symptom.
fn contribute(
    run: &Run,
    seat: &Seat,
    role: Role,
    data: Data,
) -> Result<(Vec<Finding>, Vec<String>, Option<String>)> {
    let job = role.to_string();
    let setup = run.session.workspace.commands_for(&run.task).setup;
    let ask = run.question_for(seat, role, &job, data.with("projectSetup", setup));
    let Contribution { findings, remarks, symptom } =
        run.ask(ask, |answer: &mut Contribution| {
            answer.findings.retain(|each| !each.claim.trim().is_empty());
            Ok(Vec::from_iter((answer.findings.len() > MAX_FINDINGS).then(|| {
                format!("there are more than {MAX_FINDINGS} findings: keep those that matter most")
            })))
        })?;
    let finding = |(number, StatedFinding { claim, evidence })| {
        Finding::new(&seat.name, number, claim, evidence)
    };
    Ok(((1..).zip(findings).map(finding).collect(), remarks, symptom))
}
