//! Records in git refs, and the local state beside them. `docs/store.md` has the format.

mod branches;
mod cache;
mod chain;
mod contents;
pub(crate) mod journal;
pub(crate) mod local;
pub(crate) mod locks;
pub(crate) mod memory;
mod merge;
mod notes;
mod redact;
mod refs;
mod signatures;
mod tracking;
mod tree;
mod waivers;

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use serde::de::DeserializeOwned;

pub use self::cache::Trust;
pub use self::chain::Chain;
use self::contents::{FILES, RECORDS, path_of, signature_path};
use self::local::Local;
pub use self::merge::Union;
pub use self::tracking::RemoteRefs;
use crate::error::{Context, Explain, Result, bad_input, bail};
use crate::hint::{Flag, Verb};
use crate::model::id::{Digest, ObjectId, TaskName};
use crate::model::record::ledger::{Entry, Ledger};
use crate::model::record::{Event, Record};
use crate::model::task::Task;
use crate::sys::git::{Git, Repo, Signers};

pub const TASKS: &str = "refs/okstra/tasks/";
pub const NOTES: &str = "refs/notes/okstra";
pub const KEEP: &str = "refs/okstra/keep/";

pub struct Store {
    repo: Arc<Repo>,
    pub local: Local,
    /// Records never change, so each is parsed once.
    parsed: Mutex<HashMap<git2::Oid, Arc<Entry>>>,
    /// The commit that was read last, which a run reads again at every step.
    last_read: Mutex<Option<(ObjectId, Ledger)>>,
    identity: OnceLock<String>,
    /// By target branch.
    signers: Mutex<HashMap<Option<String>, Option<Arc<Signers>>>>,
    /// On a server: the tips that the push being received would set.
    incoming: HashMap<Chain, ObjectId>,
}

/// What one commit adds to a task: all of it is stored, or none.
#[derive(Debug, Default)]
pub struct Addition {
    pub events: Vec<Event>,
    /// Briefs and reports, which the events name by digest.
    pub files: Vec<Vec<u8>>,
}

impl From<Event> for Addition {
    fn from(event: Event) -> Self {
        vec![event].into()
    }
}

impl From<Option<Event>> for Addition {
    fn from(event: Option<Event>) -> Self {
        Vec::from_iter(event).into()
    }
}

impl From<Vec<Event>> for Addition {
    fn from(events: Vec<Event>) -> Self {
        Self { events, files: Vec::new() }
    }
}

impl Store {
    pub fn new(repo: Arc<Repo>) -> Self {
        Self {
            local: Local::new(repo.common_dir()),
            repo,
            parsed: Mutex::default(),
            last_read: Mutex::default(),
            identity: OnceLock::new(),
            signers: Mutex::default(),
            incoming: HashMap::new(),
        }
    }

    /// The store as it would be after a push that sets these tips.
    #[must_use]
    pub fn receiving(self, incoming: HashMap<Chain, ObjectId>) -> Self {
        Self { incoming, ..self }
    }

    /// Every task and its tip, by name.
    pub fn tips(&self) -> Result<Vec<(TaskName, ObjectId)>> {
        let stored = self.repo.references(TASKS)?.into_iter();
        let stored = stored.filter_map(|(reference, tip)| Some((Chain::at(&reference)?, tip)));
        let chains = stored.chain(self.incoming.clone());
        let tips = chains.filter_map(|(chain, tip)| Some((chain.into_task()?, tip)));
        Ok(tips.collect::<BTreeMap<_, _>>().into_iter().collect())
    }

    pub fn tip(&self, name: &TaskName) -> Result<Option<ObjectId>> {
        self.chain_tip(&Chain::Task(name.clone()))
    }

    pub fn chain_tip(&self, chain: &Chain) -> Result<Option<ObjectId>> {
        match self.incoming.get(chain) {
            Some(tip) => Ok(Some(tip.clone())),
            None => self.repo.reference(&chain.reference()),
        }
    }

    pub fn load(&self, name: &TaskName) -> Result<Task> {
        self.load_at(name, &self.existing_tip(name)?)
    }

    pub fn load_at(&self, name: &TaskName, tip: &ObjectId) -> Result<Task> {
        let load = || -> Result<Task> {
            let task = Task::new(name.clone(), self.ledger_at(tip)?)?;
            let signers = self.signers_of(&task)?;
            Ok(Task { ledger: self.under(signers.as_deref(), tip, task.ledger)?, ..task })
        };
        load().with_context(|| format!("the task {name} is unreadable"))
    }

