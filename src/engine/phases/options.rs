//! Option selection: the ranking of the candidates. It calls models only if an earlier phase has
//! not brought them, or has not compared them.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::agent::dispatch::{Data, Finish, Run};
use crate::engine::steps::comparison::with_ranked;
use crate::engine::steps::context::{SETTLED, background};
use crate::engine::steps::findings::{self, ahead, with_findings, with_results};
use crate::engine::steps::protocol::{Contribution, cross_verify, excess};
use crate::engine::steps::write::write;
use crate::error::Result;
use crate::model::brief::Requirement;
use crate::model::record::Conclusion;
use crate::model::record::manifest::RunStatus;
use crate::model::report::ahead::Part;
use crate::model::report::options::{Candidate, Comparison, Slate};
use crate::model::report::{Body, Report, Written};
use crate::model::roster::Seat;
use crate::model::roster::worker::Role;
use crate::model::text::count;

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Proposals {
    /// At most `maxCandidates`, which differ in mechanism.
    pub candidates: Vec<Candidate>,
    /// Only if you have no candidate: why nothing can meet the requirements.
    #[serde(default)]
    pub why_none: Option<String>,
}

pub fn run(run: &Run) -> Result<Finish> {
    let requirements = run.task.requirements();
    let data = background(run, &requirements)?;
    let (slate, compared) = match ahead(run.session.workspace, &run.task)? {
        Some(ahead) => (ahead.slate, ahead.comparison),
        None => (None, None),
    };
    let slate = slate.map_or_else(|| propose(run, data.clone(), &requirements), Ok)?;
    let mut ranking = slate.ranking(&run.task.setup().weights);
    let is_repeated = run.task.pipeline().phase_to_repeat() == Some(run.phase);
    let (mut summary, mut questions) = (String::new(), Vec::new());
    if let Some(known) = Part::known(compared.as_ref(), &ranking).filter(|_| !is_repeated) {
        ranking.adopt(&known.report, &requirements);
        summary = known.summary;
    } else if !ranking.directions.is_empty() {
        let data = with_ranked(data.without(&SETTLED), &slate, &ranking);
        let written = write(run, "writer-options", data, None, |it: &mut Written<Comparison>| {
            it.report.complete(&ranking, &requirements)
        })?;
        ranking.adopt(&written.report, &requirements);
        (summary, questions) = (written.summary, written.questions);
    }
    let directions: Vec<_> =
        ranking.directions.iter().map(|it| it.candidate.title.clone()).collect();
    let mut status = RunStatus::Completed;
    if directions.is_empty() {
        status = RunStatus::Blocked;
        summary = match ranking.rejected.len() {
            0 => format!("No direction was proposed. {}", slate.analysis.remarks.join(" ")),
            all => format!("No direction is left: {} thrown out.", count(all, "candidate")),
        };
    }
    let report =
        Report { analysis: Some(slate.analysis), ..Report::new(summary, Body::Options(ranking)) };
    Ok(Finish { status, ..Finish::completed(report, Conclusion::Ranked { directions }, questions) })
}

fn propose(run: &Run, data: Data, requirements: &[Requirement]) -> Result<Slate> {
    let data = with_findings(with_results(run, data)?, &findings::of_task(run)?);
    let (setup, mut seats) = (run.task.setup(), run.session.roster.analysers()?);
    if setup.direction.is_some() {
        seats.truncate(1);
    }
    let mut slate = cross_verify(run, &data, &seats, requirements, contribute)?;
    if setup.critic && !setup.has_critic_in(run.phase) {
        let caveat = "No critic looked for other directions, since one was named.";
        slate.analysis.caveats.push(caveat.to_owned());
    }
    Ok(slate)
}

fn contribute(run: &Run, seat: &Seat, role: Role, data: Data, most: usize) -> Result<Contribution> {
    let job = format!("{role}-options");
    let ask = run.question_for(seat, role, &job, data);
    let Proposals { candidates, why_none } = run.ask(ask, |answer: &mut Proposals| {
        let is_empty = answer.candidates.is_empty();
        answer.why_none.take_if(|why| !is_empty || why.trim().is_empty());
        if is_empty && answer.why_none.is_none() && role == Role::Analyser {
            return Ok(vec!["give a candidate, or `whyNone`".to_owned()]);
        }
        Ok(excess(&mut answer.candidates, most))
    })?;
    let remarks =
        Vec::from_iter(why_none.map(|why| format!("{} has no candidate: {why}", seat.name)));
    Ok(Contribution { candidates, remarks, ..Contribution::default() })
}
