//! Sets aside this clone's work on a stage that another clone has published first.

use std::collections::BTreeMap;

use crate::error::Result;
use crate::model::id::refs::{branch_ref, saved_ref};
use crate::model::id::{Digest, ObjectId, TaskName};
use crate::model::record::{Conclusion, Event};
use crate::model::task::Task;
use crate::workspace::Workspace;

/// Returns what to tell the person. `theirs` has been merged.
pub(super) fn give_way(
    workspace: &Workspace,
    name: &TaskName,
    theirs: &ObjectId,
) -> Result<Vec<String>> {
    let store = &workspace.store;
    if store.tip(name)?.as_ref() == Some(theirs) {
        return Ok(Vec::new());
    }
    let Ok(published) = store.load_at(name, theirs) else { return Ok(Vec::new()) };
    let mut yielded = Vec::new();
    let task = store.update(name, |task| {
        yielded = task.progress().outrun_by(&published);
        Ok((!yielded.is_empty()).then(|| Event::Yielded { records: yielded.clone() }))
    })?;
    let mut notices = Vec::new();
    for (branch, (lost, winner)) in lost_heads(&task, &yielded) {
        if winner == Some(lost) {
            continue;
        }
        let saved = saved_ref(name, &format!("outrun-{}", lost.short()));
        store.set_ref(&saved, lost)?;
        let moved = winner.map_or(Ok(true), |to| move_branch(workspace, branch, lost, to));
        let stays = if moved.unwrap_or(false) { "" } else { ", and the branch is left as it is" };
        notices.push(format!(
            "Another clone published its work on {name} first. Yours on {branch} is saved as {saved}{stays}."
        ));
    }
    Ok(notices)
}

/// For each branch, where the yielded work left it, and where it belongs now.
fn lost_heads<'a>(
    task: &'a Task,
    yielded: &[Digest],
) -> BTreeMap<&'a str, (&'a ObjectId, Option<&'a ObjectId>)> {
    let mut heads = BTreeMap::new();
    for event in task.ledger.events() {
        let is_yielded = yielded.contains(&event.entry.id);
        let (branch, lost, winner) = match event.value {
            Event::RunFinished(end) if yielded.contains(&end.start) => {
                let Conclusion::Attempted(attempt) = &end.conclusion else { continue };
                let done = task.stage(attempt.stage).and_then(|stage| stage.done);
                (end.manifest.branch.as_str(), &attempt.head, done.map(|done| &done.value.head))
            }
            Event::Integrated { head, .. } if is_yielded => {
                (task.branch(), head, Some(task.progress().recorded_head()))
            }
            Event::Verdict(verdict) if is_yielded => {
                (task.branch(), &verdict.head, Some(task.progress().recorded_head()))
            }
            _ => continue,
        };
        heads.insert(branch, (lost, winner));
    }
    heads
}

/// False if a person has added to the branch, or has files in the way.
fn move_branch(
    workspace: &Workspace,
    branch: &str,
    from: &ObjectId,
    to: &ObjectId,
) -> Result<bool> {
    let repo = &workspace.repo;
    if repo.branch_head(branch)?.as_ref() != Some(from) {
        return Ok(false);
    }
    if repo.checkouts().of_branch(branch)?.is_empty() {
        let name = branch_ref(branch);
        return repo.git().args(["update-ref", &name, to.as_str(), from.as_str()]).succeeds();
    }
    for worktree in workspace.worktrees()?.all()? {
        if worktree.branch()?.as_deref() == Some(branch) && worktree.changes()?.is_empty() {
            return worktree.reset_to(branch, to).map(|()| true);
        }
    }
    Ok(false)
}
