//! Waivers: a person lets through what the checks or reviewers would not.

use itertools::Itertools;

use super::decider::Decider;
use crate::error::{Context, Explain, Result, bad_input, refused};
use crate::evidence::checks::regression_label;
use crate::hint::{Flag, Verb};
use crate::model::gate::task_trailers;
use crate::model::id::{ObjectId, StageNumber};
use crate::model::record::{Event, Waived, Waiver};
use crate::model::task::Task;
use crate::model::text::{did_you_mean, nearest};
use crate::model::verdict::attempt::Problem;
use crate::model::verdict::check::DB_TEST;
use crate::workspace::Workspace;

/// `None` if `subject` is waived already.
pub fn event(
    task: &Task,
    subject: &Waived,
    reason: &str,
    decider: Decider,
) -> Result<Option<Event>> {
    let waiver = waiver(subject.clone(), reason, decider)?;
    // A verdict that came after a waiver of the content outranks it.
    let stands = match subject {
        Waived::Content { tree, stage, .. } => task.delivery().waiver_on(tree, *stage).is_some(),
        _ => true,
    };
    let repeats = stands && task.delivery().waivers().iter().any(|old| old.subject == *subject);
    Ok((!repeats).then_some(Event::Waived(waiver)))
}

/// The current content of the task branch, or of one stage's branch.
pub fn content(workspace: &Workspace, task: &Task, stage: Option<StageNumber>) -> Result<Waived> {
    let head = match stage {
        Some(number) => match task.progress_of(number)?.branch() {
            Some(branch) => workspace.repo.branch_head(branch)?,
            None => None,
        },
        None => workspace.head(task)?,
    };
    let Some(head) = head.filter(|head| head != task.base()) else {
        let unmerged = task.stages().into_iter().rfind(|progress| progress.branch().is_some());
        let hint = unmerged.filter(|_| stage.is_none()).map_or(task.to(Verb::Status), |progress| {
            let waive = task.to(Verb::Waive).with(Flag::Stage, progress.number);
            waive.with(Flag::Reason, "<why>").lead("waive a stage's branch")
        });
        return Err(refused!("there is nothing to waive: the branch has no commit of its own yet")
            .hint(hint));
    };
    Ok(Waived::Content {
        base: workspace.base_of(task, &head)?,
        tree: workspace.repo.tree_of(&head)?,
        head,
        stage,
    })
}

/// `label` must name a check of the plan or the project.
pub fn check(workspace: &Workspace, task: &Task, label: &str) -> Result<Waived> {
    let mut known = vec![DB_TEST.to_owned()];
    let approved = task.terms_of_work().map(|(_, terms)| terms.commands.clone());
    for commands in approved.into_iter().chain([workspace.project.commands()]) {
        known.extend(commands.checks.into_iter().flat_map(|check| [check.label, check.command]));
        known.extend(commands.setup);
    }
    for (_, problem) in task.delivery().standing_problems() {
        if let Problem::Secret(leak) = problem {
            known.push(leak.label());
        }
    }
    known.extend(task.proposal().iter().flat_map(|it| &it.plan.conformance).map(|it| it.label()));
    let stages = task.stages();
    for progress in &stages {
        known.extend(progress.stage.checks.iter().cloned());
        if progress.stage.regression.is_some() {
            known.push(regression_label(progress.number, stages.len()));
        }
    }
    if known.iter().any(|known| known == label) {
        return Ok(Waived::Check { label: label.to_owned() });
    }
    let guess = nearest(label, known.iter().map(String::as_str)).map(|guess| format!("`{guess}`"));
    Err(bad_input!("there is no check `{label}`{}", did_you_mean(guess)).hint(task.to(Verb::Plan)))
}

/// `id` must name one finding that blocks the task now. Its seat may be left out.
pub fn finding(task: &Task, id: &str, stage: Option<StageNumber>) -> Result<Waived> {
    let mut problems = task.delivery().standing_problems();
    problems.retain(|(place, _)| stage.is_none() || stage == *place);
    let blocking = problems.into_iter().filter_map(|(_, it)| task.delivery().finding_behind(it));
    let blocking = blocking.collect_vec();
    let is_named = |full: &str| {
        full.eq_ignore_ascii_case(id)
            || full.rsplit(':').next().is_some_and(|short| short.eq_ignore_ascii_case(id))
    };
    let named = blocking.iter().filter(|each| is_named(&each.id));
    match named.unique_by(|each| &each.claim).collect_vec()[..] {
        [only] => Ok(Waived::Finding { id: only.id.clone(), claim: only.claim.clone() }),
        [] => {
            let ids = blocking.iter().map(|each| &each.id).unique().join(", ");
            let others = if ids.is_empty() { String::new() } else { format!("; these do: {ids}") };
            Err(bad_input!("no finding {id} blocks the task{others}").hint(task.to(Verb::Status)))
        }
        _ => Err(bad_input!("several findings are called {id}: give its whole id, and --stage")
            .hint(task.to(Verb::Status))),
    }
}

pub fn commit(workspace: &Workspace, revision: &str) -> Result<ObjectId> {
    let commit = workspace.repo.resolve_commit(revision);
    commit.ok_or_else(|| bad_input!("{revision} names no commit"))
}

/// The one task that a waived commit's message names, if this clone has it.
pub fn task_of(workspace: &Workspace, commit: &ObjectId) -> Option<Task> {
    let named = task_trailers(&workspace.repo.commit(commit).ok()?.message);
    workspace.store.load(&named.into_iter().unique().exactly_one().ok()?).ok()
}

/// Waives a commit of no task.
pub fn waive_alone(
    workspace: &Workspace,
    commit: &ObjectId,
    reason: &str,
    decider: Decider,
) -> Result<Waived> {
    let subject = Waived::Commit { commit: commit.clone() };
    let decision = Event::Waived(waiver(subject.clone(), reason, decider)?);
    workspace.store.decide_on_commit(commit, &decision).map(|_| subject)
}

/// Withdraws what [`waive_alone`] recorded, and refuses if the commit stays waived by a task.
pub fn revoke_alone(
    workspace: &Workspace,
    commit: &ObjectId,
    reason: Option<&str>,
    decider: Decider,
) -> Result<()> {
    let store = &workspace.store;
    let reason = decider.reason(reason)?;
    let decision =
        Event::Revoked { commit: Some(commit.clone()), reason, channel: decider.channel() };
    let tips = store.index().tips_waiving_commits()?;
    let tasks: Result<Vec<_>> = tips.iter().map(|(name, tip)| store.load_at(name, tip)).collect();
    let tasks = tasks.with_context(|| format!("a task may still waive {}", commit.short()))?;
    match tasks.iter().find(|task| task.delivery().known_to_gate().waived_commits.contains(commit))
    {
        Some(task) => Err(refused!(
            "{} is waived in {}, whose waivers are revoked together with its approval",
            commit.short(),
            task.name
        )
        .hint(task.to(Verb::Revoke))),
        None if store.decide_on_commit(commit, &decision)? => Ok(()),
        None => Err(bad_input!("{} is not waived", commit.short())),
    }
}

fn waiver(subject: Waived, reason: &str, decider: Decider) -> Result<Waiver> {
    Ok(Waiver { subject, reason: decider.words(reason, "the reason")?, channel: decider.channel() })
}
