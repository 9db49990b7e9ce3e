//! Keeps the files that git does not look after, such as an edited `.env`, past their worktree.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

use itertools::Itertools;

use super::INCLUDE_FILE;
use super::branch_name::numbered;
use super::scraps::is_in_cache;
use super::{Worktree, Worktrees, user_checkout};
use crate::domain::error::{Context, Result};

/// A larger file was not typed by a person.
const MAX_BYTES: u64 = 1 << 20;
/// Nor was a folder with more in it.
const MAX_FILES: usize = 100;
/// A file by which a folder is known as a tool's: a cache or a coverage report.
const MADE_BY_A_TOOL: [&str; 3] = ["CACHEDIR.TAG", "coverage-final.json", "lcov.info"];

impl Worktrees<'_> {
    /// Copies the ignored text files that the user's checkout does not have, and returns the folder
    /// and their paths. No ref holds them, since they may be secrets. In a large folder that git
    /// knows nothing of, such as a build's, only what the include file names counts.
    pub fn keep_loose_files(&self, worktree: &Worktree) -> Result<Option<(PathBuf, Vec<PathBuf>)>> {
        let source = user_checkout(&worktree.repo()?);
        let mut files = worktree.untracked_outside_builds(source.as_deref())?;
        files.retain(|path| {
            let original = || fs::read(source.as_ref()?.join(path)).ok();
            typed_text(&worktree.path.join(path)).is_some_and(|text| Some(text) != original())
        });
        if files.is_empty() {
            return Ok(None);
        }
        let shelf = worktree.common_dir().join("okstra-kept").join(worktree.owner.task.as_str());
        let mut places = numbered("files").map(|name| shelf.join(name));
        let place = places.find(|place| !place.exists()).expect("the numbers never end");
        for path in &files {
            let (from, to) = (worktree.path.join(path), place.join(path));
            to.parent().map(fs::create_dir_all).transpose()?;
            fs::copy(&from, to).context(|| format!("cannot keep {}", from.display()))?;
        }
        Ok(Some((place, files)))
    }
}

impl Worktree {
    /// Less those that count as changes, which `save` keeps.
    fn untracked_outside_builds(&self, source: Option<&Path>) -> Result<Vec<PathBuf>> {
        if !self.is_present() {
            return Ok(Vec::new());
        }
        let others = || self.git().args(["ls-files", "-z", "--others"]);
        let tops: HashSet<_> = others().arg("--directory").paths()?.into_iter().collect();
        let top_of = |path: &PathBuf| path.ancestors().find_map(|folder| tops.get(folder));
        let is_build = |files: &Vec<PathBuf>| {
            files.len() > MAX_FILES
                || files.iter().any(|file| MADE_BY_A_TOOL.iter().any(|name| file.ends_with(name)))
        };
        let folders = others().paths()?.into_iter().into_group_map_by(top_of).into_values();
        let mut paths = folders.filter(|files| !is_build(files)).concat();
        paths.retain(|path| !is_in_cache(path));
        let include = source.map(|source| source.join(INCLUDE_FILE));
        if let Some(include) = include.filter(|include| include.is_file()) {
            paths.extend(others().args(["--ignored", "--exclude-from"]).arg(include).paths()?);
        }
        let changes = self.changes()?.untracked;
        Ok(paths.into_iter().filter(|path| !changes.contains(path)).sorted().dedup().collect())
    }
}

fn typed_text(file: &Path) -> Option<Vec<u8>> {
    file.symlink_metadata().ok().filter(|file| file.is_file() && file.len() <= MAX_BYTES)?;
    fs::read(file).ok().filter(|bytes| !bytes.is_empty() && !bytes.contains(&0))
}
