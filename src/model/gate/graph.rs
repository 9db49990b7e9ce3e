//! A range of commits held in memory.

use std::collections::{HashMap, HashSet};

use super::Commit;
use crate::model::id::ObjectId;
use crate::model::reach::reachable;

/// Commits are known by their position, and parents come first.
pub struct CommitGraph {
    pub commits: Vec<Commit>,
    positions: HashMap<ObjectId, usize>,
    by_tree: HashMap<ObjectId, Vec<usize>>,
}

impl CommitGraph {
    pub fn new(commits: Vec<Commit>) -> Self {
        let (mut positions, mut by_tree) = (HashMap::new(), HashMap::<_, Vec<_>>::new());
        for (position, commit) in commits.iter().enumerate() {
            positions.insert(commit.id.clone(), position);
            by_tree.entry(commit.tree.clone()).or_default().push(position);
        }
        Self { commits, positions, by_tree }
    }

    pub fn position(&self, commit: &ObjectId) -> Option<usize> {
        self.positions.get(commit).copied()
    }

    pub fn with_tree(&self, tree: &ObjectId) -> &[usize] {
        self.by_tree.get(tree).map_or(&[], Vec::as_slice)
    }

    /// A commit's first parent, that one's, and so on. The last lies just outside the range.
    pub fn first_parents(&self, position: usize) -> impl Iterator<Item = &ObjectId> {
        std::iter::successors(self.commits[position].parents.first(), |parent| {
            self.commits[self.position(parent)?].parents.first()
        })
    }

    /// The part of `base..head` that lies in the range, if `head` does.
    pub fn between(&self, base: &ObjectId, head: &ObjectId) -> HashSet<usize> {
        &self.reached_by(head) - &self.reached_by(base)
    }

    fn reached_by(&self, tip: &ObjectId) -> HashSet<usize> {
        let parents =
            |&at: &usize| self.commits[at].parents.iter().filter_map(|id| self.position(id));
        reachable(self.position(tip), parents).into_iter().collect()
    }
}
