//! The state of each stage, and what the stages together need next.

use itertools::Itertools;
use serde::{Deserialize, Serialize};
use strum::Display;

use super::{Facts, Next, State, Work, is_decided_since, open_questions, stopped, ways_on};
use crate::hint::{Flag, Verb};
use crate::model::phase::Phase;
use crate::model::question::Blocks;
use crate::model::task::{StageProgress, Task};
use crate::model::text::excerpt;
use crate::model::verdict::attempt::{Hand, Problem};

const PHASE: Phase = Phase::Implementation;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum StageState {
    Waiting,
    Ready,
    Running,
    NeedsWork,
    Blocked,
    Done,
}

pub fn stage_states<'a>(task: &'a Task, facts: &Facts) -> Vec<(StageProgress<'a>, StageState)> {
    let stages = task.stages();
    let (approved, fix_cycles) = (task.approval().is_some(), task.setup().fix_cycles());
    let held = open_questions(task, |blocks| blocks == Blocks::Stage);
    let is_done = |number: &usize| {
        stages.get(number.wrapping_sub(1)).is_some_and(|stage| stage.done.is_some())
    };
    let state = |progress: &StageProgress| {
        let stop = stopped(task, facts, progress.last_run, Work::Stages);
        let waits = !progress.stage.depends_on.iter().all(is_done)
            || held.iter().any(|asked| asked.question.stage == Some(progress.number));
        match (stop, progress.last_attempt) {
            _ if progress.done.is_some() => StageState::Done,
            _ if facts.running_stages.contains(&progress.number) => StageState::Running,
            _ if waits || !approved => StageState::Waiting,
            (Some(stop), _) if stop.state == State::Blocked => StageState::Blocked,
            (None, Some(last)) if !progress.wants_executor(fix_cycles) => {
                // A decision, such as a wider scope, may have settled what was wrong with the work.
                let is_decided = is_decided_since(task, last.position);
                match (last.by, &last.assessment.problems[..]) {
                    (Hand::Person, [Problem::NothingCommitted]) => StageState::NeedsWork,
                    _ if is_decided => StageState::Ready,
                    (Hand::Person, _) => StageState::NeedsWork,
                    _ => StageState::Blocked,
                }
            }
            _ => StageState::Ready,
        }
    };
    let states = stages.iter().map(state).collect_vec();
    stages.into_iter().zip(states).collect()
}

/// Facts about a stage's worktree that its next attempt depends on, and that no record has.
pub struct WorktreeFacts {
    /// Whether its files are as the last run left them.
    pub is_untouched: bool,
    /// Whether its commit is the expected one, or only newer by the target branch's work.
    pub is_caught_up: bool,
    pub has_executor: bool,
}

/// Who works on the stage next. If a person has changed its worktree, they must finish it.
pub fn whose_turn(task: &Task, progress: &StageProgress, found: WorktreeFacts) -> Hand {
    let last = progress.last_attempt.filter(|_| !progress.fresh_start);
    let is_taken_over = last.is_some_and(|last| last.by == Hand::Person && last.head != last.start);
    match found.has_executor && found.is_untouched && found.is_caught_up && !is_taken_over {
        true if progress.wants_executor(task.setup().fix_cycles()) => Hand::Executor,
        true => Hand::Recheck,
        false => Hand::Person,
    }
}

/// `None` once every stage is done.
pub(super) fn next(task: &Task, facts: &Facts) -> Option<Next> {
    let stages = stage_states(task, facts);
    let having = |wanted: StageState| {
        stages.iter().filter(move |(_, state)| *state == wanted).map(|(stage, _)| stage)
    };
    if having(StageState::Done).count() == stages.len() {
        return None;
    }
    let stop_of = |progress: &StageProgress| stopped(task, facts, progress.last_run, Work::Stages);
    if having(StageState::Ready).chain(having(StageState::Running)).next().is_some() {
        let interrupted = having(StageState::Ready).find_map(stop_of);
        return Some(interrupted.unwrap_or_else(|| Next::ready(task, PHASE, Work::Stages)));
    }
    let stuck = having(StageState::Blocked).chain(having(StageState::NeedsWork));
    let stops = stuck
        .filter_map(|progress| stop_of(progress).or_else(|| unfinished(task, facts, progress)));
    let all = stops.reduce(|mut first, other| {
        first.reason = format!("{}\n{}", first.reason, other.reason);
        first.hints = first.hints.into_iter().chain(other.hints).unique().collect();
        first
    });
    let held = open_questions(task, |blocks| blocks == Blocks::Stage);
    let edit = vec![task.to(Verb::Plan).flag(Flag::Edit)];
    Some(all.unwrap_or_else(|| match held[..] {
        [] => Next::stop(State::Blocked, PHASE, "no stage can start", edit),
        _ => Next::answer(task, PHASE, &held),
    }))
}

fn unfinished(task: &Task, facts: &Facts, progress: &StageProgress) -> Option<Next> {
    let last = progress.last_attempt?;
    let (number, problems) = (progress.number, &last.assessment.problems);
    let (state, what) = match (last.by, &problems[..]) {
        (Hand::Person, [Problem::NothingCommitted]) => (State::NeedsWork, "waits for your commit"),
        (Hand::Person, _) => (State::NeedsWork, "needs more work"),
        _ if progress.repeats => (
            State::Blocked,
            "is blocked, since it failed twice in the same way, and its work is kept",
        ),
        _ => (State::Blocked, "is blocked, and its work is kept"),
    };
    let mut reason = format!("stage {number} ({}) {what}", excerpt(&progress.stage.title, 60));
    let told =
        problems.iter().filter(|it| **it != Problem::NothingCommitted || last.by != Hand::Person);
    reason.extend(told.map(|problem| format!("\n  {problem}")));
    let mut hints = ways_on(task, facts, Some(progress), problems);
    // A teammate or an earlier stage may have done this one's work.
    if problems[..] == [Problem::NothingCommitted] && task.stages().len() > 1 {
        let lead = "or, if its work is there already, take the stage out";
        hints.push(task.to(Verb::Plan).flag(Flag::Edit).lead(lead));
    }
    Some(Next::stop(state, PHASE, reason, hints).retry(Work::Stages))
}
