//! Error analysis.

use super::steps::context::background;
use super::steps::protocol::investigate;
use super::steps::write::{finish, write};
use crate::dispatch::{Finish, Run};
use crate::domain::error::Result;
use crate::domain::record::Conclusion;
use crate::domain::report::error_analysis::ErrorAnalysis;
use crate::domain::report::{Body, Written};

pub fn run(run: &Run) -> Result<Finish> {
    let (requirements, brief) = (run.task.requirements(), run.brief_text()?);
    let data = background(run, &requirements)?
        .with("discovery", run.task.discovery().map(|end| &end.value.summary));
    let analysis = investigate(run, &data)?;
    let written = write(
        run,
        "writer-error-analysis",
        data,
        Some(&analysis),
        |written: &mut Written<ErrorAnalysis>| {
            written.report.problems(&brief, &requirements, &written.questions)
        },
    )?;
    let conclusion = Conclusion::Diagnosed { next: written.report.next() };
    Ok(finish(written, Some(analysis), Body::ErrorAnalysis, conclusion))
}
