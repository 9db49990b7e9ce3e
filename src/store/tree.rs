//! The tree of a task's commit: its format version, and files named by their digests.

use std::path::Path;
use std::sync::Arc;

use git2::build::TreeUpdateBuilder;
use git2::{FileMode, Oid, Repository, Signature, Tree};

use super::Store;
use crate::domain::error::{Context, Error, Result};
use crate::domain::id::{Digest, ObjectId};
use crate::domain::ledger::{Entry, Ledger};
use crate::domain::record::FORMAT;
use crate::git::object_id;

const RECORDS: &str = "records";
const FILES: &str = "files";

/// The first digit is a folder, so that an append rewrites a sixteenth of the listing.
fn path_of(folder: &str, digest: &Digest) -> String {
    format!("{folder}/{}/{digest}", &digest.as_str()[..1])
}

impl Store {
    pub(super) fn ledger_at(&self, tip: &ObjectId) -> Result<Ledger> {
        let raw = self.repo.raw();
        let root = raw.find_commit(self.repo.oid(tip)?)?.tree()?;
        check_format(&raw, &root)?;
        let mut entries = Vec::new();
        let records = raw.find_tree(root.get_path(Path::new(RECORDS))?.id())?;
        for folder in &records {
            for file in &raw.find_tree(folder.id())? {
                let name = String::from_utf8_lossy(file.name_bytes());
                let entry =
                    self.entry(&raw, file.id()).context(|| format!("the record {name:.12}"))?;
                if entry.id.as_str() != name || !name.as_bytes().starts_with(folder.name_bytes()) {
                    return Err(Error::failed(format!(
                        "the record {name:.12} does not match its digest"
                    )));
                }
                entries.push(entry);
            }
        }
        Ledger::new(entries)
    }

    fn entry(&self, raw: &Repository, blob: Oid) -> Result<Arc<Entry>> {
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
        let bytes = raw
            .find_blob(root.get_path(Path::new(&path_of(FILES, digest)))?.id())?
            .content()
            .to_vec();
        if Digest::of(&bytes) != *digest {
            return Err(Error::failed(format!(
                "the file {} does not match its digest",
                digest.short()
            )));
        }
        Ok(bytes)
    }

    pub(super) fn commit_files(
        &self,
        parent: Option<&ObjectId>,
        records: &[Vec<u8>],
        files: &[Vec<u8>],
    ) -> Result<ObjectId> {
        let named = |folder, bytes: &'_ Vec<u8>| path_of(folder, &Digest::of(bytes));
        let format = format!("{FORMAT}\n");
        let mut additions: Vec<(String, &[u8])> = vec![("format".to_owned(), format.as_bytes())];
        additions.extend(records.iter().map(|bytes| (named(RECORDS, bytes), &bytes[..])));
        additions.extend(files.iter().map(|bytes| (named(FILES, bytes), &bytes[..])));
        self.commit_on(parent, &additions, "Add records")
    }

    /// A commit whose tree is `parent`'s with `additions` written over it.
    pub(super) fn commit_on(
        &self,
        parent: Option<&ObjectId>,
        additions: &[(String, &[u8])],
        message: &str,
    ) -> Result<ObjectId> {
        let raw = self.repo.raw();
        let parent = parent
            .map(|parent| Ok::<_, Error>(raw.find_commit(self.repo.oid(parent)?)?))
            .transpose()?;
        let old = match &parent {
            Some(parent) => parent.tree()?,
            None => raw.find_tree(raw.treebuilder(None)?.write()?)?,
        };
        let mut update = TreeUpdateBuilder::new();
        for (path, bytes) in additions {
            update.upsert(path.as_str(), raw.blob(bytes)?, FileMode::Blob)?;
        }
        let tree = raw.find_tree(update.create_updated(&raw, &old)?)?;
        // Who wrote what is in the records; these commits only carry them.
        let carrier = Signature::now("git okstra", "okstra@invalid")?;
        let parents: Vec<_> = parent.iter().collect();
        Ok(object_id(raw.commit(
            None,
            &carrier,
            &carrier,
            &format!("{message}\n"),
            &tree,
            &parents,
        )?))
    }
}

fn check_format(raw: &Repository, root: &Tree) -> Result<()> {
    let blob = root.get_name("format").and_then(|entry| raw.find_blob(entry.id()).ok());
    match blob.and_then(|blob| String::from_utf8_lossy(blob.content()).trim().parse::<u32>().ok()) {
        Some(FORMAT) => Ok(()),
        Some(newer) if newer > FORMAT => Err(Error::failed(format!(
            "it is in format {newer}, which is newer than this version's format {FORMAT}"
        ))
        .hint("upgrade: cargo install git-okstra")),
        _ => Err(Error::failed("it names no format version")),
    }
}
