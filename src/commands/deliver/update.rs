//! `update`: merges the newer target branch into a task's. The approval and stages stay valid.

use serde::Serialize;

use crate::agent::dispatch::{Observer, Session};
use crate::agent::places::clean_task_worktree;
use crate::engine;
use crate::engine::steps::merge::Merger;
use crate::error::{Explain, Result, refused};
use crate::gate::caller::refuse_worker;
use crate::hint::{Flag, Hint, Verb};
use crate::model::id::ObjectId;
use crate::model::id::refs::tracking_ref;
use crate::model::record::Event;
use crate::model::task::Task;
use crate::store::locks::Slot;
use crate::sys::git::Repo;
use crate::sys::process::interrupt;
use crate::workspace::Workspace;

#[derive(Debug, Serialize)]
pub struct Updated {
    pub how: How,
    pub target: String,
    pub base: ObjectId,
    pub head: ObjectId,
    /// Whether the task has another target now: its parent has landed, or its target is gone.
    pub retargeted: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum How {
    /// The branch had the target already.
    Unchanged,
    Merged,
    Rebased,
}

pub fn update(
    workspace: &Workspace,
    task: &Task,
    rebase: bool,
    observer: Observer,
) -> Result<Updated> {
    refuse_worker("a worker may not update a task")?;
    task.refuse_if_review("branch to update")?;
    workspace.refuse_if_running(task)?;
    interrupt::install()?;
    let session = Session::plain(workspace, task, observer)?;
    let (target, tip) = destination(workspace, task)?;
    let next = workspace.next(task)?;
    if next.state.is_over() {
        let error = refused!("there is nothing to update: {}", next.reason);
        return Err(error.with_hints(next.hints));
    }
    // A rebase would otherwise replace them on the remote.
    engine::adopt(&session)?;
    let updated = bring_in(&session, &session.task()?, target, tip, rebase);
    updated.map_err(|error| {
        let mut hints = error.hints();
        hints.retain(|hint| *hint != task.to(Verb::Run).lead("then"));
        let again = task.to(Verb::Update).flag_if(Flag::Rebase, rebase);
        let again = if hints.is_empty() { again } else { again.lead("then") };
        error.with_hints(hints).hint(again)
    })
}

fn bring_in(
    session: &Session,
    task: &Task,
    target: String,
    tip: ObjectId,
    rebase: bool,
) -> Result<Updated> {
    let (workspace, repo) = (session.workspace, &session.workspace.repo);
    let lock = workspace.store.locks().take(&task.name, Slot::Task)?;
    let worktree = clean_task_worktree(session, task)?;
    let merger = Merger { session, task, worktree: &worktree, lock: &lock };
    let head = worktree.head()?;
    let old_base = workspace.base_of(task, &head)?;
    let retargeted = task.target() != Some(&target);
    let is_rewritten = !repo.reaches(&tip, &old_base)?;
    let (how, base) = if repo.reaches(&old_base, &tip)? {
        (How::Unchanged, old_base)
    } else if repo.reaches(&head, &tip)? {
        (How::Unchanged, tip)
    } else if rebase || ((retargeted || is_rewritten) && task.progress().stacked_on().is_some()) {
        // Merged later, finished stages would bring the replaced commits back.
        if is_rewritten {
            merger.integrate()?;
        }
        merger.rebase(&old_base, &tip, &target)?;
        (How::Rebased, tip)
    } else if is_rewritten {
        return Err(refused!(
            "{target} lacks commits of the task's base, so only the task's own can be moved onto it"
        )
        .hint(task.to(Verb::Update).flag(Flag::Rebase)));
    } else {
        merger.merge(&tip, &target)?;
        (How::Merged, tip)
    };
    let head = worktree.head()?;
    if retargeted || base != *task.base() {
        let target = retargeted.then(|| target.clone());
        let event = Event::Rebased { base: base.clone(), head: head.clone(), target };
        workspace.store.append(&task.name, event)?;
    }
    Ok(Updated { how, target, base, head, retargeted })
}

/// The branch to build on, and its newest commit. Once a parent has landed, that is its target.
fn destination(workspace: &Workspace, task: &Task) -> Result<(String, ObjectId)> {
    workspace.fetch_target(task)?;
    if let Some(parent) = task.progress().stacked_on() {
        let parent = workspace.store.load(parent)?;
        let beyond = destination(workspace, &parent);
        if let Some(head) = workspace.head(&parent)? {
            let base = workspace.base_of(&parent, &head)?;
            return match beyond {
                Ok((target, tip)) if workspace.repo.trees().has_landed(&base, &head, &tip)? => {
                    Ok((target, tip))
                }
                _ => Ok((parent.branch().to_owned(), head)),
            };
        }
    }
    let repo = &workspace.repo;
    // A target that is gone was renamed, or has been merged itself.
    let target = match workspace.target_tips(task)?.is_empty() {
        true => repo.trunk()?,
        false => task.target().map(str::to_owned),
    };
    if let Some(target) = target
        && let Some(tip) = newest_tip(repo, &target)?.or(workspace.target_tips(task)?.pop())
    {
        return Ok((target, tip));
    }
    Err(refused!("{} has no target branch that this clone knows", task.name)
        .hint(Hint::shell("cd \"$(").and(task.to(Verb::Path)).and(")\""))
        .hint(task.to(Verb::Run).lead("merge or rebase there yourself; then")))
}

/// The tip on the remote that `branch` comes from, unless the branch here is ahead of that.
fn newest_tip(repo: &Repo, branch: &str) -> Result<Option<ObjectId>> {
    let tracking = repo.remotes().source(Some(branch))?.map(|remote| tracking_ref(&remote, branch));
    let there = tracking.map(|name| repo.reference(&name)).transpose()?.flatten();
    Ok(match (there, repo.branch_head(branch)?) {
        (Some(there), Some(here)) if repo.reaches(&here, &there)? => Some(here),
        (there, here) => there.or(here),
    })
}
