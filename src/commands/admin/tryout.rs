//! Tries the commands that `init` suggests in a clean room, so that it saves none that cannot work.

use std::time::Duration;

use itertools::Itertools;

use super::setting::Setting;
use crate::config::suggest::missing_tool;
use crate::error::Result;
use crate::evidence::shell::Launch;
use crate::model::text::{excerpt, listing, one_line, secret};
use crate::sys::process::{Ending, interrupt};
use crate::sys::sandbox::Runner;
use crate::workspace::Workspace;
use crate::worktree::room::{ROOMS, Room};

const LIMIT: Duration = Duration::from_secs(600);
/// What a shell answers when it cannot start a command.
const CANNOT_START: [i32; 2] = [126, 127];

/// Takes out of `suggested` what fails or rewrites files, and says why. Tests that start and fail
/// stay, since the first task may be to mend them. So does what needs only the project's own tool.
pub fn try_out(
    workspace: &Workspace,
    suggested: &mut Vec<Setting>,
    tell: &dyn Fn(String),
) -> Result<()> {
    let has_command =
        suggested.iter().any(|it| matches!(it, Setting::Check { .. } | Setting::Setup(_)));
    let Some(head) = workspace.repo.resolve_commit("HEAD").filter(|_| has_command) else {
        return Ok(());
    };
    interrupt::install()?;
    let branch = workspace.repo.current_branch().unwrap_or("main".to_owned());
    let mut room =
        Room::open(&workspace.repo, &workspace.worktrees_root()?.join(ROOMS), &branch, &head)?;
    room.furnish(&workspace.project.keep)?;
    let log = workspace.store.local.folder("")?.join("tryout.log");
    let run = |runner, command: &str| -> Result<Option<(bool, String)>> {
        tell(format!("Trying in a fresh clone: {}", one_line(command)));
        let sandbox = workspace.sandbox(runner, &room.path)?;
        let policy = sandbox.as_ref().map(|sandbox| &sandbox.policy);
        let launch = Launch {
            workspace,
            place: &room.place(),
            runner,
            policy,
            log: &log,
            lock: None,
            cancel: None,
        };
        let ending = launch.run(command, Vec::new(), LIMIT)?;
        let output = String::from_utf8_lossy(&fs_err::read(&log)?).into_owned();
        let has_started = !output.contains("No module named")
            && !matches!(ending, Ending::Exited(code) if CANNOT_START.contains(&code));
        let last = output.lines().rfind(|line| !line.trim().is_empty()).unwrap_or("no output");
        let cause = excerpt(&secret::mask(&one_line(last)), 200);
        Ok((ending != Ending::Exited(0)).then_some((has_started, cause)))
    };
    for command in &workspace.project.setup {
        run(Runner::Setup, command)?;
    }
    let in_order = suggested.iter().cloned().sorted_by_key(|it| !matches!(it, Setting::Setup(_)));
    for setting in in_order {
        let (runner, command, is_test) = match &setting {
            Setting::Setup(command) => (Runner::Setup, command, false),
            Setting::Check { label, command, .. } => {
                (Runner::Check, command, label.ends_with("test"))
            }
            _ => continue,
        };
        if let Some(tool) = missing_tool(command).filter(|_| workspace.settings.wrapper.is_none()) {
            tell(format!("Not tried, since you have yet to install {tool}: {}", one_line(command)));
            continue;
        }
        let (before, failure) = (room.modified()?, run(runner, command)?);
        let mut rewritten = room.modified()?;
        rewritten.retain(|path| runner == Runner::Check && !before.contains(path));
        room.restore(&rewritten)?;
        let (fault, cause) = match failure {
            _ if !rewritten.is_empty() => {
                ("rewrites files", listing(rewritten.iter().map(|it| it.display())))
            }
            Some((true, cause)) if is_test => {
                tell(format!("  It runs, and fails: {cause}"));
                continue;
            }
            Some((_, cause)) => ("fails", cause),
            None => continue,
        };
        tell(format!("  It {fault}, and is not saved: {cause}"));
        suggested.retain(|other| *other != setting);
    }
    Ok(())
}
