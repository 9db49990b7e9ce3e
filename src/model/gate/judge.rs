//! The gate's one decision.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::slice::from_ref;

use super::cover::{Coverage, has_landed, is_outranked, with_chains};
use super::graph::CommitGraph;
use super::owners::Owners;
use super::{
    Commit, Cover, Ground, History, Known, Lookup, Push, Refusal, Tasks, Update, is_exempt,
};
use crate::error::{Explain, Result};
use crate::model::id::refs::SAVED;
use crate::model::id::{ObjectId, TaskName};

/// Every reason to refuse a push. If there is none, it may go ahead.
pub fn judge(push: &Push, history: &dyn History, tasks: &dyn Tasks) -> Result<Vec<Refusal>> {
    let mut refusals = Vec::new();
    let mut gate = None;
    for update in &push.updates {
        let refuse = |cause| Refusal::new(&update.destination, None, Vec::new(), cause);
        if push.by_worker {
            refusals.push(refuse(Ground::Worker));
            continue;
        }
        let Some(tip) = &update.tip else { continue };
        if update.source.iter().chain([&update.destination]).any(|name| name.starts_with(SAVED)) {
            refusals.push(refuse(Ground::SavedWork));
        } else if !is_exempt(&update.destination) {
            let gate = match &mut gate {
                Some(gate) => gate,
                None => gate.insert(Judge::new(push, history, tasks)?),
            };
            refusals.extend(gate.judge_update(update, tip)?);
        }
    }
    Ok(refusals)
}

struct Judge<'a> {
    push: &'a Push,
    history: &'a dyn History,
    tasks: &'a dyn Tasks,
    owners: Owners<'a>,
    shallow: Vec<ObjectId>,
    loaded: HashMap<TaskName, Result<Known, Ground>>,
    waived: Option<HashSet<ObjectId>>,
    /// The tip that is being judged, and the trunk that it goes to.
    places: Vec<ObjectId>,
    /// The tasks that have lost a cover there to a later verdict.
    outranked: HashSet<TaskName>,
}

/// The new commits that need cover, by their position in the graph.
#[derive(Default)]
struct Needs {
    by_task: BTreeMap<TaskName, Vec<usize>>,
    of_no_task: Vec<usize>,
    /// The tasks of the merge commits that equal the automatic result, and so need no cover.
    merged: BTreeSet<TaskName>,
    /// Why a merge commit could not be compared with the automatic result.
    obstacles: HashMap<usize, Ground>,
}

impl<'a> Judge<'a> {
    fn new(push: &'a Push, history: &'a dyn History, tasks: &'a dyn Tasks) -> Result<Self> {
        let (owners, shallow) = (Owners::new(history, tasks, push)?, history.shallow_commits()?);
        let (loaded, waived, places, outranked) = Default::default();
        Ok(Self { push, history, tasks, owners, shallow, loaded, waived, places, outranked })
    }

