//! Error analysis.

use crate::agent::dispatch::{Finish, Run};
use crate::engine::steps::context::background;
use crate::engine::steps::protocol::investigate;
use crate::engine::steps::write::{finish, write};
use crate::error::Result;
use crate::model::record::Conclusion;
use crate::model::report::error_analysis::ErrorAnalysis;
use crate::model::report::{Body, Written};

pub fn run(run: &Run) -> Result<Finish> {
    let (requirements, brief) = (run.task.requirements(), run.brief_text()?);
    let data = background(run, &requirements)?
        .with("discovery", run.task.pipeline().discovery().map(|end| &end.value.summary));
    let analysis = investigate(run, &data)?;
    let validate = |written: &mut Written<ErrorAnalysis>| {
        written.report.problems(&brief, &requirements, &written.questions)
    };
    let written = write(run, "writer-error-analysis", data, Some(&analysis), validate)?;
    let conclusion = Conclusion::Diagnosed { next: written.report.next() };
    Ok(finish(written, Some(analysis), Body::ErrorAnalysis, conclusion))
}
