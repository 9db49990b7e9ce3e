//! Installs the git hooks beside whatever hooks a repository has, and takes them out again.
//!
//! Nothing outside the git directory is changed. Where hooks live in `.git/hooks`, ours take
//! their places there and call them: pre-commit refuses to install once `core.hooksPath` is set.
//! Where they live elsewhere, `core.hooksPath` is redirected to a folder of ours that calls them.

mod folder;
mod git_config;
mod guard;
mod lfs;
mod redirect;
mod shim;
mod standby;
pub(crate) mod status;
pub(crate) mod theirs;

use std::ffi::OsString;
use std::fs::DirBuilder;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use fs_err as fs;

pub use status::{HookStatus, Status, reaches_program, status};

use self::folder::Folder;
use self::git_config::main_checkout;
use self::redirect::HooksPaths;
use self::shim::Shim;
use crate::error::{Explain, Result, anyhow};
use crate::hint::Verb;
use crate::sys::files::{if_present, lock_folder};
use crate::sys::git::{Git, Repo};

const GATES: [&str; 3] = ["pre-commit", "prepare-commit-msg", "pre-push"];

/// Runs `hooks install` when another tool has displaced a gate.
const WATCHER: &str = "post-index-change";

/// Adds the trailers to a message that was typed in an editor.
const AFTER_EDITOR: &str = "commit-msg";

/// Passed on from a redirected folder, whether or not the user has them yet.
const COMMON_HOOKS: &str = "applypatch-msg pre-applypatch post-applypatch pre-merge-commit \
    post-commit pre-rebase post-checkout post-merge post-rewrite pre-auto-gc \
    sendemail-validate";

/// Passed on only if the user has them: they run very often, or change git by merely existing.
const RARE_HOOKS: &str = "reference-transaction push-to-checkout proc-receive pre-receive update \
    post-receive post-update p4-changelist p4-prepare-changelist p4-post-changelist p4-pre-submit";

/// Signs of a tool that wants `.git/hooks`.
const WANTS_DEFAULT_FOLDER: [&str; 5] =
    [".pre-commit-config.yaml", "lefthook.yml", "lefthook.yaml", ".lefthook.yml", "lefthook.toml"];

/// Holds the binary's path, and exists for as long as the user wants the hooks.
const RECORD: &str = "okstra/hooks-binary";

#[derive(Clone, Copy, PartialEq, Eq)]
enum Occasion {
    Install,
    /// Before and during a run, when only the hooks that git runs right now matter.
    Upkeep,
}

/// Installs or mends the hooks, and says what was done.
pub fn install(repo: &Repo, binary: &Path) -> Result<Vec<String>> {
    let common = repo.common_dir();
    let binary = std::path::absolute(binary)?;
    let _lock = lock_folder(common)?;
    let was_live = status(repo)?.is_live();
    DirBuilder::new().recursive(true).mode(0o700).create(common.join("okstra"))?;
    folder::replace(&common.join(RECORD), binary.as_os_str().as_bytes(), 0o644)?;

    let mut done = Vec::new();
    let paths = HooksPaths::of(common, repo.directory())?;
    let status = arrange(&paths, &binary, Occasion::Install, &mut done)?;
    let verb = if was_live { "hooks are in place" } else { "installed hooks" };
    done.insert(0, format!("{verb}: {} in {}", GATES.join(", "), status.folder.display()));
    Ok(done)
}

/// Makes our hooks and the project's fire in `worktree`, if the user has installed ours.
pub fn ensure_live(repo: &Repo, worktree: &Path) -> Result<()> {
    let common = repo.common_dir();
    let _lock = lock_folder(common)?;
    let Some(binary) = recorded_binary(common)? else { return Ok(()) };
    // An upgrade may have moved the program.
    let binary = if shim::is_executable(&binary) { binary } else { std::env::current_exe()? };
    folder::replace(&common.join(RECORD), binary.as_os_str().as_bytes(), 0o644)?;
    let paths = HooksPaths::of(common, worktree)?;
    arrange(&paths, &binary, Occasion::Upkeep, &mut Vec::new())?;
    redirect::copy_ignored_hooks(&paths)
}

/// Whether git will not run our `pre-push` here, although the user has installed it.
pub fn is_push_gate_displaced(repo: &Repo) -> Result<bool> {
    let status = status(repo)?;
    Ok(status.installed && status.hooks.iter().any(|hook| hook.name == "pre-push" && !hook.fires))
}

/// Puts every file back as it was, and says what was done.
pub fn uninstall(repo: &Repo) -> Result<Vec<String>> {
    let common = repo.common_dir();
    let _lock = lock_folder(common)?;
    let mut done = Vec::new();
    let was_installed = recorded_binary(common)?.is_some();
    standby::remove(common, &mut done)?;
    leave_default_folder(common, &mut done)?;
    leave_own_folder(common, &mut done)?;
    guard::remove(common)?;
    if was_installed {
        fs::remove_file(common.join(RECORD))?;
        remove_if_empty(&common.join("okstra"))?;
    }
    let summary = if was_installed { "removed the hooks" } else { "no hooks are installed" };
    done.insert(0, summary.into());
    Ok(done)
}

