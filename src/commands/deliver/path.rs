//! Finds a task's or a stage's worktree, and makes it if its gate allows.

use std::path::PathBuf;

use crate::agent::dispatch::{Observer, Session};
use crate::agent::places::task_worktree;
use crate::engine::phases::implementation;
use crate::error::Result;
use crate::evidence::shell::Commands;
use crate::model::id::StageNumber;
use crate::model::roster::setup::Executor;
use crate::model::task::Task;
use crate::store::locks::Slot;
use crate::workspace::Workspace;

pub fn worktree(
    workspace: &Workspace,
    task: &Task,
    stage: Option<StageNumber>,
    observer: Observer,
) -> Result<PathBuf> {
    let existing = workspace.worktree_of(task, stage)?.filter(|found| found.is_present());
    // A run may be using it, and it keeps the stage's work even after the approval has ended.
    if let Some(found) = existing.filter(|_| {
        workspace.store.locks().live(&task.name).owner.is_some()
            || (stage.is_some() && task.approval().is_none())
    }) {
        return Ok(found.path);
    }
    let mut session = Session::plain(workspace, task, observer)?;
    // Asking for a path pays for no call.
    session.roster.executor = Some(Executor::Manual);
    let lock = workspace.store.locks().take(&task.name, stage.map_or(Slot::Task, Slot::Stage))?;
    let worktree = match stage {
        Some(number) => implementation::open_for_person(&session, task, number, &lock)?,
        None => task_worktree(workspace, task).inspect(|made| session.tell_kept(made))?,
    };
    if worktree.combining().conflicts()?.is_none() {
        Commands::set_up_outside_run(&session, task, &worktree, &lock)?;
    }
    Ok(worktree.path)
}
