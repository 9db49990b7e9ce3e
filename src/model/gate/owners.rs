//! Which tasks a commit belongs to.

use std::collections::{BTreeSet, HashMap, HashSet};

use itertools::Itertools;

use super::{Commit, History, Push, TaskBranch, Tasks, task_trailers};
use crate::error::Result;
use crate::model::id::refs::HEADS;
use crate::model::id::{ObjectId, TaskName};

pub struct Owners<'a> {
    history: &'a dyn History,
    push: &'a Push,
    branches: HashMap<String, Vec<TaskBranch>>,
    /// The commits on task branches, found when the first commit without a trailer comes up.
    lines: Option<HashMap<ObjectId, BTreeSet<TaskName>>>,
}

impl<'a> Owners<'a> {
    pub fn new(history: &'a dyn History, tasks: &dyn Tasks, push: &'a Push) -> Result<Self> {
        let branches = tasks.branches()?.into_iter().into_group_map_by(|own| own.branch.clone());
        Ok(Self { history, push, branches, lines: None })
    }

    pub fn knows_any_task(&self) -> bool {
        !self.branches.is_empty()
    }

    pub fn tasks(&self) -> Vec<TaskName> {
        self.branches.values().flatten().map(|own| own.task.clone()).sorted().dedup().collect()
    }

    /// The tasks whose own branch this ref is.
    pub fn of_reference(&self, reference: &str) -> &[TaskBranch] {
        reference.strip_prefix(HEADS).map_or(&[], |branch| self.of_branch(branch))
    }

    fn of_branch(&self, branch: &str) -> &[TaskBranch] {
        self.branches.get(branch).map_or(&[], Vec::as_slice)
    }

    pub fn of_commit(&mut self, commit: &Commit) -> Result<BTreeSet<TaskName>> {
        let named = task_trailers(&commit.message);
        if !named.is_empty() || !self.knows_any_task() {
            return Ok(named.into_iter().collect());
        }
        if self.lines.is_none() {
            self.lines = Some(self.walk_branches()?);
        }
        Ok(self.lines.as_ref().and_then(|lines| lines.get(&commit.id)).cloned().unwrap_or_default())
    }

    /// The tasks whose commits a merge brings in. Work that has landed is left out. Otherwise,
    /// resolving a conflict with the default branch would count as work on every task merged there.
    pub fn brought_in_by(&mut self, merge: &Commit) -> Result<BTreeSet<TaskName>> {
        let (first, others) = merge.parents.split_at(1);
        let mut tasks = BTreeSet::new();
        for commit in self.history.range(others, &[first, &self.push.landed].concat())? {
            tasks.extend(self.of_commit(&commit)?);
        }
        Ok(tasks)
    }

    /// A commit that some other branch has too is that branch's, and the task only builds on it.
    fn walk_branches(&self) -> Result<HashMap<ObjectId, BTreeSet<TaskName>>> {
        let all = self.history.branch_tips()?;
        let existing = all.iter().map(|(branch, tip)| (self.of_branch(branch), tip));
        let pushed = self.push.updates.iter().filter_map(|update| {
            Some((self.of_reference(&update.destination), update.tip.as_ref()?))
        });
        let mut lines = HashMap::<_, BTreeSet<_>>::new();
        for (branches, tip) in existing.chain(pushed) {
            for branch in branches {
                for commit in self.history.first_parents(tip, &branch.base)? {
                    lines.entry(commit).or_default().insert(branch.task.clone());
                }
            }
        }
        if !lines.is_empty() {
            let others = all.iter().filter(|(branch, _)| self.of_branch(branch).is_empty());
            let others = others.map(|(_, tip)| tip.clone()).collect_vec();
            let only_here = self.history.range(&lines.keys().cloned().collect_vec(), &others)?;
            let only_here: HashSet<_> = only_here.into_iter().map(|commit| commit.id).collect();
            lines.retain(|commit, _| only_here.contains(commit));
        }
        Ok(lines)
    }
}
