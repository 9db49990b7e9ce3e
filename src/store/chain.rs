//! The two kinds of record chains, and the checks that each passes before it is taken in.

use git2::Oid;

use super::contents::{Contents, FILES, RECORDS, path_of};
use super::{Store, TASKS, task_ref};
use crate::error::{Result, anyhow, bail, refused};
use crate::model::id::{Digest, ObjectId, TaskName};
use crate::model::record::ledger::Ledger;
use crate::model::record::{Event, Waived, Waiver};
use crate::model::task::Task;
use crate::sys::git::is_valid_branch_name;

pub const WAIVERS: &str = "refs/okstra/waivers/commits";

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, strum::Display)]
pub enum Chain {
    #[strum(to_string = "{0}")]
    Task(TaskName),
    /// Waivers of commits that belong to no task.
    #[strum(to_string = "waived commits")]
    Waivers,
}

impl Chain {
    /// `None` also for another spelling of a task's name, which no command would find.
    pub fn at(reference: &str) -> Option<Self> {
        let Some(name) = reference.strip_prefix(TASKS) else {
            return (reference == WAIVERS).then_some(Self::Waivers);
        };
        name.parse().ok().map(Self::Task).filter(|chain| chain.reference() == reference)
    }

    pub fn reference(&self) -> String {
        match self {
            Self::Task(name) => task_ref(name),
            Self::Waivers => WAIVERS.to_owned(),
        }
    }

    pub(super) fn into_task(self) -> Option<TaskName> {
        if let Self::Task(name) = self { Some(name) } else { None }
    }

    /// The name that its records carry.
    pub fn owner(&self) -> TaskName {
        self.clone().into_task().unwrap_or_else(|| "okstra/waivers".parse().expect("it is valid"))
    }
}

part! {
    /// Whole chains of records, as `sync`, `fsck` and the gate check and merge them.
    Store::chains() -> Chains { store }
}

impl Chains<'_> {
    /// Every chain of records here, with its tip.
    pub fn all(&self) -> Result<Vec<(Chain, ObjectId)>> {
        let tasks = self.store.tips()?.into_iter().map(|(name, tip)| (Chain::Task(name), tip));
        let waivers = self.store.chain_tip(&Chain::Waivers)?.map(|tip| (Chain::Waivers, tip));
        Ok(tasks.chain(waivers).collect())
    }

    /// Checks all that `tip` holds: the format first, then sizes, digests and meaning.
    pub fn validate(&self, chain: &Chain, tip: &ObjectId) -> Result<(Contents, Ledger)> {
        let contents = self.store.contents(tip)?;
        if let Some(fault) = contents.faults.first() {
            bail!(fault.clone());
        }
        let ledger = self.store.ledger_at(tip)?;
        match chain {
            Chain::Task(name) => {
                let task = Task::new(name.clone(), ledger.clone())?;
                check_branches(&task, self.store.repo.trunk()?)?;
            }
            Chain::Waivers => check_waivers(&ledger)?,
        }
        let holds = |path: &String| contents.files.contains_key(path);
        for event in ledger.events() {
            if let Some(missing) = event.files().find(|file| !holds(&path_of(FILES, file))) {
                bail!("the file {} is missing", missing.short());
            }
        }
        Ok((contents, ledger))
    }

    /// Refuses a move from `old` to `new` that is invalid or drops a sound file.
    pub fn check_move(&self, chain: &Chain, old: Option<&ObjectId>, new: &ObjectId) -> Result<()> {
        let (contents, _) = self.validate(chain, new)?;
        let Some(old) = old else { return Ok(()) };
        let mut before = self.store.contents(old)?;
        if self.validate(chain, old).is_err() {
            before = self.salvageable(chain, before);
        }
        match before.files.keys().find(|path| !contents.files.contains_key(*path)) {
            Some(path) => Err(refused!("it would drop {path:.22}")),
            None => Ok(()),
        }
    }

    /// Those of `contents` that `chain` can hold: without records that cannot be read, belong
    /// elsewhere, or rest on something that is missing.
    pub(super) fn salvageable(&self, chain: &Chain, mut contents: Contents) -> Contents {
        let (raw, owner) = (self.store.repo.raw(), chain.owner());
        loop {
            let holds = |folder, id: &Digest| contents.files.contains_key(&path_of(folder, id));
            let is_sound = |blob: Oid| {
                self.store.entry(&raw, blob).is_ok_and(|entry| {
                    let record = &entry.record;
                    record.task == owner
                        && record.seen.iter().all(|seen| holds(RECORDS, seen))
                        && record.event.files().all(|file| holds(FILES, file))
                })
            };
            let unsound = contents.records().find(|(_, blob)| !is_sound(*blob));
            let Some(path) = unsound.map(|(path, _)| path.clone()) else { return contents };
            contents.files.remove(&path);
        }
    }
}

/// A branch name becomes an argument of git, and all that is committed on it is gated.
fn check_branches(task: &Task, trunk: Option<String>) -> Result<()> {
    let is_odd = |name: &&str| !is_valid_branch_name(name) || name.starts_with('-');
    if let Some(name) =
        task.branches().chain(task.target()).chain([task.work_branch()]).find(is_odd)
    {
        bail!("{name:?} is not a branch name");
    }
    match task.branches().find(|name| [task.target(), trunk.as_deref()].contains(&Some(name))) {
        Some(name) => Err(anyhow!("it claims {name} as its own branch")),
        None => Ok(()),
    }
}

pub(super) fn check_waivers(ledger: &Ledger) -> Result<()> {
    let owner = Chain::Waivers.owner();
    let stray = ledger.events().find(|event| {
        event.entry.record.task != owner
            || !matches!(
                event.value,
                Event::Waived(Waiver { subject: Waived::Commit { .. }, .. })
                    | Event::Revoked { commit: Some(_), .. }
            )
    });
    stray.map_or(Ok(()), |event| {
        Err(anyhow!("the record {} waives no commit", event.entry.id.short()))
    })
}
