//! `handoff`: pushes verified work through the gate, and opens or updates its pull request.

use itertools::Itertools;
use serde::Serialize;

use super::feedback::answer_threads;
use super::hosting::Hosting;
use super::squash::squashed;
use super::sync;
use crate::agent::places::listed;
use crate::commands::decide::new::unshared_base;
use crate::commands::inspect::summary::Work;
use crate::error::{Error, Explain, Result, refused};
use crate::evidence::summary::left_out_commits;
use crate::gate::caller::refuse_worker;
use crate::gate::push;
use crate::hint::{Flag, Hint, Verb};
use crate::model::gate::{self, History};
use crate::model::id::refs::{branch_ref, tracking_prefix};
use crate::model::id::{ObjectId, StageNumber};
use crate::model::next::State;
use crate::model::plan::{Plan, commit_message};
use crate::model::record::{Event, Handoff, Ticket};
use crate::model::task::Task;
use crate::model::text::{count, shell_word};
use crate::store::locks::Slot;
use crate::sys::forge::{Publication, Wording, pull_request_template};
use crate::sys::git::Git;
use crate::view::pull_request::PullRequest;
use crate::view::report::Language;
use crate::view::report::summary::Summary;
use crate::view::spelling::spell;
use crate::workspace::{Replacing, Workspace};
use crate::worktree::Worktree;

/// Work reaches these by a pull request, whichever of them is the default branch.
const TRUNKS: [&str; 6] = ["main", "master", "prod", "preprod", "staging", "dev"];

#[derive(Debug, Default)]
pub struct HandoffOptions {
    pub stage: Option<StageNumber>,
    pub remote: Option<String>,
    pub base: Option<String>,
    pub draft: bool,
    pub squash: bool,
    pub no_pull_request: bool,
    pub include_private: bool,
}

impl HandoffOptions {
    /// The command that hands `task` off in this way.
    pub fn command(&self, task: &Task) -> Hint {
        task.to(Verb::Handoff)
            .with_each(Flag::Stage, self.stage)
            .with_each(Flag::Remote, &self.remote)
            .with_each(Flag::Base, &self.base)
            .flag_if(Flag::Draft, self.draft)
            .flag_if(Flag::Squash, self.squash)
            .flag_if(Flag::NoPr, self.no_pull_request)
    }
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
    pub outcome: Option<Publication>,
    /// How many review threads got a reply.
    pub answered: usize,
    pub compare_link: Option<String>,
    pub notices: Vec<String>,
}

