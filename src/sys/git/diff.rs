//! Reads and compares trees. It uses the git CLI wherever a partial clone may have to fetch a missing
//! object.

use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use git2::{ErrorClass, ObjectType};
use serde::Serialize;

use super::{Git, Repo, nul_separated_paths, object_id, remembered};
use crate::error::{Result, anyhow};
use crate::model::id::ObjectId;

/// A binary file counts no lines. A renamed one has its new path.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct FileStat {
    pub path: String,
    pub added: usize,
    pub removed: usize,
    /// Git's mode before and after, such as `0o100644`. Zero where the file is absent.
    #[serde(skip)]
    pub modes: [u32; 2],
    #[serde(skip)]
    pub renamed_from: Option<String>,
}

impl FileStat {
    /// Such as from a file to a link.
    pub fn changes_type(&self) -> bool {
        let [old, new] = self.modes.map(|mode| mode & 0o170_000);
        old != new && old != 0 && new != 0
    }
}

/// A path that differs between two trees.
pub struct ChangedEntry {
    pub path: PathBuf,
    /// Git's mode before and after, such as `0o100644`. Zero where the path is absent.
    pub modes: [u32; 2],
    /// The object that the path holds afterwards. All zeros where it is absent.
    pub id: String,
}

part! {
    /// What trees hold, how they differ, and how they combine.
    Repo::trees() -> Trees { repo }
}

impl Trees<'_> {
    pub fn changed_entries(&self, from: &ObjectId, to: &ObjectId) -> Result<Vec<ChangedEntry>> {
        // By their trees, since a commit is mostly compared again as what it was before it was made.
        let [from, to] = [from, to].map(|it| self.repo.tree_of(it).unwrap_or_else(|_| it.clone()));
        if from == to {
            return Ok(Vec::new());
        }
        let raw = ["diff-tree", "-r", "-z", "--raw", "--no-renames", "--ignore-submodules=none"];
        let git = self.repo.git().args(raw);
        let git = git.args(["--no-abbrev", from.as_str(), to.as_str(), "--"]);
        let records = Vec::from_iter(nul_separated_paths(&git.remembered(&[])?));
        let entry = |record: &[PathBuf]| {
            let mut fields = record[0].to_str()?.strip_prefix(':')?.split(' ');
            let mut mode = || u32::from_str_radix(fields.next()?, 8).ok();
            let modes = [mode()?, mode()?];
            Some(ChangedEntry { path: record[1].clone(), modes, id: fields.nth(1)?.to_owned() })
        };
        let entries = records.chunks_exact(2).map(entry).collect::<Option<_>>();
        entries.ok_or_else(|| anyhow!("git diff-tree printed a line of an unknown form"))
    }

    /// The tree with no file.
    pub fn empty(&self) -> Result<ObjectId> {
        Ok(object_id(self.repo.raw().treebuilder(None)?.write()?))
    }

    /// Between two commits or trees, with both sides of a rename.
    pub fn changed_paths(&self, from: &ObjectId, to: &ObjectId) -> Result<Vec<PathBuf>> {
        Ok(self.changed_entries(from, to)?.into_iter().map(|entry| entry.path).collect())
    }

    /// Those that are gone, and were not renamed.
    pub fn deleted_paths(&self, from: &ObjectId, to: &ObjectId) -> Result<Vec<PathBuf>> {
        let deleted = ["diff-tree", "-r", "-z", "--name-only", "-M", "--diff-filter=D"];
        self.repo.git().args(deleted).args([from.as_str(), to.as_str(), "--"]).paths()
    }

    /// A unified diff in which a file is binary only if its content is.
    pub fn diff(&self, from: &ObjectId, to: &ObjectId) -> Result<String> {
        self.diff_of(&[], from, to)
    }

    /// The same for some paths, or with none for all.
    pub fn diff_of(&self, paths: &[PathBuf], from: &ObjectId, to: &ObjectId) -> Result<String> {
        let format = ["--patch", "--unified=3", "--abbrev=12", "--indent-heuristic"];
        let patch = self.diff_without_attributes(&format, paths, from, to)?;
        Ok(String::from_utf8_lossy(&patch).into_owned())
    }

    pub fn diff_stat(&self, from: &ObjectId, to: &ObjectId) -> Result<Vec<FileStat>> {
        let output = self.diff_without_attributes(&["--raw", "--numstat", "-z"], &[], from, to)?;
        file_stats(&escaped(&output))
            .ok_or_else(|| anyhow!("git diff-tree printed a line of an unknown form"))
    }

    /// `None` where `path` is no file of that commit.
    pub fn file_at(&self, commit: &ObjectId, path: &str) -> Result<Option<Vec<u8>>> {
        let parts = Path::new(path).components().filter(|part| *part != Component::CurDir);
        let path: PathBuf = parts.collect();
        let plain = path.components().all(|part| matches!(part, Component::Normal(_)));
        if !plain || path.as_os_str().is_empty() || path.to_string_lossy().contains('\0') {
            return Ok(None);
        }
        let local = self.local_file_at(self.repo.oid(commit)?, &path);
        local.or_else(|_| self.fetched_file_at(commit, &path))
    }

    pub fn files_at(&self, commit: &ObjectId) -> Result<Vec<PathBuf>> {
        self.ls_tree(commit).args(["-r", "--name-only"]).paths()
    }

    fn local_file_at(&self, commit: git2::Oid, path: &Path) -> Result<Option<Vec<u8>>> {
        let raw = self.repo.raw();
        match raw.find_object(commit, None)?.peel_to_tree()?.get_path(path) {
            Ok(entry) if entry.kind() == Some(ObjectType::Blob) => {
                Ok(Some(raw.find_blob(entry.id())?.content().to_vec()))
            }
            Err(error) if error.class() != ErrorClass::Tree => Err(error.into()),
            _ => Ok(None),
        }
    }

    fn fetched_file_at(&self, commit: &ObjectId, path: &Path) -> Result<Option<Vec<u8>>> {
        let entry = self.ls_tree(commit).arg("--").arg(path).text()?;
        match entry.split([' ', '\t']).collect::<Vec<_>>()[..] {
            [_mode, "blob", id, ..] => {
                self.repo.git().args(["cat-file", "blob", id]).bytes().map(Some)
            }
            _ => Ok(None),
        }
    }

    fn ls_tree(&self, commit: &ObjectId) -> Git {
        let git = self.repo.git().args(["--literal-pathspecs", "ls-tree"]);
        git.args(["-z", "--full-tree", commit.as_str()])
    }

    /// Git reads attributes from the working files and the index, so it is given empty ones.
    fn diff_without_attributes(
        &self,
        format: &[&str],
        paths: &[PathBuf],
        from: &ObjectId,
        to: &ObjectId,
    ) -> Result<Arc<[u8]>> {
        let question = format!("{:?}", (self.repo.common_dir(), format, paths, from, to));
        remembered(question, &[self.repo.common_dir().join("info/attributes")], |_| {
            let empty = tempfile::tempdir()?;
            Git::at(empty.path())
                .env("GIT_DIR", self.repo.common_dir())
                .env("GIT_WORK_TREE", empty.path())
                .env("GIT_INDEX_FILE", empty.path().join("index"))
                .env("GIT_ATTR_NOSYSTEM", "1")
                .env("GIT_DIFF_OPTS", "")
                .settings(&["core.attributesFile=/dev/null", "attr.tree=", "core.quotePath=false"])
                .settings(&["core.bigFileThreshold=512m", "diff.suppressBlankEmpty=false"])
                .settings(&["core.fsmonitor=false"])
                .args(["--literal-pathspecs", "diff-tree", "-r", "-M", "-l1000"])
                .args(["--no-ext-diff", "--no-textconv", "--ignore-submodules=none"])
                .args(format)
                .args([from.as_str(), to.as_str(), "--"])
                .args(paths)
                .bytes()
        })
    }
}

