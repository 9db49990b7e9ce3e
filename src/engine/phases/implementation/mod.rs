//! One stage, from its worktree to a commit that checks and verifiers accept.

mod briefing;
mod catch_up;
mod commit;
mod execute;
mod failure;
mod opening;

use self::catch_up::{catch_up, is_caught_up};
use self::opening::{merge_dependencies, open};
use crate::agent::dispatch::{Finish, Progress, Run, Session, Site};
use crate::agent::places::names;
use crate::engine::steps::assess::assess;
use crate::engine::steps::merge::Merger;
use crate::error::{Result, refused};
use crate::evidence::change::{Change, approved};
use crate::evidence::shell::{Commands, setup_failed};
use crate::evidence::trial::guess;
use crate::model::id::{ObjectId, StageNumber};
use crate::model::next::{WorktreeFacts, whose_turn};
use crate::model::phase::Phase;
use crate::model::record::Conclusion;
use crate::model::record::manifest::RunStatus;
use crate::model::report::{Body, Report};
use crate::model::roster::setup::Executor;
use crate::model::task::{StageProgress, Task};
use crate::model::text::one_line;
use crate::model::verdict::attempt::{Assessment, Attempt, Hand, Problem};
use crate::store::locks::{Lock, Slot};
use crate::sys::threads::joined;
use crate::worktree::Worktree;
pub use briefing::render;
use itertools::Itertools;
pub use opening::open_for_person;

/// Makes attempts at a stage until it is done, or until another would not help.
pub fn work(session: &Session, number: StageNumber) -> Result<()> {
    let lock = session.workspace.store.locks().take(&session.name, Slot::Stage(number))?;
    let task = session.task()?;
    if task.progress_of(number)?.done.is_some() {
        return Ok(());
    }
    let worktree = open(session, &task, number)?;
    let (phase, stage) = (Phase::Implementation, Some(number));
    let site = Site { phase, stage, worktree: &worktree, lock: &lock };
    let mut known = match take_in_other_work(session, number, &worktree, &lock) {
        Ok(turn) => turn,
        Err(conflict) => {
            return Run::record(session, site, worktree.head()?, |_| Err(conflict)).map(drop);
        }
    };
    let mut task = session.task()?;
    loop {
        approved(&task)?;
        let progress = task.progress_of(number)?;
        let (hand, anchor) =
            known.take().map_or_else(|| turn(session, &task, &progress, &worktree), Ok)?;
        task = Run::record(session, site, anchor, |run| {
            if hand == Hand::Person {
                worktree.authorship().leave_to_person()?;
                return attempt(run, &worktree, number, hand);
            }
            if worktree.authorship().has_persons_changes()? {
                let saved = worktree.save("Edits that were left to the executor")?;
                session.tell(Progress::Notice(format!("Your edits are saved as {saved}")));
            }
            worktree.authorship().lend_to_executor()?;
            let outcome = execute::pick_up(run, &worktree, &progress)
                .and_then(|()| attempt(run, &worktree, number, hand));
            let noted = worktree.authorship().record_executors_files(None);
            outcome.and_then(|finish| noted.map(|()| finish))
        })?;
        let progress = task.progress_of(number)?;
        let goes_on = hand != Hand::Person && progress.wants_executor(task.setup().fix_cycles());
        if progress.done.is_some() || !goes_on {
            return Ok(());
        }
    }
}

/// Its dependencies, and then a newer target branch. Returns the [`turn`], if that still holds.
fn take_in_other_work(
    session: &Session,
    number: StageNumber,
    worktree: &Worktree,
    lock: &Lock,
) -> Result<Option<(Hand, ObjectId)>> {
    merge_dependencies(&Merger { session, task: &session.task()?, worktree, lock }, number)?;
    let task = &session.task()?;
    let progress = task.progress_of(number)?;
    let turn = turn(session, task, &progress, worktree)?;
    let head = worktree.head()?;
    catch_up(&Merger { session, task, worktree, lock }, &progress, turn.clone())?;
    let has_moved = worktree.head()? != head
        || session.task()?.progress_of(number)?.start() != progress.start();
    Ok((!has_moved).then_some(turn))
}

