//! Files that git shows as modified although nobody has touched them.
//!
//! That happens where a file does not convert back to its blob: it was committed with CRLF before
//! `.gitattributes` asked for LF, or its filter never gives the same output twice.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use fs_err as fs;
use itertools::Itertools;

use super::Worktree;
use crate::error::Result;
use crate::sys::git::{Git, nul_separated, nul_separated_paths, remembered};

/// Those of `paths` under `root` that are just what `git` would write from `index`. It writes
/// them again under `scratch` to see. A file that it cannot write counts as edited.
pub(super) fn as_checked_out<'a>(
    git: Git,
    (root, index, scratch): (&Path, &Path, &Path),
    paths: impl IntoIterator<Item = &'a PathBuf>,
) -> Result<BTreeSet<PathBuf>> {
    let shape = |file: &Path| {
        let found = file.symlink_metadata().ok().filter(|it| it.is_file())?;
        Some((found.len(), found.mode() & 0o100))
    };
    let files = paths.into_iter().filter(|path| shape(&root.join(path)).is_some()).collect_vec();
    if files.is_empty() {
        return Ok(BTreeSet::new());
    }
    let git = git.args(["checkout-index", "-q", "-z", "--stdin"]).input(nul_separated(&files));
    let sources = files.iter().map(|path| root.join(path)).chain([index.to_owned()]).collect_vec();
    let same = remembered(git.identity(), &sources, |_| {
        let Ok(folder) = tempfile::tempdir_in(scratch) else { return Ok(Vec::new()) };
        let mut prefix = OsString::from("--prefix=");
        prefix.push(folder.path().join(""));
        git.arg(prefix).output()?;
        let is_same = |path: &&PathBuf| {
            let (file, fresh) = (root.join(path), folder.path().join(path));
            shape(&file) == shape(&fresh)
                && fs::read(file).is_ok_and(|file| fs::read(fresh).is_ok_and(|fresh| file == fresh))
        };
        Ok(nul_separated(files.into_iter().filter(is_same)))
    })?;
    Ok(nul_separated_paths(&same).collect())
}

impl Worktree {
    pub(super) fn as_checked_out<'a>(
        &self,
        paths: impl IntoIterator<Item = &'a PathBuf>,
    ) -> Result<BTreeSet<PathBuf>> {
        let index = self.admin_dir().join("index");
        as_checked_out(self.git(), (&self.path, &index, self.markers.folder()), paths)
    }

    /// Runs `write`, a git command that may replace `paths` and would refuse for the sake of a
    /// phantom change. Git overlooks a file that is marked as unchanged, and replaces a missing one.
    pub(super) fn despite_phantoms<T>(
        &self,
        paths: &[PathBuf],
        phantoms: &BTreeSet<PathBuf>,
        write: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        if phantoms.is_empty() {
            return write();
        }
        self.git().args(["update-index", "--assume-unchanged"]).run_on(phantoms)?;
        let in_the_way = paths.iter().filter(|path| phantoms.contains(*path)).collect_vec();
        in_the_way.iter().try_for_each(|path| self.delete_file(path))?;
        let outcome = write();
        // This overwrites nothing, and fails for the files that are there again or rightly gone.
        let restore = self.git().args(["checkout-index", "-q", "--index", "-z", "--stdin"]);
        restore.input(nul_separated(in_the_way)).output()?;
        self.reveal_hidden_edits_in(|path| phantoms.contains(path))?;
        outcome
    }
}
