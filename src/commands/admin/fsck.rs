//! `fsck`: checks the records, and rebuilds the data that is derived from them.

use std::collections::BTreeMap;

use itertools::Itertools;
use serde::Serialize;

use crate::engine::write_notes;
use crate::error::{Error, Explain, Result};
use crate::hint::{Flag, Hint, Verb};
use crate::model::id::ObjectId;
use crate::model::task::Task;
use crate::model::text::count;
use crate::store::{Chain, Store, TASKS};
use crate::sys::git::lock_in_use;
use crate::view::spelling::{self, spell};
use crate::workspace::Workspace;

#[derive(Debug, Default, Serialize)]
pub struct Checked {
    pub tasks: usize,
    pub problems: Vec<Damage>,
    /// Findings that are worth telling, but are not damage to this clone's store.
    pub notices: Vec<String>,
}

#[derive(Debug, Serialize)]
pub struct Damage {
    pub problem: String,
    pub repaired: bool,
    #[serde(serialize_with = "spelling::optional")]
    pub next: Option<Hint>,
}

struct Checker<'a> {
    workspace: &'a Workspace,
    repair: bool,
    checked: Checked,
}

pub fn fsck(workspace: &Workspace, repair: bool) -> Result<Checked> {
    let store = &workspace.store;
    let mut checker = Checker { workspace, repair, checked: Checked::default() };
    if repair {
        store.clear_caches()?;
    }
    // Any command that met a stale lock would clear it, so it is no fault of the store.
    for lock in store.clear_stale_locks()? {
        checker.remark(&lock_in_use(&lock));
    }
    checker.check_records()?;
    for (name, tip) in store.tips()? {
        checker.checked.tasks += 1;
        if let Ok(task) = store.load_at(&name, &tip) {
            checker.check_derived(&task)?;
        }
    }
    let worktrees = workspace.worktrees()?;
    for worktree in worktrees.all()? {
        if worktree.is_present() && !worktree.is_linked() {
            let problem =
                format!("{} has lost its link to the repository", worktree.path.display());
            checker.found(problem, || worktrees.relink());
        }
    }
    Ok(checker.checked)
}

impl Checker<'_> {
    fn check_records(&mut self) -> Result<()> {
        let Workspace { repo, store, .. } = self.workspace;
        let mut copies = BTreeMap::<Chain, Vec<(String, ObjectId)>>::new();
        for remote in repo.remotes().names()? {
            for (chain, tip) in store.published(&remote)?.chains() {
                copies.entry(chain).or_default().push((remote.clone(), tip.clone()));
            }
        }
        for (chain, tip) in store.chains().all()? {
            let fetched = copies.remove(&chain).unwrap_or_default();
            let others = Vec::from_iter(fetched.iter().map(|(_, tip)| tip.clone()));
            if let Err(error) = store.chains().validate(&chain, &tip) {
                self.found(format!("{chain} is unreadable: {error:#}"), || {
                    store.chains().salvage(&chain, &others)
                });
                continue;
            }
            for (remote, theirs) in fetched {
                if !repo.reaches(&tip, &theirs).unwrap_or(false) {
                    self.check_copy(&chain, &remote, &theirs);
                }
            }
        }
        for (chain, fetched) in copies {
            fetched.iter().for_each(|(remote, theirs)| self.check_copy(&chain, remote, theirs));
        }
        for (name, _) in
            repo.references(TASKS)?.iter().filter(|(name, _)| Chain::at(name).is_none())
        {
            self.checked.notices.push(format!("{name} is not the name of a task, and is ignored"));
        }
        Ok(())
    }

    /// The next `sync` publishes a repaired copy.
    fn check_copy(&mut self, chain: &Chain, remote: &str, theirs: &ObjectId) {
        let store = &self.workspace.store;
        if let Err(error) = store.chains().validate(chain, theirs) {
            self.found(format!("the copy of {chain} in {remote} is unreadable: {error:#}"), || {
                store.chains().salvage(chain, std::slice::from_ref(theirs))
            });
            if let Some(problem) = self.checked.problems.last_mut().filter(|it| it.repaired) {
                problem.next = Some(Verb::Sync.bare().arg(remote));
            }
        }
    }

    fn check_derived(&mut self, task: &Task) -> Result<()> {
        let (Workspace { repo, store, .. }, name) = (self.workspace, &task.name);
        // Records from another clone may have arrived without their commits and notes.
        let here = store.local.clone_id()?;
        let records = task.ledger.entries().iter().map(|entry| &entry.record);
        let own = records.filter(|record| record.clone == here);
        let named_here = Vec::from_iter(own.flat_map(|record| record.event.commits()));
        if let Err(error) = self.workspace.require_commits(task) {
            self.remark(&error);
        }
        for (reference, commit) in Store::keep_refs(&Chain::Task(name.clone()), &task.ledger) {
            if !repo.has_commit(&commit) {
                self.checked.problems.extend(named_here.contains(&&commit).then(|| Damage {
                    problem: format!("{name} names the commit {}, which is lost", commit.short()),
                    repaired: false,
                    next: Some(Verb::Sync.bare()),
                }));
            } else if repo.reference(&reference)?.as_ref() != Some(&commit) {
                let problem = format!("no ref keeps the commit {} of {name}", commit.short());
                self.found(problem, || store.set_ref(&reference, &commit));
            }
        }
        let stages = task.stages();
        let finished = stages.iter().filter_map(|stage| stage.done);
        let mut finished = finished.filter(|done| done.entry.record.clone == here);
        if finished.any(|done| {
            done.head != done.start && repo.has_commit(&done.head) && !store.notes().has(&done.head)
        }) {
            let workspace = self.workspace;
            self.found(format!("commits of {name} lack their notes"), || {
                write_notes(workspace, task)
            });
        }
        let void = task.ledger.entries().iter().filter(|entry| task.ledger.is_void(entry)).count();
        if void > 0 {
            let decisions = count(void, "decision");
            self.checked.notices.push(format!("{name} has {decisions} that no allowed key signed"));
        }
        Ok(())
    }

    fn remark(&mut self, error: &Error) {
        let hints = error.hints().iter().map(spell).join("; ");
        self.checked.notices.push(format!("{error:#}; {hints}"));
    }

    fn found(&mut self, mut problem: String, repair: impl FnOnce() -> Result<()>) {
        let (repaired, next) = match self.repair.then(repair) {
            None => (false, Some(Verb::Fsck.bare().flag(Flag::Repair))),
            Some(Ok(())) => (true, None),
            Some(Err(error)) => {
                if !problem.ends_with(&error.message()) {
                    problem += &format!("; it cannot be repaired: {error:#}");
                }
                (false, error.hints().into_iter().next())
            }
        };
        self.checked.problems.push(Damage { problem, repaired, next });
    }
}
