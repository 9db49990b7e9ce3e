//! One stage, from its worktree to a commit that checks and verifiers accept.

mod execute;
mod opening;

use std::collections::BTreeSet;

pub use execute::render;
use itertools::Itertools;
use opening::open;
pub use opening::open_for_person;

use super::steps::assess::{Change, approved, assess};
use super::steps::checks::Bench;
use super::steps::places::{names, read_only};
use crate::dispatch::{Finish, Run, Session};
use crate::domain::attempt::{Assessment, Attempt, Hand, Problem};
use crate::domain::error::{Error, Result};
use crate::domain::id::ObjectId;
use crate::domain::manifest::RunStatus;
use crate::domain::phase::Phase;
use crate::domain::plan::StageNumber;
use crate::domain::record::Conclusion;
use crate::domain::report::{Body, Report};
use crate::domain::setup::Executor;
use crate::domain::task::{StageProgress, Task};
use crate::domain::text::count;
use crate::store::locks::Slot;
use crate::worktree::Worktree;

/// Makes attempts at a stage until it is done, or until another would not help.
pub fn work(session: &Session, number: StageNumber) -> Result<()> {
    let lock = session.workspace.store.lock(&session.name, Slot::Stage(number))?;
    if progress_of(&session.task()?, number)?.done.is_some() {
        return Ok(());
    }
    let worktree = open(session.workspace, &session.task()?, number)?;
    let mut task = session.task()?;
    loop {
        approved(&task)?;
        let progress = progress_of(&task, number)?;
        let (hand, anchor) = whose_turn(session, &task, &progress, &worktree)?;
        let work = |run: &Run| attempt(run, &worktree, number, hand);
        task = Run::record(
            session,
            (Phase::Implementation, Some(number)),
            (&worktree, &lock),
            anchor,
            work,
        )?;
        let progress = progress_of(&task, number)?;
        if progress.done.is_some()
            || hand == Hand::Person
            || !progress.wants_executor(task.setup().fix_cycles())
        {
            return Ok(());
        }
    }
}

pub fn progress_of(task: &Task, number: StageNumber) -> Result<StageProgress<'_>> {
    task.stage(number).ok_or_else(|| {
        let stages = task.proposal().map_or(0, |proposal| proposal.plan.stages.len());
        Error::bad_input(format!(
            "there is no stage {number}: the plan has {}",
            count(stages, "stage")
        ))
        .hint(task.command("plan"))
    })
}

/// Who works on the stage now, and the commit on which they build.
///
/// Whatever is in the worktree that no run of ours left there is a person's, and is theirs to finish.
fn whose_turn(
    session: &Session,
    task: &Task,
    progress: &StageProgress,
    worktree: &Worktree,
) -> Result<(Hand, ObjectId)> {
    let head = worktree.head()?;
    if *session.roster.executor()? == Executor::Manual {
        return Ok((Hand::Person, head));
    }
    let agents = if progress.wants_executor(task.setup().fix_cycles()) {
        Hand::Executor
    } else {
        Hand::Recheck
    };
    let last = progress.last_attempt;
    let persons = last.is_some_and(|last| last.by == Hand::Person) && !progress.fresh_start;
    if let Some(run) = progress.last_run.filter(|run| !run.concluded()) {
        let as_left = run.end.is_none_or(|end| end.manifest.head == head);
        let expected = last.map(|last| &last.value.head).or(progress.start());
        let was_ours = expected.is_none_or(|expected| *expected == run.start.head)
            || progress.start().is_some_and(|start| {
                last.is_none()
                    && session.workspace.repo.reaches(start, &run.start.head).unwrap_or(false)
            });
        return Ok(if as_left && was_ours && !persons {
            (agents, run.start.head.clone())
        } else {
            (Hand::Person, head)
        });
    }
    let moved = last
        .map(|last| &last.value.head)
        .or(progress.start())
        .is_some_and(|expected| *expected != head);
    let edited =
        worktree.is_dirty()? && last.map(|last| &last.value.left) != Some(&worktree.snapshot()?);
    Ok((if moved || edited || persons { Hand::Person } else { agents }, head))
}

fn attempt(run: &Run, worktree: &Worktree, number: StageNumber, by: Hand) -> Result<Finish> {
    let repo = &run.session.workspace.repo;
    let start = opening::start(run.session.workspace, &run.task, worktree, number, Some(run))?;
    let (_, terms) = approved(&run.task)?;
    let progress = progress_of(&run.task, number)?;
    let anchor =
        if repo.reaches(&start, &run.commit)? { start.clone() } else { run.commit.clone() };
    if worktree.head()? == start {
        Bench { run, worktree, terms }.require_set_up(&repo.tree_of(&start)?)?;
    }
    let work = match by {
        Hand::Person => execute::Work {
            problems: unfinished_by_hand(run, worktree, &progress, &start)?,
            ..Default::default()
        },
        _ => execute::edit_and_commit(run, worktree, &progress, (&start, &anchor), by)?,
    };
    let head = worktree.head()?;
    let mut assessment = Assessment { problems: work.problems, ..Assessment::default() };
    if assessment.problems.is_empty() {
        let change = Change::new(run, BTreeSet::from([number]), start.clone(), head.clone())?;
        // In a person's worktree a new file may be theirs, so nothing is taken out of it.
        assessment = assess(run, worktree, &change, &[], |review| {
            if by == Hand::Person { review() } else { read_only(run, worktree, review) }
        })?;
    }
    assessment.notices.extend(work.notices);
    let left = if worktree.is_dirty()? { worktree.snapshot()? } else { repo.tree_of(&head)? };
    let attempt = Attempt {
        stage: number,
        by,
        start,
        head,
        left,
        own_commit: work.own_commit,
        summary: work.summary,
        assessment,
    };
    let (status, summary) = match &attempt.assessment.problems[..] {
        [] => {
            (RunStatus::Completed, format!("Stage {number} is done, as {}.", attempt.head.short()))
        }
        problems => (
            RunStatus::Blocked,
            format!("Stage {number} is not done: {}.", problems.iter().join("; ")),
        ),
    };
    let attempt = Box::new(attempt);
    let report = Report::new(summary, Body::Stage(attempt.clone()));
    Ok(Finish { status, ..Finish::completed(report, Conclusion::Attempted(attempt), Vec::new()) })
}

/// Why a person's work cannot be judged yet. Their files are left as they are.
fn unfinished_by_hand(
    run: &Run,
    worktree: &Worktree,
    progress: &StageProgress,
    start: &ObjectId,
) -> Result<Vec<Problem>> {
    let (plan, terms) = approved(&run.task)?;
    let scope = terms.scope(plan, |number| number == progress.number)?;
    let changes = worktree.changes()?;
    let forgotten = changes.untracked.into_iter().filter(|path| scope.contains(path));
    let uncommitted = changes.tracked.into_iter().chain(forgotten).collect_vec();
    let repo = &run.session.workspace.repo;
    Ok(if !uncommitted.is_empty() {
        vec![Problem::Uncommitted { paths: names(&uncommitted) }]
    } else if repo.tree_of(&worktree.head()?)? == repo.tree_of(start)? {
        vec![Problem::NothingCommitted]
    } else {
        Vec::new()
    })
}
