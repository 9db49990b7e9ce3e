//! The three analyses and improvement discovery. They ask no questions, so they block nothing.

use schemars::JsonSchema;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::agent::dispatch::{Finish, Run};
use crate::engine::steps::context::background;
use crate::engine::steps::protocol::investigate;
use crate::engine::steps::write::{finish, write};
use crate::error::Result;
use crate::model::record::Conclusion;
use crate::model::record::manifest::RunStatus;
use crate::model::report::improvements::{Bounds, Improvement, Improvements, ScanVerdict};
use crate::model::report::survey::Survey;
use crate::model::report::{Body, Written};

pub fn survey<S>(run: &Run, body: fn(S) -> Body) -> Result<Finish>
where
    S: Survey + JsonSchema + Serialize + DeserializeOwned,
{
    let data = background(run, &run.task.brief().brief.requirements)?;
    let analysis = investigate(run, &data)?;
    let written =
        write(run, "writer-survey", data, Some(&analysis), |written: &mut Written<S>| {
            written.questions.clear();
            written.report.problems()
        })?;
    Ok(finish(written, Some(analysis), body, Conclusion::Reported))
}

pub fn improvements(run: &Run) -> Result<Finish> {
    let scan = run.task.side_tracks().scan()?;
    let bounds = Bounds::of(scan)?;
    let data = background(run, &[])?.with("scan", scan);
    let analysis = investigate(run, &data)?;
    let validate = |written: &mut Written<Improvements>| {
        written.questions.clear();
        written.report.complete(scan, &bounds, &analysis)
    };
    let mut written = write(run, "writer-improvements", data, Some(&analysis), validate)?;
    written.summary.extend(written.report.blocked.iter().map(|why| format!(" Blocked: {why}")));
    let Improvements { verdict, ref candidates, .. } = written.report;
    let follow_ups = candidates.iter().map(Improvement::follow_up).collect();
    let conclusion = Conclusion::Scanned { verdict, follow_ups };
    let status = match verdict {
        ScanVerdict::Blocked => RunStatus::Blocked,
        _ => RunStatus::Completed,
    };
    Ok(Finish { status, ..finish(written, Some(analysis), Body::Improvements, conclusion) })
}
