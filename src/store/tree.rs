//! The tree of a task's commit: its format version, and files named by their digests.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use git2::build::TreeUpdateBuilder;
use git2::{FileMode, Oid, Repository, Signature, Time};

use super::Store;
use super::contents::{FILES, MAX_FILE_BYTES, RECORDS, check_format, format_of, path_of};
use crate::NAME;
use crate::error::{Context, Error, Result, bail};
use crate::model::id::{Digest, ObjectId};
use crate::model::record::FORMAT;
use crate::model::record::ledger::{Entry, Ledger};
use crate::sys::git::object_id;

/// The date of these commits, 2 January 1970, at which `git log --all` lists them below all others.
const LONG_AGO: i64 = 24 * 60 * 60;

impl Store {
    pub(super) fn ledger_at(&self, tip: &ObjectId) -> Result<Ledger> {
        if let Some((_, ledger)) = self.last_read.lock().as_ref().filter(|(read, _)| read == tip) {
            return Ok(ledger.clone());
        }
        let ledger = self.read_ledger(tip)?;
        *self.last_read.lock() = Some((tip.clone(), ledger.clone()));
        Ok(ledger)
    }

    fn read_ledger(&self, tip: &ObjectId) -> Result<Ledger> {
        let raw = self.repo.raw();
        let root = raw.find_commit(self.repo.oid(tip)?)?.tree()?;
        check_format(&raw, &root)?;
        let mut entries = Vec::new();
        let records = raw.find_tree(root.get_path(Path::new(RECORDS))?.id())?;
        for folder in &records {
            for file in &raw.find_tree(folder.id())? {
                let name = String::from_utf8_lossy(file.name_bytes());
                let entry = self.entry(&raw, file.id());
                let entry = entry.with_context(|| format!("the record {name:.12}"))?;
                if entry.id.as_str() != name || !name.as_bytes().starts_with(folder.name_bytes()) {
                    bail!("the record {name:.12} does not match its digest");
                }
                entries.push(entry);
            }
        }
        Ledger::new(entries)
    }

    pub(super) fn entry(&self, raw: &Repository, blob: Oid) -> Result<Arc<Entry>> {
        if let Some(entry) = self.parsed.lock().get(&blob) {
            return Ok(Arc::clone(entry));
        }
        let content = raw.find_blob(blob)?;
        let bytes = content.content();
        let entry =
            Arc::new(Entry { id: Digest::of(bytes), record: serde_json::from_slice(bytes)? });
        self.parsed.lock().insert(blob, Arc::clone(&entry));
        Ok(entry)
    }

    pub(super) fn file_at(&self, tip: &ObjectId, digest: &Digest) -> Result<Vec<u8>> {
        let raw = self.repo.raw();
        let root = raw.find_commit(self.repo.oid(tip)?)?.tree()?;
        let blob = root.get_path(Path::new(&path_of(FILES, digest)))?.id();
        let bytes = raw.find_blob(blob)?.content().to_vec();
        if Digest::of(&bytes) != *digest {
            bail!("the file {} does not match its digest", digest.short());
        }
        Ok(bytes)
    }

    /// A commit whose tree is `parent`'s, with the format and `files` added.
    pub(super) fn commit_files(
        &self,
        parent: Option<&ObjectId>,
        files: &[(String, Vec<u8>)],
    ) -> Result<ObjectId> {
        let mut blobs = BTreeMap::from([self.format_file()?]);
        for (path, bytes) in files {
            if bytes.len() > MAX_FILE_BYTES {
                bail!("a record or report is larger than the limit of 64 MiB");
            }
            blobs.insert(path.clone(), self.repo.raw().blob(bytes)?);
        }
        self.commit_blobs(parent, parent.as_slice(), blobs, "Add records")
    }

    pub(super) fn format_file(&self) -> Result<(String, Oid)> {
        Ok(("format".to_owned(), self.repo.raw().blob(format!("{FORMAT}\n").as_bytes())?))
    }

    /// A commit whose tree is that of `onto`, or an empty one, with `blobs` written over it.
    pub(super) fn commit_blobs(
        &self,
        onto: Option<&ObjectId>,
        parents: &[&ObjectId],
        blobs: BTreeMap<String, Oid>,
        message: &str,
    ) -> Result<ObjectId> {
        let raw = self.repo.raw();
        let commit = |id: &ObjectId| Ok::<_, Error>(raw.find_commit(self.repo.oid(id)?)?);
        let old = match onto {
            Some(onto) => commit(onto)?.tree()?,
            None => raw.find_tree(raw.treebuilder(None)?.write()?)?,
        };
        let mut update = TreeUpdateBuilder::new();
        for (path, blob) in blobs {
            update.upsert(path, blob, FileMode::Blob)?;
        }
        let tree = raw.find_tree(update.create_updated(&raw, &old)?)?;
        // These commits only carry the records, which name their own authors and times.
        let carrier = Signature::new(NAME, "okstra@invalid", &Time::new(LONG_AGO, 0))?;
        let parents: Vec<_> = parents.iter().map(|parent| commit(parent)).collect::<Result<_>>()?;
        let (parents, message) = (Vec::from_iter(&parents), format!("{message}\n"));
        Ok(object_id(raw.commit(None, &carrier, &carrier, &message, &tree, &parents)?))
    }

    /// What a newer version wrote is not damaged, and is not for this one to mend.
    pub(super) fn refuse_newer(&self, tip: &ObjectId) -> Result<()> {
        let raw = self.repo.raw();
        let Ok(root) = raw.find_commit(self.repo.oid(tip)?)?.tree() else { return Ok(()) };
        format_of(&raw, &root).map_or(Ok(()), |_| check_format(&raw, &root))
    }
}
