//! Requirements discovery.

use super::steps::context::background;
use super::steps::protocol::investigate;
use super::steps::write::{finish, write};
use crate::dispatch::{Finish, Progress, Run};
use crate::domain::brief::Category;
use crate::domain::error::Result;
use crate::domain::record::Conclusion;
use crate::domain::report::discovery::{Discovery, FollowUp};
use crate::domain::report::{Body, Written};
use crate::domain::text::excerpt;

pub fn run(run: &Run) -> Result<Finish> {
    let (brief, text) = (&run.task.brief().value.brief, run.brief_text()?);
    let category =
        Some(run.task.origin().category).filter(|category| *category != Category::Unknown);
    let data = background(run, &brief.requirements)?.with("category", category);
    let analysis = investigate(run, &data)?;
    let written = write(
        run,
        "writer-discovery",
        data,
        Some(&analysis),
        |written: &mut Written<Discovery>| {
            written.report.category = category.unwrap_or(written.report.category);
            written.report.complete(brief, &text)
        },
    )?;
    let discovery = &written.report;
    for FollowUp { id, title, .. } in &discovery.follow_ups {
        run.session.tell(Progress::Notice(format!(
            "{} could be a task of its own: {}",
            excerpt(title, 80),
            run.task.follow_up_command(id)
        )));
    }
    let conclusion = Conclusion::Discovered {
        category: discovery.category,
        requirements: discovery.drafted(),
        follow_ups: discovery.follow_ups.clone(),
        next: discovery.next_phase.phase(),
    };
    Ok(finish(written, Some(analysis), Body::Discovery, conclusion))
}
