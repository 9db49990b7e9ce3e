//! The executor's part of an attempt: its edits, held against the scope, and the tool's commit.

use std::path::{Path, PathBuf};

use itertools::Itertools;

use super::briefing::call;
use super::commit::commit;
use crate::agent::dispatch::{Progress, Run};
use crate::agent::places::{listed, names};
use crate::engine::steps::screen::Screen;
use crate::error::{Result, Silence, bail, refused};
use crate::evidence::change::{approved, require_standing};
use crate::model::id::ObjectId;
use crate::model::scope::{self, Scope};
use crate::model::task::StageProgress;
use crate::model::verdict::attempt::{Attempt, Declined, Hand, Handover, Problem};
use crate::worktree::{Changes, Look, Maker, Worktree, is_scrap};

/// One formatter's result may be work for another.
const COMMIT_TRIES: usize = 3;

#[derive(Default)]
pub struct Executed {
    pub problems: Vec<Problem>,
    pub notices: Vec<String>,
    pub summary: String,
    pub declined: Vec<Declined>,
    /// Whether it is right that nothing has changed.
    pub may_stay: bool,
    pub own_commit: bool,
    /// The working files after the commit, if no hook has changed them.
    pub left: Option<ObjectId>,
}

impl Executed {
    fn tell(&mut self, run: &Run, notice: String) {
        run.session.notify(notice.clone());
        self.notices.push(notice);
    }
}

/// One attempt at one stage.
struct StageAttempt<'a> {
    run: &'a Run<'a>,
    worktree: &'a Worktree,
    progress: &'a StageProgress<'a>,
    start: &'a ObjectId,
    scope: Scope,
    /// The stage's `files`, as the plan writes them.
    named: Vec<&'a String>,
    screen: Screen<'a>,
}

/// It builds on the run's commit: the stage's `start`, or an earlier attempt.
pub fn edit_and_commit(
    run: &Run,
    worktree: &Worktree,
    progress: &StageProgress,
    start: &ObjectId,
    by: Hand,
) -> Result<Executed> {
    let (plan, terms) = approved(&run.task)?;
    let is_own = |number| progress.may_touch(number);
    let (scope, named) = (terms.scope(plan, is_own)?, terms.patterns(plan, is_own));
    let screen = Screen::new(run, worktree)?;
    let effort = StageAttempt { run, worktree, progress, start, scope, named, screen };
    let last = progress.last_attempt.map(|last| last.value);
    let rechecked = last.filter(|_| by == Hand::Recheck);
    let own_commit = last.is_some_and(|last| last.own_commit && last.head == run.commit);
    let mut work = Executed { own_commit, ..Executed::default() };
    let handover = worktree.authorship().making(Maker::Executor, || match rechecked {
        Some(last) => {
            let (summary, declined) = (last.summary.clone(), last.declined.clone());
            Ok(Handover { summary, declined, ..Handover::default() })
        }
        None => effort.edit(&mut work),
    })?;
    require_standing(run)?;
    (work.summary, work.declined) = (handover.summary.clone(), handover.declined.clone());
    // An executor that has waited for a wider scope is yet to have its turn.
    work.may_stay =
        progress.may_stay(&work.declined) && !rechecked.is_some_and(Attempt::asks_person);
    let earlier = rechecked.map(|last| &last.assessment.problems[..]);
    work.problems = requests(&effort.scope, handover, earlier);
    effort.sift_and_commit(&mut work)?;
    worktree.take_notices()?.into_iter().for_each(|notice| work.tell(run, notice));
    // An edit that is made from now on, while the checks run, is a person's.
    worktree.authorship().record_executors_files(work.left.take())?;
    Ok(work)
}

