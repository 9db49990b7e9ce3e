//! Trailers for a message that is yet to be typed. Added before the editor opens, they would
//! pass for a message, and leaving the editor without one would no longer abort the commit.

use std::path::{Path, PathBuf};

use fs_err as fs;

use crate::error::Result;
use crate::sys::git::Git;

/// Left by `pre-commit`. Without it the commit skips hooks, and `commit-msg` will not run either.
const HOOKS_RUN: &str = "okstra-hooks-run";

pub fn note_that_hooks_run(admin_dir: &Path) -> Result<()> {
    Ok(fs::write(admin_dir.join(HOOKS_RUN), "")?)
}

/// Answers once for each [`note_that_hooks_run`].
pub fn do_hooks_run(admin_dir: &Path) -> bool {
    fs::remove_file(admin_dir.join(HOOKS_RUN)).is_ok()
}

/// Whether the trailers have to wait for `commit-msg`. If so, that hook is asked to run.
pub fn defer(file: &Path, source: Option<&str>) -> Result<bool> {
    let is_untyped = matches!(source, None | Some("" | "template"));
    let defers = is_untyped || fs::read(file)?.trim_ascii().is_empty();
    if defers {
        fs::copy(file, before_editing(file))?;
    }
    Ok(defers)
}

/// Whether the person has written a message since [`defer`].
pub fn was_written(file: &Path) -> Result<bool> {
    let Ok(before) = fs::read(before_editing(file)) else { return Ok(false) };
    fs::remove_file(before_editing(file))?;
    let now = words(&fs::read(file)?)?;
    Ok(now != words(&before)? && !now.lines().all(|line| line.starts_with("Signed-off-by: ")))
}

/// The hook script looks for this file, so that other commits start no program.
fn before_editing(file: &Path) -> PathBuf {
    file.with_added_extension("okstra")
}

/// Without comments, and without the diff that `commit -v` shows.
fn words(message: &[u8]) -> Result<String> {
    let message = String::from_utf8_lossy(message);
    let is_scissors = |line: &str| {
        line.trim_end().ends_with(" ------------------------ >8 ------------------------")
    };
    let above: String =
        message.split_inclusive('\n').take_while(|line| !is_scissors(line)).collect();
    Git::here().args(["stripspace", "--strip-comments"]).input(above).text()
}
