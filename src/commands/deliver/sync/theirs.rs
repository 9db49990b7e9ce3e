//! `sync --take-theirs`: replaces a local task with the remote's task of the same name.

use super::exchange::Exchange;
use crate::error::{Explain, Result, bad_input, refused};
use crate::hint::{Flag, Verb};
use crate::model::id::TaskName;
use crate::model::id::refs::saved_ref;
use crate::store::Chain;
use crate::store::locks::Slot;
use crate::workspace::Workspace;

/// Gives `name` to the remote's task. Returns the refs that keep our records and our work.
pub fn take_theirs(
    workspace: &Workspace,
    remote: Option<&str>,
    name: &TaskName,
) -> Result<Vec<String>> {
    let Workspace { repo, store, .. } = workspace;
    let exchange = Exchange::open(workspace, remote)?;
    let ours = store.load(name)?;
    let tip = exchange.published.get(&Chain::Task(name.clone()).reference());
    let theirs = tip.map(|tip| store.load_at(name, tip)).transpose()?;
    let differs = theirs.is_some_and(|theirs| theirs.origin().entry.id != ours.origin().entry.id);
    let Some(tip) = tip.filter(|_| differs) else {
        return Err(bad_input!("the remote has no other task named {name}").hint(Verb::Sync.bare()));
    };
    let _lock = store.locks().take(name, Slot::Task)?;
    // Both tasks use the same branch names, so local work could be mistaken for the remote's.
    let mut in_use = workspace.worktrees()?.all()?.iter().any(|each| each.owner.task == *name);
    for branch in ours.branches() {
        in_use |= !repo.checkouts().of_branch(branch)?.is_empty();
    }
    if in_use {
        return Err(refused!("your {name} still has a worktree on its branch")
            .hint(ours.to(Verb::Clean).flag(Flag::Force)));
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
    saved.push(store.chains().replace(name, tip)?);
    saved.dedup();
    Ok(saved)
}
