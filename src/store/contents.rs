//! The files of a tree that may have come from anywhere, each checked against its name.

use std::collections::BTreeMap;

use git2::{FileMode, Oid, Repository, Tree};

use super::Store;
use crate::NAME;
use crate::error::{Explain, Result, anyhow, bail};
use crate::model::id::{Digest, ObjectId};
use crate::model::record::FORMAT;

pub(super) const RECORDS: &str = "records";
pub(super) const FILES: &str = "files";
pub(super) const SIGNATURES: &str = "signatures";

const MIB: usize = 1 << 20;
/// A report may hold the answers of several workers.
pub(super) const MAX_FILE_BYTES: usize = 64 * MIB;
const MAX_SIGNATURE_BYTES: usize = 16 << 10;
const MAX_TOTAL_BYTES: usize = 512 * MIB;
const MAX_ENTRIES: usize = 100_000;

#[derive(Debug, Default)]
pub struct Contents {
    /// The sound files, by path. `format` is not among them.
    pub(super) files: BTreeMap<String, Oid>,
    /// What is wrong with each of the others.
    pub(super) faults: Vec<String>,
}

impl Contents {
    pub(super) fn records(&self) -> impl Iterator<Item = (&String, Oid)> {
        let records = self.files.iter().filter(|(path, _)| path.starts_with(RECORDS));
        records.map(|(path, blob)| (path, *blob))
    }

    /// How many of these records `other` lacks.
    pub fn records_beyond(&self, other: &Self) -> usize {
        self.records().filter(|(path, _)| !other.files.contains_key(*path)).count()
    }

    pub(super) fn includes(&self, other: &Self) -> bool {
        other.files.keys().all(|path| self.files.contains_key(path))
    }
}

/// A record can have several signatures, so that a false one never takes a true one's place.
pub(super) fn signature_path(record: &Digest, signature: &[u8]) -> String {
    format!("{}-{}", path_of(SIGNATURES, record), Digest::of(signature))
}

impl Store {
    pub(super) fn contents(&self, tip: &ObjectId) -> Result<Contents> {
        let raw = self.repo.raw();
        let root = raw.find_commit(self.repo.oid(tip)?)?.tree()?;
        check_format(&raw, &root)?;
        let (mut contents, mut total) = (Contents::default(), 0);
        for (path, blob, mode) in leaves(&raw, &root, 3, MAX_ENTRIES)? {
            if path == "format" {
                continue;
            }
            let size = raw.odb()?.read_header(blob).map_or(0, |(size, _)| size);
            total += size;
            if total > MAX_TOTAL_BYTES {
                bail!("it is larger than the limit of 512 MiB");
            }
            match fault(&raw, &path, blob, mode, size) {
                Some(fault) => contents.faults.push(format!("{path:.24} {fault}")),
                None => drop(contents.files.insert(path, blob)),
            }
        }
        Ok(contents)
    }
}

fn fault(raw: &Repository, path: &str, blob: Oid, mode: i32, size: usize) -> Option<&'static str> {
    let folder = path.split('/').next().unwrap_or_default();
    if mode != i32::from(FileMode::Blob) || ![RECORDS, FILES, SIGNATURES].contains(&folder) {
        return Some("is no part of the format");
    }
    if size > if folder == SIGNATURES { MAX_SIGNATURE_BYTES } else { MAX_FILE_BYTES } {
        return Some("is larger than its limit");
    }
    let Ok(blob) = raw.find_blob(blob) else { return Some("is missing") };
    let expected = match folder {
        SIGNATURES => signed_record(path).map(|record| signature_path(&record, blob.content())),
        _ => Some(path_of(folder, &Digest::of(blob.content()))),
    };
    (expected.as_deref() != Some(path)).then_some("does not match its digest")
}

/// The record that the signature at `path` claims to be over.
pub(super) fn signed_record(path: &str) -> Option<Digest> {
    path.rsplit('/').next()?.split_once('-')?.0.parse().ok()
}

/// The path, id and mode of all that is no folder, or lies `depth` folders deep. A few small
/// trees can name each other a billion times over, so the walk ends after `most` entries.
pub(super) fn leaves(
    raw: &Repository,
    root: &Tree,
    depth: usize,
    most: usize,
) -> Result<Vec<(String, Oid, i32)>> {
    let (mut leaves, mut visited) = (Vec::new(), 0);
    let mut folders = vec![(String::new(), root.id(), 1)];
    while let Some((prefix, folder, level)) = folders.pop() {
        for entry in &raw.find_tree(folder)? {
            visited += 1;
            if visited > most {
                bail!("it has more than the limit of {most} files");
            }
            let path = format!("{prefix}{}", String::from_utf8_lossy(entry.name_bytes()));
            if entry.filemode() == i32::from(FileMode::Tree) && level < depth {
                folders.push((path + "/", entry.id(), level + 1));
            } else {
                leaves.push((path, entry.id(), entry.filemode()));
            }
        }
    }
    Ok(leaves)
}

/// The first digit is a folder, so that an append rewrites a sixteenth of the listing.
pub fn path_of(folder: &str, digest: &Digest) -> String {
    format!("{folder}/{}/{digest}", &digest.as_str()[..1])
}

pub fn check_format(raw: &Repository, root: &Tree) -> Result<()> {
    match format_of(raw, root) {
        Some(1..=FORMAT) => Ok(()),
        Some(newer) if newer > FORMAT => Err(anyhow!(
            "it is in format {newer}, which is newer than this version's format {FORMAT}"
        )
        .hint(format!("install a newer version of {NAME}"))),
        _ => Err(anyhow!("it names no format version")),
    }
}

pub fn format_of(raw: &Repository, root: &Tree) -> Option<u32> {
    let blob = root.get_name("format")?.id();
    raw.odb().ok()?.read_header(blob).ok().filter(|(size, _)| *size < 16)?;
    String::from_utf8_lossy(raw.find_blob(blob).ok()?.content()).trim().parse().ok()
}
