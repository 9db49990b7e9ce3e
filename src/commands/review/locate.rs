//! Finds the commits that a person wants reviewed, their target, and their earlier review.

use std::path::PathBuf;

use crate::error::{Explain, Result, bad_input, refused};
use crate::hint::{Flag, Hint, Verb};
use crate::model::gate::History;
use crate::model::id::ObjectId;
use crate::model::id::refs::{HEADS, branch_of, tracking_prefix, tracking_ref};
use crate::model::record::review::{Reviewed, Target};
use crate::model::task::Task;
use crate::model::text::{did_you_mean, nearest};
use crate::sys::forge::{Forge, Offer};
use crate::sys::git::{Repo, is_valid_branch_name};
use crate::workspace::Workspace;

/// The group of every review's task.
pub(super) const GROUP: &str = "review";

pub enum Wanted {
    /// By default the current branch, against its last target or else the default branch.
    Local {
        revision: Option<String>,
        base: Option<String>,
    },
    PullRequest(u64),
}

pub struct Located {
    pub reviewed: Reviewed,
    pub base: ObjectId,
    pub head: ObjectId,
    pub paths: Vec<PathBuf>,
    pub target: Target,
    /// Of the copy of the target that has come furthest.
    pub target_tip: ObjectId,
    pub offer: Option<(Forge, Offer)>,
    /// The review that this one goes on with.
    pub earlier: Option<Task>,
}

pub(super) fn locate(workspace: &Workspace, wanted: &Wanted) -> Result<Located> {
    let repo = &*workspace.repo;
    let (reviewed, head, named, offer) = match wanted {
        Wanted::PullRequest(number) => {
            let (target, forge, offer) = fetch(repo, *number)?;
            (Reviewed::PullRequest(*number), offer.head.clone(), Some(target), Some((forge, offer)))
        }
        Wanted::Local { revision, base } => {
            let (reviewed, head) = resolve(workspace, revision.as_deref())?;
            let named = base.as_deref().map(|base| named_target(repo, base, &reviewed));
            (reviewed, head, named.transpose()?, None)
        }
    };
    let earlier = earlier(workspace, &reviewed, &head)?;
    let last_target = earlier.as_ref().and_then(Task::submission).map(|it| it.target.clone());
    let is_there = |target: &Target| workspace.tips_of(target).is_ok_and(|tips| !tips.is_empty());
    let target = match named.or(last_target.filter(is_there)) {
        Some(target) => target,
        None => named_target(repo, &trunk(repo, &reviewed)?, &reviewed)?,
    };
    let tips = workspace.tips_of(&target)?;
    let Some((base, target_tip)) = fork(repo, &tips, &head)?.zip(furthest(repo, tips)?) else {
        let error = bad_input!("{reviewed} shares no history with {}", target.branch);
        return Err(match repo.shallow_commits()?.is_empty() {
            true => error.hint(other_base(&reviewed)),
            false => error.hint("this clone is shallow: git fetch --unshallow"),
        });
    };
    let paths = repo.trees().changed_paths(&base, &head)?;
    if paths.is_empty() {
        let target = &target.branch;
        let error = bad_input!("there is nothing to review: {reviewed} adds no change to {target}");
        return Err(match offer {
            Some(_) => error,
            None => error
                .hint("commit your work first, or name its branch")
                .hint(other_base(&reviewed).lead("or name another target")),
        });
    }
    Ok(Located { reviewed, base, head, paths, target, target_tip, offer, earlier })
}

fn resolve(workspace: &Workspace, revision: Option<&str>) -> Result<(Reviewed, ObjectId)> {
    let repo = &workspace.repo;
    let named = revision.filter(|name| !["HEAD", "@"].contains(name)).map(str::to_owned);
    let name = named.or(repo.current_branch()).unwrap_or("HEAD".to_owned());
    let branch = name.strip_prefix(HEADS).unwrap_or(&name);
    // A tag of the same name would win a plain look-up.
    if is_valid_branch_name(branch)
        && let Some(head) = repo.branch_head(branch)?
    {
        if let Some(owner) = workspace.store.index().owner_of_branch(branch)? {
            return Err(refused!(
                "{branch} belongs to the task {owner}, which gives it its verdict"
            )
            .hint(Verb::Run.on(owner)));
        }
        return Ok((Reviewed::Branch(branch.to_owned()), head));
    }
    let remotes = repo.remotes().names()?;
    let on_remote = remotes.iter().map(|remote| format!("{remote}/{name}"));
    let mut spellings = [name.clone()].into_iter().chain(on_remote);
    let Some((head, name)) = spellings.find_map(|it| Some((repo.resolve_commit(&it)?, it))) else {
        let branches = repo.branches_under(HEADS)?;
        let guess = did_you_mean(nearest(&name, branches.iter().map(|(name, _)| name.as_str())));
        let error = bad_input!("{name} names no branch and no commit{guess}");
        return Err(match name.trim_start_matches('#').parse::<u64>() {
            Ok(number) => error.hint(Reviewed::PullRequest(number).again()),
            Err(_) => error.hint("git branch --all"),
        });
    };
    // `HEAD~2` would mean another commit the next time.
    let is_lasting = name != "HEAD" && is_valid_branch_name(&name);
    Ok((Reviewed::Revision(if is_lasting { name } else { head.short().to_owned() }), head))
}