fn arrange(
    paths @ &HooksPaths { common, worktree, .. }: &HooksPaths,
    binary: &Path,
    occasion: Occasion,
    done: &mut Vec<String>,
) -> Result<Status> {
    guard::add(common, binary)?;
    standby::hand_over(common, done)?;
    let theirs = Folder::new(paths.their_folder());
    let mut names = our_hooks();
    names.extend(COMMON_HOOKS.split_whitespace());
    names.extend(RARE_HOOKS.split_whitespace().filter(|name| theirs.path.join(name).exists()));
    let redirected = needs_redirect(paths, occasion)?;
    // With `core.hooksPath` set, `git lfs install` makes no folder that would give it away. Claude
    // Code's sandbox makes the same folder, so once workers may run, it says nothing.
    let awaits_lfs =
        occasion == Occasion::Install && !redirected && !folder::exists(&common.join("lfs"));
    let shim = Shim { binary, home: None, underneath: None, awaits_lfs };
    if redirected {
        let own = Folder::new(common.join(redirect::FOLDER));
        let shim = Shim { home: Some(&own.path), underneath: Some(&theirs.path), ..shim };
        own.occupy(&names, &shim, done)?;
        if leave_default_folder(common, done)? {
            // The first line of our hooks depends on the hooks that were just restored there.
            own.occupy(&names, &shim, done)?;
        }
        redirect::add(paths)?;
        if !paths.leads_to_us() {
            done.push(format!("the hooks in {} keep running", theirs.path.display()));
        }
    } else {
        leave_own_folder(common, done)?;
        Folder::new(common.join("hooks")).occupy(&our_hooks(), &shim, done)?;
    }
    standby::add(common, &names, &shim)?;

    let status = match redirected == paths.leads_to_us() && !paths.is_on_standby {
        true => status::status_under(paths)?,
        false => status::status_under(&HooksPaths::of(common, worktree)?)?,
    };
    let Some(hook) = status.hooks.iter().find(|hook| !hook.fires) else { return Ok(status) };
    let message = format!("{} does not run in {}: {}", hook.name, worktree.display(), hook.why);
    Err(anyhow!(message).hint(Verb::HooksStatus.bare().lead("see where git looks")))
}

fn needs_redirect(paths: &HooksPaths, occasion: Occasion) -> Result<bool> {
    let HooksPaths { common, worktree, .. } = *paths;
    // A linked `hooks` folder may be tracked, or shared with other repositories.
    if paths.theirs().is_some()
        || common.join("hooks").is_symlink()
        || redirect::serves_a_worktree(common)?
    {
        return Ok(true);
    }
    let roots = || main_checkout(common).into_iter().chain([worktree]);
    let has =
        |files: &[&str]| roots().any(|root| files.iter().any(|file| root.join(file).exists()));
    let default = Folder::new(common.join("hooks"));
    let is_in_use = GATES.iter().any(|name| default.place(name).extension().is_some());
    if is_in_use || has(&WANTS_DEFAULT_FOLDER) {
        return Ok(false);
    }
    Ok(paths.leads_to_us()
        || has(&standby::HOOK_FOLDERS)
        || occasion == Occasion::Install && tracks_hooks(worktree))
}

/// A project that keeps hooks among its files will have `core.hooksPath` pointed at them.
fn tracks_hooks(worktree: &Path) -> bool {
    let patterns =
        ["pre-commit", "commit-msg", "pre-push"].map(|name| format!(":(top,glob)**/{name}"));
    let list = Git::at(worktree).args(["--no-literal-pathspecs", "ls-files", "-z", "--"]);
    list.args(patterns).bytes().is_ok_and(|files| !files.is_empty())
}

/// Returns whether our hooks were in that folder.
fn leave_default_folder(common: &Path, done: &mut Vec<String>) -> Result<bool> {
    let default = Folder::new(common.join("hooks"));
    if default.path.is_symlink() || !default.holds_ours(&our_hooks()) {
        return Ok(false);
    }
    default.vacate(&our_hooks(), done)?;
    remove_if_empty(&default.path).map(|()| true)
}

fn leave_own_folder(common: &Path, done: &mut Vec<String>) -> Result<()> {
    redirect::remove(common)?;
    let own = Folder::new(common.join(redirect::FOLDER));
    if !own.path.exists() {
        return Ok(());
    }
    let mut names = our_hooks();
    names.extend(COMMON_HOOKS.split_whitespace().chain(RARE_HOOKS.split_whitespace()));
    own.vacate(&names, done)?;
    // Without us, other tools would have put these files in the default folder.
    folder::move_all(&own.path, &common.join("hooks"), done)
}

fn our_hooks() -> Vec<&'static str> {
    [&GATES[..], &[AFTER_EDITOR, WATCHER]].concat()
}

fn recorded_binary(common: &Path) -> Result<Option<PathBuf>> {
    Ok(if_present(fs::read(common.join(RECORD)))?.map(|path| OsString::from_vec(path).into()))
}

fn remove_if_empty(path: &Path) -> Result<()> {
    if path.is_dir() && folder::entries(path)?.is_empty() {
        fs::remove_dir(path)?;
    }
    Ok(())
}
