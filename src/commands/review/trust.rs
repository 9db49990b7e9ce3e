//! Which commands judge the work, and how much its code may reach while they run.

use std::path::{Path, PathBuf};
use std::slice::from_ref;

use super::locate::{Located, fork};
use crate::config::{Project, project};
use crate::error::{Explain, Result, refused};
use crate::hint::{Flag, Verb};
use crate::model::gate::{Commit, History, task_trailers};
use crate::model::id::{Digest, ObjectId};
use crate::model::task::Task;
use crate::model::text::listing;
use crate::model::verdict::check::ProjectCommands;
use crate::sys::git::Repo;
use crate::view::spelling::spell;
use crate::workspace::Workspace;
use crate::worktree::{INCLUDE_FILE, included};

/// Gives `workspace` the target's project file, or the checkout's if the user has edited that.
/// The checkout may be on the reviewed branch, or on another that is no more to be trusted.
pub(super) fn settle_project(
    workspace: &mut Workspace,
    located: &Located,
) -> Result<Option<String>> {
    let (repo, target) = (&*workspace.repo, &located.target.branch);
    let is_changed = touches_project(&located.paths);
    let is_users_own = workspace.has_project_file() && {
        let here = workspace.checkout.as_deref().map(Repo::open).transpose()?;
        let here = here.and_then(|checkout| checkout.resolve_commit("HEAD"));
        let is_as_at = |commit: &ObjectId| match project_at(repo, commit, target) {
            Ok(committed) => committed.as_ref() == Some(&workspace.project),
            Err(_) => workspace.project_fault.is_some(),
        };
        let is_copied = here.iter().chain(is_changed.then_some(&located.head)).any(is_as_at);
        !is_copied && here.map_or(Ok(true), |here| is_as_on_target(workspace, located, &here))?
    };
    let fault = workspace.project_fault.take();
    if is_users_own {
        return fault.map_or(Ok(None), Err);
    }
    let committed = project_at(&workspace.repo, &located.target_tip, target)?;
    let notice = match (&committed, is_changed) {
        (Some(_), true) => Some(format!("The commands are those of the project file on {target}.")),
        (Some(_), false) => None,
        (None, true) => Some(format!(
            "{target} has no project file, and a branch's own commands are never run."
        )),
        (None, false) => {
            Some(format!("There is no project file to name checks: {}", spell(&Verb::Init.bare())))
        }
    };
    workspace.project = committed.unwrap_or_default();
    Ok(notice)
}

/// Whether `commit` has left the project file as the target had it.
fn is_as_on_target(workspace: &Workspace, located: &Located, commit: &ObjectId) -> Result<bool> {
    let mut tips = workspace.tips_of(&located.target)?;
    if located.offer.is_some() {
        tips.extend(workspace.repo.branch_head(&located.target.branch)?);
    }
    let Some(base) = fork(&workspace.repo, &tips, commit)? else { return Ok(false) };
    Ok(!touches_project(&workspace.repo.trees().changed_paths(&base, commit)?))
}

/// A link in place of its folder counts, and so does any letter case.
fn touches_project(paths: &[PathBuf]) -> bool {
    let lower = paths.iter().map(|path| path.to_string_lossy().to_lowercase());
    { lower }.any(|path| Path::new(project::PATH).starts_with(path))
}

fn project_at(repo: &Repo, commit: &ObjectId, branch: &str) -> Result<Option<Project>> {
    let origin = format!("{} on {branch}", project::PATH);
    let bytes = repo.trees().file_at(commit, project::PATH)?;
    bytes.map(|bytes| Project::parse(&encoding_rs::UTF_8.decode(&bytes).0, &origin)).transpose()
}