/// Who works on the stage now, and the commit on which they build.
fn turn(
    session: &Session,
    task: &Task,
    progress: &StageProgress,
    worktree: &Worktree,
) -> Result<(Hand, ObjectId)> {
    let (head, last) = (worktree.head()?, progress.last_attempt);
    let expected = opening::resting_point(&session.workspace.repo, progress);

    let (anchor, is_as_we_left_it) = match progress.broken_off() {
        // Its edits, and any commit that came of them, are ours to go on with.
        Some(run) => {
            let (anchor, branch) = (&run.start.value.head, progress.branch().unwrap_or_default());
            let is_untouched = run.end.is_none_or(|end| end.manifest.head == head)
                && !worktree.authorship().has_persons_commit(branch, anchor)?
                && !worktree.authorship().has_persons_changes()?;
            (anchor, is_untouched)
        }
        None if worktree.changes()?.is_empty() => (&head, true),
        None => {
            let left = last.filter(|last| last.by != Hand::Person || progress.fresh_start);
            (&head, left.map(|last| &last.value.left) == Some(&worktree.snapshot()?))
        }
    };
    let is_expected = match expected.zip(progress.start()) {
        Some((work, start)) => is_caught_up(&session.workspace.repo, anchor, work, start)?,
        None => false,
    };
    let found = WorktreeFacts {
        is_untouched: is_as_we_left_it,
        is_caught_up: is_expected,
        has_executor: *session.roster.executor()? != Executor::Manual,
    };
    let hand = whose_turn(task, progress, found);
    Ok((hand, if hand == Hand::Person { &head } else { anchor }.clone()))
}

fn attempt(run: &Run, worktree: &Worktree, number: StageNumber, by: Hand) -> Result<Finish> {
    let repo = &run.session.workspace.repo;
    let progress = run.task.progress_of(number)?;
    let start = progress.start().cloned();
    let start = start.ok_or_else(|| refused!("the plan of stage {number} was changed"))?;
    // Further on, a failure may be the change's, and its checks report it.
    let failure = Commands { run, worktree }.set_up_in_turn(&repo.tree_of(&run.commit)?)?;
    if let Some(failure) = failure.filter(|_| run.commit == start) {
        return Err(setup_failed(&run.task, &failure));
    }
    let (work, guess) = match by {
        Hand::Person => {
            let problems = unfinished_by_hand(run, worktree, &progress, &start)?;
            (execute::Executed { problems, ..Default::default() }, None)
        }
        _ => {
            let (work, guess) = std::thread::scope(|scope| {
                let prepare = || guess(run, number).inspect(|_| drop(run.prepare_copies()));
                let guess = (by == Hand::Executor).then(|| scope.spawn(prepare));
                (execute::edit_and_commit(run, worktree, &progress, &start, by), guess.map(joined))
            });
            // A fault that spoilt the guess comes up again in the room that takes its place.
            (work?, guess.and_then(Result::ok).flatten())
        }
    };
    let head = worktree.head()?;
    let mut assessment = Assessment { problems: work.problems, ..Assessment::default() };
    heed_directives(run, by, &mut assessment)?;
    // What is written in the worktree while the commit is judged is no part of the attempt.
    let left =
        if assessment.problems.is_empty() { repo.tree_of(&head)? } else { worktree.snapshot()? };
    if assessment.problems.is_empty() {
        // A fix is judged with all that it builds on, as the verdict will be. One review serves both.
        let base = match progress.reopened() {
            Some(_) => run.session.workspace.base_of(&run.task, &head)?,
            None => start.clone(),
        };
        let change = Change::new(run, progress.judged_with(), base, head.clone())?;
        assessment = assess(run, &change, guess)?;
        if by == Hand::Executor && progress.tries < run.task.setup().fix_cycles() {
            assessment.problems.extend(progress.untold(assessment.experiments.as_ref()));
        }
        heed_directives(run, by, &mut assessment)?;
        // A file that a person has only put beside the work need not stop the fix cycles.
        if by != Hand::Person && !assessment.problems.is_empty() {
            worktree.record_byproducts(&worktree.changes()?.untracked)?;
        }
    }
    assessment.notices.extend(work.notices);
    for remark in progress.remarks() {
        let declined = work.declined.iter().find(|it| it.remark == remark.label());
        assessment.notices.extend(declined.map(|it| {
            format!(
                "The executor changed nothing for \"{}\": {}",
                remark.gist(),
                one_line(&it.reason)
            )
        }));
    }
    if by != Hand::Person && !assessment.problems.is_empty() {
        failure::explain(run, worktree, &mut assessment)?;
    }
    let attempt = Attempt {
        stage: number,
        by,
        start,
        head,
        left,
        own_commit: work.own_commit,
        summary: work.summary,
        declined: work.declined,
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

/// A directive gives the executor another turn, since no later call might hear of it.
fn heed_directives(run: &Run, by: Hand, assessment: &mut Assessment) -> Result<()> {
    if by == Hand::Executor && assessment.problems.is_empty() && run.has_untold_directive()? {
        assessment.problems.push(Problem::Redirected);
    }
    Ok(())
}

/// Why a person's work cannot be judged yet. Their files are left as they are.
fn unfinished_by_hand(
    run: &Run,
    worktree: &Worktree,
    progress: &StageProgress,
    start: &ObjectId,
) -> Result<Vec<Problem>> {
    let (plan, terms) = approved(&run.task)?;
    let scope = terms.scope(plan, |number| progress.may_touch(number))?;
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