/// `warn` hears of what may be private before anything is sent, and may refuse.
pub fn hand_off(
    workspace: &Workspace,
    task: &Task,
    request: &HandoffOptions,
    warn: impl FnOnce(&str) -> Result<()>,
) -> Result<Delivered> {
    refuse_worker("a worker may not hand off")?;
    workspace.require_commits(task)?;
    if task.reviewed().is_some_and(|reviewed| reviewed.branch().is_none()) {
        task.refuse_if_review("branch of yours to push")?;
    }
    if request.squash {
        task.refuse_if_review("commits of its own to squash")?;
    }
    let (repo, stage) = (&workspace.repo, request.stage);
    let _lock = workspace.store.locks().take(&task.name, stage.map_or(Slot::Task, Slot::Stage))?;
    let (branch, head) = released(workspace, task, stage)?;
    require_clean(workspace, task, stage)?;
    let hosting = Hosting::of(workspace, task, request.remote.as_deref())?;
    let base = request.base.as_deref().or(task.target());
    let mut destination = repo.remotes().fetch_pushed(&hosting.remote, branch)?;
    let old = destination.tips.remove(branch);
    let is_default = destination.default_branch.as_deref() == Some(branch);
    if TRUNKS.iter().any(|trunk| trunk.eq_ignore_ascii_case(branch))
        || is_default
        || base == Some(branch)
    {
        let refspec = format!("{branch}:refs/heads/task/{}", task.name.id());
        let push = format!("git push {} {}", shell_word(&hosting.remote), shell_word(&refspec));
        return Err(refused!("`handoff` never pushes to {branch}").hint(push));
    }
    let there = repo.remotes().fetch_branches(&hosting.upstream, base.as_slice())?;
    // The fetch may have shown that it is merged, and a push would bring a deleted branch back.
    released(workspace, task, stage)?;
    let forge = hosting.forge.as_ref().filter(|_| !request.no_pull_request);
    if let Some(base) = base.filter(|base| forge.is_some() && !there.tips.contains_key(*base)) {
        return Err(missing_base(task, base, &hosting.upstream));
    }
    let base = base.map(str::to_owned).or(there.default_branch);

    let (tree, titles) = (repo.tree_of(&head)?, titles(workspace, task, stage));
    let private =
        private_work(workspace, task, request, &head, old.iter().chain(there.tips.values()))?;
    private.as_deref().map(warn).transpose()?;
    let mut notices = Vec::from_iter(private.or(unshared_base(workspace, task)?));
    notices.extend(left_out(workspace, task, &head)?);
    // A shallow or partial clone may lack what it takes to tell, which is no reason not to push.
    if let Some((name, tip)) = base.as_ref().and_then(|base| there.tips.get_key_value(base))
        && matches!(repo.merge_base(&head, tip), Ok(Some(_)))
        && matches!(repo.trees().automatic_merge(&[head.clone(), tip.clone()]), Ok(None))
    {
        let update = spell(&task.to(Verb::Update).lead("To resolve that"));
        let upstream = &hosting.upstream;
        notices.push(format!(
            "{branch} conflicts with {upstream}/{name}, so it cannot be merged yet. {update}"
        ));
    }
    notices.extend(hosting.doubt.clone().filter(|_| !request.no_pull_request));
    let commit = match request.squash {
        true => squashed(workspace, task, stage, &head, old.as_ref(), &titles)?,
        false => head.clone(),
    };
    let title = match commit == head {
        true => titles[0].clone(),
        false => repo.commit(&commit)?.message.lines().next().unwrap_or_default().to_owned(),
    };
    let work = Work::released(workspace, task, &head, stage)?;
    let summary = Summary::of(&work.grounds(workspace, task)?);
    let last = task.delivery().last_handoff(stage);
    let mut handoff = Handoff {
        stage,
        remote: hosting.remote.clone(),
        branch: branch.to_owned(),
        head: commit,
        tree,
        pull_request: last.and_then(|last| last.pull_request.clone()),
    };
    sync::with_records(workspace, &hosting.remote, &task.name, |records| {
        push(workspace, task, &handoff, old.as_ref(), records)
    })?;

    let text = PullRequest {
        task,
        verdict: work.verdict,
        summary: &summary,
        ticket: task.ticket().map(|ticket| hosting.ticket_line(ticket, stage.is_none())),
        language: Language::of_project(workspace.project.language.as_deref()),
    };
    let template = pull_request_template(repo, &handoff.head)?.unwrap_or_default();
    let mut body = text.body(&template, None);
    let (mut outcome, mut answered) = (None, 0);
    if let Some((forge, base)) = forge.zip(base.as_deref()) {
        let head = hosting.source(branch);
        let mut number = None;
        let published = forge.find(head).and_then(|open| {
            number = open.as_ref().map(|open| open.number);
            // People may have changed an open one's title and base, and filled in its template.
            let (mut title, mut base) = (&title, base);
            if let Some(open) = &open {
                (title, body) = (&open.title, text.body(&template, Some(&open.body)));
                if request.base.is_none() && task.target() == task.origin().target.as_deref() {
                    base = &open.base;
                }
            }
            forge.publish(Wording { title, body: &body, base, head, draft: request.draft })
        });
        let published = published.map_err(|error| {
            error
                .context(format!("{branch} is pushed, but its pull request is not written"))
                .hint(task.to(Verb::Handoff).lead("then"))
        })?;
        (handoff.pull_request, outcome) = (Some(published.url), Some(published.outcome));
        match number.map(|number| answer_threads(forge, task, number, handoff.head.short())) {
            Some(Err(error)) => notices.push(format!(
                "Not every review thread is answered and resolved: {}",
                error.message()
            )),
            replies => answered = replies.transpose()?.unwrap_or(0),
        }
    }
    if let Some(base) = request.base.as_deref().filter(|base| there.tips.contains_key(*base))
        && stage.is_none()
        && task.reviewed().is_none()
        && !task.branches().chain(task.target()).contains(base)
    {
        notices.push(retarget(workspace, task, &head, base)?);
    }
    workspace.store.update(&task.name, |task| {
        let is_new =
            task.delivery().current_handoff(stage).is_none_or(|last| *last.value != handoff);
        Ok(is_new.then(|| Event::HandedOff(handoff.clone())))
    })?;
    notices.extend(sync::share(workspace, Some(&hosting.remote), Some(&task.name)));
    let compare_link = base.as_deref().and_then(|base| hosting.compare_link(base, branch));
    let pushed = old.as_ref() != Some(&handoff.head);
    Ok(Delivered { handoff, pushed, base, title, body, outcome, answered, compare_link, notices })
}

