//! Takes in another clone's records. Files never change, so a merge is their union.

use git2::Oid;
use itertools::Itertools;

use super::chain::{Chain, Chains};
use super::contents::Contents;
use super::{KEEP, Store};
use crate::error::{Result, bail};
use crate::model::id::refs::saved_ref;
use crate::model::id::{Digest, ObjectId, TaskName};
use crate::model::record::Event;
use crate::model::record::ledger::{Ledger, events};
use crate::sys::git::object_id;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Union {
    /// With the number of records that were new here.
    Taken(usize),
    /// Two different tasks have this name. Nothing was changed.
    Namesake,
}

impl Store {
    /// The keep ref of each commit that `ledger` names. A waived commit of no task needs none.
    pub fn keep_refs(chain: &Chain, ledger: &Ledger) -> Vec<(String, ObjectId)> {
        let Chain::Task(name) = chain else { return Vec::new() };
        let commits = ledger.entries().iter().flat_map(|entry| entry.record.event.commits());
        commits.map(|commit| (keep_ref(name, commit), commit.clone())).sorted().dedup().collect()
    }
}

impl Chains<'_> {
    /// Moves `chain` to a commit that has `theirs` in its history and the files of both.
    pub fn merge(&self, chain: &Chain, theirs: &ObjectId) -> Result<Union> {
        let _turn = self.store.lock_refs()?;
        loop {
            let ours = self.store.chain_tip(chain)?;
            if let Some(ours) = &ours
                && self.store.repo.reaches(ours, theirs).unwrap_or(false)
            {
                return Ok(Union::Taken(0));
            }
            let (incoming, ledger) = self.validate(chain, theirs)?;
            let (mut here, mut new) = (Contents::default(), theirs.clone());
            if let Some(ours) = &ours {
                let known;
                (here, known) = self.validate(chain, ours)?;
                if creation(&known) != creation(&ledger) {
                    return Ok(Union::Namesake);
                }
                if !incoming.includes(&here) {
                    let files = here.files.iter().chain(&incoming.files);
                    new = self.commit_union(&[ours, theirs], files, "Merge records")?;
                    self.validate(chain, &new)?;
                }
            }
            self.keep_commits(chain, &ledger)?;
            if self.store.swap(&chain.reference(), ours.as_ref(), &new)? {
                return Ok(Union::Taken(incoming.records_beyond(&here)));
            }
        }
    }

    /// Puts `theirs` in the place of our task of that name. Returns the ref that keeps ours.
    pub fn replace(&self, name: &TaskName, theirs: &ObjectId) -> Result<String> {
        let (_turn, chain) = (self.store.lock_refs()?, Chain::Task(name.clone()));
        let (ours, (_, ledger)) = (self.store.existing_tip(name)?, self.validate(&chain, theirs)?);
        let saved = saved_ref(name, &format!("records-{}", ours.short()));
        self.store.pin(&saved, &ours)?;
        self.keep_commits(&chain, &ledger)?;
        self.store.pin(&chain.reference(), theirs).map(|()| saved)
    }

    /// Moves `chain` to a commit with every sound file that it or `others` ever held. The damaged
    /// commits stay in its history.
    pub fn salvage(&self, chain: &Chain, others: &[ObjectId]) -> Result<()> {
        let _turn = self.store.lock_refs()?;
        let ours = self.store.chain_tip(chain)?;
        let mut tips: Vec<_> =
            ours.iter().chain(others).filter(|tip| self.store.repo.has_commit(tip)).collect();
        tips.dedup();
        let mut all = Contents::default();
        for tip in &tips {
            self.store.refuse_newer(tip)?;
            for commit in self.history(tip) {
                all.files.extend(self.store.contents(&commit).unwrap_or_default().files);
            }
        }
        let all = self.salvageable(chain, all);
        let new = self.commit_union(&tips, all.files.iter(), "Keep the sound records")?;
        self.validate(chain, &new)?;
        if !self.store.swap(&chain.reference(), ours.as_ref(), &new)? {
            bail!("{chain} was just changed by another process");
        }
        Ok(())
    }

    /// As far as it can be read.
    fn history(&self, tip: &ObjectId) -> Vec<ObjectId> {
        let raw = self.store.repo.raw();
        let walk = raw.revwalk().ok().zip(self.store.repo.oid(tip).ok());
        let walk = walk.and_then(|(mut walk, tip)| walk.push(tip).ok().map(|()| walk));
        walk.into_iter().flatten().map_while(Result::ok).map(object_id).collect()
    }

    fn commit_union<'a>(
        &self,
        parents: &[&ObjectId],
        files: impl Iterator<Item = (&'a String, &'a Oid)>,
        message: &str,
    ) -> Result<ObjectId> {
        let files = files.map(|(path, blob)| (path.clone(), *blob));
        let blobs = files.chain([self.store.format_file()?]).collect();
        self.store.commit_blobs(None, parents, blobs, message)
    }

    fn keep_commits(&self, chain: &Chain, ledger: &Ledger) -> Result<()> {
        let refs = Store::keep_refs(chain, ledger);
        let mut present = refs.iter().filter(|(_, commit)| self.store.repo.has_commit(commit));
        present.try_for_each(|(name, commit)| self.store.pin(name, commit))
    }
}

pub(super) fn keep_ref(name: &TaskName, commit: &ObjectId) -> String {
    format!("{KEEP}{name}/{commit}")
}

fn creation(ledger: &Ledger) -> Option<&Digest> {
    events!(ledger, Event::Created(origin) => origin).next().map(|origin| &origin.entry.id)
}