    fn judge_update(&mut self, update: &Update, tip: &ObjectId) -> Result<Vec<Refusal>> {
        self.places = update.trunk.iter().chain([tip]).cloned().collect();
        self.outranked.clear();
        let hidden = [&update.published[..], &self.push.landed].concat();
        let graph = CommitGraph::new(self.history.range(from_ref(tip), &hidden)?);
        let needs = self.needs(&graph, update.protected)?;
        let refuse = |task, positions: &[usize], cause| {
            let commits = positions.iter().map(|&at| graph.commits[at].id.clone()).collect();
            Refusal::new(&update.destination, task, commits, cause)
        };

        let cut: Vec<_> = self.shallow.iter().filter_map(|id| graph.position(id)).collect();
        let at_stake =
            update.protected || self.owners.knows_any_task() || !needs.by_task.is_empty();
        if !cut.is_empty() && at_stake {
            return Ok(vec![refuse(None, &cut, Ground::ShallowHistory)]);
        }

        let own_branches = self.owners.of_reference(&update.destination).to_vec();
        let mut refusals = Vec::new();
        let mut coverages = Vec::new();
        for (task, positions) in &needs.by_task {
            let known = match self.load(task) {
                Ok(known) => known,
                Err(cause) => {
                    refusals.push(refuse(Some(task), positions, cause));
                    continue;
                }
            };
            let is_covered_as_it_was = !known.covers.is_empty();
            let (mut open, coverage) = self.uncovered(&graph, task, known, positions);
            self.drop_squashed_stacks(&graph, &needs.by_task, task, &mut open);
            if !open.is_empty() {
                let only_merges = open.iter().all(|&at| graph.commits[at].parents.len() > 1);
                let is_own = own_branches.iter().any(|own| own.task == *task);
                let plain = if self.outranked.contains(task) || self.rejects(task, tip)? {
                    Ground::Rejected
                } else if only_merges && !is_own {
                    Ground::EditedMerge
                } else {
                    Ground::Unverified
                };
                let obstacle = needs.obstacles.get(&open[0]).or(coverage.obstacle.as_ref());
                let refusal = refuse(Some(task), &open, self.explain(obstacle, plain));
                let may_be_copy = is_covered_as_it_was && !is_own;
                refusals.push(if may_be_copy { refusal.or_waive() } else { refusal });
            }
            coverages.push(coverage);
        }

        let mut open = needs.of_no_task;
        open.retain(|&at| !coverages.iter_mut().any(|coverage| coverage.includes(at)));
        let mut involved: BTreeSet<_> = needs.by_task.keys().cloned().chain(needs.merged).collect();
        if !open.is_empty() {
            // A squash with a message of its own names no task, so any task's change may be it.
            involved.extend(self.owners.tasks());
            let covers = self.standing_covers(&self.owners.tasks());
            let mut coverage = Coverage::new(self.history, &graph, covers);
            coverage.needs_effect = true;
            open.retain(|&at| !coverage.includes(at));
        }
        if let Some(first) = open.first() {
            let cause = self.explain(needs.obstacles.get(first), Ground::Protected);
            refusals.push(refuse(None, &open, cause));
        }

        let refuse_tip =
            |task, cause| Refusal::new(&update.destination, Some(task), vec![tip.clone()], cause);
        let is_spared = |task, all: &[Refusal]| all.iter().all(|it| it.task.as_ref() != Some(task));
        for task in &involved {
            if is_spared(task, &refusals) && self.rejects(task, tip)? {
                refusals.push(refuse_tip(task, Ground::Rejected));
            }
        }
        for own in &own_branches {
            if is_spared(&own.task, &refusals) {
                let cause = self.judge_own_tip(&own.task, &own.base, tip)?;
                refusals.extend(cause.map(|cause| refuse_tip(&own.task, cause)));
            }
        }
        Ok(refusals)
    }

    fn needs(&mut self, graph: &CommitGraph, protected: bool) -> Result<Needs> {
        let mut needs = Needs::default();
        for (position, commit) in graph.commits.iter().enumerate() {
            let is_merge = commit.parents.len() > 1;
            let mut tasks = self.owners.of_commit(commit)?;
            if is_merge {
                // What a task edits in its own merge is for its own verdict to judge.
                let brought_in = self.owners.brought_in_by(commit)?;
                if tasks.is_empty() { &mut tasks } else { &mut needs.merged }.extend(brought_in);
            }
            if tasks.is_empty() && !protected || self.is_waived(&commit.id)? {
                continue;
            }
            if is_merge {
                match self.history.automatic_merge(&commit.parents) {
                    Ok(tree) if tree.as_ref() == Some(&commit.tree) => {
                        needs.merged.extend(tasks);
                        continue;
                    }
                    Ok(_) => {}
                    Err(error) => {
                        needs.obstacles.insert(position, Ground::MissingObjects(error.message()));
                    }
                }
            }
            if tasks.is_empty() {
                needs.of_no_task.push(position);
            }
            for task in tasks {
                needs.by_task.entry(task).or_default().push(position);
            }
        }
        Ok(needs)
    }

