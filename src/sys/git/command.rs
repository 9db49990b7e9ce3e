//! Runs the git CLI. Callers use plumbing and explicit flags, so that config changes no answer.

use std::ffi::{OsStr, OsString};
use std::io::ErrorKind;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::sync::Arc;

use super::memo::remembered;
use crate::error::{Error, Result, anyhow, refused};
use crate::model::id::ObjectId;
use crate::sys::process;

#[must_use]
pub struct Git {
    command: Command,
    input: Vec<u8>,
}

impl Git {
    /// Git in the repository or worktree that holds `directory`.
    pub fn at(directory: &Path) -> Self {
        let mut command = process::command("git");
        // A replacement would show checks and verifiers other content than a push sends.
        command.current_dir(directory).env("GIT_NO_REPLACE_OBJECTS", "1");
        Self { command, input: Vec::new() }
    }

    /// Git as our caller set it up: in a hook, with the index of the commit being made.
    pub fn here() -> Self {
        Self { command: process::inheriting("git"), input: Vec::new() }
    }

    pub fn arg(mut self, argument: impl AsRef<OsStr>) -> Self {
        self.command.arg(argument);
        self
    }

    pub fn args(mut self, arguments: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        self.command.args(arguments);
        self
    }

    /// Each is `key=value`, and outranks the user's config. They go before the verb.
    pub fn settings(self, settings: &[&str]) -> Self {
        self.args(settings.iter().flat_map(|setting| ["-c", setting]))
    }

    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.command.env(name, value);
        self
    }

    pub fn input(mut self, input: impl Into<Vec<u8>>) -> Self {
        self.input = input.into();
        self
    }

    /// Out of reach of a signal to our process group, so that it runs to its end.
    pub fn apart(mut self) -> Self {
        self.command.process_group(0);
        self
    }

    pub fn ending_with_us(mut self) -> Self {
        process::end_with_caller(&mut self.command);
        self
    }

    /// Returns the output even if git exits with an error.
    pub fn output(&mut self) -> Result<Output> {
        process::output(&mut self.command, &self.input).map_err(|error| match error.kind() {
            ErrorKind::Interrupted => self.interrupted(),
            _ => anyhow!("cannot run git: {error:#}"),
        })
    }

    fn interrupted(&self) -> Error {
        refused!("git {} was interrupted", self.verb())
    }

    fn verb(&self) -> String {
        let mut words = self.command.get_args().map(OsStr::to_string_lossy);
        words.find(|word| !word.starts_with('-') && !word.contains('=')).unwrap_or_default().into()
    }

    /// Stdout, or an error with git's own reason.
    pub fn bytes(mut self) -> Result<Vec<u8>> {
        let output = self.output()?;
        if output.status.success() {
            return Ok(output.stdout);
        }
        // Ctrl-C reaches git too, which then has no reason to give.
        if output.status.code().is_none() && process::interrupt::requested() {
            return Err(self.interrupted());
        }
        let reason = [output.stdout, output.stderr].concat();
        let reason = String::from_utf8_lossy(&reason);
        Err(anyhow!("git {} failed: {}", self.verb(), reason.trim()))
    }

    pub fn run(self) -> Result<()> {
        self.bytes().map(drop)
    }

    /// Runs a command that takes `-z --stdin` on `paths`, if there are any.
    pub fn run_on(self, paths: impl IntoIterator<Item = impl AsRef<Path>>) -> Result<()> {
        let paths = nul_separated(paths);
        if paths.is_empty() { Ok(()) } else { self.args(["-z", "--stdin"]).input(paths).run() }
    }

    pub fn succeeds(mut self) -> Result<bool> {
        Ok(self.output()?.status.success())
    }

    /// Stdout of a command whose answer follows from its arguments and from `files`.
    pub fn remembered(self, files: &[PathBuf]) -> Result<Arc<[u8]>> {
        remembered(self.identity(), files, |_| self.bytes())
    }

    /// Tells this command from any with another folder, environment, arguments or input.
    pub fn identity(&self) -> String {
        format!("{:?} {}", self.command, self.input.escape_ascii())
    }

    pub(super) fn directory(&self) -> &Path {
        self.command.get_current_dir().unwrap_or(Path::new(""))
    }

    /// What [`Self::env`] has set it to.
    pub(super) fn variable(&self, name: &str) -> Option<&OsStr> {
        self.command.get_envs().find(|(key, _)| *key == name)?.1
    }

    /// The name and path of each submodule in the `.gitmodules` of the folder where this git runs.
    pub fn submodules(self) -> Result<Vec<(String, String)>> {
        let settings = self.args(["config", "-z", "--file=.gitmodules", "--list"]).text()?;
        let of_submodules = settings.split('\0').filter_map(|it| it.strip_prefix("submodule."));
        let paths = of_submodules.filter_map(|setting| setting.split_once(".path\n"));
        Ok(paths.map(|(name, path)| (name.to_owned(), path.to_owned())).collect())
    }

    /// Stdout without its last newline.
    pub fn text(self) -> Result<String> {
        Ok(self.path()?.to_string_lossy().into_owned())
    }

    pub fn path(self) -> Result<PathBuf> {
        let mut bytes = self.bytes()?;
        bytes.pop_if(|last| *last == b'\n');
        Ok(OsString::from_vec(bytes).into())
    }

    pub fn object_id(self) -> Result<ObjectId> {
        self.text()?.parse()
    }

    /// The output of a command that was given `-z`.
    pub fn paths(self) -> Result<Vec<PathBuf>> {
        Ok(nul_separated_paths(&self.bytes()?).collect())
    }
}

pub fn nul_separated(paths: impl IntoIterator<Item = impl AsRef<Path>>) -> Vec<u8> {
    paths.into_iter().flat_map(|it| [it.as_ref().as_os_str().as_bytes(), b"\0"].concat()).collect()
}

pub fn nul_separated_paths(bytes: &[u8]) -> impl Iterator<Item = PathBuf> {
    bytes
        .split(|&byte| byte == 0)
        .filter(|path| !path.is_empty())
        .map(|path| OsStr::from_bytes(path).into())
}
