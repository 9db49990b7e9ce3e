//! Opens a stage: its branch, its worktree, and the commit from which it starts.

use std::slice::from_ref;

use itertools::Itertools;

use crate::agent::dispatch::{Progress, Session};
use crate::agent::places::{self, listed};
use crate::engine::steps::merge::Merger;
use crate::error::{Explain, Result, refused};
use crate::evidence::change::approved;
use crate::hint::Verb;
use crate::model::gate::{Commit, History, task_trailers};
use crate::model::id::{ObjectId, StageNumber};
use crate::model::plan::commit_message::squash_line;
use crate::model::record::{Event, Opening};
use crate::model::task::trailers::{STAGE_TRAILER, trailer};
use crate::model::task::{StageProgress, Task};
use crate::store::locks::Lock;
use crate::sys::git::Repo;
use crate::workspace::Workspace;
use crate::worktree::{Worktree, free_branch_name};

/// The stage's worktree, on its branch.
pub(super) fn open(session: &Session, task: &Task, number: StageNumber) -> Result<Worktree> {
    let workspace = session.workspace;
    let progress = task.progress_of(number)?;
    approved(task)?;
    let (mut first, rest) = sources(workspace, task, number)?;
    let branch = match progress.branch() {
        Some(branch) => branch.to_owned(),
        None => {
            let wanted = format!("{}-s{number}", task.branch());
            let branch =
                free_branch_name(&workspace.repo, &wanted, &|name| task.branches().contains(name))?;
            let mut start = rest.is_empty().then(|| first.clone());
            if start.is_some()
                && progress.last_run.is_none()
                && progress.reopened().is_none()
                && let Some((before, tip)) = work_from_elsewhere(workspace, task, number, &first)?
            {
                session.tell(Progress::Notice(format!(
                    "{} has the work of stage {number} already, as {}. It is checked as it is.",
                    task.branch(),
                    tip.short()
                )));
                (start, first) = (Some(before), tip);
            }
            let depends_on = progress.stage.depends_on.clone();
            let absent = progress.reopened().map(|_| workspace.absent_stages(task, &first));
            let builds_on = absent.transpose()?.map(|absent| {
                let finished = task.stages().into_iter().filter_map(|stage| stage.done);
                finished.map(|done| done.stage).filter(|it| !absent.contains(it)).collect()
            });
            let opening = Opening {
                stage: number,
                branch: branch.clone(),
                depends_on,
                start,
                moved_from: None,
                builds_on: builds_on.unwrap_or_default(),
            };
            workspace.store.append(&task.name, Event::StageOpened(opening))?;
            branch
        }
    };
    let head = resting_point(&workspace.repo, &progress).unwrap_or(&first);
    let worktree = places::stage_worktree(session, task, number, &branch, head)?;
    let held = worktree.branch()?;
    // An interrupted executor may have left the branch; that is put right with its edits.
    if held.as_deref() == Some(&branch) || progress.broken_off().is_some() {
        return Ok(worktree);
    }
    if !held.as_deref().is_some_and(|held| task.branches().contains(held)) {
        return Err(places::off_its_branch(workspace, &worktree, &branch)?);
    }
    // It holds the stage as an earlier plan had it, from another start. That branch stays.
    let changes = worktree.changes()?;
    let (earlier, paths) = (held.unwrap_or_default(), changes.all());
    let mut notice = match progress.reopened() {
        Some(_) => format!("Stage {number} goes on from {}", task.branch()),
        None => format!("Stage {number} has other files or dependencies now, so it starts anew"),
    };
    if worktree.authorship().has_persons_changes()? {
        return Err(refused!("{notice}, and you have changes in {}", listed(&paths))
            .hint(worktree.command("stash --include-untracked"))
            .hint(task.to(Verb::Run).lead("then")));
    }
    notice += &format!("; its earlier commits stay on {earlier}");
    if !paths.is_empty() {
        notice +=
            &format!(", and the executor's edits are saved as {}", worktree.save("replanned")?);
        worktree.discard(&paths)?;
    }
    if progress.reopened().is_none() || !paths.is_empty() {
        session.notify(notice);
    }
    worktree.reset_to(&branch, &workspace.repo.branch_head(&branch)?.unwrap_or(head.clone()))?;
    Ok(worktree)
}