/// Takes up what the run before this one has left. `earlier` is the stage as that run left it.
pub fn pick_up(run: &Run, worktree: &Worktree, earlier: &StageProgress) -> Result<()> {
    take_back_commits(run, worktree, earlier)?;
    if earlier.broken_off().is_none_or(|killed| killed.end.is_some()) {
        return Ok(());
    }
    // Nothing says whether the executor made them before the kill, or a person after it.
    let changes = worktree.changes()?;
    if !changes.is_empty() {
        worktree.authorship().credit_executor(&changes.new)?;
        let changes = worktree.dissolve_repositories(changes)?;
        run.session.notify(format!(
            "The edits found after the killed run count as the executor's, and are saved as {}: {}",
            worktree.save("Found after a killed run")?,
            listed(&changes.all())
        ));
    }
    Ok(())
}

/// An executor's own commits have passed no scope check and perhaps no hook. Their edits stay.
fn take_back_commits(run: &Run, worktree: &Worktree, progress: &StageProgress) -> Result<()> {
    let branch = progress.branch().unwrap_or_default();
    worktree.reveal_hidden_edits()?;
    if worktree.head()? == run.commit && worktree.branch()?.as_deref() == Some(branch) {
        return Ok(());
    }
    if worktree.authorship().has_persons_commit(branch, &run.commit)? {
        return Err(refused!(
            "someone committed in {} while the executor worked, so the stage is theirs to finish",
            worktree.path.display()
        ));
    }
    worktree.uncommit_to(branch, &run.commit)
}

impl<'a> StageAttempt<'a> {
    fn edit(&self, work: &mut Executed) -> Result<Handover> {
        let Self { run, worktree, progress, .. } = *self;
        self.withhold(&mut worktree.changes()?, work)?;
        // The executor may edit and commit a file that the plan names, whoever created it.
        worktree.forget_byproducts(&self.named.iter().map(PathBuf::from).collect_vec())?;
        let outcome = call(run, progress, |handover| {
            take_back_commits(run, worktree, progress)?;
            let excused = !handover.needs_scope.is_empty()
                || handover.plan_is_wrong.is_some()
                || progress.may_stay(&handover.declined);
            if run.commit == *self.start && !excused && worktree.changes()?.is_empty() {
                bail!(Silence("it reported the stage as done, and changed no file".into()));
            }
            let is_known = |label: &&String| progress.remarks().any(|it| it.label() == **label);
            let unknown = handover.declined.iter().map(|it| &it.remark).filter(|it| !is_known(it));
            Ok(unknown
                .map(|label| format!("`declined` names {label}, which is no remark's label"))
                .collect())
        });
        take_back_commits(run, worktree, progress)?;
        outcome
    }

    fn sift_and_commit(&self, work: &mut Executed) -> Result<()> {
        let Self { run, worktree, start, .. } = *self;
        let (repo, look) = (&run.session.workspace.repo, worktree.look()?);
        let mut changes = look.changes();
        self.withhold(&mut changes, work)?;
        let changes = worktree.dissolve_repositories(changes)?;
        // A lock file is in scope through its manifest, which an earlier attempt may have committed.
        let (committed, touched) = (repo.trees().changed_paths(start, &run.commit)?, changes.all());
        let all = [&committed[..], &touched].concat();
        let outside = self.scope.outside(&all).into_iter().filter(|path| touched.contains(path));
        let (strays, edited): (Vec<_>, Vec<_>) =
            outside.unique().cloned().partition(|path| changes.new.contains(path));
        if work.problems.is_empty() && !edited.is_empty() {
            work.problems.push(Problem::OutOfScope { paths: names(&edited) });
            // The executor will be told to undo them, and a person may have made them meanwhile.
            // No commit can hold edits inside a submodule, and those must not end the fix cycles.
            if let Ok(saved) = worktree.save("Edits outside the scope") {
                let notice = format!("The edits outside the scope are saved as {saved}");
                run.session.tell(Progress::Notice(notice));
            }
        }
        if work.problems.is_empty() && !changes.foreign.is_empty() {
            work.problems.push(Problem::InOtherRepository { paths: names(&changes.foreign) });
        }
        if !work.problems.is_empty() {
            return Ok(());
        }
        let is_cleared = self.clear_away(&changes, &all, strays, work)?;
        let look = if is_cleared || changes != look.changes() { worktree.look()? } else { look };
        let tree = look.snapshot()?;
        if tree == repo.tree_of(start)? && !work.may_stay {
            work.problems.push(Problem::NothingCommitted);
        } else if tree != repo.tree_of(&run.commit)? {
            work.problems = self.screen.leaks(&run.commit, &tree)?;
            if work.problems.is_empty() {
                let problem = worktree
                    .authorship()
                    .making(Maker::Tool, || self.commit_formatted(look, tree, work))?;
                work.problems.extend(problem);
            }
        }
        let at_head = |path: &str| repo.trees().file_at(&worktree.head()?, path);
        let is_left_out = |path: &&&String| {
            worktree.path.join(path).is_file() && at_head(path).is_ok_and(|it| it.is_none())
        };
        for path in self.named.iter().filter(|path| work.problems.is_empty() && is_left_out(path)) {
            let is_ignored = worktree.git().args(["check-ignore", "-q", "--", path]).succeeds()?;
            let cause = if is_ignored { "git ignores it" } else { "it is not the executor's" };
            work.notices
                .push(format!("The plan names {path}, but {cause}, so it is not committed."));
        }
        Ok(())
    }

