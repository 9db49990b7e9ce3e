//! Records in git refs, and the local state beside them. `docs/store.md` has the format.

mod branches;
pub mod journal;
pub mod local;
pub mod locks;
mod notes;
mod refs;
mod tree;

use std::collections::HashMap;
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use serde::de::DeserializeOwned;

use self::local::Local;
use crate::domain::error::{Context, Error, Result};
use crate::domain::id::{Digest, ObjectId, TaskName};
use crate::domain::ledger::{Entry, Ledger};
use crate::domain::record::{Event, Record};
use crate::domain::task::Task;
use crate::git::Repo;

pub const TASKS: &str = "refs/okstra/tasks/";
pub const KEEP: &str = "refs/okstra/keep/";
pub const SAVED: &str = "refs/okstra/saved/";

pub struct Store {
    repo: Arc<Repo>,
    pub local: Local,
    /// Records never change, so each is parsed once.
    parsed: Mutex<HashMap<git2::Oid, Arc<Entry>>>,
    identity: OnceLock<String>,
}

/// What one commit adds to a task: all of it is stored, or none.
#[derive(Debug, Default)]
pub struct Change {
    pub events: Vec<Event>,
    /// Briefs and reports, which the events name by digest.
    pub files: Vec<Vec<u8>>,
}

impl From<Event> for Change {
    fn from(event: Event) -> Self {
        vec![event].into()
    }
}

impl From<Vec<Event>> for Change {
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
            identity: OnceLock::new(),
        }
    }

    /// Every task and its tip, by name.
    pub fn tips(&self) -> Result<Vec<(TaskName, ObjectId)>> {
        let named = |(reference, tip): (String, _)| {
            let name: TaskName = reference[TASKS.len()..].parse().ok()?;
            (task_ref(&name) == reference).then_some((name, tip))
        };
        Ok(self.repo.references(TASKS)?.into_iter().filter_map(named).collect())
    }

    pub fn tip(&self, name: &TaskName) -> Result<Option<ObjectId>> {
        self.repo.reference(&task_ref(name))
    }

    pub fn load(&self, name: &TaskName) -> Result<Task> {
        self.load_at(name, &self.existing_tip(name)?)
    }

    pub fn load_at(&self, name: &TaskName, tip: &ObjectId) -> Result<Task> {
        let task = self.ledger_at(tip).and_then(|ledger| Task::new(name.clone(), ledger));
        task.context(|| format!("the task {name} is unreadable"))
    }

    pub fn file(&self, name: &TaskName, digest: &Digest) -> Result<Vec<u8>> {
        self.file_at(&self.existing_tip(name)?, digest)
            .context(|| format!("the task {name} is unreadable"))
    }

    pub fn json<T: DeserializeOwned>(&self, name: &TaskName, digest: &Digest) -> Result<T> {
        serde_json::from_slice(&self.file(name, digest)?)
            .context(|| format!("cannot read {} of {name}", digest.short()))
    }

    pub fn create(&self, name: &TaskName, change: Change) -> Result<Task> {
        let _turn = self.lock_refs()?;
        self.refuse_existing(name)?;
        let (tip, task) = self.write(name, None, &Ledger::default(), change)?;
        self.swap(&task_ref(name), None, &tip)?
            .then_some(task)
            .ok_or_else(|| Error::failed(format!("{name} was just created by another process")))
    }

    pub fn refuse_existing(&self, name: &TaskName) -> Result<()> {
        match self.tip(name)? {
            Some(_) => Err(Error::bad_input(format!("the task {name} exists already"))
                .hint(format!("git okstra status {name}"))),
            None => Ok(()),
        }
    }

    /// Decides and writes against the same tip. After losing a race it decides again.
    pub fn update<C: Into<Change>>(
        &self,
        name: &TaskName,
        mut decide: impl FnMut(&Task) -> Result<C>,
    ) -> Result<Task> {
        let _turn = self.lock_refs()?;
        loop {
            let old = self.existing_tip(name)?;
            let task = self.load_at(name, &old)?;
            let change = decide(&task)?.into();
            if change.events.is_empty() {
                return Ok(task);
            }
            let (new, task) = self.write(name, Some(&old), &task.ledger, change)?;
            if self.swap(&task_ref(name), Some(&old), &new)? {
                return Ok(task);
            }
        }
    }

    /// Records an event that holds whatever else has happened.
    pub fn append(&self, name: &TaskName, event: Event) -> Result<Task> {
        self.update(name, |_| Ok(event.clone()))
    }

    /// Writes the commit that follows `tip`, and returns it with the task that it holds.
    fn write(
        &self,
        name: &TaskName,
        tip: Option<&ObjectId>,
        ledger: &Ledger,
        change: Change,
    ) -> Result<(ObjectId, Task)> {
        let mut seen = ledger.heads();
        let mut records = Vec::new();
        for event in change.events {
            for commit in event.commits() {
                self.pin(&format!("{KEEP}{name}/{commit}"), commit)?;
            }
            let (at, by, clone) =
                (chrono::Utc::now(), self.identity().to_owned(), self.local.clone_id()?.to_owned());
            let bytes =
                serde_json::to_vec(&Record { task: name.clone(), seen, at, by, clone, event })?;
            seen = vec![Digest::of(&bytes)];
            records.push(bytes);
        }
        let commit = self.commit_files(tip, &records, &change.files)?;
        // Reading it back shows that the ref never moves to what a later command could not open.
        let task = self.load_at(name, &commit)?;
        Ok((commit, task))
    }

    fn existing_tip(&self, name: &TaskName) -> Result<ObjectId> {
        self.tip(name)?.ok_or_else(|| {
            Error::bad_input(format!("there is no task {name}")).hint("git okstra list --all")
        })
    }

    /// `Name <email>`, as git would put it on a commit.
    pub fn identity(&self) -> &str {
        self.identity.get_or_init(|| {
            let with_time =
                self.repo.git().args(["var", "GIT_AUTHOR_IDENT"]).text().unwrap_or_default();
            with_time.rfind('>').map_or("unknown <>", |end| &with_time[..=end]).to_owned()
        })
    }
}

pub fn task_ref(name: &TaskName) -> String {
    format!("{TASKS}{name}")
}
