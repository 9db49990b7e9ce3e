//! What was fetched from a remote. Nothing here counts until it is validated and merged.

use std::collections::BTreeMap;

use super::{Chain, KEEP, NOTES, Store};
use crate::error::Result;
use crate::model::id::{Digest, ObjectId};
use crate::sys::git::{clear_stale_lock, lock_in_use};

const REMOTES: &str = "refs/okstra/remotes/";
/// All that is ever exchanged, below `refs/okstra/`, besides the notes.
const SHARED: [&str; 3] = ["tasks", "waivers", "keep"];

/// One remote's refs, under their names there.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct RemoteRefs(BTreeMap<String, ObjectId>);

impl RemoteRefs {
    pub fn get(&self, reference: &str) -> Option<&ObjectId> {
        self.0.get(reference)
    }

    /// The commits that the remote keeps for its records.
    pub fn kept(&self) -> impl Iterator<Item = &ObjectId> {
        self.0.iter().filter(|(reference, _)| reference.starts_with(KEEP)).map(|(_, tip)| tip)
    }

    pub fn chains(&self) -> impl Iterator<Item = (Chain, &ObjectId)> {
        self.0.iter().filter_map(|(reference, tip)| Some((Chain::at(reference)?, tip)))
    }
}

impl Store {
    /// `remote` is a name or a URL.
    pub fn fetch(&self, remote: &str) -> Result<RemoteRefs> {
        let prefix = self.tracking_prefix(remote)?;
        let mut refspecs =
            SHARED.map(|kind| format!("+refs/okstra/{kind}/*:{prefix}{kind}/*")).to_vec();
        // Only a pattern may name a ref that the remote lacks.
        refspecs.push(format!("+{NOTES}*:{prefix}notes/okstra*"));
        if let Err(error) = self.repo.remotes().mirror_refs(remote, &refspecs) {
            let locks = self.repo.ref_locks(&prefix);
            if locks.is_empty() {
                return Err(error);
            }
            for lock in &locks {
                if !clear_stale_lock(lock)? {
                    return Err(lock_in_use(lock));
                }
            }
            self.repo.remotes().mirror_refs(remote, &refspecs)?;
        }
        self.published(remote)
    }

    /// As of the last fetch.
    pub fn published(&self, remote: &str) -> Result<RemoteRefs> {
        let prefix = self.tracking_prefix(remote)?;
        let there = |(name, tip): (String, _)| match &name[prefix.len()..] {
            "notes/okstra" => (NOTES.to_owned(), tip),
            rest => (format!("refs/okstra/{rest}"), tip),
        };
        Ok(RemoteRefs(self.repo.references(&prefix)?.into_iter().map(there).collect()))
    }

    /// A URL is no ref name, and may hold a password.
    fn tracking_prefix(&self, remote: &str) -> Result<String> {
        let name = self.repo.remotes().find(remote)?;
        let name = name.unwrap_or_else(|| format!("url-{}", Digest::of(remote).short()));
        Ok(format!("{REMOTES}{name}/"))
    }
}
