//! Finds the tool's own binary, to start it again.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use crate::error::{Context, Result};

static PROGRAM: OnceLock<PathBuf> = OnceLock::new();

/// Names the `git-okstra` binary, for a program that links this library but has another `main`.
pub fn use_program(path: &Path) {
    PROGRAM.get_or_init(|| path.to_owned());
}

/// The `git-okstra` binary, by a name that is good for this process and its children only.
pub fn program() -> Result<PathBuf> {
    match PROGRAM.get() {
        // This name holds even when an upgrade replaces the binary during a run.
        None if cfg!(target_os = "linux") => Ok("/proc/self/exe".into()),
        _ => program_path(),
    }
}

/// The `git-okstra` binary, by a name that any program can start.
pub fn program_path() -> Result<PathBuf> {
    let path = PROGRAM.get().cloned().map_or_else(std::env::current_exe, Ok)?;
    // Linux adds this once an upgrade has replaced the file.
    let replaced = path.to_str().and_then(|path| path.strip_suffix(" (deleted)"));
    let path = replaced.map_or(path.as_path(), Path::new);
    path.canonicalize().with_context(|| format!("cannot find {}", path.display()))
}
