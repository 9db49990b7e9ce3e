//! Gathers where tasks stand. It changes no record, branch or working file.

use crate::domain::error::Result;
use crate::domain::id::TaskName;
use crate::view::overview::{Overview, Place};
use crate::workspace::Workspace;

pub fn all(workspace: &Workspace) -> Result<Vec<Overview>> {
    workspace.store.tips()?.iter().map(|(name, _)| one(workspace, name)).collect()
}

pub fn one(workspace: &Workspace, name: &TaskName) -> Result<Overview> {
    let read = || {
        let task = workspace.store.load(name)?;
        Ok(Overview::of(&task, &workspace.facts(&task)?))
    };
    let mut overview =
        read().unwrap_or_else(|error| Overview::unreadable(name, &workspace.project_id(), error));
    for worktree in workspace.worktrees()?.all()?.iter().filter(|it| it.owner.task == *name) {
        overview.add_place(Place {
            stage: worktree.owner.stage,
            path: worktree.path.to_string_lossy().into_owned(),
            branch: worktree.branch().ok().flatten(),
            present: worktree.is_present(),
            dirty: worktree.is_dirty().ok(),
            ahead: None,
            behind: None,
        });
    }
    Ok(overview)
}
