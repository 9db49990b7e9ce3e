//! The short manifest on each task commit. Notes follow from the records, and can be made again.

use std::collections::BTreeMap;

use itertools::Itertools;

use crate::error::Result;
use crate::model::id::ObjectId;
use crate::model::roster::worker::Role;
use crate::model::task::Task;
use crate::model::text::one_line;
use crate::model::verdict::attempt::Assessment;
use crate::workspace::Workspace;

pub fn write_notes(workspace: &Workspace, task: &Task) -> Result<()> {
    let mut notes = BTreeMap::<ObjectId, Vec<String>>::new();
    let mut add = |base: &ObjectId, head: &ObjectId, lines: &[String]| -> Result<()> {
        for commit in workspace.repo.commits_between(base, head)? {
            let note = notes.entry(commit).or_insert_with(|| vec![format!("Task: {}", task.key())]);
            note.extend_from_slice(lines);
        }
        Ok(())
    };
    for stage in task.stages() {
        let (Some(done), Some(end)) = (stage.done, stage.last_run.and_then(|run| run.end)) else {
            continue;
        };
        let executors = end.manifest.workers.iter().filter(|call| call.role == Role::Executor);
        let executors = executors.map(|call| &call.provider);
        let (run, title) = (end.manifest.number, one_line(&stage.stage.title));
        let mut lines = vec![format!("Stage {} (run {run}): {title}", stage.number)];
        lines.push(format!("Covers: {}", stage.stage.covers.join(", ")));
        lines.extend(executors.unique().map(|provider| format!("Executor: {provider}")));
        lines.extend(evidence(&done.assessment));
        add(&done.start, &done.head, &lines)?;
    }
    if let Some((verdict, approval)) =
        task.delivery().verdicts().rfind(|verdict| verdict.stage.is_none()).zip(task.approval())
    {
        let by = one_line(&approval.entry.record.by);
        let approved = format!("Approved: {} by {by}", approval.terms.digest.short());
        let judged = format!("Verdict: {} at {}", verdict.result, verdict.head.short());
        add(&verdict.base, &verdict.head, &[approved, judged])?;
    }
    let notes = notes.into_iter().map(|(commit, lines)| (commit, lines.join("\n") + "\n"));
    workspace.store.notes().set(&notes.collect_vec())
}

fn evidence(assessment: &Assessment) -> impl Iterator<Item = String> {
    let checks = assessment.checks.iter();
    let checks = checks.map(|check| format!("Check: {} {}", one_line(&check.label), check.status));
    let opinions = assessment.review.iter().flat_map(|review| &review.opinions);
    checks.chain(opinions.map(|each| format!("Verifier: {} {}", each.seat, each.opinion.verdict)))
}
