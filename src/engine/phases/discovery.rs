//! Requirements discovery. Its calls also do what they can of error analysis and option selection.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::agent::dispatch::{Finish, Run};
use crate::engine::steps::comparison::{Compared, write_and_compare};
use crate::engine::steps::context::background;
use crate::engine::steps::protocol::investigate_and_propose;
use crate::engine::steps::write::finish;
use crate::error::Result;
use crate::model::brief::Category;
use crate::model::finding::Analysis;
use crate::model::record::Conclusion;
use crate::model::report::ahead::{Ahead, Part};
use crate::model::report::discovery::{AfterDiscovery, Discovery, FollowUp};
use crate::model::report::error_analysis::Diagnosis;
use crate::model::report::{Body, Written};
use crate::model::text::excerpt;
use crate::view::spelling::spell;

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Discovered {
    #[serde(flatten)]
    discovery: Discovery,
    /// Null unless something is broken and the findings show its cause.
    error_analysis: Option<Part<Diagnosis>>,
}

pub fn run(run: &Run) -> Result<Finish> {
    let (brief, text) = (&run.task.brief().value.brief, run.brief_text()?);
    let category =
        Some(run.task.origin().category).filter(|category| *category != Category::Unknown);
    let data = background(run, &brief.requirements)?.with("category", category);
    let (analysis, slate) =
        investigate_and_propose(run, &data, &brief.requirements, &Analysis::default())?;
    let data = data.with("mayDraft", brief.requirements.is_empty());
    let requirements =
        |it: &Discovered| [brief.requirements.clone(), it.discovery.drafted()].concat();
    let validate = |written: &mut Written<Compared<Discovered>>| {
        let own = &mut written.report.own;
        own.discovery.category = category.unwrap_or(own.discovery.category);
        let (mut problems, requirements) =
            (own.discovery.complete(brief, &text), requirements(own));
        own.error_analysis.take_if(|it| it.report.causes.is_empty());
        if let Some(Part { report, .. }) = &mut own.error_analysis {
            own.discovery.next_phase = AfterDiscovery::ErrorAnalysis;
            let found = report.complete(&text, &requirements, &analysis);
            problems.extend(found.iter().map(|problem| format!("in `errorAnalysis`, {problem}")));
        }
        problems
    };
    let (mut written, ahead) = write_and_compare(
        run,
        "writer-discovery",
        data,
        (&analysis, slate),
        requirements,
        validate,
    )?;
    let ahead = Ahead { diagnosis: written.report.error_analysis.take(), ..ahead };
    let discovery = &written.report.discovery;
    for FollowUp { id, title, .. } in &discovery.follow_ups {
        let (title, command) = (excerpt(title, 80), spell(&run.task.follow_up_command(id)));
        run.session.notify(format!("{title} could be a task of its own: {command}"));
    }
    let conclusion = Conclusion::Discovered {
        category: discovery.category,
        requirements: discovery.drafted(),
        follow_ups: discovery.follow_ups.clone(),
        next: discovery.next_phase.phase(),
    };
    let mut finish =
        finish(written, Some(analysis), |it| Body::Discovery(it.discovery), conclusion);
    finish.report.ahead = Some(Box::new(ahead));
    Ok(finish)
}