    /// New files that are not the executor's stay where they are, and out of every commit.
    fn withhold(&self, changes: &mut Changes, work: &mut Executed) -> Result<()> {
        let others = self.screen.not_the_executors(&changes.new, &self.named)?;
        self.worktree.record_byproducts(&others)?;
        changes.forget(&others);
        let unnamed = others.into_iter().filter(|path| !self.is_named(path)).collect_vec();
        if !unnamed.is_empty() {
            let (number, paths) = (self.progress.number, listed(&unnamed));
            let notice = format!(
                "Files that the executor did not make stay in the worktree of stage {number}, and are not committed: {paths}"
            );
            work.tell(self.run, notice);
        }
        Ok(())
    }

    /// Removes the executor's new files that are no part of the work. `all` are the paths that
    /// the stage has changed. Says whether there were any.
    fn clear_away(
        &self,
        changes: &Changes,
        all: &[PathBuf],
        mut strays: Vec<PathBuf>,
        work: &mut Executed,
    ) -> Result<bool> {
        let (worktree, number) = (self.worktree, self.progress.number);
        let mut new = changes.new.iter().filter(|path| !self.is_named(path)).cloned().collect_vec();
        // These go first and unsaved, so that no ref holds them. The originals are still there.
        let copies = self.screen.copies(&new)?;
        if !copies.is_empty() {
            worktree.discard(&copies)?;
            let paths = listed(&copies);
            work.tell(
                self.run,
                format!(
                    "Copies of included files are left out of stage {number}, and removed: {paths}"
                ),
            );
        }
        strays.retain(|path| !copies.contains(path));
        let is_changed = |path: &Path| {
            all.iter().any(|it| it == path) && !changes.new.iter().any(|it| it == path)
        };
        new.retain(|path| {
            !copies.contains(path)
                && !strays.contains(path)
                && is_scrap(&worktree.path, path, is_changed)
        });
        if strays.is_empty() && new.is_empty() {
            return Ok(!copies.is_empty());
        }
        let saved = worktree.save("stray")?;
        worktree.discard(&[&strays[..], &new].concat())?;
        let kinds = [("New files outside the scope", strays), ("Scratch files", new)];
        for (kind, paths) in kinds.iter().filter(|(_, paths)| !paths.is_empty()) {
            let paths = listed(paths);
            work.tell(
                self.run,
                format!("{kind} of stage {number} are left out, and saved as {saved}: {paths}"),
            );
        }
        Ok(true)
    }

