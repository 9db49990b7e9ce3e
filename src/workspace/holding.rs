//! Asks git whether a commit really contains each finished stage and the target's changes, and what a
//! push would overwrite.

use std::path::PathBuf;
use std::slice::from_ref;

use itertools::Itertools;

use super::Workspace;
use crate::error::{Explain, Result, refused};
use crate::hint::{Flag, Verb};
use crate::model::gate::{Commit, History};
use crate::model::id::{ObjectId, StageNumber};
use crate::model::record::ledger::events;
use crate::model::record::{Conclusion, Event};
use crate::model::task::Task;
use crate::model::task::trailers::trailers;
use crate::model::text::{excerpt, listing};
use crate::model::verdict::attempt::Attempt;
use crate::sys::git::Lack;

/// What it would mean to replace a remote's version of a branch.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Replacing {
    LosesNothing,
    /// This clone has had that version, and has since dropped its changes to these files.
    Drops(Vec<PathBuf>),
    /// It has work that this clone has never taken in.
    Unseen,
}

/// Where a task's work and its target's changes since `since` did not merge by themselves.
#[derive(Debug)]
pub struct Overlap {
    pub since: ObjectId,
    pub paths: Vec<PathBuf>,
    /// Those of them in which the target's change was taken out, or only the task's side was kept.
    pub undone: Vec<PathBuf>,
}

impl Workspace {
    /// Records can be read without their commits, but nothing can be built on them.
    pub fn require_commits(&self, task: &Task) -> Result<()> {
        let mut absent = task.progress().foundations();
        absent.retain(|commit| !self.repo.has_commit(commit));
        if absent.is_empty() {
            return Ok(());
        }
        let mut records = task.ledger.entries().iter().map(|entry| &entry.record);
        let naming = records.find(|it| it.event.commits().iter().any(|id| absent.contains(id)));
        let who = naming.map_or("its author".to_owned(), |record| excerpt(&record.by, 80));
        let ids = absent.iter().map(|commit| commit.short());
        let send = task.to(Verb::Sync).flag(Flag::IncludePrivate);
        Err(refused!("this clone lacks commits that {} builds on: {}", task.name, listing(ids))
            .hint(send.lead(format!("ask {who} to send them")))
            .hint(task.to(Verb::Sync).lead("then fetch them here")))
    }

    /// The finished stages that the history of `head` has neither as they were nor rewritten.
    pub fn absent_stages(&self, task: &Task, head: &ObjectId) -> Result<Vec<StageNumber>> {
        self.require_commits(task)?;
        let (finished, mut absent) = (finished(task), Vec::new());
        for &stage in &finished {
            if !self.repo.reaches(head, &stage.head)? && !self.has_copy(task, head, stage)? {
                absent.push(stage);
            }
        }
        // A stage that builds on another may have reworked its lines before both were squashed.
        let present = finished.iter().filter(|stage| !absent.contains(stage)).collect_vec();
        absent.retain(|stage| !present.iter().any(|later| self.builds_on(later, stage)));
        Ok(absent.iter().map(|stage| stage.stage).collect())
    }

    /// Whether `head` has the stage's work amended, rebased or squashed.
    fn has_copy(&self, task: &Task, head: &ObjectId, stage: &Attempt) -> Result<bool> {
        let base = self.base_of(task, head)?;
        let attempts = task.runs().ends().filter_map(|end| match &end.value.conclusion {
            Conclusion::Attempted(attempt) if attempt.stage == stage.stage => Some(&attempt.head),
            _ => None,
        });
        let mut originals = attempts.filter(|it| self.repo.has_commit(it)).cloned().collect_vec();
        originals.push(base);
        let marks = trailers(task, Some(stage.stage), None);
        let is_marked = |commit: &Commit| {
            marks.iter().all(|mark| commit.message.lines().any(|line| line.trim() == mark))
        };
        let is_marked_copy = task.progress().integrated().contains(&stage.stage)
            && self.repo.range(from_ref(head), &originals)?.iter().any(is_marked);
        Ok(is_marked_copy
            || self.repo.trees().lack(&stage.start, &stage.head, head)?.is_empty()
            || self.repo.trees().has_landed(&stage.start, &stage.head, head)?)
    }

