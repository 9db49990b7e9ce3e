//! Opens a stage: its branch, its worktree, and the commit from which it starts.

use itertools::Itertools;

use crate::agent::dispatch::{Progress, Session};
use crate::agent::places::{self, listed};
use crate::engine::steps::merge::Merger;
use crate::error::{Explain, Result, refused};
use crate::evidence::change::approved;
use crate::hint::Verb;
use crate::model::id::{ObjectId, StageNumber};
use crate::model::record::{Event, Opening};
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
    let (first, rest) = sources(workspace, task, number)?;
    let branch = match progress.branch() {
        Some(branch) => branch.to_owned(),
        None => {
            let wanted = format!("{}-s{number}", task.branch());
            let branch =
                free_branch_name(&workspace.repo, &wanted, &|name| task.branches().contains(name))?;
            let (depends_on, start) =
                (progress.stage.depends_on.clone(), rest.is_empty().then(|| first.clone()));
            let opening = Opening {
                stage: number,
                branch: branch.clone(),
                depends_on,
                start,
                moved_from: None,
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
    let mut notice =
        format!("Stage {number} has other files or dependencies now, so it starts anew");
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
    session.tell(Progress::Notice(notice));
    worktree.reset_to(&branch, &workspace.repo.branch_head(&branch)?.unwrap_or(head.clone()))?;
    Ok(worktree)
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
    match merge_dependencies(
        &Merger { session, task: &session.task()?, worktree: &worktree, lock },
        number,
    ) {
        Err(error) if worktree.combining().conflicts()?.is_none() => return Err(error),
        Err(conflict) => session.tell(Progress::Notice(conflict.message())),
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