    /// Commits `tree`, the working files. A formatter among the hooks rewrites files and then
    /// refuses, or leaves its edits unstaged. As a person would, this commits again, which costs
    /// no fix cycle. What a hook does outside the scope never goes to the executor.
    fn commit_formatted(
        &self,
        mut look: Look<'a>,
        mut tree: ObjectId,
        work: &mut Executed,
    ) -> Result<Option<Problem>> {
        let Self { run, worktree, progress, start, .. } = *self;
        let trees = run.session.workspace.repo.trees();
        let (amends, mut refusal) = (work.own_commit, None);
        for round in 0..COMMIT_TRIES {
            let (before, number) = (look.changes(), progress.number);
            // A fix replaces the tool's own last commit, so that a failed try is no part of the history.
            let outcome = commit(run, worktree, look, number, &work.summary, work.own_commit);
            let after = worktree.look()?;
            let (mut made, mut formatted) = (after.changes().untracked, after.snapshot()?);
            made.retain(|path| !before.untracked.contains(path));
            if !made.is_empty() {
                worktree.record_byproducts(&made)?;
                formatted = worktree.snapshot()?;
            }
            let rewritten = trees.changed_paths(&tree, &formatted)?;
            let all = trees.changed_paths(start, &formatted)?;
            let mut outside = self.scope.outside(&all).into_iter().cloned().collect_vec();
            outside.retain(|path| rewritten.contains(path));
            refusal = outcome
                .or_else(|error| worktree.set_aside_hooks_edits(&outside).and(Err(error)))?;

            let is_made = refusal.is_none();
            let staged = if is_made {
                trees.changed_paths(&tree, &worktree.head()?)?
            } else {
                rewritten.clone()
            };
            let mut private = self.screen.private(&staged)?;
            private.retain(|path| {
                trees.file_at(&tree, &path.to_string_lossy()).is_ok_and(|it| it.is_none())
            });
            let problem = if !private.is_empty() {
                Some(Problem::HookStagesPrivate { paths: names(&private) })
            } else if outside.iter().any(|path| staged.contains(path)) {
                Some(Problem::HookNeedsScope { paths: names(&outside) })
            } else if is_made && (round > 0 || !staged.is_empty()) {
                // What a hook has written was not screened with the executor's work.
                self.screen.leaks(&run.commit, &worktree.head()?)?.into_iter().next()
            } else {
                None
            };
            if problem.is_some() && (is_made || work.own_commit != amends) {
                worktree.uncommit_to(progress.branch().unwrap_or_default(), &run.commit)?;
            }
            outside.retain(|path| !private.contains(path));
            worktree.set_aside_hooks_edits(&outside)?;
            if problem.is_some() {
                work.own_commit = amends;
                return Ok(problem);
            }
            work.own_commit |= is_made;
            work.left = rewritten.is_empty().then_some(formatted);
            if rewritten.is_empty() || is_made && worktree.changes()?.tracked.is_empty() {
                return Ok(refusal);
            }
            look = worktree.look()?;
            tree = look.snapshot()?;
        }
        // The hook changes a file at every commit, as one that stamps the time does.
        if refusal.is_none() {
            worktree.set_aside_hooks_edits(&worktree.changes()?.tracked)?;
        }
        Ok(refusal)
    }

    fn is_named(&self, path: &Path) -> bool {
        self.named.iter().any(|name| path == *name)
    }
}

/// What the executor asks of the person, now or, if nothing has settled it, last time.
fn requests(scope: &Scope, handover: Handover, earlier: Option<&[Problem]>) -> Vec<Problem> {
    let mut asked = earlier.unwrap_or_default().to_vec();
    let objection = handover.plan_is_wrong.filter(|reason| !reason.trim().is_empty());
    asked.extend(objection.map(|reason| Problem::PlanIsWrong { reason }));
    asked.push(Problem::NeedsScope { paths: handover.needs_scope });
    asked.retain_mut(|problem| match problem {
        Problem::NeedsScope { paths } => {
            paths.retain(|path| scope::fault(path).is_none() && !scope.contains(Path::new(path)));
            !paths.is_empty()
        }
        other => matches!(other, Problem::PlanIsWrong { .. }),
    });
    asked
}
