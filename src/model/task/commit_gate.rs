//! The commit gate: what may be committed in a task's worktree, or on one of its branches.

use std::path::PathBuf;

use itertools::Itertools;

use super::Task;
use crate::error::{Explain, Result, refused};
use crate::hint::{Flag, Verb};
use crate::model::id::StageNumber;
use crate::model::text::{listing, shell_word};

/// `stage` is unset on the task's own branch. A merge may touch what any stage may.
/// `earlier` gives what else the branch has changed, such as the manifest behind a lock file.
pub fn judge_commit(
    task: &Task,
    stage: Option<StageNumber>,
    paths: &[PathBuf],
    merging: bool,
    earlier: impl FnOnce() -> Vec<PathBuf>,
) -> Result<()> {
    let refuse = |why: String| refused!("the commit is refused: {why}");
    let Some((plan, terms)) = task.approved() else {
        let why = if task.approvals().last_approved().is_some() {
            "the approval of its plan is stale or revoked"
        } else {
            "it has no approved plan"
        };
        let refusal = refuse(format!("it belongs to the task {}, and {why}", task.name));
        if task.proposal().is_some()
            && !task.pipeline().is_plan_superseded()
            && task.pipeline().revision_requests().is_empty()
        {
            return Err(refusal.hint(task.to(Verb::Approve)));
        }
        // A plan has to be made first, and no run starts on uncommitted changes.
        return Err(refusal
            .hint("set your changes aside: git stash")
            .hint(task.to(Verb::Run).lead("then have the plan made, and approve it"))
            .hint("then bring your changes back: git stash pop"));
    };
    if let Some(number) = stage {
        let stages = task.stages();
        let Some(progress) = stages.iter().find(|progress| progress.number == number) else {
            return Err(refuse(format!("the plan of {} has no stage {number}", task.name))
                .hint(task.to(Verb::Plan)));
        };
        let unfinished = stages.iter().filter(|other| {
            other.done.is_none() && progress.stage.depends_on.contains(&other.number)
        });
        let waits_for = unfinished.map(|other| other.number).join(", ");
        if !waits_for.is_empty() {
            return Err(refuse(format!(
                "stage {number} depends on unfinished work: stage {waits_for}"
            ))
            .hint(task.to(Verb::Run)));
        }
    }
    let own = stage.and_then(|number| task.stage(number)).filter(|_| !merging);
    let scope = terms.scope(plan, |number| own.as_ref().is_none_or(|own| own.may_touch(number)))?;
    if scope.outside(paths).is_empty() {
        return Ok(());
    }
    let all = [paths, &earlier()].concat();
    let outside = scope.outside(&all).into_iter().filter(|path| paths.contains(path)).unique();
    let outside = outside.map(|path| path.to_string_lossy()).collect_vec();
    let Some(first) = outside.first() else { return Ok(()) };
    let whose = stage.map_or(format!("the task {}", task.name), |n| format!("stage {n}"));
    let widen = task.to(Verb::Approve).with_each(Flag::Stage, stage).with(Flag::Scope, first);
    Err(refuse(format!("outside the approved scope of {whose}: {}", listing(&outside)))
        .hint(format!("leave it out: git restore --staged -- {}", shell_word(first)))
        .hint(widen.lead("or widen the scope")))
}
