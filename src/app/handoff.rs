//! `handoff`: pushes verified work through the gate, and opens or updates its pull request.

use itertools::Itertools;
use serde::Serialize;

use super::hosting::Hosting;
use super::new::unshared_base;
use super::run::mend_hooks;
use super::{push_gate, sync};
use crate::app::caller::refuse_worker;
use crate::domain::commit_message;
use crate::domain::error::{Error, Result};
use crate::domain::gate;
use crate::domain::id::ObjectId;
use crate::domain::next::State;
use crate::domain::plan::{Plan, StageNumber};
use crate::domain::record::{Event, Handoff};
use crate::domain::refs::branch_ref;
use crate::domain::task::Task;
use crate::domain::text::{one_line, shell_word};
use crate::domain::trailers::trailers;
use crate::forge::{Outcome, Proposal, pull_request_template};
use crate::git::Git;
use crate::phase::implementation::progress_of;
use crate::phase::steps::evidence::left_out_commits;
use crate::phase::steps::places::{git_in, listed};
use crate::store::locks::Slot;
use crate::view::pull_request;
use crate::workspace::Workspace;
use crate::worktree::hold;

/// Work reaches these by a pull request, whichever of them is the default branch.
const TRUNKS: [&str; 6] = ["main", "master", "prod", "preprod", "staging", "dev"];

