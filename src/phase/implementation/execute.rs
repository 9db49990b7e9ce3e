//! The executor's part of an attempt: its edits, held against the scope, and the tool's commit.

use std::path::{Path, PathBuf};

use itertools::Itertools;

use super::briefing::call;
use super::commit::commit;
use crate::dispatch::{Progress, Run};
use crate::domain::attempt::{Hand, Handover, Problem};
use crate::domain::error::{Error, Result};
use crate::domain::id::ObjectId;
use crate::domain::plan::StageNumber;
use crate::domain::scope::{self, Scope};
use crate::domain::task::StageProgress;
use crate::phase::steps::assess::{approved, require_standing};
use crate::phase::steps::places::{listed, names};
use crate::worktree::{Changes, Worktree, is_scrap};

/// One formatter's result may be work for another.
const COMMIT_TRIES: usize = 3;

#[derive(Default)]
pub struct Work {
    pub problems: Vec<Problem>,
    pub notices: Vec<String>,
    pub summary: String,
    pub own_commit: bool,
}

/// It builds on the run's commit: the stage's `start`, or an earlier attempt.
pub fn edit_and_commit(
    run: &Run,
    worktree: &Worktree,
    progress: &StageProgress,
    start: &ObjectId,
    by: Hand,
) -> Result<Work> {
    let (repo, (plan, terms)) = (&run.session.workspace.repo, approved(&run.task)?);
    let scope = terms.scope(plan, |number| number == progress.number)?;
    let last = progress.last_attempt.map(|last| last.value);
    let (handover, earlier) = match last.filter(|_| by == Hand::Recheck) {
        Some(last) => {
            let handover = Handover { summary: last.summary.clone(), ..Handover::default() };
            (handover, Some(&last.assessment.problems[..]))
        }
        None => (edit(run, worktree, progress, start)?, None),
    };
    require_standing(run)?;
    let mut work = Work {
        own_commit: last.is_some_and(|last| last.own_commit && last.head == run.commit),
        summary: handover.summary.clone(),
        problems: requests(&scope, handover, earlier),
        notices: Vec::new(),
    };
    let named = terms.patterns(plan, |number| number == progress.number);
    let (strays, edited) = outside(run, worktree, &scope, start)?;
    if work.problems.is_empty() && !edited.is_empty() {
        work.problems.push(Problem::OutOfScope { paths: names(&edited) });
    }
    if !work.problems.is_empty() {
        return Ok(work);
    }
    let mut scraps = scraps(run, worktree, start)?;
    scraps.retain(|path| !strays.contains(path) && !named.iter().any(|name| path == *name));
    if !strays.is_empty() || !scraps.is_empty() {
        let (number, saved) = (progress.number, worktree.save("stray")?);
        worktree.discard(&[&strays[..], &scraps].concat())?;
        let kinds = [("New files outside the scope", strays), ("Scratch files", scraps)];
        for (kind, paths) in kinds.iter().filter(|(_, paths)| !paths.is_empty()) {
            let paths = listed(paths);
            let notice =
                format!("{kind} of stage {number} are left out, and saved as {saved}: {paths}");
            run.session.tell(Progress::Notice(notice.clone()));
            work.notices.push(notice);
        }
    }
    let tree = worktree.snapshot()?;
    if tree == repo.tree_of(start)? {
        work.problems.push(Problem::NothingCommitted);
    } else if tree != repo.tree_of(&run.commit)? {
        let problem = commit_formatted(run, worktree, progress.number, &scope, tree, &mut work)?;
        work.problems.extend(problem);
    }
    let is_left_out = |path: &&String| {
        worktree.path.join(path).is_file()
            && worktree.head().and_then(|head| repo.file_at(&head, path)) == Ok(None)
    };
    for path in named.into_iter().filter(|path| work.problems.is_empty() && is_left_out(path)) {
        work.notices
            .push(format!("The plan names {path}, but git ignores it, so it is not committed."));
    }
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
        run.session.tell(Progress::Notice(format!(
            "The edits found after the killed run count as the executor's, and are saved as {}: {}",
            worktree.save("Found after a killed run")?,
            listed(&changes.all())
        )));
    }
    Ok(())
}

fn edit(
    run: &Run,
    worktree: &Worktree,
    progress: &StageProgress,
    start: &ObjectId,
) -> Result<Handover> {
    // A file that the plan names outright is work, even if a check has made it before.
    let (plan, terms) = approved(&run.task)?;
    let named = terms.patterns(plan, |number| number == progress.number);
    worktree.forget_byproducts(&named.into_iter().map(PathBuf::from).collect_vec())?;
    let outcome = call(run, progress, |handover| {
        take_back_commits(run, worktree, progress)?;
        let excused = !handover.needs_scope.is_empty() || handover.plan_is_wrong.is_some();
        if run.commit == *start && !excused && worktree.changes()?.is_empty() {
            return Err(Error::failed("it reported the stage as done, and changed no file"));
        }
        Ok(Vec::new())
    });
    take_back_commits(run, worktree, progress)?;
    outcome
}

