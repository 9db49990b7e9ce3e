//! Option selection: candidates from each analyser, votes and scores from all, and a ranking.

use itertools::Itertools;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::agent::dispatch::{Data, Finish, Run, side_by_side};
use crate::engine::steps::context::{SETTLED, arguments, background, quoted, report_of};
use crate::engine::steps::examination::Examination;
use crate::engine::steps::write::{finish, write};
use crate::error::Result;
use crate::model::finding::Analysis;
use crate::model::record::Conclusion;
use crate::model::record::manifest::RunStatus;
use crate::model::report::accounting::exactly_once;
use crate::model::report::discovery::Discovery;
use crate::model::report::options::{Candidate, Comparison, Direction, MAX_DIRECTIONS, Ranking};
use crate::model::report::{Body, Report, Written};
use crate::model::roster::Seat;
use crate::model::roster::worker::Role;
use crate::model::text::count;

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Proposals {
    /// Up to three that differ in mechanism.
    pub candidates: Vec<Candidate>,
    /// Only if you have no candidate: why nothing can meet the requirements.
    #[serde(default)]
    pub why_none: Option<String>,
}

impl Proposals {
    fn excess(&self, most: usize) -> Vec<String> {
        let problem = || format!("give at most {}", count(most, "candidate"));
        Vec::from_iter((self.candidates.len() > most).then(problem))
    }
}

pub fn run(run: &Run) -> Result<Finish> {
    let (requirements, setup) = (run.task.requirements(), run.task.setup());
    let data = with_results(run, background(run, &requirements)?)?
        .with("requestedDirection", &setup.direction);
    let seats = run.session.roster.analysers(run.phase)?;
    // A person's own direction is worked out once, and the others examine it.
    let (proposers, most) =
        if setup.direction.is_some() { (&seats[..1], 1) } else { (&seats[..], MAX_DIRECTIONS) };
    let mut examination = Examination::new(run, data.clone(), &seats);
    let answers = side_by_side(proposers, |seat| propose(run, seat, &data, most));
    for (seat, answer) in proposers.iter().zip(answers) {
        let Proposals { candidates, why_none } = answer?;
        let remark = why_none.map(|why| format!("{} has no candidate: {why}", seat.name));
        examination.analysis.remarks.extend(remark);
        let proposed = examination.enter(seat, candidates);
        proposed.into_iter().for_each(|finding| examination.analysis.add(finding));
    }
    if setup.critic && setup.direction.is_some() {
        let caveat = "No critic looked for other directions, since one was named.";
        examination.analysis.caveats.push(caveat.to_owned());
    }
    let is_searched = setup.critic && setup.direction.is_none();
    let critic = is_searched.then(|| run.session.roster.critic()).transpose()?;
    let missed = examination
        .first_round_beside(critic.as_ref(), |seat, known| search(run, seat, &data, known))?;
    let late = critic.zip(missed).map(|(seat, missed)| examination.enter(&seat, missed));
    examination.further_rounds(late.unwrap_or_default())?;
    let Examination { analysis, candidates, appraisals, .. } = examination;
    let ranking = Ranking::new(&analysis, &candidates, &appraisals, &requirements, &setup.weights);
    if ranking.directions.is_empty() {
        let summary = match ranking.rejected.len() {
            0 => format!("No direction was proposed. {}", analysis.remarks.join(" ")),
            rejected => {
                format!("No direction is left: {} thrown out.", count(rejected, "candidate"))
            }
        };
        let report =
            Report { analysis: Some(analysis), ..Report::new(summary, Body::Options(ranking)) };
        let conclusion = Conclusion::Ranked { directions: Vec::new() };
        let finish = Finish::completed(report, conclusion, Vec::new());
        return Ok(Finish { status: RunStatus::Blocked, ..finish });
    }
    compare(run, data, analysis, ranking)
}

/// `data` with the terms that discovery settled, and the causes found, or else its summary.
pub fn with_results(run: &Run, mut data: Data) -> Result<Data> {
    let discovery = report_of(run, run.task.pipeline().discovery())?;
    if let Some(Report { body: Body::Discovery(Discovery { terms, .. }), .. }) = &discovery {
        let terms = terms.iter().map(|it| json!({"term": it.term, "definition": it.definition}));
        data = data.with("terms", terms.collect_vec());
    }
    let Some(Report { body: Body::ErrorAnalysis(diagnosis), .. }) =
        report_of(run, run.task.pipeline().diagnosis())?
    else {
        return Ok(data.with("discovery", discovery.map(|report| report.summary)));
    };
    let causes = diagnosis.causes.iter().map(|cause| {
        json!({
            "id": cause.id,
            "claim": cause.claim,
            "confidence": cause.confidence,
            "downstreamOf": cause.downstream_of,
            "evidence": quoted(&cause.evidence),
        })
    });
    Ok(data.with("causes", causes.collect_vec()))
}

fn propose(run: &Run, seat: &Seat, data: &Data, most: usize) -> Result<Proposals> {
    let data = data.clone().with("angle", seat.angle);
    let ask = run.question_for(seat, Role::Analyser, "analyser-options", data);
    run.ask(ask, |answer: &mut Proposals| {
        let given = answer.candidates.len();
        answer.why_none.take_if(|why| given > 0 || why.trim().is_empty());
        Ok(match given {
            0 if answer.why_none.is_none() => vec!["give a candidate, or `whyNone`".to_owned()],
            _ => answer.excess(most),
        })
    })
}

/// The critic's candidates, which differ from those `known`.
fn search(run: &Run, seat: &Seat, data: &Data, known: Value) -> Result<Vec<Candidate>> {
    let data = data.clone().with("proposed", known);
    let ask = run.question_for(seat, Role::Critic, "critic-options", data);
    Ok(run.ask(ask, |answer: &mut Proposals| Ok(answer.excess(MAX_DIRECTIONS)))?.candidates)
}

fn compare(run: &Run, data: Data, analysis: Analysis, mut ranking: Ranking) -> Result<Finish> {
    let show = |direction: &Direction| {
        let votes =
            analysis.findings.iter().find(|finding| finding.id == direction.id).map(arguments);
        let against = direction
            .appraisals
            .iter()
            .unique_by(|each| (&each.against, each.faults.len()))
            .map(|each| json!({"against": each.against, "faults": each.faults}));
        json!({
            "label": direction.label,
            "title": direction.candidate.title,
            "mechanism": direction.candidate.mechanism,
            "boundary": direction.candidate.boundary,
            "score": format!("{:.2}", direction.total),
            "objections": against.collect::<Value>(),
            "arguments": votes,
        })
    };
    let ranked = ranking.directions.iter().map(show).collect_vec();
    let data = data.without(&SETTLED).without(&["causes", "discovery"]).with("ranked", ranked);
    let written = write(run, "writer-options", data, None, |written: &mut Written<Comparison>| {
        let named = written.report.directions.iter().map(|each| each.label.as_str());
        exactly_once("directions", named, ranking.directions.iter().map(|each| each.label.as_str()))
    })?;
    for direction in &mut ranking.directions {
        let mut all = written.report.directions.iter();
        let own = all.find(|each| each.label.eq_ignore_ascii_case(&direction.label));
        direction.counter_evidence =
            own.map(|each| each.counter_evidence.clone()).unwrap_or_default();
    }
    let directions = ranking.directions.iter().map(|each| each.candidate.title.clone()).collect();
    let conclusion = Conclusion::Ranked { directions };
    Ok(finish(written, Some(analysis), |_| Body::Options(ranking), conclusion))
}