/// Git prints each file's modes and names, and then each file's counts.
fn file_stats(output: &str) -> Option<Vec<FileStat>> {
    let mut records = output.split_terminator('\0').peekable();
    let mut stats = Vec::new();
    while let Some(record) = records.next_if(|it| it.starts_with(':')) {
        let mut fields = record[1..].split(' ');
        let mut mode = || u32::from_str_radix(fields.next()?, 8).ok();
        let modes = [mode()?, mode()?];
        let is_renamed = fields.next_back()?.starts_with('R');
        let renamed_from = if is_renamed { Some(records.next()?.to_owned()) } else { None };
        let path = records.next()?.to_owned();
        stats.push(FileStat { path, added: 0, removed: 0, modes, renamed_from });
    }
    for stat in &mut stats {
        let mut numbers = records.next()?.split('\t').map(|it| it.parse().unwrap_or(0));
        (stat.added, stat.removed) = (numbers.next()?, numbers.next()?);
        if stat.renamed_from.is_some() {
            // Its two names follow.
            records.nth(1)?;
        }
    }
    Some(stats)
}

/// Bytes that are no UTF-8 are written as git quotes them, so that two names stay two.
fn escaped(bytes: &[u8]) -> String {
    let mut text = String::new();
    for chunk in bytes.utf8_chunks() {
        text += chunk.valid();
        text.extend(chunk.invalid().iter().map(|byte| format!("\\{byte:o}")));
    }
    text
}

/// For `pre-commit`: what the commit being made changes. In a merge, that is what differs from
/// the automatic result.
pub fn staged_paths(merging: bool) -> Result<Vec<PathBuf>> {
    // Unlike `diff-index`, `diff --cached` copes with an unborn branch.
    Git::here()
        .args(["diff", "--cached", "--no-relative", "--no-color", "-O/dev/null"])
        .args(["-z", "--name-only", "--no-renames", "--ignore-submodules=none"])
        .args(merging.then(automatic_merge).transpose()?)
        .arg("--")
        .paths()
}

fn automatic_merge() -> Result<String> {
    let output = Git::here()
        .args(["merge-tree", "--write-tree", "--allow-unrelated-histories", "HEAD", "MERGE_HEAD"])
        .output()?;
    // The first line is the tree, with or without conflicts.
    let tree = String::from_utf8_lossy(&output.stdout).lines().next().map(str::to_owned);
    tree.ok_or_else(|| {
        let reason = String::from_utf8_lossy(&output.stderr);
        anyhow!("git merge-tree failed: {}", reason.trim())
    })
}
