//! A private git directory that stands in for a worktree's own while confined code runs there.
//!
//! It borrows the objects, and has copies of the refs, the index and the config. So a command may
//! stash, set config or install hooks, and none of that reaches the repository.

use std::collections::HashSet;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use fs_err as fs;

use super::GitConfig;
use super::config::Setting;
use super::index::Index;
use super::{Checkout, Git, Repo, link_filter_state};
use crate::error::Result;
use crate::sys::files::{entries, if_present};

/// The file by which a stand-in is known.
const MARK: &str = "okstra-stand-in";

/// The variable that is set for the command that a stand-in is made for.
pub const USER: &str = "OKSTRA_STAND_IN";

/// A person's git finds the stand-in too. Their commit or stash would be deleted with it.
const REFUSAL: &str =
    "okstra: setup or a hook is running in this worktree. Try again when it ends.";

const OWN_FILES: [&str; 7] = [
    "index",
    "ORIG_HEAD",
    "MERGE_HEAD",
    "MERGE_MODE",
    "MERGE_MSG",
    "COMMIT_EDITMSG",
    "info/sparse-checkout",
];
const COMMON_FILES: [&str; 3] = ["shallow", "info/exclude", "info/attributes"];

const OWN_SCOPES: [&str; 2] = ["local", "worktree"];

/// Settings that describe the real git directory, or lead into it.
const NOT_COPIED: [&str; 8] = [
    "core.bare",
    "core.worktree",
    "core.splitindex",
    "core.fsmonitor",
    "core.repositoryformatversion",
    "extensions.refstorage",
    "extensions.worktreeconfig",
    "lfs.storage",
];

/// Whose hooks git finds under a copy of the config.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Hooks {
    /// `core.hooksPath` is left out, so that installing a hook leads to no folder of the user's.
    Own,
    Users,
}

impl Hooks {
    fn keeps(self, key: &str) -> bool {
        key != "core.hookspath" || self == Self::Users
    }
}

impl Repo {
    pub fn is_stand_in(&self) -> bool {
        self.common_dir().join(MARK).exists()
    }

    /// Makes one in the new folder `to`, and returns the text of a `.git` file that leads there.
    pub fn make_stand_in(&self, checkout: &Checkout, to: &Path, hooks: Hooks) -> Result<Vec<u8>> {
        for folder in ["objects/info", "refs/heads", "info", "hooks"] {
            fs::create_dir_all(to.join(folder))?;
        }
        fs::write(to.join(MARK), "")?;
        let guard = to.join("hooks/reference-transaction");
        let refuse = format!("{{ echo '{REFUSAL}' >&2; exit 1; }}");
        fs::write(
            &guard,
            format!("#!/bin/sh\n[ $1 != prepared ] || [ \"${USER}\" ] || {refuse}\n"),
        )?;
        fs::set_permissions(guard, PermissionsExt::from_mode(0o755))?;
        let line = |start: &str, path: &Path| {
            [start.as_bytes(), path.as_os_str().as_bytes(), b"\n"].concat()
        };
        let objects = self.common_dir().join("objects");
        fs::write(to.join("objects/info/alternates"), line("", &objects))?;

        let git = || checkout.git();
        let refs = ["for-each-ref", "--format=%(objectname) %(refname)"];
        let refs = git().args(refs).args(["refs/heads", "refs/tags", "refs/remotes"]).bytes()?;
        fs::write(to.join("packed-refs"), refs)?;
        let head = checkout.head()?;
        let branch = head.branch.map(|branch| format!("ref: refs/heads/{branch}"));
        let head = branch.or(head.commit.map(|commit| commit.to_string())).unwrap_or_default();
        fs::write(to.join("HEAD"), head + "\n")?;

        let own = OWN_FILES.map(|name| (checkout.admin_dir.join(name), to.join(name)));
        let common = COMMON_FILES.map(|name| (self.common_dir().join(name), to.join(name)));
        let index_parts = entries(&checkout.admin_dir).filter_map(|path| {
            let name = path.file_name()?.to_str()?;
            name.starts_with("sharedindex.").then(|| (path.clone(), to.join(name)))
        });
        for (from, to) in own.into_iter().chain(common).chain(index_parts) {
            copy_with_time(&from, &to)?;
        }
        link_filter_state(&checkout.admin_dir, to)?;
        let mut config = b"[core]\nrepositoryformatversion = 1\nbare = false\n".to_vec();
        config.extend(config_text(&git().config()?, &OWN_SCOPES, |key| hooks.keeps(key)));
        fs::write(to.join("config"), config)?;
        Ok(line("gitdir: ", to))
    }
}