    /// For each finished stage, the files in which `head` has undone its change: by a revert, an
    /// amendment, or a merge that kept the other side. What a later stage undid does not count.
    pub fn undone_stages(
        &self,
        task: &Task,
        base: &ObjectId,
        head: &ObjectId,
    ) -> Result<Vec<(StageNumber, Vec<PathBuf>)>> {
        let (repo, finished, mut undone) = (&self.repo, finished(task), Vec::new());
        let sides = self.merged_sides(base, head)?;
        for &stage in &finished {
            if repo.reaches(base, &stage.head)? {
                continue;
            }
            let lack = repo.trees().lack(&stage.start, &stage.head, head)?;
            let mut paths = lack.missing;
            for side in sides.iter().chain([base]).unique().filter(|_| !lack.reworked.is_empty()) {
                if side == base || self.absent_stages(task, side)?.contains(&stage.stage) {
                    paths.extend(self.alike(lack.reworked.clone(), side, head)?);
                }
            }
            for later in &finished {
                if !paths.is_empty() && later.stage != stage.stage && self.builds_on(later, stage) {
                    let changed = repo.trees().changed_paths(&later.start, &later.head)?;
                    let by_later =
                        repo.trees().lack(&stage.start, &stage.head, &later.head)?.missing;
                    paths.retain(|path| !(changed.contains(path) && by_later.contains(path)));
                }
            }
            undone.extend((!paths.is_empty()).then_some((stage.stage, paths)));
        }
        Ok(undone)
    }

    /// What `head` does to the changes that the target gained, up to `base`, during the task.
    pub fn overlaps(&self, task: &Task, base: &ObjectId, head: &ObjectId) -> Result<Vec<Overlap>> {
        let (repo, mut overlaps) = (&self.repo, Vec::new());
        let mut versions = self.merged_sides(base, head)?;
        versions.extend(finished(task).iter().map(|stage| stage.head.clone()));
        // `sync` may have held back the commit of another clone's verdict.
        let judged = task.delivery().verdicts().map(|verdict| verdict.head.clone());
        versions.extend(judged.filter(|head| repo.has_commit(head)));
        let bases = events!(task.ledger, Event::Rebased { base, .. } => base).map(|it| it.value);
        let bases = bases.chain([&task.origin().value.base]).collect_vec();
        for version in versions.iter().unique() {
            let Some(mut since) = repo.merge_base(version, base)? else { continue };
            if since == *base || since == *version {
                continue;
            }
            // The base of a stacked task is no longer in the target once its parent is squashed.
            for &old in &bases {
                if repo.reaches(version, old)? && repo.reaches(old, &since)? {
                    since = old.clone();
                }
            }
            let Lack { missing, reworked } = repo.trees().lack(&since, base, head)?;
            let paths = [&missing[..], &reworked].concat();
            if !paths.is_empty() {
                let undone = [missing, self.alike(reworked, version, head)?].concat();
                overlaps.push(Overlap { since, paths, undone });
            }
        }
        Ok(overlaps)
    }

    /// Other work that was merged into `head` and dropped on the way, such as a colleague's commit
    /// on the task's branch: its newest commit, and the files that lack it.
    pub fn dropped_merges(
        &self,
        task: &Task,
        base: &ObjectId,
        head: &ObjectId,
    ) -> Result<Vec<(ObjectId, Vec<PathBuf>)>> {
        let (repo, mut dropped) = (&self.repo, Vec::new());
        let handed_off = events!(task.ledger, Event::HandedOff(handoff) => &handoff.head);
        let stages = finished(task).into_iter().map(|stage| &stage.head);
        let own = handed_off.map(|head| head.value).chain(stages).collect_vec();
        for merge in repo.range(from_ref(head), from_ref(base))? {
            let [ours, theirs] = &merge.parents[..] else { continue };
            let Some(fork) = repo.merge_base(ours, theirs)? else { continue };
            if own.contains(&theirs) || repo.reaches(base, theirs)? {
                continue;
            }
            let Lack { missing, reworked } = repo.trees().lack(&fork, theirs, &merge.id)?;
            let paths = [missing, self.alike(reworked, ours, &merge.id)?].concat();
            let paths = self.alike(paths, &merge.id, head)?;
            dropped.extend((!paths.is_empty()).then(|| (theirs.clone(), paths)));
        }
        Ok(dropped)
    }