/// An executor's own commits have passed no scope check and perhaps no hook. Their edits stay.
fn take_back_commits(run: &Run, worktree: &Worktree, progress: &StageProgress) -> Result<()> {
    let branch = progress.branch().unwrap_or_default();
    worktree.reveal_hidden_edits()?;
    if worktree.head()? == run.commit && worktree.branch()?.as_deref() == Some(branch) {
        return Ok(());
    }
    if worktree.has_persons_commit(branch, &run.commit)? {
        return Err(Error::refused(format!(
            "someone committed in {} while the executor worked, so the stage is theirs to finish",
            worktree.path.display()
        )));
    }
    worktree.uncommit_to(branch, &run.commit)
}

/// The uncommitted changes outside `scope`: new files, and edits to existing ones.
fn outside(
    run: &Run,
    worktree: &Worktree,
    scope: &Scope,
    start: &ObjectId,
) -> Result<(Vec<PathBuf>, Vec<PathBuf>)> {
    let (repo, changes) = (&run.session.workspace.repo, worktree.changes()?);
    let touched = changes.all();
    // A lock file is in scope through its manifest, which an earlier attempt may have committed.
    let all = [repo.changed_paths(start, &run.commit)?, touched.clone()].concat();
    let outside = scope.outside(&all).into_iter().filter(|path| touched.contains(path));
    Ok(outside.unique().cloned().partition(|path| is_new(run, worktree, &changes, path)))
}

/// A file that the executor staged is as new as one that it did not.
fn is_new(run: &Run, worktree: &Worktree, changes: &Changes, path: &PathBuf) -> bool {
    let repo = &run.session.workspace.repo;
    changes.untracked.contains(path)
        || repo.file_at(&run.commit, &path.to_string_lossy()).is_ok_and(|file| file.is_none())
            && worktree.path.join(path).is_file()
}

fn scraps(run: &Run, worktree: &Worktree, start: &ObjectId) -> Result<Vec<PathBuf>> {
    let changes = worktree.changes()?;
    let (new, mut changed): (Vec<_>, Vec<_>) =
        changes.all().into_iter().partition(|path| is_new(run, worktree, &changes, path));
    changed.extend(run.session.workspace.repo.changed_paths(start, &run.commit)?);
    let is_changed = |path: &Path| changed.iter().any(|it| it == path);
    Ok(new.into_iter().filter(|path| is_scrap(&worktree.path, path, is_changed)).collect())
}

/// Commits `tree`, the working files. A formatter among the hooks rewrites files and then refuses,
/// or leaves its edits unstaged. As a person would, this commits again, which costs no fix cycle.
fn commit_formatted(
    run: &Run,
    worktree: &Worktree,
    stage: StageNumber,
    scope: &Scope,
    mut tree: ObjectId,
    work: &mut Work,
) -> Result<Option<Problem>> {
    let mut problem = None;
    for _ in 0..COMMIT_TRIES {
        let untracked = worktree.changes()?.untracked;
        // A fix replaces the tool's own last commit, so that a failed try is no part of the history.
        let refusal = commit(run, worktree, stage, &work.summary, work.own_commit)?;
        work.own_commit |= refusal.is_none();
        let mut left = worktree.changes()?;
        left.untracked.retain(|path| !untracked.contains(path));
        worktree.note_byproducts(&left.untracked)?;
        let unstaged = || Problem::Uncommitted { paths: names(&left.tracked) };
        problem = refusal.or_else(|| (!left.tracked.is_empty()).then(unstaged));
        if problem.is_none() {
            break;
        }
        let formatted = worktree.snapshot()?;
        let rewritten = run.session.workspace.repo.changed_paths(&tree, &formatted)?;
        if rewritten.is_empty() || !scope.outside(&rewritten).is_empty() {
            break;
        }
        tree = formatted;
    }
    Ok(problem)
}

/// What the executor asks of the person, now or, if nothing has settled it, last time.
fn requests(scope: &Scope, handover: Handover, earlier: Option<&[Problem]>) -> Vec<Problem> {
    let mut asked = earlier.unwrap_or_default().to_vec();
    asked.extend(
        handover
            .plan_is_wrong
            .filter(|reason| !reason.trim().is_empty())
            .map(|reason| Problem::PlanIsWrong { reason }),
    );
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
