//! Tells what git would run for a hook, besides our gate.

use std::path::{Path, PathBuf};

use fs_err as fs;

use super::redirect::HooksPaths;
use super::shim::{appended, is_executable, is_ours};
use super::{ensure_live, lfs};
use crate::error::Result;
use crate::sys::git::Repo;

pub struct TheirHook<'a> {
    pub name: &'a str,
    /// The file that git would start.
    pub path: PathBuf,
    /// Whether that runs our gate.
    pub has_gate: bool,
    /// Whether it runs more than our gate and the hook of Git LFS.
    pub has_theirs: bool,
    pub has_lfs: bool,
}

/// Those of `names` for which git would start something in `worktree`.
pub fn find<'a>(
    repo: &Repo,
    worktree: &Path,
    names: impl IntoIterator<Item = &'a str>,
) -> Result<Vec<TheirHook<'a>>> {
    let mut paths = HooksPaths::of(repo.common_dir(), worktree)?;
    if paths.is_on_standby {
        ensure_live(repo, worktree)?;
        paths = HooksPaths::of(repo.common_dir(), worktree)?;
    }
    Ok(names.into_iter().filter_map(|name| hook(&paths, name)).collect())
}

fn hook<'a>(
    paths @ &HooksPaths { common, .. }: &HooksPaths,
    name: &'a str,
) -> Option<TheirHook<'a>> {
    let folder = paths.folder();
    let path = folder.path.join(name);
    if !is_executable(&path) {
        return None;
    }
    // A file in the worktree could imitate our hook, so only the git directory counts.
    let has_gate = folder.path.starts_with(common) && is_ours(&folder.place(name));
    let mut run = vec![path.clone()];
    if has_gate && is_ours(&path) {
        run.retain(|path| !appended(path).is_ok_and(|lines| lines.trim_ascii().is_empty()));
        run.extend(paths.called(name));
    }
    let calls_lfs =
        |hook: &PathBuf| fs::read_to_string(hook).is_ok_and(|it| it.contains("git lfs"));
    Some(TheirHook {
        name,
        has_gate,
        has_theirs: run.iter().any(|hook| !lfs::is_standard(hook, name)),
        has_lfs: common.join("lfs/objects").is_dir() || run.iter().any(calls_lfs),
        path,
    })
}