/// A warning of the base's commits, and of the likely secrets in the task's, that are on no remote
/// branch yet, nor under `fetched`. A person's own commits have passed no other scan.
fn private_work<'a>(
    workspace: &Workspace,
    task: &Task,
    request: &HandoffOptions,
    head: &ObjectId,
    fetched: impl Iterator<Item = &'a ObjectId>,
) -> Result<Option<String>> {
    let repo = &workspace.repo;
    let mut public = fetched.cloned().collect_vec();
    for remote in repo.remotes().names()? {
        public.extend(repo.branches_under(&tracking_prefix(&remote))?.into_iter().map(|it| it.1));
    }
    public.retain(|commit| repo.has_commit(commit));
    // A person may have merged more of the target in by hand.
    let base = workspace.base_of(task, head)?;
    let bases = [task.base().clone(), base.clone()];
    let commits = repo.range(&bases, &public)?;
    let mut warnings = Vec::from_iter((!commits.is_empty()).then(|| {
        let listed = commits.iter().rev().take(5).map(|commit| commit.id.short()).join(", ");
        let number = count(commits.len(), "commit");
        format!("The base has {number} that no remote has yet, which the push publishes: {listed}")
    }));
    public.extend(bases);
    let (tasks, mut added) = (std::slice::from_ref(task), Vec::new());
    for commit in repo.range(std::slice::from_ref(head), &public)? {
        added.extend(workspace.secrets_in(tasks, &commit)?);
    }
    // Shared records take the commits along, also after a squash.
    let squash_helps = !added.is_empty()
        && !workspace.project.share
        && task.reviewed().is_none()
        && workspace.leaks(tasks, &base, head)?.is_empty();
    if !(squash_helps && request.squash) {
        warnings.extend(added);
        let squash = request.command(task).flag(Flag::Squash);
        let squash = squash.lead("The files do not hold that, so a squash leaves it out");
        warnings.extend(squash_helps.then(|| spell(&squash)));
    }
    Ok((!warnings.is_empty()).then(|| warnings.join("\n")))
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
        require_no_loss(workspace, task, handoff, old)?;
        lease = Some(format!("--force-with-lease={destination}:{old}"));
    }
    let zero = head.zeroed();
    let line = format!("{head} {head} {destination} {}", old.unwrap_or(&zero));
    let outgoing = repo.pushes().outgoing(remote, line.as_bytes(), false)?;
    let refusals = push::refusals(repo, &workspace.store, &outgoing)?;
    let is_anothers = refusals.iter().any(|it| it.task.as_ref().is_some_and(|it| *it != task.name));
    let update = task.to(Verb::Update).lead("or, if that task has changed since, catch up with it");
    gate::require_open(&refusals).map_err(|it| if is_anothers { it.hint(update) } else { it })?;
    workspace.mend_hooks()?;
    // The user's own pre-push hooks test the files around them, so those must be the pushed ones.
    let worktree = workspace.worktree_of(task, handoff.stage)?.filter(|found| found.is_present());
    let is_relative = |url: &String| !url.contains(':') && !url.starts_with('/');
    let worktree =
        worktree.filter(|_| !repo.remotes().push_urls(remote).first().is_some_and(is_relative));
    let push = worktree
        .as_ref()
        .map_or_else(|| repo.git(), Worktree::git)
        .args(["push", "-q", "--atomic", "--no-follow-tags"])
        .args(lease)
        .args(["--", remote, &format!("{head}:{destination}")])
        .args(records);
    let pushed = match worktree {
        Some(worktree) => worktree.with_hooks(push, Git::run),
        None => push.run(),
    };
    pushed.map_err(|error| error.hint(task.to(Verb::Handoff)))
}

