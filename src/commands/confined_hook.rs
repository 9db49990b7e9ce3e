//! Runs one of the project's hooks in the sandbox, for a git command that the tool has started.
//!
//! The hook sees a stand-in for the git directory. What it stages and what it makes of the commit
//! message are carried over. Our gate and the upload of Git LFS need the real one, and run here.

use std::ffi::OsString;
use std::ops::ControlFlow;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};

use fs_err as fs;

use crate::error::{Context, Result, anyhow};
use crate::gate::commit;
use crate::gate::hooks::theirs::{self, TheirHook};
use crate::sys::git::stand_in::is_plain_file;
use crate::sys::git::{Checkout, Git, Repo};
use crate::sys::process::{self, Ending, Supervised, interrupt};
use crate::sys::sandbox::Runner;
use crate::workspace::{STAND_IN, Workspace};
use crate::worktree::leave_denial;

const OUTPUT_KEPT: usize = 1 << 20;

pub struct HookInvocation<'a> {
    pub name: &'a str,
    pub arguments: &'a [OsString],
    /// Reads what git has for the hook on stdin.
    pub input: fn() -> Result<Vec<u8>>,
    pub show: fn(&[u8]),
}

/// Says whether the hook has passed.
pub fn run(call: &HookInvocation) -> Result<bool> {
    let (repo, path) = (Repo::discover()?, std::env::current_dir()?);
    let Some(hook) = theirs::find(&repo, &path, call.name)? else { return Ok(true) };
    let checkout = Checkout { path, admin_dir: repo.admin_dir() };
    let workspace = hook.has_theirs.then(|| Workspace::open_to_look(false)).transpose()?;
    if workspace.as_ref().is_some_and(|workspace| !workspace.settings.sandbox.enabled) {
        let mut command = process::inheriting(&hook.path);
        let error = command.args(call.arguments).env_remove("GIT_CONFIG_PARAMETERS").exec();
        return Err(error).with_context(|| format!("cannot start {}", hook.path.display()));
    }
    let input = (call.input)()?;
    if let Some(workspace) = workspace
        && !run_theirs(&workspace, &checkout, &hook, call, &input)?
    {
        return Ok(false);
    }
    match (call.name, call.message()) {
        ("pre-commit", _) if hook.has_gate => commit::pre_commit()?,
        ("prepare-commit-msg", Some(file)) if hook.has_gate => {
            commit::add_trailers(file, || Ok(false))?;
        }
        ("pre-push", _) if hook.has_lfs && which::which("git-lfs").is_ok() => {
            Git::here().args(["lfs", "pre-push"]).args(call.arguments).input(input).run()?;
        }
        _ => {}
    }
    Ok(true)
}

impl HookInvocation<'_> {
    fn message(&self) -> Option<&Path> {
        self.arguments.first().filter(|_| self.name.ends_with("commit-msg")).map(Path::new)
    }
}

fn run_theirs(
    workspace: &Workspace,
    checkout: &Checkout,
    hook: &TheirHook,
    call: &HookInvocation,
    input: &[u8],
) -> Result<bool> {
    process::end_with_parent()?;
    interrupt::install()?;
    let sandbox = workspace.sandbox(Runner::Hook, &checkout.path)?.expect("it is turned on");
    let (stand_in, stdin) = (sandbox.private.join(STAND_IN), sandbox.private.join("input"));
    fs::write(&stdin, input)?;
    // Git leaves a file without a `#!` line to the shell, and so does `exec`.
    let mut words = ["sh", "-c", r#"exec "$0" "$@""#].map(OsString::from).to_vec();
    words.extend([hook.path.clone().into()].into_iter().chain(call.arguments.iter().cloned()));
    let copy_of = |file: &Path| Some(stand_in.join(file.file_name()?));
    let message: Option<(&Path, PathBuf)> = call.message().and_then(|it| Some((it, copy_of(it)?)));
    if let Some((file, copy)) = &message {
        fs::copy(file, copy)?;
        words[4] = copy.into();
    }
    let (before, mut output) = (checkout.index()?, Vec::new());
    let child = Supervised {
        words: &words,
        directory: &checkout.path,
        env: &[("GIT_LFS_SKIP_PUSH".to_owned(), "1".to_owned())],
        unset: &[],
        wrapper: None,
        policy: Some(&sandbox.policy),
        stdin: Some(&stdin),
        merge_outputs: true,
        timeout: workspace.settings.timeout,
        lock: None,
        cancel: None,
    };
    let ending = child.run(&mut |_, bytes| {
        if output.len() < OUTPUT_KEPT {
            output.extend_from_slice(bytes);
        }
        Ok(ControlFlow::Continue(()))
    })?;
    (call.show)(&output);
    let code = match ending {
        Ending::Exited(code) => code,
        Ending::TimedOut => return Err(anyhow!("the {} hook timed out", call.name)),
        Ending::Interrupted => return Ok(false),
    };
    checkout.take_staged(&stand_in, &before)?;
    if let Some((file, copy)) = message.filter(|(_, copy)| is_plain_file(copy)) {
        fs::write(file, fs::read(copy)?)?;
    }
    // Git goes on whatever a `post-` hook says.
    if code != 0
        && !call.name.starts_with("post-")
        && let Some(denial) = workspace.denial(&sandbox.policy, &output)
    {
        let error = denial.stop(&format!("the {} hook", call.name));
        return leave_denial(&error).and(Err(error));
    }
    Ok(code == 0)
}
