//! Requirements discovery.

use crate::agent::dispatch::{Finish, Run};
use crate::engine::steps::context::background;
use crate::engine::steps::protocol::investigate;
use crate::engine::steps::write::{finish, write};
use crate::error::Result;
use crate::model::brief::Category;
use crate::model::record::Conclusion;
use crate::model::report::discovery::{Discovery, FollowUp};
use crate::model::report::{Body, Written};
use crate::model::text::excerpt;
use crate::view::spelling::spell;

pub fn run(run: &Run) -> Result<Finish> {
    let (brief, text) = (&run.task.brief().value.brief, run.brief_text()?);
    let category =
        Some(run.task.origin().category).filter(|category| *category != Category::Unknown);
    let data = background(run, &brief.requirements)?.with("category", category);
    let analysis = investigate(run, &data)?;
    let validate = |written: &mut Written<Discovery>| {
        written.report.category = category.unwrap_or(written.report.category);
        written.report.complete(brief, &text)
    };
    let written = write(run, "writer-discovery", data, Some(&analysis), validate)?;
    let discovery = &written.report;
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
    Ok(finish(written, Some(analysis), Body::Discovery, conclusion))
}
