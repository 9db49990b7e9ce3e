//! The commit hooks. They run on every commit, so work of no task must cost next to nothing.

pub(crate) mod editor;

use std::path::Path;
use std::sync::Arc;

use crate::error::Result;
use crate::model::id::StageNumber;
use crate::model::task::Task;
use crate::model::task::commit_gate::judge_commit;
use crate::model::task::trailers::for_commit;
use crate::store::Store;
use crate::sys::git::{Git, Repo, staged_paths};
use crate::worktree::owner_here;

pub fn pre_commit() -> Result<()> {
    let repo = Arc::new(Repo::discover()?);
    let Some((task, stage)) = task_here(&repo)? else { return Ok(()) };
    let merging = repo.admin_dir().join("MERGE_HEAD").exists();
    let earlier = || {
        let since_base =
            ["diff-index", "--cached", "-z", "--name-only", task.base().as_str(), "--"];
        Git::here().args(since_base).paths().unwrap_or_default()
    };
    judge_commit(&task, stage, &staged_paths(merging)?, merging, earlier)?;
    editor::note_that_hooks_run(&repo.admin_dir())
}

/// Adds the trailers that the message lacks. A commit picked from another task names both.
pub fn add_trailers(file: &Path, deferred: impl FnOnce() -> Result<bool>) -> Result<()> {
    let repo = Arc::new(Repo::discover()?);
    let Some((task, stage)) = task_here(&repo)? else { return Ok(()) };
    let message = String::from_utf8_lossy(&fs_err::read(file)?).into_owned();
    let lines = for_commit(&task, stage);
    let hooks_run = editor::do_hooks_run(&repo.admin_dir());
    if message.lines().any(|line| line == lines[0]) || hooks_run && deferred()? {
        return Ok(());
    }
    // `git merge -m` leaves its last line open, and the trailers would then join the subject.
    if !message.ends_with('\n') {
        fs_err::write(file, [fs_err::read(file)?, b"\n".to_vec()].concat())?;
    }
    Git::here()
        .args(["interpret-trailers", "--in-place", "--no-divider", "--where=end"])
        .args(["--if-exists=addIfDifferent", "--if-missing=add"])
        .args(lines.iter().map(|line| format!("--trailer={line}")))
        .arg(file)
        .run()
}

/// The task of this branch, else of this worktree.
fn task_here(repo: &Arc<Repo>) -> Result<Option<(Task, Option<StageNumber>)>> {
    let store = Store::new(Arc::clone(repo));
    let branch = repo.current_branch();
    if let Some(owner) = owner_here(repo) {
        let task = store.load(&owner.task)?;
        let on_own_branch =
            branch.as_deref().filter(|branch| task.branches().any(|own| own == *branch));
        let stage = on_own_branch.map_or(owner.stage, |branch| task.progress().stage_on(branch));
        return Ok(Some((task, stage)));
    }
    let Some(branch) = branch else { return Ok(None) };
    let Some(name) = store.index().owner_of_branch(&branch)? else { return Ok(None) };
    let task = store.load(&name)?;
    let stage = task.progress().stage_on(&branch);
    Ok(Some((task, stage)))
}
