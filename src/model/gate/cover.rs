//! Which commits a verdict or waiver covers: its own, and rewritten ones with the same effect.

use std::collections::HashSet;
use std::slice::from_ref;

use super::graph::CommitGraph;
use super::{Commit, Cover, Ground, History, Rejection, task_trailers};
use crate::error::{Explain, Result};
use crate::model::id::{ObjectId, TaskName};
use crate::model::reach::reachable;

/// What some covers make of one range of commits.
pub struct Coverage<'a> {
    history: &'a dyn History,
    graph: &'a CommitGraph,
    covers: Vec<Cover>,
    covered: HashSet<usize>,
    failed: HashSet<usize>,
    tried: HashSet<(usize, ObjectId)>,
    /// A run of commits that changes nothing in all is not taken for a cover's change. Set it
    /// for commits that name no task: a change that has landed merges to no effect anywhere, and
    /// would otherwise vouch for any commit that a later one undoes.
    pub needs_effect: bool,
    /// Why a cover could not be tried, if one could not.
    pub obstacle: Option<Ground>,
}

impl<'a> Coverage<'a> {
    pub fn new(history: &'a dyn History, graph: &'a CommitGraph, covers: Vec<Cover>) -> Self {
        let covered =
            covers.iter().flat_map(|cover| graph.between(&cover.base, &cover.head)).collect();
        let (failed, tried) = Default::default();
        Self { history, graph, covers, covered, failed, tried, needs_effect: false, obstacle: None }
    }

    /// Ask about parents first.
    pub fn includes(&mut self, position: usize) -> bool {
        if self.covered.contains(&position) {
            return true;
        }
        // After an uncovered commit the answer for the push is known. Trying a merge at each
        // later one would only make a long refusal slow.
        let parent = self.graph.first_parents(position).next();
        let parent = parent.and_then(|parent| self.graph.position(parent));
        if !parent.is_some_and(|parent| self.failed.contains(&parent)) {
            for cover in (0..self.covers.len()).rev() {
                match self.find_rewrite(cover, position) {
                    Ok(true) => return true,
                    Ok(false) => {}
                    Err(error) => self.obstacle = Some(Ground::MissingObjects(error.message())),
                }
            }
        }
        self.failed.insert(position);
        false
    }

    /// Looks for a run of commits around `position` whose whole effect is the cover's change.
    fn find_rewrite(&mut self, cover: usize, position: usize) -> Result<bool> {
        let (history, graph) = (self.history, self.graph);
        let verified = &self.covers[cover];
        let Cover { base, head } = verified;
        if history.tree(base).is_none() || history.tree(head).is_none() {
            self.obstacle = Some(Ground::MissingCommits);
            return Ok(false);
        }
        // The run may begin with commits that have lost their trailer: at most all the others.
        let length = history.first_parents(head, base)?.len();
        // A reworded merge of the target has the base as its second parent.
        for start in graph.first_parents(position).take(length + 1).chain([base]) {
            if !self.tried.insert((cover, start.clone())) {
                continue;
            }
            let Some(tree) = history.clean_merge(base, start, head)? else { continue };
            if self.needs_effect && history.tree(start).as_ref() == Some(&tree) {
                continue;
            }
            for &end in graph.with_tree(&tree) {
                if is_self_contained(history, graph, verified, start, end)? {
                    self.covered.extend(graph.between(start, &graph.commits[end].id));
                }
            }
            if self.covered.contains(&position) {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

/// Whether the commits from `start` to `end` bring in no work but the cover's. A merge that keeps
/// only the task's side ends at the verified tree too, and undoes all that it brought in.
fn is_self_contained(
    history: &dyn History,
    graph: &CommitGraph,
    cover: &Cover,
    start: &ObjectId,
    end: usize,
) -> Result<bool> {
    let tip = &graph.commits[end].id;
    let is_on_line = graph.first_parents(end).any(|parent| parent == start);
    if !is_on_line && (*start != cover.base || !history.reaches(tip, start)?) {
        return Ok(false);
    }
    let line = graph.first_parents(end).take_while(|parent| *parent != start).chain([tip]);
    let line: HashSet<_> = line.filter(|id| is_on_line && graph.position(id).is_some()).collect();
    let mut others = history.range(from_ref(tip), from_ref(start))?;
    others.retain(|commit| !line.contains(&commit.id) && commit.id != *tip);
    if others.is_empty() {
        return Ok(true);
    }
    let own = history.range(from_ref(&cover.head), from_ref(&cover.base))?;
    let tasks: HashSet<_> = own.iter().flat_map(|commit| task_trailers(&commit.message)).collect();
    let is_own = |other: &Commit| {
        own.iter().any(|commit| commit.id == other.id)
            || task_trailers(&other.message).iter().any(|task| tasks.contains(task))
    };
    Ok(others.iter().all(is_own))
}

/// Whether `rejection` is a later verdict on the cover's change, with a base that one of `places`
/// has. A backport to a branch without that base keeps its cover.
pub fn is_outranked(
    history: &dyn History,
    cover: &Cover,
    rejection: &Rejection,
    places: &[ObjectId],
) -> bool {
    let Rejection { base, tree, older } = rejection;
    older.contains(cover)
        && places.iter().any(|place| history.reaches(place, base).unwrap_or(false))
        && history
            .clean_merge(&cover.base, base, &cover.head)
            .is_ok_and(|merged| merged.as_ref() == Some(tree))
}

/// The covers, and each chain of them in which one starts where the other ends: stacked tasks
/// may be squashed into one commit.
pub fn with_chains(covers: Vec<Cover>) -> Vec<Cover> {
    let longer = |chain: &Cover| {
        let next = covers.iter().filter(|cover| cover.base == chain.head);
        Vec::from_iter(next.map(|cover| Cover { base: chain.base.clone(), ..cover.clone() }))
    };
    Vec::from_iter(reachable(covers.clone(), longer))
}

/// Whether one of the `landed` branches has the cover's change: merged, squashed or rebased.
pub fn has_landed(
    history: &dyn History,
    task: &TaskName,
    cover: &Cover,
    landed: &[ObjectId],
) -> Result<bool> {
    if history.tree(&cover.base).is_none() || history.tree(&cover.head).is_none() {
        return Ok(false);
    }
    for tip in landed {
        if history.reaches(tip, &cover.head)?
            || history.clean_merge(&cover.base, tip, &cover.head)? == history.tree(tip)
        {
            return Ok(true);
        }
    }
    // Later work may have changed the same lines, so look for the commits that brought it.
    let graph = CommitGraph::new(history.range(landed, from_ref(&cover.base))?);
    let mut coverage = Coverage::new(history, &graph, vec![cover.clone()]);
    Ok(graph.commits.iter().enumerate().any(|(position, commit)| {
        task_trailers(&commit.message).contains(task) && coverage.includes(position)
    }))
}
