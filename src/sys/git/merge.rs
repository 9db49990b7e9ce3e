//! Merges in memory, with the same answer in every clone: no attributes, drivers or config.
//!
//! They touch no ref, index or working file. The objects of a result are written, as
//! `git merge-tree` writes them; in `pre-receive` they go to the quarantine.

use std::ffi::OsStr;
use std::io::Write;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use git2::{Config, Delta, Index, MergeFileInput, MergeFileOptions, Oid, Repository};

use super::diff::Trees;
use super::object_id;
use super::repo::found;
use crate::error::Result;
use crate::model::id::ObjectId;

/// How a commit falls short of a change.
#[derive(Debug, Default)]
pub struct Lack {
    /// The files that would change if the change were made again.
    pub missing: Vec<PathBuf>,
    /// The files in which it would conflict, since its lines are now different.
    pub reworked: Vec<PathBuf>,
}

impl Lack {
    pub fn is_empty(&self) -> bool {
        self.missing.is_empty() && self.reworked.is_empty()
    }
}

impl Trees<'_> {
    /// What `commit` lacks of the change from `base` to `head`.
    pub fn lack(&self, base: &ObjectId, head: &ObjectId, commit: &ObjectId) -> Result<Lack> {
        let lack = self.with_objects_only(|plain| {
            let tree = |id| -> Result<_> { Ok(plain.find_commit(self.repo.oid(id)?)?.tree()?) };
            let ours = tree(commit)?;
            let merged = found(plain.merge_trees(&tree(base)?, &ours, &tree(head)?, None))?;
            let Some(merged) = merged else { return Ok(None) };
            let mut lack = Lack::default();
            for delta in plain.diff_tree_to_index(Some(&ours), Some(&merged), None)?.deltas() {
                let path = delta.new_file().path_bytes().map(OsStr::from_bytes).map(PathBuf::from);
                match delta.status() {
                    Delta::Conflicted => lack.reworked.extend(path),
                    _ => lack.missing.extend(path),
                }
            }
            Ok(Some(lack))
        })?;
        if let Some(lack) = lack {
            return Ok(lack);
        }
        // A partial clone may not have the files to merge, but can tell which ones differ.
        let (mut reworked, since) =
            (self.changed_paths(base, head)?, self.changed_paths(head, commit)?);
        reworked.retain(|path| since.contains(path));
        Ok(Lack { missing: Vec::new(), reworked })
    }

    /// The tree of the three-way merge of these commits, or nothing on a conflict.
    pub fn clean_merge(
        &self,
        base: &ObjectId,
        ours: &ObjectId,
        theirs: &ObjectId,
    ) -> Result<Option<ObjectId>> {
        let (base, ours, theirs) =
            (self.repo.tree_of(base)?, self.repo.tree_of(ours)?, self.repo.tree_of(theirs)?);
        self.clean_merge_of_trees(base, ours, theirs)
    }

    pub fn clean_merge_of_trees(
        &self,
        base: ObjectId,
        ours: ObjectId,
        theirs: ObjectId,
    ) -> Result<Option<ObjectId>> {
        if base == ours || ours == theirs {
            return Ok(Some(theirs));
        }
        if base == theirs {
            return Ok(Some(ours));
        }
        let (base, ours, theirs) =
            (self.repo.oid(&base)?, self.repo.oid(&ours)?, self.repo.oid(&theirs)?);
        Ok(self.with_objects_only(|plain| merge_trees(plain, base, ours, theirs))?.map(object_id))
    }

    /// The tree that merging these commits gives unaided, or nothing on a conflict.
    pub fn automatic_merge(&self, parents: &[ObjectId]) -> Result<Option<ObjectId>> {
        let parents = parents.iter().map(|id| self.repo.oid(id)).collect::<Result<Vec<_>>>()?;
        let [first, second, ..] = parents[..] else { return Ok(None) };
        self.with_objects_only(|plain| {
            let (first, second) = (plain.find_commit(first)?, plain.find_commit(second)?);
            let mut merged = write_if_clean(plain, plain.merge_commits(&first, &second, None)?)?;
            for (count, &next) in parents.iter().enumerate().skip(2) {
                let base = found(plain.merge_base_many(&[&[next], &parents[..count]].concat()))?;
                let (Some(base), Some(ours)) = (base, merged) else { return Ok(None) };
                let (base, theirs) = (plain.find_commit(base)?, plain.find_commit(next)?);
                merged = merge_trees(plain, base.tree_id(), ours, theirs.tree_id())?;
            }
            Ok(merged.map(object_id))
        })
    }

    /// Runs `merge` in a repository that shares our objects and nothing else.
    fn with_objects_only<T>(&self, merge: impl FnOnce(&Repository) -> Result<T>) -> Result<T> {
        let raw = self.repo.raw();
        let plain = Repository::from_odb(raw.odb()?)?;
        // Unless told otherwise, libgit2 reads the attributes file in the user's home.
        let mut config = tempfile::NamedTempFile::new()?;
        config.write_all(b"[core]\nattributesFile = /dev/null\n")?;
        plain.set_config(&Config::open(config.path())?)?;
        plain.set_index(&mut Index::new_ext(raw.object_format())?)?;
        merge(&plain)
    }
}

fn merge_trees(plain: &Repository, base: Oid, ours: Oid, theirs: Oid) -> Result<Option<Oid>> {
    let (base, ours) = (plain.find_tree(base)?, plain.find_tree(ours)?);
    write_if_clean(plain, plain.merge_trees(&base, &ours, &plain.find_tree(theirs)?, None)?)
}

fn write_if_clean(plain: &Repository, mut index: Index) -> Result<Option<Oid>> {
    Ok(if index.has_conflicts() { None } else { Some(index.write_tree_to(plain)?) })
}

/// Both sides' edits of `base`, each side as its label and its text. Where they collide, the
/// result has conflict markers.
pub fn merge_text(base: &str, ours: (&str, &str), theirs: (&str, &str)) -> Result<String> {
    let [base, our_text, their_text] = [base, ours.1, theirs.1].map(|text| {
        let mut input = MergeFileInput::new();
        input.content(text.as_bytes());
        input
    });
    let mut options = MergeFileOptions::new();
    options.our_label(ours.0)?.their_label(theirs.0)?;
    let merged = git2::merge_file(&base, &our_text, &their_text, Some(&mut options))?;
    Ok(String::from_utf8_lossy(merged.content()).into_owned())
}
