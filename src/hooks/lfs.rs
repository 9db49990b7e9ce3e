//! Lets `git lfs install` succeed although one of our hooks has the place that it wants.
//!
//! Git LFS judges a hook by its first 1024 bytes, without the space around them. It leaves its
//! own text alone, replaces an outdated one, and fails on any other. So our hook opens
//! with such a text and that much space.

use std::path::Path;

use fs_err as fs;

const HOOKS: [&str; 4] = ["pre-push", "post-checkout", "post-commit", "post-merge"];
const JUDGED: usize = 1024;

/// A command whose input cannot be opened is not run. Git LFS is called after the gate.
const NOT_RUN: &[u8] = b" 2>/dev/null <''";

/// What stands in place of the first line of our hook `name`, if Git LFS has a use for it.
/// `theirs` is the hook that ours calls. A text that Git LFS would replace is chosen only
/// with `awaits_lfs`, when the standby hooks would notice.
pub fn opening(name: &str, theirs: Option<&Path>, awaits_lfs: bool) -> Option<Vec<u8>> {
    let call = call(name);
    let mut text = match theirs {
        _ if !HOOKS.contains(&name) => return None,
        Some(hook) => standard_text(hook, &call)?,
        None if awaits_lfs && name == "pre-push" => format!("#!/bin/sh\n{call}").into_bytes(),
        None => return None,
    };
    text.resize(JUDGED, b' ');
    Some([&text[..], NOT_RUN].concat())
}

pub fn is_standard(hook: &Path, name: &str) -> bool {
    standard_text(hook, &call(name)).is_some()
}

fn call(name: &str) -> String {
    format!("git lfs {name} \"$@\"")
}

/// The hook's text, if Git LFS wrote it and nobody has added to it.
fn standard_text(hook: &Path, call: &str) -> Option<Vec<u8>> {
    let text = fs::read_to_string(hook).ok().filter(|text| text.len() < JUDGED)?;
    let ["#!/bin/sh", check, last] = text.lines().collect::<Vec<_>>()[..] else { return None };
    let is_standard =
        check.starts_with("command -v git-lfs ") && check.ends_with("exit 2; }") && last == call;
    is_standard.then(|| text.trim_end().into())
}
