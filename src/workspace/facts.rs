//! What git and the locks say about a task, which its records cannot.

use std::slice::from_ref;

use super::Workspace;
use super::holding::finished;
use crate::error::Result;
use crate::model::gate::History;
use crate::model::id::ObjectId;
use crate::model::id::refs::{branch_ref, tracking_ref};
use crate::model::next::{Facts, Next, next};
use crate::model::record::review::Target;
use crate::model::record::{Event, Waived, Waiver};
use crate::model::task::Task;
use crate::model::verdict::Verdict;
use crate::store::locks::busy;

impl Workspace {
    pub fn next(&self, task: &Task) -> Result<Next> {
        Ok(next(task, &self.facts(task)?))
    }

    /// What the task would need if nobody were running it, as the holder of its lock sees it.
    pub fn next_when_idle(&self, task: &Task) -> Result<Next> {
        Ok(next(task, &self.idle_facts(task)?))
    }

    pub fn idle_facts(&self, task: &Task) -> Result<Facts> {
        Ok(Facts { runner: None, ..self.facts(task)? })
    }

    pub fn facts(&self, task: &Task) -> Result<Facts> {
        self.facts_at(task, self.head(task)?)
    }

    /// As they would be with the task's work at `head`.
    pub fn facts_at(&self, task: &Task, head: Option<ObjectId>) -> Result<Facts> {
        let tree = head.as_ref().map(|head| self.repo.tree_of(head)).transpose()?;
        let activity = self.store.locks().live(&task.name);
        // Work that reached the target with no verdict or waiver is still work to be verified.
        let is_released =
            tree.as_ref().is_some_and(|tree| task.delivery().is_releasable(tree, None));
        let landed = match &head {
            Some(head) if self.is_absorbed(task, head)? => true,
            Some(head) if is_released || task.reviewed().is_some() => {
                self.has_landed(task, head)?
            }
            _ => self.has_landed_by_stage(task, head.as_ref())?,
        };
        let base = head.map(|head| self.judged_base(task, &head)).transpose()?.flatten();
        Ok(Facts {
            base,
            clone: self.store.local.clone_id()?.to_owned(),
            landed,
            tree,
            runner: activity.owner,
            running_stages: activity.stages,
            commands: self.commands_for(task),
            commands_read: self.store.may_run_commands(task)?,
        })
    }

    /// The base of `head`, if its tree has a verdict or a waiver that knew all its merges. Another
    /// merge may have dropped what it brought in, and leaves the tree as it was.
    fn judged_base(&self, task: &Task, head: &ObjectId) -> Result<Option<ObjectId>> {
        let tree = self.repo.tree_of(head)?;
        let judged = task.ledger.events().filter_map(|event| match event.value {
            Event::Verdict(verdict) if verdict.tree == tree => Some(&verdict.head),
            Event::Waived(Waiver { subject: Waived::Content { head, tree: of, .. }, .. }) => {
                (*of == tree).then_some(head)
            }
            _ => None,
        });
        let mut known: Vec<_> = judged.cloned().collect();
        if known.is_empty() {
            return Ok(None);
        }
        let base = self.base_of(task, head)?;
        known.push(base.clone());
        known.retain(|commit| self.repo.has_commit(commit));
        let added = self.repo.range(from_ref(head), &known)?;
        Ok(added.iter().all(|commit| commit.parents.len() < 2).then_some(base))
    }

    /// The task branch's commit, or the recorded one if the branch is missing or behind it.
    pub fn head(&self, task: &Task) -> Result<Option<ObjectId>> {
        let recorded = task.progress().recorded_head();
        if let Some(reviewed) = task.reviewed() {
            let tip = reviewed.branch().map(|branch| self.repo.branch_head(branch)).transpose()?;
            return Ok(tip.flatten().or(self.repo.has_commit(recorded).then(|| recorded.clone())));
        }
        let branch = self.repo.branch_head(task.branch())?;
        if branch.as_ref() == Some(recorded) || !self.repo.has_commit(recorded) {
            return Ok(branch);
        }
        Ok(Some(match branch {
            Some(branch) if !self.is_outdated(task, &branch)? => branch,
            _ => recorded.clone(),
        }))
    }

    /// Whether another clone has moved the task on from `branch`. A branch that its own user
    /// has set back is not outdated.
    fn is_outdated(&self, task: &Task, branch: &ObjectId) -> Result<bool> {
        let moved_here = task.progress().head_moves().next_back().is_none_or(|moved| {
            self.store.local.clone_id().is_ok_and(|clone| clone == moved.entry.record.clone)
        });
        Ok(!moved_here
            && (task.progress().head_moves().any(|moved| moved.value == branch)
                || self.repo.reaches(task.progress().recorded_head(), branch)?))
    }

