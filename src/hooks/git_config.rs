//! The pieces of git config through which hooks are found.

use std::os::unix::ffi::OsStrExt;
use std::path::Path;

/// The main worktree, where the git directory is its `.git`.
pub fn main_checkout(common: &Path) -> Option<&Path> {
    common.parent().filter(|_| common.ends_with(".git"))
}

pub fn hooks_path_setting(value: &Path) -> Vec<u8> {
    [b"[core]\n\thooksPath = \"", &escaped(value.as_os_str().as_bytes())[..], b"\"\n"].concat()
}

pub fn escaped(value: &[u8]) -> Vec<u8> {
    let escape = |&byte| match byte {
        b'"' | b'\\' => vec![b'\\', byte],
        b'\n' => b"\\n".to_vec(),
        _ => vec![byte],
    };
    value.iter().flat_map(escape).collect()
}