fn trunk(repo: &Repo, reviewed: &Reviewed) -> Result<String> {
    let source = repo.remotes().source(None)?;
    let there = source.and_then(|remote| repo.remotes().default_branch(&remote));
    there.or(repo.trunk()?).ok_or_else(|| {
        bad_input!("it is not clear which branch {reviewed} is meant for")
            .hint(other_base(reviewed))
    })
}

/// `name` is a branch, or a remote's branch such as `origin/main`.
fn named_target(repo: &Repo, name: &str, reviewed: &Reviewed) -> Result<Target> {
    let unknown =
        || bad_input!("there is no branch {name} to review against").hint("git branch --all");
    if !is_valid_branch_name(name) {
        return Err(unknown());
    }
    let (remotes, full) = (repo.remotes().names()?, format!("refs/remotes/{name}"));
    let is_local = repo.branch_head(name)?.is_some();
    if !is_local && repo.reference(&full)?.is_some() {
        let branch = branch_of(&full, &remotes).ok_or_else(unknown)?.to_owned();
        let remote = remotes.into_iter().find(|it| full.starts_with(&tracking_prefix(it)));
        return Ok(Target { branch, remote, is_local_too: false });
    }
    let has_it =
        |remote: &String| repo.reference(&tracking_ref(remote, name)).is_ok_and(|it| it.is_some());
    let remote = repo.remotes().source(Some(name))?.filter(has_it);
    // On the default branch itself, the work is what the remote lacks.
    let is_itself = *reviewed == Reviewed::Branch(name.to_owned());
    let is_local_too = is_local && !(is_itself && remote.is_some());
    if remote.is_none() && !is_local_too {
        return Err(unknown());
    }
    Ok(Target { branch: name.to_owned(), remote, is_local_too })
}

fn other_base(reviewed: &Reviewed) -> Hint {
    reviewed.again().flag(Flag::Base).raw("<branch>")
}

/// Asks the forge what the pull request offers, and fetches that commit and its target.
fn fetch(repo: &Repo, number: u64) -> Result<(Target, Forge, Offer)> {
    let remote = repo.remotes().source(None)?.ok_or_else(|| {
        bad_input!("it is not clear which remote has the pull request").hint("git remote -v")
    })?;
    let forge = forge_of(repo, &remote)?;
    let offer = forge.offer(number)?;
    if repo.remotes().fetch_branches(&remote, &[&offer.base])?.tips.is_empty() {
        return Err(refused!(
            "{remote} has no branch {}, which the pull request is for",
            offer.base
        ));
    }
    if !repo.has_commit(&offer.head) {
        repo.remotes().fetch_commits(&remote, &offer.reference)?;
    }
    if !repo.has_commit(&offer.head) {
        return Err(refused!("pull request {number} changed while it was fetched")
            .hint(Reviewed::PullRequest(number).again()));
    }
    let target = Target { branch: offer.base.clone(), remote: Some(remote), is_local_too: false };
    Ok((target, forge, offer))
}

fn forge_of(repo: &Repo, remote: &str) -> Result<Forge> {
    let urls = repo.remotes().urls(remote);
    urls.iter().find_map(|url| Forge::for_remote(repo.directory(), url)).ok_or_else(|| {
        bad_input!("no installed `gh` or `glab` serves the remote {remote}")
            .hint("install the one for its host and log in, or fetch the branch and name it")
    })
}

/// This clone's newest review of `reviewed`, unless the name now stands for other work.
fn earlier(workspace: &Workspace, reviewed: &Reviewed, head: &ObjectId) -> Result<Option<Task>> {
    let Workspace { repo, store, .. } = workspace;
    let here = store.local.clone_id()?;
    let of_group = store.tips()?.into_iter().filter(|(name, _)| name.group() == GROUP);
    let tasks = of_group.filter_map(|(name, tip)| store.load_at(&name, &tip).ok());
    let own = tasks.filter(|task| {
        task.reviewed() == Some(reviewed) && task.origin().entry.record.clone == here
    });
    let newest = own.max_by_key(|task| task.origin().entry.record.at);
    let Some(task) = newest.filter(|task| !task.is_closed()) else { return Ok(None) };
    let Some(last) = task.submission().filter(|last| last.head != *head) else {
        return Ok(Some(task));
    };
    let tips = workspace.target_tips(&task)?;
    let base = fork(repo, &tips, head)?.unwrap_or(last.base.clone());
    let (then, now) = (
        repo.trees().changed_paths(&last.base, &last.head)?,
        repo.trees().changed_paths(&base, head)?,
    );
    let is_same_work = !workspace.has_landed(&task, &last.head)?
        && (repo.reaches(head, &last.head)? || now.iter().any(|path| then.contains(path)));
    Ok(is_same_work.then_some(task))
}

/// The newest commit that `head` shares with any of `tips`.
pub(super) fn fork(repo: &Repo, tips: &[ObjectId], head: &ObjectId) -> Result<Option<ObjectId>> {
    let forks: Result<Vec<_>> = tips.iter().map(|tip| repo.merge_base(head, tip)).collect();
    furthest(repo, forks?.into_iter().flatten().collect())
}

/// The first, unless a later one builds on it.
fn furthest(repo: &Repo, commits: Vec<ObjectId>) -> Result<Option<ObjectId>> {
    commits.into_iter().try_fold(None, |best, commit| match best {
        Some(best) if !repo.reaches(&commit, &best)? => Ok(Some(best)),
        _ => Ok(Some(commit)),
    })
}