/// The start and the last commit of the stage, if `head` has them from a teammate whose records
/// stayed in their clone. The stage opens there, and is judged as a person's work is.
fn work_from_elsewhere(
    workspace: &Workspace,
    task: &Task,
    number: StageNumber,
    head: &ObjectId,
) -> Result<Option<(ObjectId, ObjectId)>> {
    let in_squash = squash_line(&task.progress_of(number)?.stage.title);
    let is_of_stage = |commit: &Commit| {
        commit.parents.len() == 1
            && task_trailers(&commit.message).contains(&task.name)
            && match trailer(commit, STAGE_TRAILER) {
                Some(stage) => stage == number.to_string(),
                None => commit.message.lines().any(|line| line == in_squash),
            }
    };
    let history = workspace.repo.range(from_ref(head), &[workspace.base_of(task, head)?])?;
    let mut own = history.into_iter().filter(is_of_stage).rev();
    let Some(last) = own.next() else { return Ok(None) };
    let start = own.fold(last.parents[0].clone(), |start, commit| match commit.id == start {
        true => commit.parents[0].clone(),
        false => start,
    });
    Ok(Some((start, last.id)))
}

/// Where the last attempt left the stage. If that stayed in another clone, it begins anew.
pub(super) fn resting_point<'a>(repo: &Repo, progress: &StageProgress<'a>) -> Option<&'a ObjectId> {
    let attempted = progress.last_attempt.map(|last| &last.value.head);
    attempted.filter(|head| repo.has_commit(head)).or(progress.start())
}

/// The stage's worktree, ready for a person's commits, or for them to resolve a conflict in.
pub fn open_for_person(
    session: &Session,
    task: &Task,
    number: StageNumber,
    lock: &Lock,
) -> Result<Worktree> {
    let worktree = open(session, task, number)?;
    if task.progress_of(number)?.last_run.is_none() {
        worktree.authorship().leave_to_person()?;
    }
    let merger = Merger { session, task: &session.task()?, worktree: &worktree, lock };
    match merge_dependencies(&merger, number) {
        Err(error) if worktree.combining().conflicts()?.is_none() => return Err(error),
        Err(conflict) => session.notify(conflict.message()),
        Ok(()) => {}
    }
    Ok(worktree)
}

/// Merges a stage's several sources, and records the result as its start.
pub(super) fn merge_dependencies(merger: &Merger, number: StageNumber) -> Result<()> {
    let (workspace, task) = (merger.session.workspace, merger.task);
    let opening = task.progress_of(number)?.opening;
    let Some(opening) = opening.filter(|opening| opening.start.is_none()) else { return Ok(()) };
    let (first, rest) = sources(workspace, task, number)?;
    // The task's branch may have moved since the stage's was made.
    if !workspace.repo.reaches(&merger.worktree.head()?, &first)? {
        merger.merge(&first, task.branch())?;
    }
    for (stage, commit) in rest {
        merger.merge(&commit, &format!("stage {stage}"))?;
    }
    let opening = Opening { start: Some(merger.worktree.head()?), ..opening.value.clone() };
    workspace.store.append(&task.name, Event::StageOpened(opening)).map(drop)
}

/// The commit to begin at, and the dependencies that have to be merged into it.
fn sources(
    workspace: &Workspace,
    task: &Task,
    number: StageNumber,
) -> Result<(ObjectId, Vec<(StageNumber, ObjectId)>)> {
    let stages = task.stages();
    let mut first = workspace.head(task)?.unwrap_or(task.base().clone());
    let (absent, mut rest) = (workspace.absent_stages(task, &first)?, Vec::new());
    for &dependency in task.progress_of(number)?.stage.depends_on.iter().sorted() {
        let Some(done) = stages.get(dependency.wrapping_sub(1)).and_then(|stage| stage.done) else {
            return Err(
                refused!("stage {number} waits for stage {dependency}").hint(task.to(Verb::Run))
            );
        };
        if !absent.contains(&dependency) || workspace.repo.reaches(&first, &done.head)? {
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
