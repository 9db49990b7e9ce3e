//! What a review needs next. `run` has no work in it: only `review` judges the branch again.

use itertools::Itertools;

use super::ways_on::{approve_command, decision};
use super::{
    Facts, Next, State, Work, ask_conditions, is_decided_since, open_questions, release, stopped,
};
use crate::hint::{Hint, Verb};
use crate::model::phase::Phase;
use crate::model::question::Blocks;
use crate::model::record::ledger::At;
use crate::model::record::review::Reviewed;
use crate::model::task::Task;
use crate::model::text::count;
use crate::model::verdict::attempt::Problem;
use crate::model::verdict::{Outcome, Verdict};

const PHASE: Phase = Phase::FinalVerification;

pub(super) fn next(task: &Task, facts: &Facts, reviewed: &Reviewed) -> Next {
    let again = || vec![reviewed.again()];
    let verdict = facts.verdict(task);
    let broken_off = stopped(task, facts, task.runs().last(PHASE, None), Work::Verification);
    let mut next = match (verdict, broken_off) {
        (Some(verdict), _) if verdict.accepts() && task.approval().is_some() => {
            return release(task, facts, "it is accepted and approved");
        }
        (Some(verdict), _) if verdict.accepts() => {
            let reason = "it is accepted, and your approval would open the gate for it";
            Next::stop(State::NeedsApproval, PHASE, reason, vec![approve_command(task, facts)])
        }
        (_, Some(broken_off)) => broken_off,
        (None, None) => {
            let reason = format!("{reviewed} has no verdict as it is now");
            Next::stop(State::Reported, PHASE, reason, again())
        }
        (Some(verdict), None) => not_accepted(task, facts, verdict, reviewed),
    };
    next.hints.retain(|hint| !hint.is(Verb::Revise));
    // Somebody else's work waits for its author.
    let state = if reviewed.branch().is_some() { next.state } else { State::Reported };
    Next { state, work: None, ..next }
}

fn not_accepted(task: &Task, facts: &Facts, verdict: At<Verdict>, reviewed: &Reviewed) -> Next {
    let conditions = open_questions(task, |blocks| blocks == Blocks::Verdict);
    if verdict.result == Outcome::ConditionalAccept && !conditions.is_empty() {
        return ask_conditions(task, &conditions);
    }
    if verdict.result != Outcome::Blocked || is_decided_since(task, verdict.position) {
        let reason = "its verdict does not know of your last decision";
        return Next::stop(State::NeedsWork, PHASE, reason, vec![reviewed.again()]);
    }
    let problems = &verdict.assessment.problems;
    let (number, listed) = (count(problems.len(), "problem"), problems.iter().join("\n"));
    let waivers = problems.iter().filter_map(|problem| decision(task, facts, None, problem));
    let waivers = waivers.map(|(purpose, command)| command.lead(format!("or {purpose}")));
    let outputs = problems.iter().filter_map(Problem::output).take(3);
    let outputs = outputs.map(|output| task.to(Verb::Show).arg(output).lead("see the output"));
    let fix = reviewed.branch().map(|_| task.to(Verb::Fix).lead("or have an agent put it right"));
    let hints: Vec<Hint> =
        [reviewed.again()].into_iter().chain(fix).chain(waivers.take(3)).chain(outputs).collect();
    let reason =
        format!("{reviewed} is blocked by {number}, which new commits must put right\n{listed}");
    Next::stop(State::NeedsWork, PHASE, reason, hints)
}

/// Whether judging the same content again could change nothing. A failed check gets another try,
/// since its cause may lie outside the branch.
pub fn is_settled(task: &Task, facts: &Facts) -> bool {
    // What was found in a later version may hold for this one too.
    let newest = task.delivery().verdicts().next_back().map(|it| it.position);
    let Some(verdict) = facts.verdict(task).filter(|it| Some(it.position) == newest) else {
        return false;
    };
    let problems = &verdict.assessment.problems;
    let is_open = is_decided_since(task, verdict.position)
        || problems.iter().any(|problem| matches!(problem, Problem::Check(_)));
    verdict.accepts() || facts.waiver(task).is_some() || !is_open
}
