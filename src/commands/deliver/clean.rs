//! `clean`: removes the worktrees and branches whose work is merged or kept elsewhere.

use std::collections::HashSet;
use std::path::PathBuf;

use itertools::Itertools;
use serde::Serialize;

use crate::agent::places::listed;
use crate::error::{Explain, Result, refused};
use crate::gate::caller::refuse_worker;
use crate::hint::{Flag, Hint, Verb};
use crate::model::id::ObjectId;
use crate::model::id::refs::{HEADS, saved_ref, tracking_ref};
use crate::model::next::State;
use crate::model::record::Event;
use crate::model::task::Task;
use crate::model::text::{shell_path, shell_word};
use crate::store::locks::Slot;
use crate::workspace::Workspace;
use crate::worktree::room::clear_idle;
use crate::worktree::{Shelved, Worktree, refuse_if_checked_out};

#[derive(Debug, Default, Serialize)]
pub struct Cleaned {
    pub task: String,
    pub worktrees: Vec<PathBuf>,
    pub branches: Vec<String>,
    /// What was saved first, each with the command that brings it back.
    pub saved: Vec<Saved>,
    /// Why each thing that stays is kept.
    pub kept: Vec<String>,
    /// The ways past those reasons.
    #[serde(skip)]
    pub hints: Vec<Hint>,
    #[serde(skip)]
    pub yields_to_force: bool,
}

#[derive(Debug, Serialize)]
pub struct Saved {
    pub what: String,
    pub restore: String,
}

/// The tasks whose work has reached their target, and which still have a branch or a worktree.
pub fn merged_tasks(workspace: &Workspace) -> Result<Vec<Task>> {
    let Workspace { repo, store, .. } = workspace;
    let worktrees = workspace.worktrees()?.all()?;
    let (mut merged, mut fetched) = (Vec::new(), HashSet::new());
    for task in store.tips()?.iter().filter_map(|(name, tip)| store.load_at(name, tip).ok()) {
        let has_branch =
            task.branches().any(|name| repo.branch_head(name).is_ok_and(|tip| tip.is_some()));
        if !has_branch && !worktrees.iter().any(|worktree| worktree.owner.task == task.name) {
            continue;
        }
        if fetched.insert(task.target().map(str::to_owned)) {
            // Without the remote, less is known to be merged, and so less is removed.
            workspace.fetch_target(&task).ok();
        }
        let state = workspace.next_when_idle(&task)?.state;
        if state == State::Merged || (state == State::Closed && workspace.facts(&task)?.landed) {
            merged.push(task);
        }
    }
    Ok(merged)
}

/// Each branch goes with its worktrees, or stays with them.
pub fn clean(workspace: &Workspace, task: &Task, force: bool) -> Result<Cleaned> {
    refuse_worker("a worker may not clean up")?;
    workspace.refuse_if_running(task)?;
    let _lock = workspace.store.locks().take(&task.name, Slot::Task)?;
    let mut worktrees = workspace.worktrees()?.all()?;
    worktrees.retain(|worktree| worktree.owner.task == task.name);
    if worktrees.iter().any(|worktree| Some(&*worktree.path) == workspace.repo.checkout()) {
        let away = Hint::shell(format!("cd {} && ", shell_path(workspace.directory())));
        let again = away.and(task.to(Verb::Clean)).flag_if(Flag::Force, force);
        return Err(refused!("you are in a worktree that would be removed").hint(again));
    }
    let cleaned = Cleaned { task: task.name.to_string(), ..Cleaned::default() };
    clear_idle(&workspace.worktrees_root()?)?;
    let mut sweep = Sweep { workspace, task, force, cleaned };
    // The task's branch goes last, since it is what keeps the stages' work.
    for branch in task.branches().collect_vec().into_iter().rev() {
        let stage = task.progress().stage_on(branch);
        let serves = |worktree: &mut Worktree| match worktree.branch() {
            Ok(Some(held)) if task.branches().contains(held.as_str()) => held == branch,
            _ => worktree.owner.stage == stage,
        };
        let own = worktrees.extract_if(.., serves).collect_vec();
        if let Err(error) = sweep.remove(branch, &own) {
            sweep.cleaned.kept.push(error.message());
            sweep.cleaned.hints.extend(error.hints());
        }
    }
    Ok(sweep.cleaned)
}

struct Sweep<'a> {
    workspace: &'a Workspace,
    task: &'a Task,
    force: bool,
    cleaned: Cleaned,
}

