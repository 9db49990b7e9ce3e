//! Notes on task commits. `Repository::note` and `git notes add` lose concurrent writes, so
//! the notes commit is built here and stored by compare-and-swap.

use std::collections::{BTreeMap, HashMap};

use git2::Oid;
use itertools::Itertools;

use super::contents::leaves;
use super::{NOTES, Store};
use crate::error::Result;
use crate::model::id::ObjectId;

const MAX_NOTES: usize = 2_000_000;

part! {
    /// The git notes that show a verdict in `git log`.
    Store::notes() -> GitNotes { store }
}

impl GitNotes<'_> {
    /// Sets the note of each commit.
    pub fn set(&self, notes: &[(ObjectId, String)]) -> Result<()> {
        if notes.is_empty() {
            return Ok(());
        }
        let _turn = self.store.lock_refs()?;
        loop {
            let tip = self.store.repo.reference(NOTES)?;
            let mut blobs = BTreeMap::new();
            for (commit, text) in notes {
                let blob = self.store.repo.raw().blob(text.as_bytes())?;
                blobs.insert(self.note_path(tip.as_ref(), commit)?, blob);
            }
            let tip = tip.as_ref();
            let commit = self.store.commit_blobs(tip, tip.as_slice(), blobs, "Add notes")?;
            let tree = |commit| self.store.repo.tree_of(commit).ok();
            if tip.and_then(tree) == tree(&commit) || self.store.swap(NOTES, tip, &commit)? {
                return Ok(());
            }
        }
    }

    pub fn has(&self, commit: &ObjectId) -> bool {
        let repo = &self.store.repo;
        repo.oid(commit).is_ok_and(|oid| repo.raw().find_note(Some(NOTES), oid).is_ok())
    }

    /// Takes in another clone's notes. A note that both have changed gets the lines of both.
    pub fn merge(&self, theirs: &ObjectId) -> Result<()> {
        let _turn = self.store.lock_refs()?;
        loop {
            let ours = self.store.repo.reference(NOTES)?;
            let new = match &ours {
                Some(ours) if self.store.repo.reaches(ours, theirs)? => return Ok(()),
                Some(ours) if !self.store.repo.reaches(theirs, ours)? => {
                    self.unite_notes(ours, theirs)?
                }
                _ => self.notes_at(theirs).map(|_| theirs.clone())?,
            };
            if self.store.swap(NOTES, ours.as_ref(), &new)? {
                return Ok(());
            }
        }
    }

    fn unite_notes(&self, ours: &ObjectId, theirs: &ObjectId) -> Result<ObjectId> {
        let base = self.store.repo.merge_base(ours, theirs)?.map(|base| self.notes_at(&base));
        let (base, here) = (base.transpose()?.unwrap_or_default(), self.notes_at(ours)?);
        let (raw, mut blobs) = (self.store.repo.raw(), BTreeMap::new());
        for (commit, their) in self.notes_at(theirs)? {
            let blob = match (base.get(&commit), here.get(&commit)) {
                (old, our) if old == Some(&their) || our == Some(&their) => continue,
                (old, Some(our)) if old != Some(our) => {
                    let both = [raw.find_blob(*our)?.content(), raw.find_blob(their)?.content()]
                        .map(|note| String::from_utf8_lossy(note).into_owned());
                    let lines = both.iter().flat_map(|note| note.lines()).unique().join("\n");
                    raw.blob((lines + "\n").as_bytes())?
                }
                _ => their,
            };
            blobs.insert(self.note_path(Some(ours), &commit)?, blob);
        }
        self.store.commit_blobs(Some(ours), &[ours, theirs], blobs, "Merge notes")
    }

    fn notes_at(&self, tip: &ObjectId) -> Result<HashMap<ObjectId, Oid>> {
        let raw = self.store.repo.raw();
        let tree = raw.find_commit(self.store.repo.oid(tip)?)?.tree()?;
        let note =
            |(path, blob, _): (String, _, _)| Some((path.replace('/', "").parse().ok()?, blob));
        Ok(leaves(&raw, &tree, 3, MAX_NOTES)?.into_iter().filter_map(note).collect())
    }

    /// Where the note is, at whichever depth git has fanned the tree out to, or where it will go.
    fn note_path(&self, tip: Option<&ObjectId>, commit: &ObjectId) -> Result<String> {
        let id = commit.as_str();
        let fanned = format!("{}/{}", &id[..2], &id[2..]);
        let Some(tip) = tip else { return Ok(fanned) };
        let raw = self.store.repo.raw();
        let tree = raw.find_commit(self.store.repo.oid(tip)?)?.tree()?;
        let others = [id.to_owned(), format!("{}/{}/{}", &id[..2], &id[2..4], &id[4..])];
        Ok(others.into_iter().find(|path| tree.get_path(path.as_ref()).is_ok()).unwrap_or(fanned))
    }
}
