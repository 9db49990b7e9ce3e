//! Error analysis. It calls models only if discovery has left the cause open.

use crate::agent::dispatch::{Finish, Run};
use crate::engine::steps::comparison::{Compared, write_and_compare};
use crate::engine::steps::context::{background, report_of};
use crate::engine::steps::findings::ahead;
use crate::engine::steps::protocol::investigate_and_propose;
use crate::engine::steps::write::finish;
use crate::error::Result;
use crate::model::finding::Analysis;
use crate::model::record::Conclusion;
use crate::model::report::ahead::Part;
use crate::model::report::error_analysis::{AfterErrorAnalysis, ErrorAnalysis};
use crate::model::report::{Body, Report, Written};

pub fn run(run: &Run) -> Result<Finish> {
    let discovery = run.task.pipeline().discovery();
    let (known, dissent) = match report_of(run, discovery)? {
        Some(report) => (report.analysis, report.dissent),
        None => (None, Vec::new()),
    };
    let ahead = ahead(run.session.workspace, &run.task)?;
    let Some(Part { summary, report }) = ahead.as_ref().and_then(|it| it.diagnosis.clone()) else {
        return investigate(run, known.unwrap_or_default());
    };
    let next_phase = AfterErrorAnalysis::ImplementationOptionSelection;
    let report = ErrorAnalysis { diagnosis: report, next_phase };
    let conclusion = Conclusion::Diagnosed { next: report.next() };
    let (analysis, ahead) = (known.map(Analysis::carried), ahead.map(Box::new));
    let report = Report { summary, analysis, dissent, body: Body::ErrorAnalysis(report), ahead };
    Ok(Finish::completed(report, conclusion, Vec::new()))
}

fn investigate(run: &Run, mut known: Analysis) -> Result<Finish> {
    let (requirements, brief) = (run.task.requirements(), run.brief_text()?);
    let data = background(run, &requirements)?
        .with("discovery", run.task.pipeline().discovery().map(|end| &end.value.summary));
    known.classify();
    let (analysis, slate) = investigate_and_propose(run, &data, &requirements, &known)?;
    known.take_in(analysis.clone());
    let validate = |written: &mut Written<Compared<ErrorAnalysis>>| {
        let report = &mut written.report.own;
        let problems = report.diagnosis.complete(&brief, &requirements, &known);
        [problems, report.problems(&written.questions)].concat()
    };
    let (job, given) = ("writer-error-analysis", |_: &ErrorAnalysis| requirements.clone());
    let (written, ahead) = write_and_compare(run, job, data, (&known, slate), given, validate)?;
    let conclusion = Conclusion::Diagnosed { next: written.report.next() };
    let mut finish = finish(written, Some(analysis), Body::ErrorAnalysis, conclusion);
    finish.report.ahead = Some(Box::new(ahead));
    Ok(finish)
}