impl Checkout {
    /// Stages each file that was staged in the stand-in since the index stood at `before`. The
    /// content is read from the worktree: objects that confined code has written are not trusted.
    /// `sift` leaves out the files that must stay unstaged.
    pub fn take_staged(
        &self,
        stand_in: &Path,
        before: &Index,
        sift: impl FnOnce(Vec<PathBuf>) -> Result<Vec<PathBuf>>,
    ) -> Result<()> {
        let theirs = stand_in.join("index");
        if !is_plain_file(&theirs) {
            return Ok(());
        }
        let after = self.index_in(&theirs)?;
        let known: HashSet<_> = before.entries().map(|it| (it.path, it.state)).collect();
        let staged = after.entries().filter(|it| !known.contains(&(it.path, it.state)));
        let staged = staged
            .filter(|it| !it.is_submodule() && !self.path.join(it.path).join(".git").exists());
        let kept: HashSet<_> = after.entries().map(|entry| entry.path).collect();
        let dropped = before.entries().filter(|entry| !kept.contains(entry.path));
        let update = ["-c", "core.hooksPath=/dev/null", "update-index", "--add", "--replace"];
        self.git().args(update).arg("--force-remove").run_on(dropped.map(|entry| entry.path))?;
        let staged = sift(staged.map(|entry| entry.path.to_owned()).collect())?;
        self.git().args(update).arg("--remove").run_on(staged)
    }
}

/// A link that confined code has made may lead to a file that it cannot read itself.
pub fn is_plain_file(path: &Path) -> bool {
    path.is_file() && path.canonicalize().is_ok_and(|real| real == path)
}

/// Git trusts an index's entries only for files that are older than the index.
fn copy_with_time(from: &Path, to: &Path) -> Result<()> {
    let Some(original) = if_present(from.metadata())? else { return Ok(()) };
    fs::copy(from, to)?;
    Ok(fs::File::options().write(true).open(to)?.set_modified(original.modified()?)?)
}

/// The user's global config as one file.
pub fn global_config(git: Git, hooks: Hooks) -> Result<Vec<u8>> {
    Ok(config_text(&git.config()?, &["global"], |key| hooks.keeps(key)))
}

/// The repository's own settings that say how a working file differs from its blob.
pub fn conversion_config(config: &GitConfig) -> Vec<u8> {
    let converts =
        |key: &str| key.starts_with("filter.") || ["core.autocrlf", "core.eol"].contains(&key);
    config_text(config, &OWN_SCOPES, converts)
}

/// The settings of these scopes as the text of a config file, with what they include written out.
fn config_text(config: &GitConfig, scopes: &[&str], keeps: impl Fn(&str) -> bool) -> Vec<u8> {
    let quoted = |text: &str| text.replace('\\', r"\\").replace('"', "\\\"").replace('\n', r"\n");
    let mut text = String::new();
    for Setting { scope, key, value, .. } in config.settings() {
        let Some((section, name)) = key.rsplit_once('.') else { continue };
        let is_left_out = NOT_COPIED.contains(&key) || key.starts_with("include") || !keeps(key);
        if is_left_out || !scopes.contains(&scope) {
            continue;
        }
        text += &match section.split_once('.') {
            Some((section, subsection)) => format!("[{section} \"{}\"]\n", quoted(subsection)),
            None => format!("[{section}]\n"),
        };
        text += &format!("{name} = \"{}\"\n", quoted(value));
    }
    text.into_bytes()
}