    /// Frees the parsed records. Whoever reads many tasks once each has no use for them.
    pub fn forget_records(&self) {
        self.parsed.lock().clear();
    }

    pub fn file(&self, name: &TaskName, digest: &Digest) -> Result<Vec<u8>> {
        self.file_at(&self.existing_tip(name)?, digest)
            .with_context(|| format!("the task {name} is unreadable"))
    }

    pub fn json<T: DeserializeOwned>(&self, name: &TaskName, digest: &Digest) -> Result<T> {
        serde_json::from_slice(&self.file(name, digest)?)
            .with_context(|| format!("cannot read {} of {name}", digest.short()))
    }

    pub fn create(&self, name: &TaskName, change: Addition) -> Result<Task> {
        let _turn = self.lock_refs()?;
        self.refuse_existing(name)?;
        let tip = self.write(&Chain::Task(name.clone()), None, &Ledger::default(), change, None)?;
        let task = self.load_at(name, &tip)?;
        if !self.swap(&task_ref(name), None, &tip)? {
            bail!("{name} was just created by another process");
        }
        Ok(task)
    }

    pub fn refuse_existing(&self, name: &TaskName) -> Result<()> {
        let Some(_) = self.tip(name)? else { return Ok(()) };
        Err(bad_input!("the task {name} exists already").hint(Verb::Status.on(name)))
    }

    /// Decides and writes against the same tip. After losing a race it decides again.
    pub fn update<C: Into<Addition>>(
        &self,
        name: &TaskName,
        mut decide: impl FnMut(&Task) -> Result<C>,
    ) -> Result<Task> {
        self.add(name, &mut |task| decide(task).map(C::into))
    }

    fn add(
        &self,
        name: &TaskName,
        decide: &mut dyn FnMut(&Task) -> Result<Addition>,
    ) -> Result<Task> {
        let _turn = self.lock_refs()?;
        loop {
            let old = self.existing_tip(name)?;
            let task = self.load_at(name, &old)?;
            let change = decide(&task)?;
            if change.events.is_empty() {
                return Ok(task);
            }
            let (chain, signers) = (Chain::Task(name.clone()), self.signers_of(&task)?);
            let new = self.write(&chain, Some(&old), &task.ledger, change, signers.as_deref())?;
            let task = self.load_at(name, &new)?;
            if self.swap(&task_ref(name), Some(&old), &new)? {
                return Ok(task);
            }
        }
    }

    /// Records an event that is valid regardless of the task's current state.
    pub fn append(&self, name: &TaskName, event: Event) -> Result<Task> {
        self.update(name, |_| Ok(event.clone()))
    }

    /// Writes the commit that follows `tip`. The caller reads it back before the ref moves, so
    /// that the ref never holds what a later command could not open.
    fn write(
        &self,
        chain: &Chain,
        tip: Option<&ObjectId>,
        ledger: &Ledger,
        mut change: Addition,
        signers: Option<&Signers>,
    ) -> Result<ObjectId> {
        redact::redact(&mut change, ledger)?;
        let (task, mut seen) = (chain.owner(), ledger.heads());
        let mut files = Vec::new();
        for event in change.events {
            for commit in event.commits().into_iter().filter(|_| *chain != Chain::Waivers) {
                self.pin(&merge::keep_ref(&task, commit), commit)?;
            }
            let (at, by, clone) =
                (chrono::Utc::now(), self.identity().to_owned(), self.local.clone_id()?.to_owned());
            let record = Record { task: task.clone(), seen, at, by, clone, event };
            let bytes = serde_json::to_vec(&record)?;
            let id = Digest::of(&bytes);
            if let Some(signers) = signers
                && let Some(signature) = self.sign(signers, &record.event, ledger, &bytes)?
            {
                files.push((signature_path(&id, &signature), signature));
            }
            files.push((path_of(RECORDS, &id), bytes));
            seen = vec![id];
        }
        files.extend(change.files.into_iter().map(|it| (path_of(FILES, &Digest::of(&it)), it)));
        self.commit_files(tip, &files)
    }

    pub fn existing_tip(&self, name: &TaskName) -> Result<ObjectId> {
        self.tip(name)?.ok_or_else(|| {
            bad_input!("there is no task {name}").hint(Verb::List.bare().flag(Flag::All))
        })
    }

    /// `Name <email>`, as git would put it on a commit.
    pub fn identity(&self) -> &str {
        let author = || Git::author(|| self.repo.git()).unwrap_or("unknown <>".to_owned());
        self.identity.get_or_init(author)
    }
}

pub fn task_ref(name: &TaskName) -> String {
    format!("{TASKS}{name}")
}
