//! Lines of a file, with the task, stage, requirement, approver and verdict behind them.

use chrono::{DateTime, Local, Utc};
use itertools::Itertools;
use serde::Serialize;

use super::table::{aligned, bold, dim};
use crate::model::brief::Requirement;
use crate::model::id::{Digest, ObjectId, StageNumber, TaskName};
use crate::model::record::Channel;
use crate::model::text::{excerpt, one_line};
use crate::model::verdict::Outcome;

/// Lines in a row that have one origin.
#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct LineRange {
    pub first_line: usize,
    pub last_line: usize,
    /// Of the first line.
    pub text: String,
    /// Unset for lines that are not committed.
    pub commit: Option<ObjectId>,
    #[serde(flatten)]
    pub origin: Provenance,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Provenance {
    /// Unset for work of no task.
    pub task: Option<TaskName>,
    pub title: Option<String>,
    /// Why the task's records cannot be read here.
    pub unreadable: Option<String>,
    pub stage: Option<StageNumber>,
    pub stage_title: Option<String>,
    pub requirements: Vec<Requirement>,
    pub approval: Option<Approver>,
    /// The last one on content that held the line.
    pub verdict: Option<Outcome>,
    pub waiver: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Approver {
    pub by: String,
    pub at: DateTime<Utc>,
    pub channel: Channel,
    pub digest: Digest,
}

pub fn spans(spans: &[LineRange], width: usize) -> String {
    spans.iter().map(|span| one(span, width)).join("\n")
}

fn one(span: &LineRange, width: usize) -> String {
    let lines = [span.first_line, span.last_line].iter().dedup().join("-");
    let commit = span.commit.as_ref().map_or("not committed", ObjectId::short);
    let origin = &span.origin;
    let whose = if origin.task.is_none() && span.commit.is_some() { ", of no task" } else { "" };
    let source = format!("{commit}{whose}");
    let text = excerpt(&span.text, width.saturating_sub(lines.len() + source.len() + 4).max(20));
    let heading = format!("{}  {source}  {}", bold(&lines), dim(text));
    let Some(task) = &origin.task else { return heading };

    let mut rows =
        vec![("task", std::iter::once(task.as_str()).chain(origin.title.as_deref()).join(": "))];
    rows.extend(origin.unreadable.clone().map(|cause| ("records", cause)));
    let title = origin.stage_title.as_deref().unwrap_or("");
    rows.extend(origin.stage.map(|number| ("stage", format!("{number} {title}"))));
    rows.extend(
        origin.requirements.iter().map(|it| ("requirement", format!("{} {}", it.id, it.text))),
    );
    if origin.unreadable.is_none() {
        let approved = origin.approval.as_ref().map(|Approver { by, at, channel, .. }| {
            format!("{by}, {} ({channel})", at.with_timezone(&Local).format("%Y-%m-%d %H:%M"))
        });
        rows.push(("approved by", approved.unwrap_or("nobody".to_owned())));
        rows.push(("verdict", origin.verdict.map_or("none".to_owned(), |it| it.to_string())));
    }
    rows.extend(origin.waiver.clone().map(|waiver| ("waived", waiver)));
    let rows = rows.into_iter().map(|(label, value)| vec![dim(label), one_line(&value)]);
    format!("{heading}\n  {}", aligned(&rows.collect_vec(), &[]).join("\n  "))
}
