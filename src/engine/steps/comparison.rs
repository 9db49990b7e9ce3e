//! The writer's part in option selection, which it does in whichever phase the candidates came up.

use itertools::Itertools;
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::context::arguments;
use super::write::write;
use crate::agent::dispatch::{Data, Run};
use crate::error::Result;
use crate::model::brief::Requirement;
use crate::model::finding::Analysis;
use crate::model::report::Written;
use crate::model::report::ahead::{Ahead, Part};
use crate::model::report::options::{Comparison, Direction, Ranking, Slate};

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Compared<B> {
    #[serde(flatten)]
    pub own: B,
    #[schemars(extend("needs" = "ranked"))]
    pub comparison: Option<Part<Comparison>>,
}

/// A phase's report, and in the same call the comparison of the candidates in `slate`. `validate`
/// returns the problems of the phase's own part, and `requirements` those that it goes by.
pub fn write_and_compare<B>(
    run: &Run,
    job: &str,
    data: Data,
    (analysis, slate): (&Analysis, Option<Slate>),
    requirements: impl Fn(&B) -> Vec<Requirement>,
    validate: impl Fn(&mut Written<Compared<B>>) -> Vec<String>,
) -> Result<(Written<B>, Ahead)>
where
    B: JsonSchema + Serialize + DeserializeOwned,
{
    let ranking = slate.as_ref().map(|slate| slate.ranking(&run.task.setup().weights));
    let ranking = ranking.filter(|ranking| !ranking.directions.is_empty());
    let data = match slate.as_ref().zip(ranking.as_ref()) {
        Some((slate, ranking)) => with_ranked(data, slate, ranking),
        None => data,
    };
    let written = write(run, job, data, Some(analysis), |written: &mut Written<Compared<B>>| {
        let mut problems = validate(written);
        let Compared { own, comparison } = &mut written.report;
        comparison.take_if(|it| ranking.is_none() || it.summary.trim().is_empty());
        if let (Some(comparison), Some(ranking)) = (comparison, &ranking) {
            problems.extend(comparison.report.complete(ranking, &requirements(own)));
        }
        problems
    })?;
    let Written { summary, report: Compared { own, comparison }, dissent, questions } = written;
    let ahead = Ahead { basis: run.task.pipeline().basis(), diagnosis: None, slate, comparison };
    Ok((Written { summary, report: own, dissent, questions }, ahead))
}

/// `data` with the directions to compare.
pub fn with_ranked(data: Data, slate: &Slate, ranking: &Ranking) -> Data {
    let show = |direction: &Direction| {
        let objections = direction.appraisals.iter().unique_by(|it| (&it.against, it.faults.len()));
        let objections = objections.map(|it| json!({"against": it.against, "faults": it.faults}));
        json!({
            "label": direction.label,
            "title": direction.candidate.title,
            "mechanism": direction.candidate.mechanism,
            "boundary": direction.candidate.boundary,
            "score": format!("{:.2}", direction.total),
            "objections": objections.collect::<Value>(),
            "arguments": slate.analysis.find(&direction.label).map(arguments),
        })
    };
    data.with("ranked", ranking.directions.iter().map(show).collect_vec())
        .with("mustAccount", slate.requirements.is_empty())
}