    pub fn refuse_if_running(&self, task: &Task) -> Result<()> {
        let owner = self.store.locks().live(&task.name).owner;
        owner.map_or(Ok(()), |owner| Err(busy(&task.name, task.name.as_str(), &owner)))
    }

    /// Brings the target's remote-tracking ref up to date, if there is a remote.
    pub fn fetch_target(&self, task: &Task) -> Result<()> {
        let Some(target) = task.target() else { return Ok(()) };
        let Some(remote) = self.repo.remotes().source(Some(target))? else { return Ok(()) };
        self.repo.remotes().fetch_branches(&remote, &[target]).map(drop)
    }

    /// The remote that the task was last handed off to, or else the usual one.
    pub fn remote_of(&self, task: &Task) -> Result<Option<String>> {
        match task.delivery().last_handoff(None) {
            Some(last) if self.repo.remotes().names()?.contains(&last.remote) => {
                Ok(Some(last.remote.clone()))
            }
            _ => self.repo.remotes().for_pushes(task.target()),
        }
    }

    /// The target branch's commits: on each remote, then here.
    pub fn target_tips(&self, task: &Task) -> Result<Vec<ObjectId>> {
        if let Some(submission) = task.submission() {
            return self.tips_of(&submission.target);
        }
        let Some(target) = task.target() else { return Ok(Vec::new()) };
        let mut tips = Vec::new();
        for remote in self.repo.remotes().names()? {
            tips.extend(self.repo.reference(&tracking_ref(&remote, target))?);
        }
        tips.extend(self.repo.branch_head(target)?);
        tips.dedup();
        Ok(tips)
    }

    /// The commits of those copies of a review's target that count.
    pub fn tips_of(
        &self,
        Target { branch, remote, is_local_too }: &Target,
    ) -> Result<Vec<ObjectId>> {
        let there = remote.iter().map(|remote| tracking_ref(remote, branch));
        let names = there.chain(is_local_too.then(|| branch_ref(branch)));
        names.filter_map(|name| self.repo.reference(&name).transpose()).collect()
    }

    /// What `head` builds on: the recorded base, or a newer commit of the target that a person
    /// has merged in or rebased onto.
    pub fn base_of(&self, task: &Task, head: &ObjectId) -> Result<ObjectId> {
        if let Some(submission) = task.submission().filter(|it| it.head == *head) {
            return Ok(submission.base.clone());
        }
        let own_work = finished(task);
        let mut base = task.base().clone();
        let mut holds = self.repo.reaches(head, &base)?;
        // This clone may not have fetched the target that the last verdict was given on.
        let recorded =
            Some(task.delivery().last_known_base()).filter(|recorded| **recorded != base).cloned();
        for tip in recorded.into_iter().chain(self.target_tips(task)?) {
            let Some(fork) = self.repo.merge_base(head, &tip)? else { continue };
            // The task's own commits are no base, even if someone has put them on the target.
            let is_own = fork == *head
                || own_work.iter().any(|own| self.repo.reaches(&fork, &own.head).unwrap_or(false));
            if !is_own && (!holds || self.repo.reaches(&fork, &base)?) {
                (base, holds) = (fork, true);
            }
        }
        Ok(base)
    }

    /// Whether accepted work has landed, and `head` has since taken the target in and adds nothing.
    fn is_absorbed(&self, task: &Task, head: &ObjectId) -> Result<bool> {
        let accepted = task.delivery().accepted_since_last_stage();
        if accepted.is_empty() {
            return Ok(false);
        }
        let (repo, base) = (&self.repo, self.base_of(task, head)?);
        let is_in =
            |it: &&Verdict| repo.trees().has_landed(&it.base, &it.head, &base).unwrap_or(false);
        Ok(repo.tree_of(&base).ok() == Some(repo.tree_of(head)?) && accepted.iter().any(is_in))
    }

    /// Whether the target has taken in each stage's own branch, and the task's has nothing more.
    fn has_landed_by_stage(&self, task: &Task, head: Option<&ObjectId>) -> Result<bool> {
        let Some(stages) = task.delivery().handed_off_by_stage() else { return Ok(false) };
        let (repo, tips) = (&self.repo, self.target_tips(task)?);
        let is_in = |from, to| {
            tips.iter().any(|tip| repo.trees().has_landed(from, to, tip).unwrap_or(false))
        };
        let have_landed = stages.iter().all(|work| is_in(&work.start, &work.head));
        let Some(head) = head.filter(|_| have_landed) else { return Ok(have_landed) };
        Ok(repo.trees().changed_paths(&self.base_of(task, head)?, head)?.is_empty())
    }

    pub fn has_landed(&self, task: &Task, head: &ObjectId) -> Result<bool> {
        let base = self.base_of(task, head)?;
        let is_in = |tip| self.repo.trees().has_landed(&base, head, &tip).unwrap_or(false);
        Ok(self.target_tips(task)?.into_iter().any(is_in))
    }
}
