//! Runs one of the project's hooks, for a git command that the tool has started.
//!
//! In the sandbox, the hook sees a stand-in for the git directory. What it stages and what it makes
//! of the commit message are carried over. Our gate and the upload of Git LFS need the real one, and
//! run here. As under plain git, a hook may ask the person, take its time and leave jobs running.

use std::ffi::OsString;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::time::Duration;

use fs_err as fs;
use itertools::Itertools;

use crate::error::{Error, Explain, Result, refused};
use crate::gate::commit;
use crate::hooks::theirs::{self, TheirHook};
use crate::model::text::{excerpt, printable, secret};
use crate::sys::git::stand_in::is_plain_file;
use crate::sys::git::{Checkout, Git, Repo, staged_paths};
use crate::sys::process::supervisor::HookRights;
use crate::sys::process::terminal::{self, Relay};
use crate::sys::process::{self, Ending, NOT_FOUND, Supervised, interrupt};
use crate::sys::sandbox::{Policy, Runner, Sandbox};
use crate::workspace::{STAND_IN, Workspace};
use crate::worktree::{Worktree, leave_stop, note_hook};

/// With nobody there to end a hook that hangs, it may take this many times as long as a check.
const PATIENCE: u32 = 4;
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
    let input = (call.input)()?;
    if hook.has_theirs {
        let workspace = Workspace::open_to_look(false)?;
        // Git goes on whatever a `post-` hook says. Elsewhere an error must not pass for a refusal.
        let stop = |error: Error| match call.name.starts_with("post-") {
            true => Err(error),
            false => leave_stop(&error).and(Err(error)),
        };
        let theirs = Theirs { workspace: &workspace, checkout, hook: &hook, call, input: &input };
        let passed = theirs.run().or_else(stop)?;
        // Outside the sandbox, the hook has called our gate itself.
        if !passed || !workspace.settings.sandbox.enabled {
            return Ok(passed);
        }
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

/// One run of the user's own hook.
struct Theirs<'a> {
    workspace: &'a Workspace,
    checkout: Checkout,
    hook: &'a TheirHook,
    call: &'a HookInvocation<'a>,
    input: &'a [u8],
}

