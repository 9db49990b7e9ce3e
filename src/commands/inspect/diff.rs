//! The change of a task or of one stage.

use serde::Serialize;

use crate::error::{Explain, Result, bad_input, refused};
use crate::hint::Verb;
use crate::model::id::{ObjectId, StageNumber};
use crate::model::task::Task;
use crate::model::text::count;
use crate::sys::git::FileStat;
use crate::workspace::Workspace;

#[derive(Serialize)]
pub struct TaskDiff {
    pub base: ObjectId,
    pub head: ObjectId,
    /// Whether the patch goes beyond `head`, to the working files of an unfinished stage.
    pub uncommitted: bool,
    pub files: Vec<FileStat>,
    pub patch: String,
}

pub fn of_task(workspace: &Workspace, task: &Task) -> Result<TaskDiff> {
    workspace.require_commits(task)?;
    let head = workspace.head(task)?.unwrap_or_else(|| task.progress().recorded_head().clone());
    between(workspace, workspace.base_of(task, &head)?, head, None)
}

pub fn of_stage(workspace: &Workspace, task: &Task, number: StageNumber) -> Result<TaskDiff> {
    let Some(stage) = task.stage(number) else {
        let stages = count(task.stages().len(), "stage");
        return Err(bad_input!("{} has no stage {number}: it has {stages}", task.name)
            .hint(task.to(Verb::Status)));
    };
    workspace.require_commits(task)?;
    if let Some(done) = stage.done {
        return between(workspace, done.start.clone(), done.head.clone(), None);
    }
    let Some((start, branch)) = stage.start().zip(stage.branch()) else {
        return Err(
            refused!("stage {number} of {} has not begun", task.name).hint(task.to(Verb::Status))
        );
    };
    let attempted = stage.last_attempt.map(|attempt| attempt.head.clone());
    let attempted = attempted.filter(|head| workspace.repo.has_commit(head));
    let head = workspace.repo.branch_head(branch)?.or(attempted).unwrap_or_else(|| start.clone());
    let files = match workspace.worktree_of(task, Some(number))? {
        Some(worktree) if worktree.is_dirty()? => Some(worktree.snapshot()?),
        _ => None,
    };
    between(workspace, start.clone(), head, files)
}

fn between(
    workspace: &Workspace,
    base: ObjectId,
    head: ObjectId,
    working_files: Option<ObjectId>,
) -> Result<TaskDiff> {
    let end = working_files.as_ref().unwrap_or(&head);
    let (files, patch) =
        (workspace.repo.trees().diff_stat(&base, end)?, workspace.repo.trees().diff(&base, end)?);
    Ok(TaskDiff { base, head, uncommitted: working_files.is_some(), files, patch })
}
