//! An unfinished stage follows the task onto a newer target branch.

use std::slice::from_ref;

use crate::engine::steps::merge::Merger;
use crate::error::Result;
use crate::model::gate::{History, task_trailers};
use crate::model::id::ObjectId;
use crate::model::record::{Event, Opening};
use crate::model::task::StageProgress;
use crate::model::verdict::attempt::{Hand, Problem};
use crate::sys::git::Repo;
use crate::view::spelling::spell;

/// Merges the updated target into an executor's stage, unless it has uncommitted edits. If a person
/// merged or rebased their own stage, the commits that came in stop counting as the stage's change.
pub(super) fn catch_up(
    merger: &Merger,
    progress: &StageProgress,
    (hand, anchor): (Hand, ObjectId),
) -> Result<()> {
    let Merger { session, task, worktree, .. } = merger;
    let (workspace, repo) = (session.workspace, &session.workspace.repo);
    let Some((opening, start)) = progress.opening.zip(progress.start()) else { return Ok(()) };
    let (base, target) = (task.base(), task.target().unwrap_or("the target"));
    let lacks_update = !repo.reaches(&anchor, base)? && !repo.reaches(start, base)?;
    if hand != Hand::Person {
        if !lacks_update
            || worktree.head()? != anchor
            || !worktree.changes()?.is_empty()
            || repo.trees().automatic_merge(&[start.clone(), base.clone()])?.is_none()
        {
            return Ok(());
        }
        merger.merge(base, target)?;
    } else if lacks_update
        && has_failed_a_check(progress)
        && worktree.combining().conflicts()?.is_none()
    {
        let command = spell(&worktree.command(&format!("merge --no-edit {}", base.short())));
        session.notify(format!(
            "Stage {} is older than the update. To build on the newer {target}: {command}",
            progress.number
        ));
    }

    let head = worktree.head()?;
    let newer = workspace.base_of(task, &head)?;
    let taken_in = repo.range(from_ref(&newer), from_ref(start))?;
    let has_own_work = taken_in.iter().any(|new| task_trailers(&new.message).contains(&task.name));
    if taken_in.is_empty() || has_own_work || !repo.reaches(&head, &newer)? {
        return Ok(());
    }
    let Some(tree) = repo.trees().automatic_merge(&[start.clone(), newer.clone()])? else {
        return Ok(());
    };
    let moved = if repo.tree_of(&head)? == tree {
        head
    } else if repo.reaches(&newer, start)? {
        newer
    } else {
        let message = format!("Merge {target} into the start of stage {}", progress.number);
        repo.trees().compose_commit(&tree, &[start, &newer], &message)?
    };
    let (start, moved_from) = (Some(moved), Some(start.clone()));
    let opening = Opening { start, moved_from, ..opening.value.clone() };
    workspace.store.append(&task.name, Event::StageOpened(opening)).map(drop)
}

/// Whether `commit` is `work`, with nothing on top but merges of what the stage's `start` has.
pub(super) fn is_caught_up(
    repo: &Repo,
    commit: &ObjectId,
    work: &ObjectId,
    start: &ObjectId,
) -> Result<bool> {
    if commit == work {
        return Ok(true);
    }
    Ok(match &repo.commit(commit)?.parents[..] {
        [own, other] => repo.reaches(start, other)? && is_caught_up(repo, own, work, start)?,
        _ => false,
    })
}

fn has_failed_a_check(progress: &StageProgress) -> bool {
    let mut problems = progress.last_attempt.iter().flat_map(|last| &last.assessment.problems);
    problems.any(|problem| matches!(problem, Problem::Check(_)))
}
