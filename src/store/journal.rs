//! The call journal: each finished call, saved at once, so that none is paid for twice.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::Store;
use super::local::Local;
use crate::error::Result;
use crate::model::id::refs::saved_ref;
use crate::model::id::{Digest, ObjectId, TaskName};
use crate::model::record::manifest::Call;
use crate::sys::files::delete_file;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Finished {
    pub call: Call,
    pub answer: String,
    /// The tree that an executor left.
    pub left: Option<ObjectId>,
}

part! {
    /// The finished calls of every task.
    Store::journal() -> Journal { store }
}

impl Journal<'_> {
    pub fn recall(&self, task: &TaskName, key: &Digest) -> Result<Option<Finished>> {
        self.store.local.read_json(entry_path(task, key))
    }

    pub fn remember(&self, task: &TaskName, key: &Digest, finished: &Finished) -> Result<()> {
        if let Some(tree) = &finished.left {
            self.store.set_ref(&format!("{}{tree}", trees_of(task)), tree)?;
        }
        self.store.local.write(entry_path(task, key), &serde_json::to_vec(finished)?)
    }

    /// Drops an answer that proved useless, so that the next run asks again.
    pub fn forget(&self, task: &TaskName, key: &Digest) -> Result<()> {
        delete_file(self.store.local.path(entry_path(task, key)))
    }

    /// Lets `gc` have the executors' trees, once their work is committed and recorded.
    pub fn release_trees(&self, task: &TaskName) -> Result<()> {
        let trees = self.store.repo.references(&trees_of(task))?;
        trees.iter().try_for_each(|(name, _)| self.store.delete_ref(name))
    }
}

fn entry_path(task: &TaskName, key: &Digest) -> PathBuf {
    Local::of_task(task).join("journal").join(key.as_str())
}

fn trees_of(task: &TaskName) -> String {
    saved_ref(task, "journal/")
}