#[derive(Debug, Default)]
pub struct Request {
    pub stage: Option<StageNumber>,
    pub remote: Option<String>,
    pub base: Option<String>,
    pub draft: bool,
    pub squash: bool,
    pub no_pull_request: bool,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Delivered {
    #[serde(flatten)]
    pub handoff: Handoff,
    /// False if the remote had this commit already.
    pub pushed: bool,
    pub base: Option<String>,
    pub title: String,
    pub body: String,
    /// Unset if no pull request was opened or looked for.
    pub outcome: Option<Outcome>,
    pub compare_link: Option<String>,
    pub notices: Vec<String>,
}

pub fn hand_off(workspace: &Workspace, task: &Task, request: &Request) -> Result<Delivered> {
    refuse_worker("a worker may not hand off")?;
    hold::require_none(&workspace.repo)?;
    let (repo, stage) = (&workspace.repo, request.stage);
    let _lock = workspace.store.lock(&task.name, stage.map_or(Slot::Task, Slot::Stage))?;
    let (branch, head) = released(workspace, task, stage)?;
    require_clean(workspace, task, stage)?;
    let hosting = Hosting::of(workspace, task, request.remote.as_deref())?;
    let base = request.base.as_deref().or(task.target());
    let mut there = repo.fetch_branches(&hosting.remote, &[&[branch], base.as_slice()].concat())?;
    let old = there.tips.remove(branch);
    let is_default = there.default_branch.as_deref() == Some(branch);
    if TRUNKS.iter().any(|trunk| trunk.eq_ignore_ascii_case(branch))
        || is_default
        || base == Some(branch)
    {
        return Err(Error::refused(format!("`handoff` never pushes to {branch}")).hint(format!(
            "git push {} {}",
            shell_word(&hosting.remote),
            shell_word(&format!("{branch}:refs/heads/task/{}", task.name.id()))
        )));
    }
    if hosting.upstream != hosting.remote {
        there = repo.fetch_branches(&hosting.upstream, base.as_slice())?;
    }
    // The fetch may have shown that it is merged, and a push would bring a deleted branch back.
    released(workspace, task, stage)?;
    let forge = hosting.forge.as_ref().filter(|_| !request.no_pull_request);
    if let Some(base) = base.filter(|base| forge.is_some() && !there.tips.contains_key(*base)) {
        return Err(missing_base(task, base, &hosting.upstream));
    }
    let base = base.map(str::to_owned).or(there.default_branch);

    let (tree, title) = (repo.tree_of(&head)?, title(workspace, task, stage));
    let stages = task.stages();
    let left_out: Vec<_> =
        stages.iter().map(|each| left_out_commits(repo, each, &head)).try_collect()?;
    let commit = match request.squash {
        true => squashed(workspace, task, &head, old.as_ref(), &title)?,
        false => head,
    };
    let mut notices = Vec::from_iter(unshared_base(workspace, task)?);
    notices.extend(left_out.into_iter().flatten());
    let mut handoff = Handoff {
        stage,
        remote: hosting.remote.clone(),
        branch: branch.to_owned(),
        head: commit,
        tree,
        pull_request: task.last_handoff(stage).and_then(|last| last.pull_request.clone()),
    };
    sync::with_records(workspace, &hosting.remote, &task.name, |records| {
        push(workspace, task, &handoff, old.as_ref(), records)
    })?;

    let verdict = task.verdict_on(&handoff.tree, stage).map(|verdict| verdict.value);
    let section = pull_request::section(task, verdict);
    let template = pull_request_template(repo, &handoff.head)?;
    let mut body = pull_request::within(&template.unwrap_or_default(), &section);
    let mut outcome = None;
    if let Some((forge, base)) = forge.zip(base.as_deref()) {
        let head = hosting.source(branch);
        let published = forge.find(head).and_then(|open| {
            // People may have changed an open one's title and base, and filled in its template.
            body = open
                .as_ref()
                .map_or(body.clone(), |open| pull_request::within(&open.body, &section));
            let title = open.as_ref().map_or(&title, |open| &open.title);
            let keeps_base =
                request.base.is_none() && task.target() == task.origin().target.as_deref();
            let base = open.as_ref().filter(|_| keeps_base).map_or(base, |open| &open.base);
            forge.publish(Proposal { title, body: &body, base, head, draft: request.draft })
        });
        let published = published.map_err(|error| {
            let message =
                format!("{branch} is pushed, but its pull request is not written: {error}");
            Error { message, ..error }.hint(format!("then: {}", task.command("handoff")))
        })?;
        (handoff.pull_request, outcome) = (Some(published.url), Some(published.outcome));
    }
    workspace.store.update(&task.name, |task| {
        let is_new = task.current_handoff(stage).is_none_or(|last| *last.value != handoff);
        Ok(Vec::from_iter(is_new.then(|| Event::HandedOff(handoff.clone()))))
    })?;
    notices.extend(sync::share(workspace, Some(&hosting.remote), Some(&task.name)));
    let compare_link = base.as_deref().and_then(|base| hosting.compare_link(base, branch));
    let pushed = old.as_ref() != Some(&handoff.head);
    Ok(Delivered { handoff, pushed, base, title, body, outcome, compare_link, notices })
}

/// The one push. It applies the gate itself, since no hook may be installed.
fn push(
    workspace: &Workspace,
    task: &Task,
    handoff: &Handoff,
    old: Option<&ObjectId>,
    records: &[String],
) -> Result<()> {
    let (repo, Handoff { remote, branch, head, .. }) = (&workspace.repo, handoff);
    let destination = branch_ref(branch);
    let mut lease = None;
    if let Some(old) = old.filter(|old| !repo.reaches(head, old).unwrap_or(false)) {
        if !workspace.is_own_version(task, old)? {
            return Err(Error::refused(format!("{remote}/{branch} has commits that are not here"))
                .hint(task.command("run"))
                .hint(format!("see them: git log {}..{}", head.short(), old.short())));
        }
        lease = Some(format!("--force-with-lease={destination}:{old}"));
    }
    let zero = head.zeroed();
    let line = format!("{head} {head} {destination} {}", old.unwrap_or(&zero));
    let outgoing = repo.outgoing_push(remote, line.as_bytes(), false)?;
    gate::require_open(&push_gate::refusals(repo, &workspace.store, &outgoing)?)?;
    mend_hooks(workspace)?;
    // The user's own pre-push hooks test the files around them, so those must be the pushed ones.
    let worktree = workspace.worktree_of(task, handoff.stage)?.filter(|found| found.is_present());
    let is_relative = |url: &String| !url.contains(':') && !url.starts_with('/');
    let worktree = worktree.filter(|_| !repo.remote_urls(remote).first().is_some_and(is_relative));
    worktree
        .map_or_else(|| repo.git(), |worktree| Git::at(&worktree.path))
        .args(["push", "-q", "--atomic", "--no-follow-tags"])
        .args(lease)
        .args(["--", remote, &format!("{head}:{destination}")])
        .args(records)
        .run()
        .map_err(|error| error.hint(task.command("handoff")))
}

/// The branch and its commit, if that is accepted or waived.
fn released<'a>(
    workspace: &Workspace,
    task: &'a Task,
    stage: Option<StageNumber>,
) -> Result<(&'a str, ObjectId)> {
    let (repo, next) = (&workspace.repo, workspace.next_when_idle(task)?);
    let refusal = |hints| Error {
        hints,
        ..Error::refused(format!(
            "{} is not ready to hand off: it needs an accepted verdict or a waiver for its present head; {}",
            task.name, next.reason
        ))
    };
    let Some(number) = stage else {
        return match (next.state, workspace.head(task)?) {
            (State::Verified | State::HandedOff, Some(head)) => Ok((task.branch(), head)),
            (State::Merged | State::Closed, _) => Err(Error {
                hints: next.hints.clone(),
                ..Error::refused(format!("there is nothing to hand off: {}", next.reason))
            }),
            _ => Err(refusal(next.hints.clone())),
        };
    };
    let progress = progress_of(task, number)?;
    let Some(branch) = progress.branch().filter(|_| !task.is_closed()) else {
        return Err(refusal(next.hints.clone()));
    };
    match repo.branch_head(branch)?.or(progress.done.map(|done| done.head.clone())) {
        Some(head) if task.is_releasable(&repo.tree_of(&head)?, stage) => Ok((branch, head)),
        _ if progress.done.is_some() => Err(refusal(vec![format!(
            "{} --task-type final-verification --stage {number}",
            task.command("run")
        )])),
        _ => Err(refusal(next.hints.clone())),
    }
}