impl Theirs<'_> {
    fn run(&self) -> Result<bool> {
        process::end_with_parent()?;
        interrupt::install()?;
        note_hook()?;
        let mut sandbox = self.workspace.sandbox(Runner::Hook, &self.checkout.path)?;
        // This hook often asks git for the main checkout, to copy files from it. So it gets the real
        // git directory, which it can only read.
        if let Some(sandbox) = sandbox.as_mut().filter(|_| self.call.name == "post-checkout") {
            sandbox.policy.pins.iter_mut().for_each(|pin| pin.meanwhile = None);
        }
        let (ending, output) = match &sandbox {
            Some(sandbox) => self.run_confined(sandbox)?,
            None => self.start(self.call.arguments, None)?,
        };
        let who = format!("the {} hook", self.call.name);
        let code = match ending {
            Ending::Exited(0) => return Ok(true),
            Ending::Exited(code) => code,
            Ending::Interrupted => return Ok(false),
            Ending::TimedOut => {
                let error = refused!("{who} was ended, as it took {PATIENCE} times okstra.timeout");
                return Err(error.hint("raise that, or repeat the command on a terminal, where a hook has no time limit"));
            }
        };
        if let Some(denial) = sandbox.and_then(|it| self.workspace.denial(&it.policy, &output)) {
            return Err(denial.stop(&who));
        }
        let output = String::from_utf8_lossy(&output);
        if output.trim().is_empty() {
            (self.call.show)(format!("{who} ended with {code}, and printed nothing\n").as_bytes());
        }
        cannot_work(&who, code, &output).map_or(Ok(false), Err)
    }

    fn run_confined(&self, sandbox: &Sandbox) -> Result<(Ending, Vec<u8>)> {
        let (stand_in, mut arguments) =
            (sandbox.private.join(STAND_IN), self.call.arguments.to_vec());
        let copy_of = |file: &Path| Some(stand_in.join(file.file_name()?));
        let message: Option<(&Path, PathBuf)> =
            self.call.message().and_then(|it| Some((it, copy_of(it)?)));
        if let Some((file, copy)) = &message {
            fs::copy(file, copy)?;
            arguments[0] = copy.into();
        }
        let before = self.checkout.index()?;
        let (ending, output) = self.start(&arguments, Some(&sandbox.policy))?;
        if matches!(ending, Ending::Interrupted | Ending::TimedOut) {
            return Ok((ending, output));
        }
        self.checkout.take_staged(&stand_in, &before, |paths| {
            match Worktree::marked(self.checkout.clone()) {
                Some(worktree) => worktree.fit_to_stage(paths),
                None => Ok(paths),
            }
        })?;
        if let Some((file, copy)) = message.filter(|(_, copy)| is_plain_file(copy)) {
            fs::write(file, fs::read(copy)?)?;
        }
        Ok((ending, output))
    }

    /// Returns how the hook ended, and what it printed.
    fn start(&self, arguments: &[OsString], policy: Option<&Policy>) -> Result<(Ending, Vec<u8>)> {
        let stdin =
            tempfile::NamedTempFile::new_in(self.workspace.store.local.folder("hook-starters")?)?;
        fs::write(stdin.path(), self.input)?;
        // Git leaves a file without a `#!` line to the shell, and so does `exec`.
        let mut words = ["sh", "-c", r#"exec "$0" "$@""#].map(OsString::from).to_vec();
        words.extend([self.hook.path.clone().into()].into_iter().chain(arguments.iter().cloned()));
        // Outside the sandbox, Git LFS uploads from the hook itself.
        let skip_upload = policy.map(|_| ("GIT_LFS_SKIP_PUSH".to_owned(), "1".to_owned()));
        let (relay, mut output) = (Relay::open()?, Vec::new());
        let limit = self.workspace.settings.timeout.saturating_mul(PATIENCE);
        let child = Supervised {
            words: &words,
            directory: &self.checkout.path,
            env: skip_upload.as_slice(),
            unset: &[terminal::LENT],
            wrapper: None,
            policy,
            stdin: Some(stdin.path()),
            merge_outputs: true,
            timeout: if relay.is_some() { Duration::MAX } else { limit },
            lock: None,
            cancel: None,
        };
        let terminal = relay.as_ref().map(|relay| relay.path.clone());
        let rights = HookRights { terminal, jobs_last: self.workspace.settings.timeout };
        let ending = child.run_with(Some(&rights), &mut |_, bytes| {
            if let Some(relay) = &relay {
                relay.show(&secret::mask(&printable(&String::from_utf8_lossy(bytes))));
            }
            if output.len() < OUTPUT_KEPT {
                output.extend_from_slice(bytes);
            }
            Ok(ControlFlow::Continue(()))
        })?;
        (self.call.show)(&output);
        Ok((ending, output))
    }
}

/// The stop for a hook that has failed for want of something that no edit can give it.
fn cannot_work(who: &str, code: i32, output: &str) -> Option<Error> {
    let lines = output.lines().filter(|line| !line.trim().is_empty());
    let ending =
        lines.tail(3).map(|it| format!("\n  {}", excerpt(&secret::mask(it), 300))).join("");
    // A hook may also do without the terminal, and go on to fail for another reason.
    if std::env::var_os(terminal::LENT).is_none() && ending.contains("/dev/tty") {
        let error = refused!("{who} asks a question, and there is no terminal:{ending}");
        return Some(
            error.hint("repeat the command in the foreground of a terminal, and answer it"),
        );
    }
    // The change itself may have removed the program, or may call one that is not there.
    let staged = || staged_paths(false).unwrap_or_default().into_iter();
    if code != NOT_FOUND || staged().any(|path| output.contains(&*path.to_string_lossy())) {
        return None;
    }
    let error = refused!("{who} needs a program that the worktree lacks:{ending}");
    Some(error.hint("install it, or have `setup` in the project file install it"))
}
