//! Tells what git would run for a hook, besides our gate.

use std::path::{Path, PathBuf};

use fs_err as fs;

use super::redirect::HooksPaths;
use super::shim::{appended, is_executable, is_ours};
use super::{ensure_live, lfs};
use crate::error::Result;
use crate::sys::git::Repo;

pub struct TheirHook {
    /// The file that git would start.
    pub path: PathBuf,
    /// Whether that runs our gate.
    pub has_gate: bool,
    /// Whether it runs more than our gate and the hook of Git LFS.
    pub has_theirs: bool,
    pub has_lfs: bool,
}

/// `None` if git would start nothing in `worktree`.
pub fn find(repo: &Repo, worktree: &Path, name: &str) -> Result<Option<TheirHook>> {
    Ok(hook(&live_paths(repo, worktree)?, name))
}

/// Those of `names` that git would start in `worktree`, or none if that can only be our gates.
/// Where `core.hooksPath` is set, the git command itself may bring further hooks in.
pub fn any_beyond_gates<'a>(
    repo: &Repo,
    worktree: &Path,
    names: impl Iterator<Item = &'a str>,
) -> Result<Vec<&'a str>> {
    let paths = live_paths(repo, worktree)?;
    let found = Vec::from_iter(names.filter_map(|name| Some((name, hook(&paths, name)?))));
    let has_more = paths.effective().is_some()
        || found.iter().any(|(_, hook)| hook.has_theirs || hook.has_lfs);
    Ok(found.into_iter().filter(|_| has_more).map(|(name, _)| name).collect())
}

fn live_paths<'a>(repo: &'a Repo, worktree: &'a Path) -> Result<HooksPaths<'a>> {
    let paths = HooksPaths::of(repo.common_dir(), worktree)?;
    if !paths.is_on_standby {
        return Ok(paths);
    }
    ensure_live(repo, worktree)?;
    HooksPaths::of(repo.common_dir(), worktree)
}

fn hook(paths @ &HooksPaths { common, .. }: &HooksPaths, name: &str) -> Option<TheirHook> {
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
        has_gate,
        has_theirs: run.iter().any(|hook| !lfs::is_standard(hook, name)),
        has_lfs: common.join("lfs/objects").is_dir() || run.iter().any(calls_lfs),
        path,
    })
}