    /// The parents of each merge in `base..head`.
    fn merged_sides(&self, base: &ObjectId, head: &ObjectId) -> Result<Vec<ObjectId>> {
        let history = self.repo.range(from_ref(head), from_ref(base))?.into_iter();
        Ok(history.filter(|commit| commit.parents.len() > 1).flat_map(|it| it.parents).collect())
    }

    /// Those of `paths` that are the same in both commits.
    fn alike(
        &self,
        mut paths: Vec<PathBuf>,
        one: &ObjectId,
        other: &ObjectId,
    ) -> Result<Vec<PathBuf>> {
        if !paths.is_empty() {
            let differing = self.repo.trees().changed_paths(one, other)?;
            paths.retain(|path| !differing.contains(path));
        }
        Ok(paths)
    }

    /// Whether `later` started from a commit that had the work of `stage`.
    fn builds_on(&self, later: &Attempt, stage: &Attempt) -> bool {
        let repo = &self.repo;
        repo.reaches(&later.start, &stage.head).unwrap_or(false)
            || repo.trees().has_landed(&stage.start, &stage.head, &later.start).unwrap_or(false)
    }

    /// What is lost if `head` takes the place of `old` on a remote.
    pub fn replacing(&self, task: &Task, old: &ObjectId, head: &ObjectId) -> Result<Replacing> {
        let repo = &self.repo;
        if repo.reaches(head, old)? {
            return Ok(Replacing::LosesNothing);
        }
        let fork = repo.merge_base(head, old)?;
        let (Some(mut base), true) = (fork, self.has_had(task, old)?) else {
            return Ok(Replacing::Unseen);
        };
        // Below its own base lies a parent task's work, which may have landed in another form.
        let tree = repo.tree_of(old)?;
        if let Some(verdict) = task.delivery().verdicts().rfind(|verdict| verdict.tree == tree)
            && repo.reaches(old, &verdict.base)?
            && repo.reaches(&verdict.base, &base)?
        {
            base = verdict.base.clone();
        }
        let missing = repo.trees().lack(&base, old, head)?.missing;
        // Later commits may undo what earlier ones did, as they could in a plain push.
        Ok(match missing.is_empty() || repo.trees().has_landed(&base, old, head)? {
            true => Replacing::LosesNothing,
            false => Replacing::Drops(missing),
        })
    }

    /// Whether `commit` is a recorded version of the task that this clone made or checked out.
    fn has_had(&self, task: &Task, commit: &ObjectId) -> Result<bool> {
        let (repo, tree) = (&self.repo, self.repo.tree_of(commit)?);
        let (here, mut visited) = (self.store.local.clone_id()?, repo.reflog(task.branch())?);
        visited.extend(self.head(task)?);
        let was_here = |known| visited.iter().any(|it| repo.reaches(it, known).unwrap_or(false));
        let recorded = task.ledger.events().flat_map(|event| {
            let is_ours = event.entry.record.clone == here;
            event.value.commits().into_iter().map(move |known| (known, is_ours))
        });
        let recorded = recorded.unique().filter(|(known, _)| repo.has_commit(known));
        let (mut has_known_files, mut builds_on_known) = (false, false);
        for (known, _) in recorded.filter(|&(known, is_ours)| is_ours || was_here(known)) {
            if repo.reaches(known, commit)? {
                return Ok(true);
            }
            let has_same_files = repo.tree_of(known)? == tree;
            let was_pushed =
                task.delivery().last_handoff(None).is_some_and(|last| last.head == *known);
            has_known_files |= has_same_files;
            // A revert has known files too, and is someone's work all the same.
            builds_on_known |= (has_same_files || was_pushed) && repo.reaches(commit, known)?;
        }
        Ok(has_known_files && !builds_on_known)
    }
}

pub(super) fn finished(task: &Task) -> Vec<&Attempt> {
    task.stages().iter().filter_map(|stage| Some(stage.done?.value)).collect()
}