fn require_clean(workspace: &Workspace, task: &Task, stage: Option<StageNumber>) -> Result<()> {
    let Some(worktree) = workspace.worktree_of(task, stage)? else { return Ok(()) };
    let changes = worktree.changes()?;
    if changes.is_empty() {
        return Ok(());
    }
    let (place, paths) = (worktree.path.display(), [changes.tracked, changes.untracked].concat());
    Err(Error::refused(format!("{place} has changes that would be left out: {}", listed(&paths)))
        .hint(format!("{} status", git_in(&worktree)))
        .hint(format!("commit or undo them; then: {}", task.command("run"))))
}

fn missing_base(task: &Task, base: &str, remote: &str) -> Error {
    let error =
        Error::refused(format!("{remote} has no branch {base} to open a pull request against"));
    let error = match task.stacked_on() {
        Some(parent) => error
            .hint(format!("git okstra handoff {parent}"))
            .hint(format!("or if that has been merged: {}", task.command("update"))),
        None => error.hint(format!("{} --no-pr", task.command("handoff"))),
    };
    error.hint(format!("or name another: {} --base <branch>", task.command("handoff")))
}

/// It follows the project's commit convention, since a squash merge makes it a subject.
fn title(workspace: &Workspace, task: &Task, stage: Option<StageNumber>) -> String {
    let Some(plan) = task.proposal().map(|proposal| &proposal.value.plan) else {
        return one_line(task.title());
    };
    let whole = Plan { summary: plan.summary.clone(), ..Plan::default() };
    let template = workspace.project.commit_message.as_deref();
    let plan = if stage.is_some() { plan } else { &whole };
    commit_message::subject(template, &task.name, task.category(), plan, stage.unwrap_or(1))
}

/// One commit with `head`'s content. It is only pushed: the branch here keeps the verified commits.
fn squashed(
    workspace: &Workspace,
    task: &Task,
    head: &ObjectId,
    pushed: Option<&ObjectId>,
    subject: &str,
) -> Result<ObjectId> {
    let repo = &workspace.repo;
    let (base, tree) = (workspace.base_of(task, head)?, repo.tree_of(head)?);
    for candidate in pushed.into_iter().chain([head]) {
        if repo.tree_of(candidate)? == tree
            && repo.reaches(candidate, &base)?
            && repo.commits_between(&base, candidate)?.len() == 1
        {
            return Ok(candidate.clone());
        }
    }
    let mut held = Vec::new();
    for progress in task.stages() {
        if let Some(done) = progress.done
            && (task.integrated().contains(&progress.number) || repo.reaches(head, &done.head)?)
        {
            held.push(format!("- {}", one_line(&progress.stage.title)));
        }
    }
    let terms = task.approved().map(|(_, terms)| terms);
    let parts = [subject.to_owned(), held.join("\n"), trailers(task, None, terms).join("\n")];
    repo.compose_commit(&tree, &[&base], &parts.iter().filter(|part| !part.is_empty()).join("\n\n"))
}
