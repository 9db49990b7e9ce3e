//! `handoff --squash`: a task's work as one commit. It is only pushed: the branch here keeps the
//! verified commits.

use itertools::Itertools;

use crate::agent::places::task_worktree;
use crate::error::{Explain, Result, refused};
use crate::hint::Verb;
use crate::model::id::{ObjectId, StageNumber};
use crate::model::plan::commit_message;
use crate::model::task::Task;
use crate::model::task::trailers::for_commit;
use crate::workspace::Workspace;

/// One commit with `head`'s content: the `pushed` one if that will do. Its files have passed the
/// user's `pre-commit`, so only the hooks for its message run.
pub fn squashed(
    workspace: &Workspace,
    task: &Task,
    stage: Option<StageNumber>,
    head: &ObjectId,
    pushed: Option<&ObjectId>,
    subjects: &[String],
) -> Result<ObjectId> {
    let repo = &workspace.repo;
    let (base, tree) = (workspace.base_of(task, head)?, repo.tree_of(head)?);
    for candidate in pushed.into_iter().chain([head]) {
        if repo.tree_of(candidate)? == tree
            && repo.reaches(candidate, &base)?
            && repo.commits_between(&base, candidate)?.len() == 1
        {
            return Ok(candidate.clone());
        }
    }
    let (absent, mut stages) = (workspace.absent_stages(task, head)?, task.stages());
    stages.retain(|progress| progress.done.is_some() && !absent.contains(&progress.number));
    let held = stages.iter().map(|it| commit_message::squash_line(&it.stage.title)).join("\n");
    let worktree = match workspace.worktree_of(task, stage)?.filter(|found| found.is_present()) {
        Some(worktree) => worktree,
        None => task_worktree(workspace, task)?,
    };
    let trailers = for_commit(task, None);
    let mut refusals = Vec::new();
    for message in commit_message::choices(subjects, &held, &trailers) {
        match worktree.pass_message_hooks(&message)? {
            Ok(message) => return repo.trees().compose_commit(&tree, &[&base], &message),
            Err(refusal) => refusals.push(refusal),
        }
    }
    Err(refused!("a hook refuses the squash's message: {}", refusals[0])
        .hint(task.to(Verb::Handoff))
        .hint("or set `commitMessage` in the project file, and squash again"))
}
