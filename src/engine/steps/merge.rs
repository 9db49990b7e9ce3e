//! Merges and rebases in a worktree. A conflict goes to the executor, then to the person.

use std::path::PathBuf;

use itertools::Itertools;

use super::context::request;
use super::screen::Screen;
use crate::agent::dispatch::{Finish, Run, Session, Site, or_silence};
use crate::agent::places::{listed, names};
use crate::error::{Error, Explain, Result, refused};
use crate::evidence::shell::Commands;
use crate::model::id::ObjectId;
use crate::model::phase::Phase;
use crate::model::record::ledger::At;
use crate::model::record::manifest::RunStatus;
use crate::model::record::{Conclusion, Event};
use crate::model::report::{Body, Report};
use crate::model::roster::Seat;
use crate::model::roster::setup::Executor;
use crate::model::roster::worker::{Role, Worker};
use crate::model::task::Task;
use crate::model::task::commit_gate::judge_commit;
use crate::model::task::trailers::for_commit;
use crate::model::verdict::attempt::{Attempt, Handover};
use crate::store::locks::Lock;
use crate::view::spelling::spell;
use crate::worktree::{Maker, Merged, Worktree};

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
        let (workspace, task) = (self.session.workspace, self.task);
        let absent = workspace.absent_stages(task, &self.worktree.head()?)?;
        let finished = task.stages().into_iter().filter_map(|stage| stage.done).collect_vec();
        let pending = finished.iter().filter(|done| absent.contains(&done.stage)).collect_vec();
        for done in &pending {
            let brings_it = |other: &&At<Attempt>| {
                other.head != done.head
                    && workspace.repo.reaches(&other.head, &done.head).is_ok_and(|it| it)
            };
            if !pending.iter().any(brings_it) {
                self.merge(&done.head, &format!("stage {}", done.stage))?;
            }
        }
        let recorded = task.progress().integrated();
        let mut stages = finished.iter().map(|done| done.stage).collect_vec();
        stages.retain(|stage| absent.contains(stage) || !recorded.contains(stage));
        if stages.is_empty() {
            return Ok(());
        }
        let event = Event::Integrated { stages, head: self.worktree.head()? };
        self.session.workspace.store.append(&self.task.name, event).map(drop)
    }

    /// `what` names the commit for a person.
    pub fn merge(&self, commit: &ObjectId, what: &str) -> Result<()> {
        let (worktree, branch) = (self.worktree, self.branch()?);
        let trailers = for_commit(self.task, worktree.owner.stage).join("\n");
        // Linters of commit messages pass over a subject of this form.
        let message = format!("Merge {what} into {branch}\n\n{trailers}\n");
        // If an earlier run left a conflict for the user, the executor must not touch it.
        let is_new = worktree.combining().conflicts()?.is_none();
        let Merged::Conflict(paths) = worktree.combining().merge(commit, &message)? else {
            return Ok(());
        };
        let concluded = is_new
            && self.resolving(&branch, &paths, || {
                self.pass_gate(&paths)?;
                Commands::set_up_outside_run(self.session, self.task, worktree, self.lock)?;
                worktree.combining().conclude_merge(&message)
            })? == Some(true);
        if concluded && self.session.workspace.repo.reaches(&worktree.head()?, commit)? {
            return Ok(());
        }
        Err(self.left_to_person(what, &paths, "commit -a --no-edit"))
    }

    /// Replays the commits after `base` on `onto`, which `what` names.
    pub fn rebase(&self, base: &ObjectId, onto: &ObjectId, what: &str) -> Result<()> {
        let (repo, worktree) = (&self.session.workspace.repo, self.worktree);
        let (branch, expected) =
            (self.branch()?, repo.trees().clean_merge(base, onto, &worktree.head()?)?);
        let combining = worktree.combining();
        let mut step = combining.rebase(base, onto)?;
        while let Merged::Conflict(paths) = step {
            // With the whole result known, no step on the way is worth a call.
            if let Some(tree) = &expected {
                combining.take_files(tree, &paths)?;
                combining.stage_resolution(&combining.merged_so_far(&paths)?, &paths)?;
                step = combining.continue_rebase()?;
                continue;
            }
            let next = self.resolving(&branch, &paths, || {
                self.pass_gate(&[]).and_then(|()| combining.continue_rebase())
            })?;
            let conclude =
                || format!("add -u && {}", spell(&worktree.command("rebase --continue")));
            step = next.ok_or_else(|| self.left_to_person(what, &paths, &conclude()))?;
        }
        let head = worktree.head()?;
        // A rebase drops merge commits, and with them what was changed in them.
        if let Some(tree) = expected.filter(|tree| repo.tree_of(&head).ok().as_ref() != Some(tree))
        {
            let message = "Keep what the merge commits had changed";
            combining.fast_forward(&repo.trees().compose_commit(&tree, &[&head], message)?)?;
        }
        Ok(())
    }

    /// The commit gate, for what the executor has written in `paths`. The approval may be gone by now.
    fn pass_gate(&self, paths: &[PathBuf]) -> Result<()> {
        let (task, head) = (self.session.task()?, self.worktree.head()?);
        let trees = self.session.workspace.repo.trees();
        let earlier = || trees.changed_paths(task.base(), &head).unwrap_or_default();
        judge_commit(&task, self.worktree.owner.stage, paths, true, earlier).map_err(|refusal| {
            // The merge is undone, so nothing is left to unstage or to stash.
            let hints = refusal.hints();
            refusal.with_hints(hints.into_iter().filter(|hint| hint.action().is_some()))
        })
    }

    /// Has the executor resolve `paths`, and then concludes. `None` leaves them to the person.
    /// An error undoes the merge or rebase, so that the next run can try again.
    fn resolving<T>(
        &self,
        branch: &str,
        paths: &[PathBuf],
        conclude: impl FnOnce() -> Result<T>,
    ) -> Result<Option<T>> {
        let (Session { workspace, roster, .. }, worktree) = (self.session, self.worktree);
        let worker = match &roster.executor {
            Some(Executor::Agent(worker)) if workspace.store.may_run_commands(self.task)? => worker,
            _ => return worktree.release().map(|()| None),
        };
        worktree.combining().hold(branch)?;
        let conflicted = worktree.combining().snapshot_commit()?;
        let resolved = self.resolve(worker, &conflicted, paths);
        match resolved.and_then(|resolved| resolved.then(conclude).transpose()) {
            Ok(outcome) => worktree.release().map(|()| outcome),
            Err(error) => worktree.combining().abandon(branch).and(Err(error)),
        }
    }

    /// One run of the executor. If it resolves every conflict, the index is ready to be committed,
    /// with none of the other edits. If not, the files are as git left them.
    fn resolve(&self, worker: &Worker, conflicted: &ObjectId, paths: &[PathBuf]) -> Result<bool> {
        let (repo, worktree) = (&self.session.workspace.repo, self.worktree);
        let (merged, head) = (worktree.combining().merged_so_far(paths)?, worktree.head()?);
        let mut resolved = false;
        let work = |run: &Run| {
            let stages = run.task.stages();
            let summaries = stages.iter().filter_map(|stage| Some(stage.done?.summary.clone()));
            let data = request(run, &run.task.requirements())?
                .with("finishedStages", summaries.collect_vec())
                .with("conflicts", names(paths));
            let seat = Seat::of(worker);
            let ask = run.question_for(&seat, Role::Executor, "executor-merge", data);
            let call = || run.ask(ask, |_: &mut Handover| Ok(Vec::new()));
            let handover = worktree.authorship().making(Maker::Executor, call)?;
            let objects = handover.plan_is_wrong.is_some_and(|reason| !reason.trim().is_empty());
            resolved = !objects && self.is_settled(conflicted, paths)?;
            if resolved {
                let resolution = worktree.combining().merged_so_far(paths)?;
                for leak in Screen::new(run, worktree)?.leaks(&merged, &resolution)? {
                    self.session.notify(leak.to_string());
                    resolved = false;
                }
            }
            let (status, outcome) = match resolved {
                true => (RunStatus::Completed, "resolved"),
                false => (RunStatus::Blocked, "could not resolve"),
            };
            let summary = format!("The executor {outcome} the conflict in {}.", listed(paths));
            let report = Report::new(summary, Body::Merge { conflicts: names(paths) });
            Ok(Finish { status, ..Finish::completed(report, Conclusion::Reported, Vec::new()) })
        };
        let site = Site { phase: Phase::Implementation, stage: None, worktree, lock: self.lock };
        let recorded = or_silence(Run::record(self.session, site, conflicted.clone(), work))?;
        if worktree.head()? != head || worktree.combining().conflicts()?.is_none() {
            let place = worktree.path.display();
            return Err(refused!(
                "someone ended the merge in {place} while the executor worked on it"
            )
            .hint(worktree.command("log --stat -1")));
        }
        let resolved = resolved && recorded.is_ok();
        // Nobody can tell the executor's edits from those that a person made meanwhile.
        let mut unwanted = repo.trees().changed_paths(conflicted, &worktree.snapshot()?)?;
        unwanted.retain(|path| !(resolved && paths.contains(path)));
        if !unwanted.is_empty() {
            self.session.notify(format!(
                "Edits that are no part of a resolution are left out, and saved as {}: {}",
                worktree.save("no part of a resolution")?,
                listed(&unwanted)
            ));
            worktree.combining().take_files(conflicted, &unwanted)?;
        }
        if resolved {
            worktree.combining().stage_resolution(&merged, paths)?;
        }
        Ok(resolved)
    }

    /// Whether each conflicting file was edited or deleted, and has no marker left. A conflict over
    /// a binary or deleted file never had markers, so their absence alone shows nothing.
    fn is_settled(&self, conflicted: &ObjectId, paths: &[PathBuf]) -> Result<bool> {
        let (repo, worktree) = (&self.session.workspace.repo, self.worktree);
        let edited = repo.trees().changed_paths(conflicted, &worktree.snapshot()?)?;
        let is_absent = |path: &PathBuf| worktree.path.join(path).symlink_metadata().is_err();
        Ok(paths.iter().any(|path| edited.contains(path))
            && paths.iter().all(|path| edited.contains(path) || is_absent(path))
            && !worktree.combining().has_conflict_markers(paths)?)
    }

    fn branch(&self) -> Result<String> {
        let place = self.worktree.path.display();
        self.worktree.branch()?.ok_or_else(|| {
            refused!("{place} is on no branch").hint(self.worktree.command("status"))
        })
    }

    fn left_to_person(&self, what: &str, paths: &[PathBuf], conclude: &str) -> Error {
        let place = self.worktree.path.display();
        refused!("{what} conflicts with other work, in {place}: {}", listed(paths))
            .hint(self.worktree.command("status"))
            .hint(self.worktree.command(conclude).lead("resolve the conflict there, then"))
    }
}
