//! The gate's decision over a history in memory, whose trees are sets of files.

use std::collections::{BTreeSet, HashSet};

use super::*;
use crate::error::Explain;
use crate::hint::Verb;

/// Each bit is a file that is there or not, so no merge has a conflict.
type Files = u8;
const WORK: Files = 1;
const HOTFIX: Files = 2;
const LATER: Files = 4;
const TRAILER: &str = "Work\n\nOkstra-Task: p:general:a";

#[derive(Default)]
struct World {
    commits: Vec<(Commit, Files)>,
    branches: Vec<(String, ObjectId)>,
    known: Option<Known>,
}

fn tree(files: Files) -> ObjectId {
    format!("ff{files:038x}").parse().unwrap()
}

impl World {
    /// The root, the task's verified commit on it, and a hotfix on it.
    fn verified() -> (Self, [ObjectId; 3]) {
        let mut world = Self::default();
        let root = world.commit(0, &[], "");
        let (work, hotfix) =
            (world.commit(WORK, &[&root], TRAILER), world.commit(HOTFIX, &[&root], ""));
        let covers = vec![Cover { base: root.clone(), head: work.clone() }];
        world.known = Some(Known { covers, ..Known::default() });
        (world, [root, work, hotfix])
    }

    fn commit(&mut self, files: Files, parents: &[&ObjectId], message: &str) -> ObjectId {
        let id: ObjectId = format!("{:040x}", self.commits.len() + 1).parse().unwrap();
        let parents = parents.iter().copied().cloned().collect();
        let commit = Commit { id: id.clone(), tree: tree(files), parents, message: message.into() };
        self.commits.push((commit, files));
        id
    }

    fn reject(&mut self, base: &ObjectId, files: Files) {
        let known = self.known.as_mut().unwrap();
        let older = known.covers.clone();
        known.rejections.push(Rejection { base: base.clone(), tree: tree(files), older });
    }

    fn accept(&mut self, base: &ObjectId, head: &ObjectId) {
        self.known.as_mut().unwrap().covers.push(Cover { base: base.clone(), head: head.clone() });
    }

    fn refusals(&self, tip: &ObjectId, trunk: &ObjectId) -> Vec<Refusal> {
        let update = Update {
            destination: "refs/heads/main".into(),
            source: None,
            tip: Some(tip.clone()),
            published: Vec::new(),
            protected: false,
            trunk: Some(trunk.clone()),
        };
        let push = Push { updates: vec![update], landed: vec![trunk.clone()], by_worker: false };
        judge(&push, self, self).unwrap()
    }

    fn causes(&self, tip: &ObjectId, trunk: &ObjectId) -> Vec<Ground> {
        self.refusals(tip, trunk).into_iter().map(|refusal| refusal.cause).collect()
    }

    fn find(&self, id: &ObjectId) -> &(Commit, Files) {
        self.commits.iter().find(|(commit, _)| commit.id == *id).unwrap()
    }

    fn ancestors(&self, tips: &[ObjectId]) -> HashSet<ObjectId> {
        let parents = tips.iter().flat_map(|tip| self.ancestors(&self.find(tip).0.parents));
        parents.chain(tips.iter().cloned()).collect()
    }
}

impl History for World {
    fn range(&self, tips: &[ObjectId], hidden: &[ObjectId]) -> Result<Vec<Commit>> {
        let wanted = &self.ancestors(tips) - &self.ancestors(hidden);
        let commits = self.commits.iter().map(|(commit, _)| commit.clone());
        Ok(commits.filter(|commit| wanted.contains(&commit.id)).collect())
    }

    fn first_parents(&self, tip: &ObjectId, base: &ObjectId) -> Result<Vec<ObjectId>> {
        let line = std::iter::successors(Some(tip), |id| self.find(id).0.parents.first());
        Ok(line.take_while(|id| self.reaches(base, id).is_ok_and(|it| !it)).cloned().collect())
    }

    fn branch_tips(&self) -> Result<Vec<(String, ObjectId)>> {
        Ok(self.branches.clone())
    }

    fn tree(&self, commit: &ObjectId) -> Option<ObjectId> {
        Some(self.find(commit).0.tree.clone())
    }

    fn reaches(&self, tip: &ObjectId, ancestor: &ObjectId) -> Result<bool> {
        Ok(self.ancestors(std::slice::from_ref(tip)).contains(ancestor))
    }

    fn clean_merge(
        &self,
        base: &ObjectId,
        ours: &ObjectId,
        theirs: &ObjectId,
    ) -> Result<Option<ObjectId>> {
        let [base, ours, theirs] = [base, ours, theirs].map(|id| self.find(id).1);
        Ok(Some(tree(base ^ ((base ^ ours) | (base ^ theirs)))))
    }

    fn automatic_merge(&self, parents: &[ObjectId]) -> Result<Option<ObjectId>> {
        let common = &self.ancestors(&parents[..1]) & &self.ancestors(&parents[1..]);
        let base = BTreeSet::from_iter(common).pop_last().unwrap();
        self.clean_merge(&base, &parents[0], &parents[1])
    }

    fn shallow_commits(&self) -> Result<Vec<ObjectId>> {
        Ok(Vec::new())
    }
}

impl Tasks for World {
    fn branches(&self) -> Result<Vec<TaskBranch>> {
        let base = self.commits[0].0.id.clone();
        Ok(vec![TaskBranch { task: "a".parse()?, branch: "task/a".into(), base }])
    }

