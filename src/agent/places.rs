//! Readies the worktrees that runs work in.

use std::path::PathBuf;

use itertools::Itertools;

use super::dispatch::Session;
use crate::error::{Error, Explain, Result, refused};
use crate::hint::Verb;
use crate::hooks;
use crate::model::id::{ObjectId, StageNumber};
use crate::model::roster::setup::Executor;
use crate::model::task::Task;
use crate::model::text::{listing, shell_word};
use crate::model::verdict::attempt::Hand;
use crate::workspace::Workspace;
use crate::worktree::{Owner, Worktree};

/// The task's own worktree, on its branch, at the newest commit that is known for it.
pub fn task_worktree(workspace: &Workspace, task: &Task) -> Result<Worktree> {
    task.refuse_if_review("worktree")?;
    let head = workspace.head(task)?.ok_or_else(|| {
        refused!("this clone lacks the commits of {}", task.name).hint(Verb::Sync.bare())
    })?;
    let worktree = ensure(workspace, task, None, task.branch(), &head, &[])?;
    if worktree.branch()?.as_deref() == Some(task.branch())
        && worktree.head()? != head
        && worktree.changes()?.tracked.is_empty()
    {
        worktree.reset_to(task.branch(), &head)?;
    }
    Ok(worktree)
}

/// The task's worktree, for a run: it must hold exactly its branch's commit.
pub fn clean_task_worktree(session: &Session, task: &Task) -> Result<Worktree> {
    let worktree = task_worktree(session.workspace, task)?;
    session.tell_kept(&worktree);
    let place = worktree.path.display();
    let again = task.to(Verb::Run).lead("then");
    if let Some(paths) = worktree.combining().conflicts()? {
        return Err(refused!("a merge or rebase is not finished in {place}: {}", listed(&paths))
            .hint(worktree.command("status"))
            .hint("resolve and commit it")
            .hint(again));
    }
    let changed = worktree.changes()?.tracked;
    if !changed.is_empty() {
        let refusal =
            refused!("the task's worktree {place} has uncommitted changes: {}", listed(&changed));
        let (stash, pop) = (worktree.command("stash"), worktree.command("stash pop"));
        // Without an approval, the commit gate would refuse them.
        return Err(match task.approved() {
            Some(_) => refusal
                .hint(worktree.command("commit --all"))
                .hint(stash.lead("or set them aside"))
                .hint(again),
            None => refusal
                .hint(stash)
                .hint(again)
                .hint(pop.lead("once the plan is approved, bring them back")),
        });
    }
    if worktree.branch()?.as_deref() != Some(task.branch()) {
        return Err(off_its_branch(session.workspace, &worktree, task.branch())?.hint(again));
    }
    Ok(worktree)
}

/// The refusal for a worktree that a person has taken off `branch`, or whose branch they renamed.
pub fn off_its_branch(workspace: &Workspace, worktree: &Worktree, branch: &str) -> Result<Error> {
    worktree.require_free(branch)?;
    let create = if workspace.repo.branch_head(branch)?.is_none() { "-c " } else { "" };
    Ok(refused!("the worktree {} is not on {branch}", worktree.path.display())
        .hint(worktree.command(&format!("switch {create}{}", shell_word(branch)))))
}

/// A stage's worktree. One that an agent has finished hands its own on, a dependency's first.
pub fn stage_worktree(
    session: &Session,
    task: &Task,
    number: StageNumber,
    branch: &str,
    start: &ObjectId,
) -> Result<Worktree> {
    let stages = task.stages();
    let own = stages.iter().find(|each| each.number == number);
    let hand_on = stages
        .iter()
        .filter(|each| each.done.is_some_and(|done| done.by != Hand::Person))
        .map(|each| each.number)
        .sorted_by_key(|done| !own.is_some_and(|own| own.stage.depends_on.contains(done)))
        .collect_vec();
    let worktree = ensure(session.workspace, task, Some(number), branch, start, &hand_on)?;
    // An edit that git overlooks now would later pass for the executor's.
    if matches!(session.roster.executor, Some(Executor::Agent(_))) {
        worktree.reveal_hidden_edits()?;
    }
    session.tell_kept(&worktree);
    Ok(worktree)
}

/// A worktree in which the hooks fire. A missing branch is made at the given commit.
fn ensure(
    workspace: &Workspace,
    task: &Task,
    stage: Option<StageNumber>,
    branch: &str,
    start: &ObjectId,
    hand_on: &[StageNumber],
) -> Result<Worktree> {
    let owner = Owner { task: task.name.clone(), stage };
    let worktree = workspace.worktrees()?.ensure(&owner, branch, start, hand_on)?;
    if let Some((plan, terms)) = task.approved() {
        worktree.widen_sparse_checkout(&terms.patterns(plan, |_| true))?;
    }
    hooks::ensure_live(&workspace.repo, &worktree.path)?;
    Ok(worktree)
}

pub fn listed(paths: &[PathBuf]) -> String {
    listing(names(paths))
}

pub fn names(paths: &[PathBuf]) -> Vec<String> {
    paths.iter().map(|path| path.to_string_lossy().into_owned()).sorted().dedup().collect()
}