impl Sweep<'_> {
    fn remove(&mut self, branch: &str, worktrees: &[Worktree]) -> Result<()> {
        let (Workspace { repo, store, .. }, task) = (self.workspace, self.task);
        let slot = task.progress().stage_on(branch).map(Slot::Stage);
        let _lock = slot.map(|slot| store.locks().take(&task.name, slot)).transpose()?;
        let tip = repo.branch_head(branch)?;
        if let Some(tip) = &tip
            && !is_kept_elsewhere(self.workspace, task, branch, tip)?
        {
            if !self.force {
                self.cleaned.yields_to_force = true;
                return Err(refused!("{branch} has work that is neither merged nor pushed"));
            }
            let name = saved_ref(&task.name, &format!("branch-{}", tip.short()));
            store.set_ref(&name, tip)?;
            let restore = format!("git branch {} {}", shell_word(branch), shell_word(&name));
            self.cleaned.saved.push(Saved { what: format!("the branch {branch}"), restore });
        }
        for worktree in worktrees {
            self.cleaned.remove_worktree(self.workspace, worktree, self.force)?;
        }
        let Some(tip) = tip else { return Ok(()) };
        refuse_if_checked_out(repo, branch, None)?;
        // Record the branch's tip first, since nothing else will say where it was.
        if branch == task.branch()
            && self.workspace.head(task)?.as_ref() != Some(task.progress().recorded_head())
        {
            store
                .append(&task.name, Event::Integrated { stages: Vec::new(), head: tip.clone() })?;
        }
        repo.delete_branch(branch, &tip)?;
        self.cleaned.branches.push(branch.to_owned());
        Ok(())
    }
}

impl Cleaned {
    pub(super) fn remove_worktree(
        &mut self,
        workspace: &Workspace,
        worktree: &Worktree,
        force: bool,
    ) -> Result<()> {
        let place = worktree.path.to_string_lossy();
        let has_work = worktree.holds_unsaved_work()?;
        self.yields_to_force |= has_work && !force;
        if force && has_work {
            let name = worktree.save("Before a forced clean")?;
            let restore =
                format!("git worktree add --detach {} {}", shell_word(&place), shell_word(&name));
            self.saved.push(Saved { what: format!("the files of {place}"), restore });
        }
        let remains = workspace.worktrees()?.remove(worktree)?;
        for Shelved { folder, paths } in remains.files {
            let what = format!("the ignored files of {place}: {}", listed(&paths));
            let restore = format!("ls -A {}", shell_path(&folder));
            self.saved.push(Saved { what, restore });
        }
        if let Some(modules) = remains.submodules {
            let what = format!("the submodules' repositories of {place}");
            self.saved.push(Saved { what, restore: format!("ls {}", shell_path(&modules)) });
        }
        self.worktrees.push(worktree.path.clone());
        Ok(())
    }
}

/// The task's own branch counts for a stage's: it stays unless its work is safe too.
pub(super) fn is_kept_elsewhere(
    workspace: &Workspace,
    task: &Task,
    branch: &str,
    tip: &ObjectId,
) -> Result<bool> {
    let repo = &workspace.repo;
    let is_stage = branch != task.branch();
    let stage = task.progress().stage_on(branch).and_then(|number| task.stage(number));
    let is_done_here = stage.as_ref().is_some_and(|stage| {
        stage.done.is_some_and(|done| done.head == *tip)
            && task.progress().integrated().contains(&stage.number)
    });
    // Its work was merged into the task's branch before it was sent back.
    let was_done_here = is_stage && task.reworks().all().any(|it| it.reopens.as_ref() == Some(tip));
    if is_done_here || was_done_here || stage.is_some_and(|stage| stage.start() == Some(tip)) {
        return Ok(true);
    }
    let is_other = |name: &str| match name.strip_prefix(HEADS) {
        Some(name) => !task.branches().contains(name) || (is_stage && name == task.branch()),
        None => true,
    };
    let holders = repo
        .git()
        .args(["for-each-ref", "--format=%(refname)", "--contains", tip.as_str()])
        .args(["refs/heads", "refs/remotes", "refs/tags"])
        .text()?;
    if holders.lines().any(is_other) {
        return Ok(true);
    }
    for remote in repo.remotes().names()? {
        let pushed = repo.reference(&tracking_ref(&remote, branch))?;
        // `handoff --squash` pushes the same files in another commit.
        if pushed.and_then(|pushed| repo.tree_of(&pushed).ok()) == Some(repo.tree_of(tip)?) {
            return Ok(true);
        }
    }
    workspace.has_landed(task, tip)
}