/// Whether each commit was made in this clone, by the user or a task of theirs, or the user has vouched for it. An author's name proves
/// nothing by itself, since anyone can write any.
pub fn is_trusted(
    workspace: &Workspace,
    (base, head): (&ObjectId, &ObjectId),
    vouches: bool,
) -> Result<bool> {
    let Workspace { repo, store, .. } = workspace;
    let mark = |commit: &ObjectId| Digest::of_value(&("trusted", commit));
    let commits = repo.range(from_ref(head), from_ref(base))?;
    if vouches {
        return commits
            .iter()
            .try_for_each(|it| store.local.mark_read(&mark(&it.id)))
            .map(|()| true);
    }
    let own = repo.commits_made_here(store.identity())?;
    let here = store.local.clone_id()?;
    let is_an_executors = |commit: &Commit| {
        let mut tasks =
            task_trailers(&commit.message).into_iter().filter_map(|name| store.load(&name).ok());
        tasks.any(|task| {
            let ends = task.runs().ends().filter(|end| end.entry.record.clone == here);
            ends.filter_map(|end| end.value.attempt())
                .any(|it| it.own_commit && it.head == commit.id)
        })
    };
    let is_own = |it: &Commit| own.contains(&it.id) || is_an_executors(it);
    Ok(commits.iter().all(|it| is_own(it) || store.local.is_read(&mark(&it.id))))
}

/// A task that builds on a reviewed branch gives its code all that the user's own gets.
pub fn require_trusted(workspace: &Workspace, review: &Task) -> Result<()> {
    let branch = review.reviewed().and_then(|reviewed| reviewed.branch());
    let Some((branch, head)) = branch.zip(workspace.head(review)?) else { return Ok(()) };
    if is_trusted(workspace, (&workspace.base_of(review, &head)?, &head), false)? {
        return Ok(());
    }
    Err(refused!("{branch} has commits that you did not make in this clone, and a fix would run them as your own")
        .hint(review.to(Verb::Run).flag(Flag::Trust).lead("once you have read them")))
}

/// The project's commands as they may run on this work, and notices of what is withheld from it.
pub(super) fn commands(
    workspace: &Workspace,
    located: &Located,
    is_trusted: bool,
    vouches: bool,
) -> Result<(ProjectCommands, Option<String>)> {
    let mut commands = workspace.project.commands();
    let trust = located.reviewed.again().flag(Flag::Trust);
    if !is_trusted && let Some(danger) = danger(workspace, located)? {
        let (reviewed, base, head) =
            (&located.reviewed, located.base.short(), located.head.short());
        return Err(refused!(
            "{reviewed} has commits that you did not make in this clone, and {danger}"
        )
        .hint(format!("read them: git diff {base}..{head}"))
        .hint(trust.lead("then, if you trust them")));
    }
    if vouches {
        workspace.agree_to(&commands)?;
    }
    let mut withheld = Vec::new();
    if !is_trusted || !workspace.has_agreed_to(&commands) {
        for check in commands.checks.iter_mut().filter(|check| check.unconfined) {
            check.unconfined = false;
            withheld.push(format!("`{}` ran in the sandbox", check.label));
        }
    }
    if !is_trusted {
        if !std::mem::take(&mut commands.keep).is_empty() {
            withheld.push("no build folder was kept".to_owned());
        }
        if workspace.linked_neighbours()?.next().is_some() {
            withheld.push("the folders beside the repository were not linked".to_owned());
        }
        if !workspace.checkout.as_deref().map_or(Ok(Vec::new()), included)?.is_empty() {
            withheld.push(format!("the files of {INCLUDE_FILE} were not copied"));
        }
    }
    let why = match is_trusted {
        true => "You have not agreed to the project's commands",
        false => "Not every commit was made by you in this clone",
    };
    let notice = (!withheld.is_empty())
        .then(|| format!("{why}, so {}. To lift that: {}", listing(withheld), spell(&trust)));
    Ok((commands, notice))
}

/// Why a stranger's code could not be kept from what is private, if it could not.
fn danger(workspace: &Workspace, located: &Located) -> Result<Option<&'static str>> {
    const SUBMODULE: u32 = 0o160000;
    let entries = workspace.repo.trees().changed_entries(&located.base, &located.head)?;
    let changes_submodules = entries.iter().any(|entry| {
        entry.modes[1] == SUBMODULE || entry.path.as_os_str().eq_ignore_ascii_case(".gitmodules")
    });
    Ok(if !workspace.settings.sandbox.enabled {
        Some("with the sandbox off their code would run with all your rights")
    } else if changes_submodules {
        Some("it changes submodules, which git would fetch with your credentials")
    } else if workspace.repo.git().config()?.has_filter() {
        Some("their code could read the keys of your git filters, and what those decrypt")
    } else {
        None
    })
}
