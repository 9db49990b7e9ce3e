//! Makes commits with no worktree.

use std::path::{Path, PathBuf};

use git2::build::TreeUpdateBuilder;
use git2::{FileMode, Signature};

use super::diff::Trees;
use super::object_id;
use crate::NAME;
use crate::error::Result;
use crate::model::id::ObjectId;

const FOLDER: i32 = 0o040000;

impl Trees<'_> {
    /// A commit that no ref names: `base`, with these `paths` as `other` has them.
    pub fn overlay(
        &self,
        base: &ObjectId,
        other: &ObjectId,
        paths: &[PathBuf],
    ) -> Result<ObjectId> {
        let raw = self.repo.raw();
        let (parent, other) =
            (raw.find_commit(self.repo.oid(base)?)?, raw.find_commit(self.repo.oid(other)?)?);
        let (mut tree, other) = (parent.tree()?, other.tree()?);
        let entry = |path: &Path| other.get_path(path).ok().filter(|it| it.filemode() != FOLDER);
        // Removals go first, since a file may take the place of a folder.
        let mut removals = TreeUpdateBuilder::new();
        for path in paths.iter().filter(|path| entry(path).is_none() && tree.get_path(path).is_ok())
        {
            removals.remove(path)?;
        }
        tree = raw.find_tree(removals.create_updated(&raw, &tree)?)?;
        let mut updates = TreeUpdateBuilder::new();
        for (path, entry) in paths.iter().filter_map(|path| Some((path, entry(path)?))) {
            let modes = [FileMode::BlobExecutable, FileMode::Link, FileMode::Commit];
            let mode = modes.into_iter().find(|mode| i32::from(*mode) == entry.filemode());
            updates.upsert(path, entry.id(), mode.unwrap_or(FileMode::Blob))?;
        }
        tree = raw.find_tree(updates.create_updated(&raw, &tree)?)?;
        let tool = Signature::new(NAME, "okstra@invalid", &parent.time())?;
        Ok(object_id(raw.commit(None, &tool, &tool, "A trial\n", &tree, &[&parent])?))
    }

    /// In the user's name, and signed if their commits are. No ref moves.
    pub fn compose_commit(
        &self,
        tree: &ObjectId,
        parents: &[&ObjectId],
        message: &str,
    ) -> Result<ObjectId> {
        self.repo
            .git()
            .args(["-c", "i18n.commitEncoding=UTF-8", "commit-tree", tree.as_str()])
            .args(self.repo.git().signs_commits().then_some("-S"))
            .args(parents.iter().flat_map(|parent| ["-p", parent.as_str()]))
            .input(format!("{message}\n"))
            .object_id()
    }
}