    fn load(&self, _: &TaskName) -> Lookup {
        self.known.clone().map_or(Lookup::Missing, Lookup::Known)
    }

    fn waived_commits(&self) -> Result<Vec<ObjectId>> {
        Ok(Vec::new())
    }
}

#[test]
fn a_later_rejection_outranks_the_cover_however_the_change_reaches_that_base() {
    let (mut world, [root, work, hotfix]) = World::verified();
    let later = world.commit(HOTFIX | LATER, &[&hotfix], "");
    let ways = [
        (work.clone(), &hotfix),
        (world.commit(WORK | HOTFIX, &[&work, &hotfix], ""), &hotfix),
        (world.commit(WORK | HOTFIX, &[&hotfix, &work], ""), &hotfix),
        (world.commit(WORK | HOTFIX, &[&hotfix], TRAILER), &hotfix),
        (world.commit(WORK | HOTFIX | LATER, &[&later], TRAILER), &later),
    ];
    assert!(ways.iter().all(|(tip, trunk)| world.causes(tip, trunk).is_empty()));
    world.reject(&hotfix, WORK | HOTFIX);
    for (tip, trunk) in &ways {
        assert_eq!(world.causes(tip, trunk), [Ground::Rejected], "{tip}");
    }
    let release = world.commit(LATER, &[&root], "");
    let backport = world.commit(LATER | WORK, &[&release], TRAILER);
    assert_eq!(world.causes(&backport, &release), []);
}

#[test]
fn a_verdict_on_a_newer_base_opens_the_gate_for_all_but_the_rejected_tree() {
    let (mut world, [_, work, hotfix]) = World::verified();
    let rejected = world.commit(WORK | HOTFIX, &[&work, &hotfix], "");
    world.reject(&hotfix, WORK | HOTFIX);
    let later = world.commit(HOTFIX | LATER, &[&hotfix], "");
    let accepted = world.commit(WORK | HOTFIX | LATER, &[&rejected, &later], "");
    world.accept(&later, &accepted);
    assert_eq!(world.causes(&accepted, &later), []);
    assert_eq!(world.causes(&rejected, &hotfix), [Ground::Rejected]);
    world.known.as_mut().unwrap().waived_commits.push(rejected.clone());
    assert_eq!(world.causes(&rejected, &hotfix), []);
}

#[test]
fn the_verified_tree_is_not_covered_once_it_undoes_what_was_merged() {
    let (mut world, [root, work, hotfix]) = World::verified();
    let merged = world.commit(WORK | HOTFIX, &[&work, &hotfix], TRAILER);
    let undoing = [
        world.commit(WORK, &[&work, &hotfix], TRAILER),
        world.commit(WORK, &[&hotfix, &work], TRAILER),
        world.commit(WORK, &[&merged], TRAILER),
        world.commit(WORK, &[&hotfix], TRAILER),
    ];
    for tip in &undoing {
        assert_eq!(world.causes(tip, &hotfix).len(), 1, "{tip}");
    }
    world.accept(&hotfix, &merged);
    assert_eq!(world.causes(&undoing[0], &hotfix), [Ground::EditedMerge]);
    assert_eq!(world.causes(&undoing[0], &root), [Ground::EditedMerge]);
}

#[test]
fn a_verified_merge_with_edits_may_be_reworded() {
    let (mut world, [_, work, hotfix]) = World::verified();
    let [verified, reworded] =
        [(); 2].map(|()| world.commit(WORK | LATER, &[&work, &hotfix], TRAILER));
    world.accept(&hotfix, &verified);
    assert_eq!(world.causes(&reworded, &hotfix), []);
}

#[test]
fn a_task_claims_no_commit_that_another_branch_has() {
    let (mut world, [root, _, mine]) = World::verified();
    let on_top = world.commit(HOTFIX | LATER, &[&mine], "");
    world.branches = vec![("task/a".into(), on_top.clone()), ("mine".into(), mine.clone())];
    assert_eq!(world.causes(&mine, &root), []);
    assert_eq!(world.refusals(&on_top, &root)[0].commits, [on_top]);
}

#[test]
fn a_task_whose_records_were_never_shared_is_no_dead_end() {
    let (mut world, [root, work, _]) = World::verified();
    world.known = None;
    let hints = require_open(&world.refusals(&work, &root)).unwrap_err().hints();
    assert!(hints[0].is(Verb::Sync) && hints[1].is(Verb::Waive), "{hints:?}");
}

proptest::proptest! {
    #![proptest_config(crate::model::builder::seeded())]

    #[test]
    fn the_verified_change_passes_on_any_trunk_and_nothing_passes_with_it(
        others in proptest::collection::vec(0..128_u8, 1..5),
        extra in 1..128_u8,
    ) {
        let (mut world, [mut trunk, ..]) = World::verified();
        for files in others {
            trunk = world.commit(files << 1, &[&trunk], "");
        }
        let files = world.find(&trunk).1 | WORK;
        let replayed = world.commit(files, &[&trunk], TRAILER);
        let amended = world.commit(files ^ (extra << 1), &[&trunk], TRAILER);
        let extended = world.commit(files ^ (extra << 1), &[&replayed], TRAILER);
        let passes = [replayed, amended, extended].map(|tip| world.causes(&tip, &trunk).is_empty());
        proptest::prop_assert_eq!(passes, [true, false, false]);
    }
}
