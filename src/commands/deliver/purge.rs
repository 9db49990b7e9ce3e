//! `hooks uninstall --purge`: takes the tool out of a repository. What may be a person's work
//! stays, or is moved to a place that is named to them.

use std::path::{Path, PathBuf};

use fs_err as fs;
use itertools::Itertools;

use super::clean::{Cleaned, Saved, clean, is_kept_elsewhere};
use crate::error::{Context, Explain, Result, refused};
use crate::hint::{Flag, Hint, Verb};
use crate::hooks;
use crate::model::id::ObjectId;
use crate::model::id::refs::{SAVED, saved_ref};
use crate::model::task::Task;
use crate::model::text::{listing, shell_path, shell_word};
use crate::store::{Chain, KEEP, NOTES};
use crate::sys::files::{delete_file, delete_folder, entries};
use crate::workspace::Workspace;
use crate::worktree::{KEPT, Worktree, real_path};

/// What a purge would do.
pub struct Belongings {
    /// Each with whether it holds work that would be saved first.
    pub worktrees: Vec<(Worktree, bool)>,
    pub branches: Vec<String>,
    /// Those whose work exists nowhere else.
    pub staying_branches: Vec<String>,
    pub tasks: usize,
    pub refs: usize,
    pub folders: Vec<PathBuf>,
}

/// What a purge has done.
#[derive(Default)]
pub struct Purged {
    pub cleaned: Vec<Cleaned>,
    pub hooks: Vec<String>,
    /// All that is left, each with a command that shows it or brings it back.
    pub left: Vec<Saved>,
}

/// Refuses while a purge would disturb somebody.
pub fn survey(workspace: &Workspace) -> Result<Belongings> {
    let Workspace { repo, store, .. } = workspace;
    let taken = store.locks().taken();
    if !taken.is_empty() {
        let error = refused!("tasks are running or queued: {}", listing(&taken));
        return Err(error.hint(Verb::Stop.bare().flag(Flag::All)));
    }
    let mut worktrees = Vec::new();
    for worktree in workspace.worktrees()?.all()? {
        if Some(&*worktree.path) == repo.checkout() {
            let away = Hint::shell(format!("cd {} && ", shell_path(workspace.directory())));
            let again = away.and(Verb::HooksUninstall.bare()).flag(Flag::Purge);
            return Err(refused!("you are in a worktree that would be removed").hint(again));
        }
        let has_work = worktree.holds_unsaved_work().unwrap_or(true);
        worktrees.push((worktree, has_work));
    }
    let (mut branches, mut staying_branches) = (Vec::new(), Vec::new());
    for task in readable_tasks(workspace)? {
        for branch in task.branches() {
            let Some(tip) = repo.branch_head(branch)? else { continue };
            let is_spare = is_kept_elsewhere(workspace, &task, branch, &tip)?;
            if is_spare { &mut branches } else { &mut staying_branches }.push(branch.to_owned());
        }
    }
    let mut folders = vec![workspace.worktrees_root()?, workspace.caches()?, store.local.path("")];
    folders.retain(|folder| folder.exists());
    let (tasks, refs) = (store.tips()?.len(), own_refs(workspace)?.len());
    Ok(Belongings { worktrees, branches, staying_branches, tasks, refs, folders })
}

/// Worktrees go first. If one must stay, so does all the rest, and the purge can be repeated.
/// `purged` holds what was done, also after an error.
pub fn purge(workspace: &Workspace, purged: &mut Purged) -> Result<()> {
    let (store, mut cleaned) = (&workspace.store, Cleaned::default());
    let removed = survey(workspace)?
        .worktrees
        .iter()
        .try_for_each(|(worktree, _)| cleaned.remove_worktree(workspace, worktree, true));
    purged.cleaned.push(cleaned);
    removed.context("the hooks and the records stay, since a worktree cannot be removed")?;
    let mut branches = Vec::new();
    for task in readable_tasks(workspace)? {
        let work = work_of(workspace, &task)?;
        purged.cleaned.push(clean(workspace, &task, false)?);
        work.iter().try_for_each(|commit| rescue(workspace, &task, commit))?;
        store.journal().release_trees(&task.name)?;
        let stays = |it: &&str| workspace.repo.branch_head(it).is_ok_and(|tip| tip.is_some());
        branches.extend(task.branches().filter(stays).map(str::to_owned));
    }
    let shelf = workspace.repo.common_dir().join(KEPT);
    let bundle = bundle_records(workspace, &shelf)?;
    keep_drafts(workspace, &shelf)?;
    let (root, caches) = (workspace.worktrees_root()?, workspace.caches()?);
    purged.hooks = hooks::uninstall(&workspace.repo)?;
    own_refs(workspace)?.iter().try_for_each(|name| store.delete_ref(name))?;
    clear_root(&root)?;
    delete_folder(&caches)?;
    delete_folder(&store.local.path(""))?;
    workspace.unregister();

    let mut leave =
        |what: &str, restore: String| purged.left.push(Saved { what: what.to_owned(), restore });
    if !branches.is_empty() {
        let names = branches.iter().map(|branch| shell_word(branch)).join(" ");
        leave("branches with work that is nowhere else", format!("git branch -v --list {names}"));
    }
    if !workspace.repo.references(SAVED)?.is_empty() {
        leave("work that was saved from worktrees", format!("git for-each-ref {SAVED}"));
    }
    if let Some(bundle) = bundle {
        let fetch = format!("git fetch {} 'refs/*:refs/*'", shell_path(&bundle));
        leave("a copy of the records, with your briefs, plans and notes", fetch);
    }
    let submodules = workspace.repo.common_dir().join("okstra-submodules");
    for (what, folder) in [
        ("files that git does not look after", shelf),
        ("submodules with commits of their own", submodules),
        ("files that are in no worktree", root),
    ] {
        let is_news = |path: PathBuf| path.extension().is_none_or(|ending| ending != "bundle");
        if entries(&folder).any(is_news) {
            leave(what, format!("ls -A {}", shell_path(&folder)));
        }
    }
    Ok(())
}

