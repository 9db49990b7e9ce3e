//! Finds in a failed command's output what the sandbox has denied it.
//!
//! The system does not tell the tool. So each path beside a complaint is held against the policy,
//! and counts only if the user could have used it.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use nix::unistd::{AccessFlags, access};
use regex::Regex;

use super::Policy;
use crate::error::{Error, Explain, refused};
use crate::model::text::{excerpt, secret, shell_path};

/// How far from its complaint a path may stand. Cargo names the path, then the causes.
const LINES_BEFORE: usize = 4;

static COMPLAINT: LazyLock<Regex> = LazyLock::new(|| {
    let words = "(?i)permission denied|operation not permitted|EACCES|EPERM|AccessDenied";
    Regex::new(words).expect("the pattern is valid")
});

static PATH: LazyLock<Regex> = LazyLock::new(|| {
    let quoted = r#"['"`‘](/[^'"`’]+)['"`’]"#;
    let bare = r#"(?:^|[\s(=]|unix://)(/[^\s:'"`,;()]+)"#;
    Regex::new(&format!("{quoted}|{bare}")).expect("the pattern is valid")
});

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Denial {
    pub path: PathBuf,
    /// The line of output that names it.
    pub said: String,
    /// The shell command that allows it.
    pub remedy: String,
}

impl Denial {
    /// Writing in one of the `guarded` folders is the command's own fault, and has no remedy.
    pub fn find(policy: &Policy, output: &str, home: &Path, guarded: &[PathBuf]) -> Option<Self> {
        let lines: Vec<_> = output.lines().collect();
        let mut complaints = (0..lines.len()).rev().filter(|&at| COMPLAINT.is_match(lines[at]));
        complaints.find_map(|at| {
            let near = lines[at.saturating_sub(LINES_BEFORE)..=at].iter().rev();
            // The last path of a line is the object. The first may be the program that complains.
            let (line, named) = near.into_iter().find_map(|line| {
                let found = PATH.captures_iter(line).last()?;
                Some((line, Path::new(found.get(1).or(found.get(2))?.as_str())))
            })?;
            let existing = named.ancestors().find(|path| path.exists())?;
            let real = existing.canonicalize().ok()?;
            let missing = named.strip_prefix(existing).ok()?;
            let path: PathBuf = real.components().chain(missing.components()).collect();
            let remedy = if real.is_file() && !policy.may_read(&real) {
                format!("git config --add okstra.sandbox.allowRead {}", shell_path(&real))
            } else if !policy.may_write(&real)
                && access(&real, AccessFlags::W_OK).is_ok()
                && !guarded.iter().any(|folder| real.starts_with(folder))
            {
                allow_write(&real, missing, home, line)?
            } else {
                return None;
            };
            Some(Self { path, said: excerpt(&secret::mask(line.trim()), 300), remedy })
        })
    }

    /// The error for `who`, with the remedy as its first hint.
    pub fn stop(self, who: &str) -> Error {
        let Self { path, said, remedy } = self;
        refused!("the sandbox kept {who} from {}:\n  {said}", path.display()).hint(remedy)
    }
}

/// A rule needs a path that exists. It is never one for the whole home folder.
fn allow_write(existing: &Path, missing: &Path, home: &Path, line: &str) -> Option<String> {
    let allow =
        |path: &Path| format!("git config --add okstra.sandbox.allowWrite {}", shell_path(path));
    let is_too_wide = home.starts_with(existing)
        || [".config", ".local", ".local/share", ".cache"]
            .iter()
            .any(|it| home.join(it) == existing);
    if !is_too_wide {
        return Some(allow(existing));
    }
    let new = existing.join(missing.components().next()?);
    let is_folder = missing.components().count() > 1
        || ["mkdir", "directory"].iter().any(|word| line.contains(word));
    let make = if is_folder { "mkdir -p" } else { "touch" };
    Some(format!("{make} {} && {}", shell_path(&new), allow(&new)))
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn a_complaint_counts_only_if_the_policy_explains_it() {
        let folder = tempfile::tempdir().unwrap();
        let home = folder.path().canonicalize().unwrap();
        for name in ["tree", "tool", "repo"] {
            fs::create_dir(home.join(name)).unwrap();
        }
        fs::write(home.join("key"), "").unwrap();
        let (writable, hidden) = (vec![home.join("tree")], vec![home.join("key")]);
        let policy = Policy { writable, hidden, ..Policy::default() };
        let shown = home.display().to_string();
        let remedy = |output: &str| {
            let output = output.replace('~', &shown);
            let denial = Denial::find(&policy, &output, &home, &[home.join("repo")])?;
            Some(denial.remedy.replace(&shown, "~").replace("git config --add okstra.sandbox.", ""))
        };
        for (output, expected) in [
            ("/bin/sh: 1: cannot create ~/tool/x: Permission denied", "allowWrite ~/tool"),
            ("PermissionError: [Errno 13] Permission denied: '~/key'", "allowRead ~/key"),
            ("failed to open `~/tool/a b`\n\nCaused by:\n  Permission denied", "allowWrite ~/tool"),
            ("Error: EACCES: permission denied, mkdir '~/.x'", "mkdir -p ~/.x && allowWrite ~/.x"),
            ("touch: cannot touch '~/.x': Permission denied", "touch ~/.x && allowWrite ~/.x"),
        ] {
            assert_eq!(remedy(output).as_deref(), Some(expected), "{output}");
        }
        for output in [
            "sh: ~/tree/run.sh: Permission denied",
            "cannot create ~/repo/x: Permission denied",
            "expected ~/tool/x to exist",
            "test_permission_denied: Permission denied was not raised",
        ] {
            assert_eq!(remedy(output), None, "{output}");
        }
    }
}
