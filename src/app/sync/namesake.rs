//! Two clones have each created a task of one name. Records name their task, so neither can be
//! renamed: the one that was published first keeps the name.

use super::exchange::Exchange;
use crate::domain::error::{Error, Result};
use crate::domain::id::{ObjectId, TaskName};
use crate::domain::refs::saved_ref;
use crate::domain::text::{excerpt, shell_word};
use crate::store::Book;
use crate::store::locks::Slot;
use crate::workspace::Workspace;

pub(super) fn report(workspace: &Workspace, book: &Book, theirs: &ObjectId, remote: &str) -> Error {
    let name = book.owner();
    let other = workspace.store.load_at(&name, theirs).map(|task| {
        let by = excerpt(&task.origin().entry.record.by, 80);
        format!(": {:?}, by {by}", excerpt(task.title(), 60))
    });
    Error::failed(format!("{remote} has another task of this name{}", other.unwrap_or_default()))
        .hint(format!("git okstra sync {} --take-theirs {name}", shell_word(remote)))
        .hint(format!(
            "before that, to go on with yours: git okstra brief {name} | git okstra new {name}-2 --task-brief -"
        ))
}

/// Gives `name` to the remote's task. Returns the refs that keep our records and our work.
pub fn take_theirs(
    workspace: &Workspace,
    remote: Option<&str>,
    name: &TaskName,
) -> Result<Vec<String>> {
    let Workspace { repo, store, .. } = workspace;
    let exchange = Exchange::open(workspace, remote)?;
    let ours = store.load(name)?;
    let tip = exchange.published.get(&Book::Task(name.clone()).reference());
    let theirs = tip.map(|tip| store.load_at(name, tip)).transpose()?;
    let differs = theirs.is_some_and(|theirs| theirs.origin().entry.id != ours.origin().entry.id);
    let Some(tip) = tip.filter(|_| differs) else {
        return Err(Error::bad_input(format!("the remote has no other task named {name}"))
            .hint("git okstra sync"));
    };
    let _lock = store.lock(name, Slot::Task)?;
    // Both tasks have the same branch names, so work left on ours would pass for theirs.
    let mut in_use = workspace.worktrees()?.all()?.iter().any(|each| each.owner.task == *name);
    for branch in ours.branches() {
        in_use |= !repo.checkouts_of(branch)?.is_empty();
    }
    if in_use {
        return Err(Error::refused(format!("your {name} still has a worktree on its branch"))
            .hint(format!("{} --force", ours.command("clean"))));
    }
    let mut saved = Vec::new();
    for branch in ours.branches() {
        let Some(head) = repo.branch_head(branch)? else { continue };
        if head != *ours.base() {
            let reference = saved_ref(name, &format!("namesake-{}", head.short()));
            store.set_ref(&reference, &head)?;
            saved.push(reference);
        }
        repo.delete_branch(branch, &head)?;
    }
    saved.push(store.replace(name, tip)?);
    saved.dedup();
    Ok(saved)
}
