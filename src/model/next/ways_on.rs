//! The commands that get a person past a problem. No state is a dead end.

use itertools::Itertools;

use super::Facts;
use crate::hint::{Argument, Flag, Hint, Verb};
use crate::model::task::{StageProgress, Task};
use crate::model::text::excerpt;
use crate::model::verdict::attempt::{Hand, Problem};
use crate::model::verdict::check::{CheckResult, CheckStatus};

/// More paths than this are better served by a revised plan than by a long command.
const MAX_WIDENED: usize = 20;

pub fn approve_command(task: &Task, facts: &Facts) -> Hint {
    let terms = task.terms(facts.commands.clone(), &[]);
    let digest = terms.map(|terms| Argument::Digest(terms.digest.short().to_owned()));
    digest.into_iter().fold(task.to(Verb::Approve), Hint::push)
}

/// For the problems of one stage, or with `None` those of the task branch. The first is a bare command.
pub fn ways_on(
    task: &Task,
    facts: &Facts,
    stage: Option<&StageProgress>,
    problems: &[Problem],
) -> Vec<Hint> {
    let number = stage.map(|stage| stage.number);
    let path = task.to(Verb::Path).with_each(Flag::Stage, number);
    let worktree = Hint::shell("cd \"$(").and(path).and(")\"");
    let in_worktree = [worktree.clone(), task.to(Verb::Run).lead("commit there, then")];
    let last = stage.and_then(|stage| stage.last_attempt);
    let by_hand = last.is_none_or(|last| last.by == Hand::Person);
    let own_work = by_hand
        && problems.iter().any(|problem| match problem {
            Problem::OutOfScope { .. } => false,
            problem => problem.is_the_executors() || matches!(problem, Problem::Uncommitted { .. }),
        });
    let decisions =
        problems.iter().filter_map(|problem| decision(task, facts, number, problem)).collect_vec();
    let is_about_scope = problems.iter().any(|it| matches!(it, Problem::OutOfScope { .. }));
    let mut hints = Vec::new();
    match (stage, last) {
        (None, _) if own_work && task.runs().has_used_executor() => {
            let revise = task.to(Verb::Revise).arg("Fix what final verification found");
            hints.extend([task.to(Verb::Fix), revise.lead("or have a further stage planned")]);
        }
        _ if own_work => hints.extend(in_worktree.clone()),
        // An executor that no longer changes anything disagrees with a finding, or is at its wits' end.
        (Some(stage), _) if is_stalled(stage) => {
            let fails = |it: &Problem| matches!(it, Problem::Check(_)) && it.is_the_executors();
            if problems.iter().any(fails) {
                hints.extend(in_worktree.clone());
            }
        }
        (Some(stage), Some(last)) if last.is_fixable() && !is_about_scope => {
            let more = stage.tries.max(task.setup().fix_cycles()) + 1;
            hints.push(task.to(Verb::Run).with(Flag::FixCycle, more));
        }
        _ => {}
    }
    for (purpose, command) in decisions {
        hints.push(if hints.is_empty() { command } else { command.lead(format!("or {purpose}")) });
    }
    if hints.is_empty() {
        hints.extend(in_worktree.clone());
    } else if hints[0] != worktree {
        hints.push(worktree.lead("or do it yourself, commit, and run again"));
    }
    let direct = |text: &str| task.to(Verb::Run).with(Flag::Directive, text);
    let is_unfinished = problems.iter().any(|each| matches!(each, Problem::Uncommitted { .. }));
    if by_hand && is_unfinished && task.runs().has_used_executor() {
        hints.push(direct("Finish the stage").lead("or leave them to the executor"));
    }
    // The bug that the task is about may be what fails at the base.
    if let Some(check) = problems.iter().find_map(failing_at_base).filter(|_| !by_hand) {
        let directive = format!("Make this pass: {}", excerpt(&check.command, 200));
        hints.push(direct(&directive).lead("or have it fixed"));
    }
    // Unlike a waiver, this keeps the check for the verdict.
    if problems.iter().find_map(failing_at_base).is_some()
        && task.stages().iter().filter(|each| each.done.is_none()).count() > 1
    {
        hints.push(task.to(Verb::Approve).lead(
            r#"or if later stages mend it, give it "when": "final" in the project file, then"#,
        ));
    }
    if problems.iter().any(|it| matches!(it, Problem::HookNeedsScope { .. })) {
        let lead =
            "or for every task, list the files under `alwaysInScope` in the project file, then";
        hints.push(task.to(Verb::Approve).lead(lead));
    }
    let outputs = problems.iter().filter_map(Problem::output).take(3);
    hints.extend(outputs.map(|output| task.to(Verb::Show).arg(output).lead("see the output")));
    hints.into_iter().unique().collect()
}

fn is_stalled(stage: &StageProgress) -> bool {
    matches!(stage.setbacks[..], [.., before, last] if before.left == last.left)
}

fn failing_at_base(problem: &Problem) -> Option<&CheckResult> {
    match problem {
        Problem::Check(check) if check.status == CheckStatus::FailsAtBase => Some(check),
        _ => None,
    }
}

/// The decision that would settle `problem`: what it does, and its command.
pub(super) fn decision(
    task: &Task,
    facts: &Facts,
    stage: Option<usize>,
    problem: &Problem,
) -> Option<(&'static str, Hint)> {
    let revise = |text: &str| ("change the plan", task.to(Verb::Revise).arg(excerpt(text, 300)));
    let waive = task.to(Verb::Waive);
    let overrule = |id: &str| {
        let waive = task.to(Verb::Waive).with_each(Flag::Stage, stage).with(Flag::Finding, id);
        ("overrule the finding", waive.with(Flag::Reason, "Not a fault"))
    };
    Some(match problem {
        Problem::OutOfScope { paths }
        | Problem::NeedsScope { paths }
        | Problem::HookNeedsScope { paths }
            if paths.len() <= MAX_WIDENED =>
        {
            let approve = approve_command(task, facts).with_each(Flag::Stage, stage);
            ("widen the scope", approve.with_each(Flag::Scope, paths))
        }
        Problem::OutOfScope { .. }
        | Problem::NeedsScope { .. }
        | Problem::HookNeedsScope { .. } => revise(&problem.to_string()),
        Problem::PlanIsWrong { reason } => revise(reason),
        Problem::Experiment(_) => {
            revise("Show the change with a test, and keep the old tests passing")
        }
        Problem::TestsLost { .. } => revise("Bring back the tests that were deleted or skipped"),
        Problem::ConditionRefused { text, .. } => revise(&format!("Put this right: {text}")),
        Problem::Finding(objection) if objection.needs_new_plan => revise(&objection.claim),
        Problem::Finding(objection) => overrule(&objection.id),
        Problem::Secret(leak) => (
            "if it is no secret, let it be committed",
            waive.with(Flag::Check, leak.label()).with(Flag::Reason, "Not a secret"),
        ),
        Problem::Check(check) => {
            if let Some(objection) = task.delivery().finding_behind(problem) {
                return Some(overrule(&objection.id));
            }
            let at_base = failing_at_base(problem).map(|_| "Fails at the base too");
            let reason = at_base.unwrap_or("Not needed here");
            ("excuse the check", waive.with(Flag::Check, &check.label).with(Flag::Reason, reason))
        }
        Problem::NothingCommitted
        | Problem::Redirected
        | Problem::Uncommitted { .. }
        | Problem::HookStagesPrivate { .. }
        | Problem::InOtherRepository { .. }
        | Problem::MessageRefused { .. }
        | Problem::CommitRefused { .. } => return None,
    })
}
