//! Whether a branch's work has reached its target, under whatever commit ids.

use std::path::PathBuf;

use git2::Oid;

use super::diff::Trees;
use crate::error::Result;
use crate::model::id::ObjectId;

/// More paths than this make a command line too long to be worth narrowing the search.
const MAX_PATHSPECS: usize = 500;
/// Each try is a merge of whole trees. After this many the answer is "unsure".
const MAX_MERGES: usize = 50;

/// The id and mode at each of some paths.
type Entries = Vec<Option<(Oid, i32)>>;

impl Trees<'_> {
    /// Whether some commit of the target holds all of `base..head`: by a merge, a squash or a
    /// rebase, and whatever was done to those lines afterwards. False when unsure.
    pub fn has_landed(
        &self,
        base: &ObjectId,
        head: &ObjectId,
        target_tip: &ObjectId,
    ) -> Result<bool> {
        if base == head || base == target_tip {
            return Ok(false);
        }
        // If a shallow or partial clone lacks the objects, the work counts as not landed.
        Ok(self.find_landing(base, head, target_tip).unwrap_or(false))
    }

    fn find_landing(&self, base: &ObjectId, head: &ObjectId, tip: &ObjectId) -> Result<bool> {
        let Some(fork) = self.repo.merge_base(head, tip)? else { return Ok(false) };
        if fork == *head || fork == *tip {
            return Ok(fork == *head);
        }
        // What the branch took in from the target is not its own work.
        let base = if self.repo.reaches(&fork, base)? { &fork } else { base };
        let paths = self.changed_paths(base, head)?;
        if paths.is_empty() {
            return Ok(false);
        }
        let (before, after) = (self.entries(base, &paths)?, self.entries(head, &paths)?);
        let touching = ["--literal-pathspecs", "rev-list", "--reverse", &format!("{fork}..{tip}")];
        let pathspecs = if paths.len() > MAX_PATHSPECS { &[] } else { &paths[..] };
        let mut merges = 0;
        for candidate in self.repo.git().args(touching).arg("--").args(pathspecs).text()?.lines() {
            let candidate = candidate.parse()?;
            let entries = self.entries(&candidate, &paths)?;
            if entries == after {
                return Ok(true);
            }
            if merges == MAX_MERGES || entries.iter().zip(&before).any(|(now, then)| now == then) {
                continue;
            }
            merges += 1;
            let merged = self.clean_merge(base, &candidate, head).unwrap_or(None);
            if merged == Some(self.repo.tree_of(&candidate)?) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn entries(&self, commit: &ObjectId, paths: &[PathBuf]) -> Result<Entries> {
        let raw = self.repo.raw();
        let tree = raw.find_commit(self.repo.oid(commit)?)?.tree()?;
        let entry = |path: &PathBuf| match tree.get_path(path) {
            Ok(entry) => Ok(Some((entry.id(), entry.filemode()))),
            Err(error) if error.class() == git2::ErrorClass::Tree => Ok(None),
            Err(error) => Err(error.into()),
        };
        paths.iter().map(entry).collect()
    }
}