    /// Those of a task's commits that nothing covers.
    fn uncovered<'g>(
        &self,
        graph: &'g CommitGraph,
        task: &TaskName,
        known: Known,
        positions: &[usize],
    ) -> (Vec<usize>, Coverage<'g>)
    where
        'a: 'g,
    {
        let attempt = |covers| {
            let mut coverage = Coverage::new(self.history, graph, covers);
            let mut open = positions.to_vec();
            open.retain(|&at| {
                !known.waived_commits.contains(&graph.commits[at].id) && !coverage.includes(at)
            });
            (open, coverage)
        };
        let standing = attempt(known.covers.clone());
        if standing.0.is_empty() || known.superseded.is_empty() {
            return standing;
        }
        attempt([self.landed_covers(task, &known), known.covers.clone()].concat())
    }

    /// Takes out of `open` the commits that hold `task`'s change together with that of the tasks
    /// which it is stacked on or under.
    fn drop_squashed_stacks(
        &mut self,
        graph: &CommitGraph,
        by_task: &BTreeMap<TaskName, Vec<usize>>,
        task: &TaskName,
        open: &mut Vec<usize>,
    ) {
        let sharing = by_task.iter().filter(|(other, positions)| {
            *other == task || open.first().is_some_and(|first| positions.contains(first))
        });
        let sharing: Vec<_> = sharing.map(|(name, _)| name.clone()).collect();
        if sharing.len() < 2 {
            return;
        }
        let own = self.standing_covers(from_ref(task));
        let mut chains = with_chains(self.standing_covers(&sharing));
        chains.retain(|chain| {
            let line = self.history.range(from_ref(&chain.head), from_ref(&chain.base));
            let is_own = |commit: &Commit| own.iter().any(|cover| cover.head == commit.id);
            line.is_ok_and(|line| line.iter().any(is_own))
        });
        let mut coverage = Coverage::new(self.history, graph, chains);
        open.retain(|&at| !coverage.includes(at));
    }

    fn standing_covers(&mut self, tasks: &[TaskName]) -> Vec<Cover> {
        let known = tasks.iter().filter_map(|task| self.load(task).ok());
        known.flat_map(|known| known.covers).collect()
    }

    /// An outdated verdict counts only if its work is known to have been merged.
    fn landed_covers(&self, task: &TaskName, known: &Known) -> Vec<Cover> {
        let landed = |cover: &&Cover| has_landed(self.history, task, cover, &self.push.landed);
        known.superseded.iter().filter(|it| landed(it).unwrap_or(false)).cloned().collect()
    }

    fn judge_own_tip(
        &mut self,
        task: &TaskName,
        base: &ObjectId,
        tip: &ObjectId,
    ) -> Result<Option<Ground>> {
        let history = self.history;
        let known = self.load(task);
        let tree = history.tree(tip);
        let ends_here = |cover: &Cover| history.tree(&cover.head) == tree;
        if let Ok(known) = &known
            && (known.covers.iter().any(ends_here)
                || known.waived_commits.contains(tip)
                || self.landed_covers(task, known).iter().any(ends_here))
        {
            return Ok(None);
        }
        // A branch owns no commits if it has no work yet, or if all its work is merged.
        for other in self.push.landed.iter().chain([base]) {
            if history.tree(other).is_some() && history.reaches(other, tip)? {
                return Ok(None);
            }
        }
        let plain = if self.rejects(task, tip)? { Ground::Rejected } else { Ground::UnverifiedTip };
        Ok((!self.is_waived(tip)?).then(|| known.err().unwrap_or(plain)))
    }

    /// Whether the task's newest verdict on the tree of `tip` does not accept it.
    fn rejects(&mut self, task: &TaskName, tip: &ObjectId) -> Result<bool> {
        let (Ok(known), Some(tree)) = (self.load(task), self.history.tree(tip)) else {
            return Ok(false);
        };
        Ok(known.rejections.iter().any(|rejection| rejection.tree == tree)
            && !known.waived_commits.contains(tip)
            && !self.is_waived(tip)?)
    }

    fn explain(&self, obstacle: Option<&Ground>, otherwise: Ground) -> Ground {
        match obstacle {
            Some(_) if !self.shallow.is_empty() => Ground::ShallowHistory,
            Some(cause) => cause.clone(),
            None => otherwise,
        }
    }

    /// Less the covers that a later verdict outranks for the update that is being judged.
    fn load(&mut self, task: &TaskName) -> Result<Known, Ground> {
        let load = || match self.tasks.load(task) {
            Lookup::Known(known) => Ok(known),
            Lookup::Missing => Err(Ground::UnknownTask),
            Lookup::Unreadable(reason) => Err(Ground::UnreadableTask(reason)),
        };
        let mut known = self.loaded.entry(task.clone()).or_insert_with(load).clone()?;
        let count = known.covers.len();
        known.covers.retain(|cover| {
            !known.rejections.iter().any(|it| is_outranked(self.history, cover, it, &self.places))
        });
        self.outranked.extend((known.covers.len() < count).then(|| task.clone()));
        Ok(known)
    }

    fn is_waived(&mut self, commit: &ObjectId) -> Result<bool> {
        let waived = match &mut self.waived {
            Some(waived) => waived,
            None => self.waived.insert(self.tasks.waived_commits()?.into_iter().collect()),
        };
        Ok(waived.contains(commit))
    }
}
