//! Merges and rebases in a worktree. A conflict goes to the executor, then to the person.

use std::path::PathBuf;

use itertools::Itertools;

use super::context::request;
use super::or_silence;
use super::places::{self, listed, names};
use super::shell::Commands;
use crate::dispatch::{Finish, Progress, Run, Session, Site};
use crate::domain::attempt::{Hand, Handover};
use crate::domain::error::{Error, Result};
use crate::domain::id::ObjectId;
use crate::domain::manifest::RunStatus;
use crate::domain::phase::Phase;
use crate::domain::record::{Conclusion, Event};
use crate::domain::report::{Body, Report};
use crate::domain::roster::Seat;
use crate::domain::setup::Executor;
use crate::domain::task::Task;
use crate::domain::worker::{Role, Worker};
use crate::store::locks::{Lock, Slot};
use crate::worktree::{Committed, Merged, Worktree};

/// Brings other work into one worktree, whose lock the caller holds.
pub struct Merger<'a> {
    pub session: &'a Session<'a>,
    pub task: &'a Task,
    pub worktree: &'a Worktree,
    pub lock: &'a Lock,
}

impl Merger<'_> {
    /// Merges the finished stages that the task branch lacks, and records that.
    pub fn integrate(&self) -> Result<()> {
        let (integrated, mut pending) = (self.task.integrated(), self.task.stages());
        pending.retain(|each| each.done.is_some() && !integrated.contains(&each.number));
        if pending.is_empty() {
            return Ok(());
        }
        let within = pending.iter().flat_map(|each| &each.stage.depends_on).collect_vec();
        let last = pending.iter().filter(|each| !within.contains(&&each.number));
        for done in last.filter_map(|each| each.done) {
            self.merge(&done.head, &format!("stage {}", done.stage))?;
        }
        let stages = pending.iter().map(|each| each.number).collect();
        let event = Event::Integrated { stages, head: self.worktree.head()? };
        self.session.workspace.store.append(&self.task.name, event).map(drop)
    }

    /// `what` names the commit for a person.
    pub fn merge(&self, commit: &ObjectId, what: &str) -> Result<()> {
        let (worktree, branch) = (self.worktree, self.branch()?);
        // Linters of commit messages pass over a subject of this form.
        let message = format!("Merge {what} into {branch}");
        // A merge that an earlier run left to the person is theirs.
        let is_new = worktree.conflicts()?.is_none();
        let Merged::Conflict(paths) = worktree.merge(commit, &message)? else { return Ok(()) };
        let concluded = is_new
            && self.resolving(&branch, &paths, || {
                Commands::set_up_outside_run(self.session, self.task, worktree, self.lock)?;
                Ok(matches!(worktree.commit_all(&message, false)?, Committed::Made(_)))
            })? == Some(true);
        if concluded && self.session.workspace.repo.reaches(&worktree.head()?, commit)? {
            return Ok(());
        }
        Err(self.left_to_person(what, &paths, "commit -a --no-edit"))
    }

    /// Replays the commits after `base` on `onto`, which `what` names.
    pub fn rebase(&self, base: &ObjectId, onto: &ObjectId, what: &str) -> Result<()> {
        let (repo, worktree) = (&self.session.workspace.repo, self.worktree);
        let (branch, expected) = (self.branch()?, repo.clean_merge(base, onto, &worktree.head()?)?);
        let mut step = worktree.rebase(base, onto)?;
        while let Merged::Conflict(paths) = step {
            // With the whole result known, no step on the way is worth a call.
            if let Some(tree) = &expected {
                worktree.take_files(tree, &paths)?;
                step = worktree.continue_rebase()?;
                continue;
            }
            let next = self.resolving(&branch, &paths, || worktree.continue_rebase())?;
            let conclude = || format!("add -u && {}", worktree.command("rebase --continue"));
            step = next.ok_or_else(|| self.left_to_person(what, &paths, &conclude()))?;
        }
        let head = worktree.head()?;
        // A rebase drops merge commits, and with them what was changed in them.
        if let Some(tree) = expected.filter(|tree| repo.tree_of(&head).as_ref() != Ok(tree)) {
            let message = "Keep what the merge commits had changed";
            worktree.fast_forward(&repo.compose_commit(&tree, &[&head], message)?)?;
        }
        Ok(())
    }

    /// Has the executor resolve `paths`, and then concludes. `None` leaves them to the person.
    /// An error undoes the merge or rebase, so that the next run can try again.
    fn resolving<T>(
        &self,
        branch: &str,
        paths: &[PathBuf],
        conclude: impl FnOnce() -> Result<T>,
    ) -> Result<Option<T>> {
        self.worktree.hold(branch)?;
        match self.resolve(paths).and_then(|resolved| resolved.then(conclude).transpose()) {
            Ok(outcome) => self.worktree.release().map(|()| outcome),
            Err(error) => self.worktree.abandon(branch).and(Err(error)),
        }
    }

    /// Of the executor's edits, only those to the conflicting files count.
    fn resolve(&self, paths: &[PathBuf]) -> Result<bool> {
        let (Session { workspace, roster, .. }, worktree) = (self.session, self.worktree);
        let Some(Executor::Agent(worker)) = &roster.executor else { return Ok(false) };
        if !workspace.store.may_run_commands(self.task)? {
            return Ok(false);
        }
        let conflicted = worktree.snapshot_commit()?;
        let ask = |bench, lock| self.ask(worker, bench, lock, &conflicted, paths);
        let resolved = if worktree.owner.stage.is_some() {
            let resolved = ask(worktree, self.lock)?;
            let changed = workspace.repo.changed_paths(&conflicted, &worktree.snapshot()?)?;
            worktree.take_files(&conflicted, &changed)?;
            resolved
        } else {
            // No agent writes in the task's worktree, so it gets the conflict in a stage's.
            let Some((bench, lock)) = self.finished_stages_worktree()? else { return Ok(false) };
            bench.with_other_content(&conflicted, None, || ask(&bench, &lock))?
        };
        let Some(tree) = resolved else { return Ok(false) };
        worktree.take_files(&tree, paths).map(|()| true)
    }

    /// One run of the executor. Returns the tree that it left, if no conflict is left in that.
    fn ask(
        &self,
        worker: &Worker,
        bench: &Worktree,
        lock: &Lock,
        conflicted: &ObjectId,
        paths: &[PathBuf],
    ) -> Result<Option<ObjectId>> {
        let mut resolved = None;
        let work = |run: &Run| {
            let stages = run.task.stages();
            let summaries = stages.iter().filter_map(|stage| Some(stage.done?.summary.clone()));
            let data = request(run, &run.task.requirements())?
                .with("finishedStages", summaries.collect_vec())
                .with("conflicts", names(paths));
            let seat = Seat::of(worker);
            let ask = run.question_for(&seat, Role::Executor, "executor-merge", data);
            let handover = run.ask(ask, |_: &mut Handover| Ok(Vec::new()))?;
            let left = bench.snapshot()?;
            let mut others = self.session.workspace.repo.changed_paths(conflicted, &left)?;
            others.retain(|path| !paths.contains(path));
            if !others.is_empty() {
                self.session.tell(Progress::Notice(format!(
                    "The executor's edits beyond the conflict are left out, and saved as {}: {}",
                    bench.save("beyond the conflict")?,
                    listed(&others)
                )));
                let untracked = bench.changes()?.untracked;
                others.retain(|path| untracked.contains(path));
                bench.discard(&others)?;
            }
            let objects = handover.plan_is_wrong.is_some_and(|reason| !reason.trim().is_empty());
            let (status, outcome) = if objects || bench.has_conflict_markers(paths)? {
                (RunStatus::Blocked, "could not resolve")
            } else {
                resolved = Some(left);
                (RunStatus::Completed, "resolved")
            };
            let summary = format!("The executor {outcome} the conflict in {}.", listed(paths));
            let report = Report::new(summary, Body::Merge { conflicts: names(paths) });
            Ok(Finish { status, ..Finish::completed(report, Conclusion::Reported, Vec::new()) })
        };
        let site = Site { phase: Phase::Implementation, stage: None, worktree: bench, lock };
        let recorded = or_silence(Run::record(self.session, site, conflicted.clone(), work))?;
        Ok(resolved.filter(|_| recorded.is_ok()))
    }

    /// The worktree of the last stage that an agent finished, unless someone has edited it since.
    fn finished_stages_worktree(&self) -> Result<Option<(Worktree, Lock)>> {
        let workspace = self.session.workspace;
        let stages = self.task.stages();
        let mut finished =
            stages.iter().rev().filter_map(|stage| Some((stage.done?, stage.branch()?)));
        let Some((done, branch)) = finished.find(|(done, _)| done.by != Hand::Person) else {
            return Ok(None);
        };
        let lock = workspace.store.lock(&self.task.name, Slot::Stage(done.stage))?;
        let bench =
            places::stage_worktree(self.session, self.task, done.stage, branch, &done.head)?;
        Ok(bench.changes()?.is_empty().then_some((bench, lock)))
    }

    fn branch(&self) -> Result<String> {
        let place = self.worktree.path.display();
        self.worktree.branch()?.ok_or_else(|| {
            Error::refused(format!("{place} is on no branch")).hint(self.worktree.command("status"))
        })
    }

    fn left_to_person(&self, what: &str, paths: &[PathBuf], conclude: &str) -> Error {
        let place = self.worktree.path.display();
        Error::refused(format!("{what} conflicts with other work, in {place}: {}", listed(paths)))
            .hint(self.worktree.command("status"))
            .hint(format!("resolve the conflict there, then: {}", self.worktree.command(conclude)))
    }
}