/// Refuses to replace `old` on the remote with something that lacks its effect.
fn require_no_loss(
    workspace: &Workspace,
    task: &Task,
    handoff: &Handoff,
    old: &ObjectId,
) -> Result<()> {
    let Handoff { remote, branch, stage, .. } = handoff;
    // Compare with the unsquashed head, since a squashed commit has no history to search.
    let (_, head) = released(workspace, task, *stage)?;
    let see = format!("see them: git log {}..{}", head.short(), old.short());
    if task.reviewed().is_some() {
        let (remote, name) = (shell_word(remote), shell_word(branch));
        return Err(refused!("{remote}/{branch} has commits that your branch lacks")
            .hint(see)
            .hint(task.to(Verb::Run).lead("merge them, then"))
            .hint(format!(
                "or replace them yourself: git push --force-with-lease={name}:{old} {remote} {name}"
            )));
    }
    match workspace.replacing(task, old, &head)? {
        Replacing::LosesNothing => Ok(()),
        Replacing::Unseen => Err(refused!("{remote}/{branch} has commits that are not here")
            .hint(task.to(Verb::Run))
            .hint(see)),
        Replacing::Drops(paths) => {
            let path = task.to(Verb::Path).with_each(Flag::Stage, *stage);
            let merge = format!(")\" merge --no-edit {} && ", old.short());
            let lease = format!("--force-with-lease={}:{old}", shell_word(branch));
            let push = format!("git push {lease} {} {}", shell_word(remote), shell_word(branch));
            Err(refused!(
                "{remote}/{branch} has changes that your branch no longer has, in {}",
                listed(&paths)
            )
            .hint(Hint::shell("git -C \"$(").and(path).and(merge).and(task.to(Verb::Run)))
            .hint(format!("or if you meant to drop them, replace it yourself: {push}"))
            .hint(see))
        }
    }
}

/// The branch and its commit, if that is accepted or waived.
fn released<'a>(
    workspace: &Workspace,
    task: &'a Task,
    stage: Option<StageNumber>,
) -> Result<(&'a str, ObjectId)> {
    let (repo, next) = (&workspace.repo, workspace.next_when_idle(task)?);
    let refusal = |hints| {
        refused!(
            "{} is not ready to hand off: it needs an accepted verdict or a waiver for its present head; {}",
            task.name, next.reason
        ).with_hints(hints)
    };
    let Some(number) = stage else {
        return match (next.state, workspace.head(task)?) {
            (State::Verified | State::HandedOff, Some(head)) => Ok((task.work_branch(), head)),
            (State::Merged | State::Closed, _) => {
                Err(refused!("there is nothing to hand off: {}", next.reason)
                    .with_hints(next.hints.clone()))
            }
            _ => Err(refusal(next.hints.clone())),
        };
    };
    let progress = task.progress_of(number)?;
    let Some(branch) = progress.branch().filter(|_| !task.is_closed()) else {
        return Err(refusal(next.hints.clone()));
    };
    match repo.branch_head(branch)?.or(progress.done.map(|done| done.head.clone())) {
        Some(head) if task.delivery().is_releasable(&repo.tree_of(&head)?, stage) => {
            Ok((branch, head))
        }
        _ if progress.done.is_some() => Err(refusal(vec![
            task.to(Verb::Run).with(Flag::TaskType, "final-verification").with(Flag::Stage, number),
        ])),
        _ => Err(refusal(next.hints.clone())),
    }
}

