//! Opens a text in the person's editor: the one that git would use.

use crate::error::{Explain, Result, anyhow, bad_input};
use crate::hint::Hint;
use crate::input::file::{self, Input};
use crate::sys::process;
use crate::workspace::Workspace;

/// Hands the edited text to `take`. If that refuses it, the file is kept, and `retry` with its
/// path is the way on.
pub fn edit<T>(
    workspace: &Workspace,
    name: &str,
    text: &[u8],
    retry: Hint,
    take: impl FnOnce(&Input) -> Result<T>,
) -> Result<T> {
    let editor = workspace.repo.git().args(["var", "GIT_EDITOR"]).text();
    let chosen =
        ["GIT_EDITOR", "VISUAL", "EDITOR"].iter().any(|name| std::env::var_os(name).is_some())
            || workspace.settings.git.get("core.editor").is_some();
    let Some(editor) = editor.ok().filter(|_| workspace.terminal || chosen) else {
        return Err(
            bad_input!("there is no terminal or editor to edit in").hint(retry.raw("<file>"))
        );
    };
    let folder = tempfile::tempdir_in(workspace.store.local.folder("edits")?)?.keep();
    let path = folder.join(name);
    fs_err::write(&path, text)?;
    let status = process::command("sh")
        .args(["-c", &format!("{editor} \"$@\""), &editor])
        .arg(&path)
        .status()?;
    let edited = if status.success() {
        file::read(&path)
    } else {
        Err(anyhow!("the editor ended with {status}"))
    };
    let kept = retry.arg(path.display()).lead("your text is kept; once it is right");
    let taken = edited.and_then(|input| take(&input)).map_err(|error| error.with_hints([kept]))?;
    fs_err::remove_dir_all(folder)?;
    Ok(taken)
}
