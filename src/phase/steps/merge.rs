//! Merges finished work into a worktree. A conflict goes to the executor, then to the person.

use super::context::request;
use super::places::{git_in, listed, names};
use crate::dispatch::{Ask, Run};
use crate::domain::attempt::Handover;
use crate::domain::error::{Error, Result};
use crate::domain::id::ObjectId;
use crate::domain::plan::StageNumber;
use crate::domain::roster::Seat;
use crate::domain::setup::Executor;
use crate::domain::task::Task;
use crate::domain::worker::Role;
use crate::worktree::{Committed, Merged, Worktree};

/// Returns the worktree's new head. Outside a `run` there is no executor to turn to.
pub fn merge_stage(
    task: &Task,
    worktree: &Worktree,
    (stage, commit): (StageNumber, &ObjectId),
    run: Option<&Run>,
) -> Result<ObjectId> {
    let before = worktree.head()?;
    let message = format!("Merge stage {stage} of {}", task.name);
    let paths = match worktree.merge(commit, &message)? {
        Merged::Clean(head) => return Ok(head),
        Merged::Conflict(paths) => paths,
    };
    if let Some(run) = run
        && let Some(Executor::Agent(worker)) = &run.session.roster.executor
    {
        let summaries =
            run.task.stages().into_iter().filter_map(|stage| Some(stage.done?.summary.clone()));
        let data = request(run, &run.task.requirements())?
            .with("finishedStages", summaries.collect::<Vec<_>>())
            .with("conflicts", names(&paths));
        let seat = Seat::of(worker);
        let ask = Ask {
            commits: vec![before],
            attempt: stage,
            ..run.question_for(&seat, Role::Executor, "executor-merge", data)
        };
        let handover = run.ask(ask, |_: &mut Handover| Ok(Vec::new()))?;
        if handover.plan_is_wrong.is_none()
            && !worktree.has_conflict_markers(&paths)?
            && let Committed::Made(head) = worktree.commit_all(&message, false, &[])?
        {
            return Ok(head);
        }
    }
    Err(Error::refused(format!(
        "stage {stage} conflicts with other work, in {}: {}",
        worktree.path.display(),
        listed(&paths)
    ))
    .hint(format!(
        "resolve the conflict there, and commit: {} commit -a --no-edit",
        git_in(worktree)
    )))
}