fn require_clean(workspace: &Workspace, task: &Task, stage: Option<StageNumber>) -> Result<()> {
    let Some(worktree) = workspace.worktree_of(task, stage)? else { return Ok(()) };
    if worktree.is_combining() {
        return Err(worktree.still_combining().hint(task.to(Verb::Handoff).lead("then")));
    }
    let changes = worktree.changes()?;
    if changes.is_empty() {
        return Ok(());
    }
    let (place, paths) = (worktree.path.display(), changes.all());
    Err(refused!("{place} has changes that would be left out: {}", listed(&paths))
        .hint(worktree.command("stash --include-untracked"))
        .hint(task.to(Verb::Handoff).lead("then"))
        .hint(task.to(Verb::Run).lead("or, to include them, commit them there; then")))
}

fn missing_base(task: &Task, base: &str, remote: &str) -> Error {
    let error = refused!("{remote} has no branch {base} to open a pull request against");
    let error = match task.progress().stacked_on() {
        Some(parent) => error
            .hint(Verb::Handoff.on(parent))
            .hint(task.to(Verb::Update).lead("or if that has been merged")),
        None => error.hint(task.to(Verb::Handoff).flag(Flag::NoPr)),
    };
    error.hint(task.to(Verb::Handoff).flag(Flag::Base).raw("<branch>").lead("or name another"))
}

/// Best first. They follow the project's commit convention, since a squash merge makes a pull
/// request's title a subject.
fn titles(workspace: &Workspace, task: &Task, stage: Option<StageNumber>) -> Vec<String> {
    let plan = task.proposal().map(|proposal| &proposal.value.plan);
    let summary = plan.map_or(task.title(), |plan| &plan.summary).to_owned();
    let whole = Plan { summary, ..Plan::default() };
    let plan = plan.filter(|_| stage.is_some()).unwrap_or(&whole);
    let template = workspace.project.commit_message.as_deref();
    let names = (&task.name, task.ticket().map(ToString::to_string));
    let titles =
        commit_message::subjects(template, names, task.category(), plan, stage.unwrap_or(1));
    // Trackers find a pull request by the key in its title.
    let with_key = |title: String| match task.ticket() {
        Some(key @ Ticket::Key(_)) if !title.contains(&key.key()) => format!("{title} ({key})"),
        _ => title,
    };
    titles.into_iter().map(with_key).collect()
}

/// Notices of a person's commits that `head` lacks: on a finished stage's branch, or where they
/// have taken the task's worktree.
fn left_out(workspace: &Workspace, task: &Task, head: &ObjectId) -> Result<Vec<String>> {
    let mut notices = Vec::new();
    for stage in task.stages() {
        notices.extend(left_out_commits(&workspace.repo, task, &stage, head)?);
    }
    if let Some(worktree) = workspace.worktree_of(task, None)?
        && worktree.branch()?.as_deref() != Some(task.branch())
        && let Ok(other) = worktree.head()
        && !workspace.repo.reaches(head, &other)?
    {
        let place = worktree.path.display();
        notices.push(format!("{place} is not on {}, and its commits are left out.", task.branch()));
    }
    Ok(notices)
}

/// The work is meant for `base` from now on, so `update` follows it and a merge into it is seen.
fn retarget(workspace: &Workspace, task: &Task, head: &ObjectId, base: &str) -> Result<String> {
    let (target, head) = (Some(base.to_owned()), head.clone());
    let event = Event::Rebased { base: workspace.base_of(task, &head)?, head, target };
    Ok(match workspace.store.append(&task.name, event) {
        Ok(_) => format!("{} now has {base} as its target.", task.name),
        Err(error) => format!("{} keeps its target: {error:#}", task.name),
    })
}