/// Whether another repository on this machine has worktrees, or has had some.
pub fn has_other_users(workspace: &Workspace) -> Result<bool> {
    let root = real_path(&workspace.worktrees_root()?);
    let mut others = root.parent().into_iter().flat_map(entries);
    Ok(others.any(|other| other != root && !is_hidden(&other)))
}

fn readable_tasks(workspace: &Workspace) -> Result<Vec<Task>> {
    let (store, tips) = (&workspace.store, workspace.store.tips()?);
    Ok(tips.iter().filter_map(|(name, tip)| store.load_at(name, tip).ok()).collect())
}

/// All but the saved work.
fn own_refs(workspace: &Workspace) -> Result<Vec<String>> {
    let all = workspace.repo.references("refs/okstra/")?.into_iter().map(|(name, _)| name);
    let notes = workspace.repo.reference(NOTES)?.map(|_| NOTES.to_owned());
    // Without its task, nobody can say whether such a ref is all that holds a commit.
    let tips = workspace.store.tips()?.into_iter();
    let unreadable = tips.filter(|(name, tip)| workspace.store.load_at(name, tip).is_err());
    let staying = unreadable.map(|(name, _)| format!("{KEEP}{name}/")).chain([SAVED.to_owned()]);
    let staying = staying.collect_vec();
    Ok(all.filter(|name| !staying.iter().any(|it| name.starts_with(it))).chain(notes).collect())
}

/// The commits with which an unmerged task would go on, even if its branches were deleted.
fn work_of(workspace: &Workspace, task: &Task) -> Result<Vec<ObjectId>> {
    if task.reviewed().is_some() || workspace.facts(task)?.landed {
        return Ok(Vec::new());
    }
    let integrated = task.progress().integrated();
    let apart = task.stages().into_iter().filter(|stage| !integrated.contains(&stage.number));
    let attempts = apart.filter_map(|stage| Some(stage.last_attempt?.head.clone()));
    let commits = workspace.head(task)?.into_iter().chain(attempts);
    Ok(commits.filter(|commit| workspace.repo.has_commit(commit)).collect())
}

/// Saves `commit`, if only refs that are about to go hold it.
fn rescue(workspace: &Workspace, task: &Task, commit: &ObjectId) -> Result<()> {
    let list = ["for-each-ref", "--count=1", "--contains", commit.as_str()];
    let places = ["refs/heads", "refs/remotes", "refs/tags", SAVED];
    if !workspace.repo.git().args(list).args(places).text()?.is_empty() {
        return Ok(());
    }
    workspace.store.set_ref(&saved_ref(&task.name, &format!("commit-{}", commit.short())), commit)
}

/// Records hold a person's own words. They rest on no commit of the project, so the file is small.
fn bundle_records(workspace: &Workspace, shelf: &Path) -> Result<Option<PathBuf>> {
    let is_record = |name: &String| Chain::at(name).is_some() || name == NOTES;
    let refs = own_refs(workspace)?.into_iter().filter(is_record).collect_vec();
    if refs.is_empty() {
        return Ok(None);
    }
    fs::create_dir_all(shelf)?;
    let path = shelf.join(format!("records-{}.bundle", chrono::Utc::now().format("%Y%m%d-%H%M%S")));
    let git = workspace.repo.git().args(["bundle", "create", "-q"]).arg(&path).arg("--stdin");
    git.input(refs.join("\n") + "\n").run().context("cannot make a copy of the records")?;
    Ok(Some(path))
}

/// Texts that a person wrote in an editor, and that a command then refused.
fn keep_drafts(workspace: &Workspace, shelf: &Path) -> Result<()> {
    for draft in entries(workspace.store.local.path("edits")) {
        let name = draft.file_name().unwrap_or_default().to_string_lossy();
        fs::create_dir_all(shelf)?;
        fs::rename(&draft, shelf.join(format!("draft{name}")))?;
    }
    Ok(())
}

/// The hidden entries are the tool's rooms and locks, and the links stand beside its worktrees.
/// Any other file is not known to be its own.
fn clear_root(root: &Path) -> Result<()> {
    for entry in entries(root).filter(|entry| is_hidden(entry) || entry.is_symlink()) {
        if entry.is_dir() { delete_folder(&entry)? } else { delete_file(&entry)? }
    }
    for entry in walkdir::WalkDir::new(root).max_depth(3).contents_first(true).into_iter().flatten()
    {
        if entry.depth() > 0 && entry.path_is_symlink() {
            delete_file(entry.path())?;
        }
        // Only an empty folder goes.
        fs::remove_dir(entry.path()).ok();
    }
    Ok(())
}

fn is_hidden(path: &Path) -> bool {
    path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."))
}
