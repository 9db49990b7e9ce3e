//! The commands that get a person past a problem. No state is a dead end.

use itertools::Itertools;

use super::Facts;
use crate::model::task::{StageProgress, Task};
use crate::model::text::{excerpt, shell_word};
use crate::model::verdict::attempt::{Hand, Problem};
use crate::model::verdict::check::{CheckResult, CheckStatus};

/// More paths than this are better served by a revised plan than by a long command.
const MAX_WIDENED: usize = 20;

pub fn approve_command(task: &Task, facts: &Facts) -> String {
    match task.terms(facts.commands.clone(), &[]).filter(|_| !facts.terminal) {
        Some(terms) => format!("{} --digest {}", task.command("approve"), terms.digest.short()),
        None => task.command("approve"),
    }
}

/// For the problems of one stage, or with `None` those of the task branch. The first is a bare command.
pub fn ways_on(
    task: &Task,
    facts: &Facts,
    stage: Option<&StageProgress>,
    problems: &[Problem],
) -> Vec<String> {
    let flag = stage.map(|stage| format!(" --stage {}", stage.number)).unwrap_or_default();
    let worktree = format!("cd \"$({}{flag})\"", task.command("path"));
    let in_worktree = [worktree.clone(), format!("commit there, then: {}", task.command("run"))];
    let last = stage.and_then(|stage| stage.last_attempt);
    let by_hand = last.is_none_or(|last| last.by == Hand::Person);
    let own_work = by_hand
        && problems.iter().any(|problem| match problem {
            Problem::OutOfScope { .. } => false,
            problem => problem.is_the_executors() || matches!(problem, Problem::Uncommitted { .. }),
        });
    let decisions =
        problems.iter().filter_map(|problem| decision(task, facts, &flag, problem)).collect_vec();
    let mut hints = Vec::new();
    match (stage, last) {
        // Only an agent revises a plan.
        (None, _) if own_work && task.runs().has_used_executor() => {
            hints.push(format!("{} 'Fix what final verification found'", task.command("revise")))
        }
        _ if own_work => hints.extend(in_worktree.clone()),
        // An executor that no longer changes anything disagrees with a finding, or is at its wits' end.
        (Some(stage), _) if is_stalled(stage) && problems.iter().any(is_a_failed_check) => {
            hints.extend(in_worktree.clone())
        }
        (Some(stage), _) if is_stalled(stage) => {}
        (Some(stage), Some(last)) if last.is_fixable() && !problems.iter().any(is_about_scope) => {
            hints.push(format!("{} --fix-cycle {}", task.command("run"), stage.tries + 1));
        }
        _ => {}
    }
    for (purpose, command) in decisions {
        hints.push(if hints.is_empty() { command } else { format!("or {purpose}: {command}") });
    }
    if hints.is_empty() {
        hints.extend(in_worktree.clone());
    } else if hints[0] != worktree {
        hints.push(format!("or do it yourself, commit, and run again: {worktree}"));
    }
    let is_unfinished = problems.iter().any(|each| matches!(each, Problem::Uncommitted { .. }));
    if by_hand && is_unfinished && task.runs().has_used_executor() {
        let run = task.command("run");
        hints.push(format!("or leave them to the executor: {run} --directive 'Finish the stage'"));
    }
    // The bug that the task is about may be what fails at the base.
    if let Some(check) = problems.iter().find_map(failing_at_base).filter(|_| !by_hand) {
        let directive = format!("Make this pass: {}", excerpt(&check.command, 200));
        let run = task.command("run");
        hints.push(format!("or have it fixed: {run} --directive {}", shell_word(&directive)));
    }
    // Unlike a waiver, this keeps the check for the verdict.
    if problems.iter().find_map(failing_at_base).is_some()
        && task.stages().iter().filter(|each| each.done.is_none()).count() > 1
    {
        hints.push(format!(
            r#"or if later stages mend it, give it "when": "final" in the project file, then: {}"#,
            task.command("approve")
        ));
    }
    let outputs = problems.iter().filter_map(Problem::output);
    hints.extend(
        outputs.take(3).map(|output| format!("see the output: {} {output}", task.command("show"))),
    );
    hints.into_iter().unique().collect()
}

fn is_stalled(stage: &StageProgress) -> bool {
    matches!(stage.setbacks[..], [.., before, last] if before.left == last.left)
}

fn is_a_failed_check(problem: &Problem) -> bool {
    matches!(problem, Problem::Check(_)) && problem.is_the_executors()
}

fn failing_at_base(problem: &Problem) -> Option<&CheckResult> {
    match problem {
        Problem::Check(check) if check.status == CheckStatus::FailsAtBase => Some(check),
        _ => None,
    }
}

fn is_about_scope(problem: &Problem) -> bool {
    matches!(problem, Problem::OutOfScope { .. })
}

/// The decision that would settle `problem`: what it does, and its command.
fn decision(
    task: &Task,
    facts: &Facts,
    stage_flag: &str,
    problem: &Problem,
) -> Option<(&'static str, String)> {
    let revise = |text: &str| {
        (
            "change the plan",
            format!("{} {}", task.command("revise"), shell_word(&excerpt(text, 300))),
        )
    };
    let waive = task.command("waive");
    Some(match problem {
        Problem::OutOfScope { paths } | Problem::NeedsScope { paths }
            if paths.len() <= MAX_WIDENED =>
        {
            let scopes = paths.iter().map(|path| format!(" --scope {}", shell_word(path))).join("");
            ("widen the scope", format!("{}{stage_flag}{scopes}", approve_command(task, facts)))
        }
        Problem::OutOfScope { .. } | Problem::NeedsScope { .. } => revise(&problem.to_string()),
        Problem::PlanIsWrong { reason } => revise(reason),
        Problem::TestsLost { .. } => revise("Bring back the tests that were deleted or skipped"),
        Problem::ConditionRefused { text, .. } => revise(&format!("Put this right: {text}")),
        Problem::Finding(objection) if objection.needs_new_plan => revise(&objection.claim),
        Problem::Finding(objection) => (
            "overrule the finding",
            format!(
                "{waive}{stage_flag} --finding {} --reason 'Not a fault'",
                shell_word(&objection.id)
            ),
        ),
        Problem::Secret(leak) => (
            "if it is no secret, let it be committed",
            format!("{waive} --check {} --reason 'Not a secret'", shell_word(&leak.label())),
        ),
        Problem::Check(check) => {
            let reason = if check.status == CheckStatus::FailsAtBase {
                "Fails at the base too"
            } else {
                "Not needed here"
            };
            (
                "excuse the check",
                format!("{waive} --check {} --reason '{reason}'", shell_word(&check.label)),
            )
        }
        Problem::NothingCommitted
        | Problem::Uncommitted { .. }
        | Problem::MessageRefused { .. }
        | Problem::CommitRefused { .. } => {
            return None;
        }
    })
}
