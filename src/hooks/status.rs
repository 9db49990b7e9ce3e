//! Whether git would run each gate here, and what else it would run.

use std::path::{Path, PathBuf};

use serde::Serialize;

use super::redirect::HooksPaths;
use super::shim::{is_executable, is_ours};
use super::{GATES, recorded_binary};
use crate::error::Result;
use crate::sys::git::{Git, Repo};
use crate::sys::process;

#[derive(Debug, Serialize)]
pub struct Status {
    pub installed: bool,
    /// The program that the hooks would run.
    pub binary: Option<PathBuf>,
    /// Where git looks for hooks.
    pub folder: PathBuf,
    pub hooks: Vec<HookStatus>,
}

#[derive(Debug, Serialize)]
pub struct HookStatus {
    pub name: &'static str,
    pub fires: bool,
    pub why: &'static str,
    /// The other hooks that run with it.
    pub chained: Vec<PathBuf>,
}

impl Status {
    pub fn is_live(&self) -> bool {
        self.hooks.iter().all(|hook| hook.fires)
    }
}

/// The state of the hooks in the worktree that the command was started in.
pub fn status(repo: &Repo) -> Result<Status> {
    status_under(&HooksPaths::of(repo.common_dir(), repo.directory())?)
}

pub(super) fn status_under(paths: &HooksPaths) -> Result<Status> {
    let (folder, recorded) = (paths.folder(), recorded_binary(paths.common)?);
    let installed = recorded.is_some();
    let binary =
        recorded.filter(|path| is_executable(path)).or_else(|| which::which("git-okstra").ok());

    let hook_status = |name| {
        let (hook, place) = (folder.path.join(name), folder.place(name));
        let fault = match is_ours(&place) {
            true if !is_executable(&place) => Some("the hook is not executable"),
            true if binary.is_none() => Some("git-okstra is gone from where it was installed"),
            true => None,
            false if paths.is_on_standby && binary.is_some() => None,
            false if !installed => Some("not installed"),
            false if paths.effective().is_some() && !paths.leads_to_us() => {
                Some("core.hooksPath leads to another folder")
            }
            false if hook.exists() => Some("another tool has replaced the hook"),
            false => Some("the hook is missing"),
        };
        let calling = Some(hook).filter(|hook| is_executable(hook) && !is_ours(hook));
        let chained = paths.called(name).into_iter().chain(calling).collect();
        HookStatus { name, fires: fault.is_none(), why: fault.unwrap_or("installed"), chained }
    };
    let hooks = GATES.map(hook_status).into();
    Ok(Status { installed, binary, folder: folder.path, hooks })
}

/// Starts a hook as git would, to see that it gets as far as the program.
/// `None` if another tool's script runs first, since a probe must not trigger its jobs.
pub fn reaches_program(worktree: &Path, name: &str) -> Result<Option<bool>> {
    let place = Git::at(worktree).args(["rev-parse", "--git-path", &format!("hooks/{name}")]);
    let hook = worktree.join(place.path()?);
    if !is_ours(&hook) {
        return Ok(None);
    }
    let mut hook = process::command(hook);
    let output = process::output(hook.current_dir(worktree).env("OKSTRA_HOOK_PROBE", "1"), b"");
    Ok(Some(output.is_ok_and(|output| output.stdout.starts_with(b"git-okstra "))))
}
