//! Opens a stage: its branch, its worktree, and the commit from which it starts.

use itertools::Itertools;

use super::progress_of;
use crate::dispatch::Run;
use crate::domain::attempt::Hand;
use crate::domain::error::{Error, Result};
use crate::domain::id::ObjectId;
use crate::domain::plan::StageNumber;
use crate::domain::record::{Event, Opening};
use crate::domain::task::Task;
use crate::domain::text::shell_word;
use crate::phase::steps::assess::approved;
use crate::phase::steps::merge::merge_stage;
use crate::phase::steps::places::{self, git_in};
use crate::workspace::Workspace;
use crate::worktree::{Worktree, free_branch_name};

/// The stage's worktree, on its branch. An agent's finished stage hands its own on.
pub(super) fn open(workspace: &Workspace, task: &Task, number: StageNumber) -> Result<Worktree> {
    let progress = progress_of(task, number)?;
    approved(task)?;
    let (first, rest) = sources(workspace, task, number)?;
    let branch = match progress.branch() {
        Some(branch) => branch.to_owned(),
        None => {
            let wanted = format!("{}-s{number}", task.branch());
            let branch =
                free_branch_name(&workspace.repo, &wanted, &|name| task.branches().contains(name))?;
            let (depends_on, start) =
                (progress.stage.depends_on.clone(), rest.is_empty().then(|| first.clone()));
            let opening = Opening { stage: number, branch: branch.clone(), depends_on, start };
            workspace.store.append(&task.name, Event::StageOpened(opening))?;
            branch
        }
    };
    let head =
        progress.last_attempt.map(|last| &last.value.head).or(progress.start()).unwrap_or(&first);
    let finished = task
        .stages()
        .into_iter()
        .filter(|stage| stage.done.is_some_and(|done| done.by != Hand::Person));
    let hand_on = finished
        .map(|stage| stage.number)
        .sorted_by_key(|done| !progress.stage.depends_on.contains(done))
        .collect_vec();
    let worktree = places::ensure(workspace, task, Some(number), (&branch, head), &hand_on)?;
    let held = worktree.branch()?;
    // An interrupted executor may have left the branch; that is put right with its edits.
    if held.as_deref() == Some(&branch) || progress.last_run.is_some_and(|run| !run.concluded()) {
        return Ok(worktree);
    }
    if !held.as_deref().is_some_and(|held| task.branches().contains(held)) {
        return Err(Error::refused(format!("the worktree of stage {number} is not on {branch}"))
            .hint(format!("{} switch {}", git_in(&worktree), shell_word(&branch))));
    }
    // It holds the stage as an earlier plan had it, from another start. That branch stays.
    let changes = worktree.changes()?;
    if !changes.is_empty() {
        worktree.save("replanned")?;
        worktree.discard(&[changes.tracked, changes.untracked].concat())?;
    }
    worktree.reset_to(&branch, &workspace.repo.branch_head(&branch)?.unwrap_or(head.clone()))?;
    Ok(worktree)
}

/// The stage's worktree, with its dependencies merged, ready for a person's commits.
pub fn open_for_person(
    workspace: &Workspace,
    task: &Task,
    number: StageNumber,
) -> Result<Worktree> {
    let worktree = open(workspace, task, number)?;
    let task = workspace.store.load(&task.name)?;
    start(workspace, &task, &worktree, number, None)?;
    Ok(worktree)
}

/// The stage's start. If it has several sources, this merges them and records the result.
/// Within a `run`, a conflict goes to the executor.
pub(super) fn start(
    workspace: &Workspace,
    task: &Task,
    worktree: &Worktree,
    number: StageNumber,
    run: Option<&Run>,
) -> Result<ObjectId> {
    let opening = progress_of(task, number)?
        .opening
        .ok_or_else(|| Error::refused(format!("the plan of stage {number} was changed")))?;
    if let Some(start) = &opening.start {
        return Ok(start.clone());
    }
    let (_, rest) = sources(workspace, task, number)?;
    let mut start = worktree.head()?;
    for (stage, commit) in rest {
        start = merge_stage(task, worktree, (stage, &commit), run)?;
    }
    workspace.store.append(
        &task.name,
        Event::StageOpened(Opening { start: Some(start.clone()), ..opening.value.clone() }),
    )?;
    Ok(start)
}

/// The commit to begin at, and the dependencies that have to be merged into it.
fn sources(
    workspace: &Workspace,
    task: &Task,
    number: StageNumber,
) -> Result<(ObjectId, Vec<(StageNumber, ObjectId)>)> {
    let (integrated, stages) = (task.integrated(), task.stages());
    let mut first = workspace.head(task)?.unwrap_or(task.base().clone());
    let mut rest = Vec::new();
    for &dependency in progress_of(task, number)?.stage.depends_on.iter().sorted() {
        let Some(done) = stages.get(dependency.wrapping_sub(1)).and_then(|stage| stage.done) else {
            return Err(Error::refused(format!("stage {number} waits for stage {dependency}"))
                .hint(task.command("run")));
        };
        if integrated.contains(&dependency) || workspace.repo.reaches(&first, &done.head)? {
            continue;
        }
        if workspace.repo.reaches(&done.head, &first)? {
            first = done.head.clone();
        } else {
            rest.push((dependency, done.head.clone()));
        }
    }
    Ok((first, rest))
}
