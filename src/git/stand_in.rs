//! A private git directory that stands in for a worktree's own while confined code runs there.
//!
//! It borrows the objects, and has copies of the refs, the index and the config. So a command may
//! stash, set config or install hooks, and none of that reaches the repository.

use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use super::{Checkout, Git, Repo};
use crate::domain::error::Result;
use crate::files::{entries, if_present};

/// The file by which a stand-in is known.
const MARK: &str = "okstra-stand-in";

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

/// Settings that describe the real git directory, or lead into it.
const NOT_COPIED: [&str; 9] = [
    "core.bare",
    "core.worktree",
    "core.hookspath",
    "core.splitindex",
    "core.fsmonitor",
    "core.repositoryformatversion",
    "extensions.refstorage",
    "extensions.worktreeconfig",
    "lfs.storage",
];

impl Repo {
    pub fn is_stand_in(&self) -> bool {
        self.common_dir().join(MARK).exists()
    }

    /// Makes one in the new folder `to`, and returns the text of a `.git` file that leads there.
    pub fn make_stand_in(&self, checkout: &Checkout, to: &Path) -> Result<Vec<u8>> {
        for folder in ["objects/info", "refs/heads", "info", "hooks"] {
            fs::create_dir_all(to.join(folder))?;
        }
        fs::write(to.join(MARK), "")?;
        let line = |start: &str, path: &Path| {
            [start.as_bytes(), path.as_os_str().as_bytes(), b"\n"].concat()
        };
        fs::write(
            to.join("objects/info/alternates"),
            line("", &self.common_dir().join("objects")),
        )?;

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
        let mut config = b"[core]\nrepositoryformatversion = 1\nbare = false\n".to_vec();
        config.extend(config_text(git(), &["local", "worktree"], &NOT_COPIED)?);
        fs::write(to.join("config"), config)?;
        Ok(line("gitdir: ", to))
    }
}

impl Checkout {
    /// Git in this checkout, whatever its `.git` file says.
    pub fn git(&self) -> Git {
        Git::at(&self.path).env("GIT_DIR", &self.admin_dir).args(["-c", "core.fsmonitor=false"])
    }
}

/// Git trusts an index's entries only for files that are older than the index.
pub fn copy_with_time(from: &Path, to: &Path) -> Result<()> {
    let Some(original) = if_present(from.metadata())? else { return Ok(()) };
    fs::copy(from, to)?;
    Ok(fs::File::options().write(true).open(to)?.set_modified(original.modified()?)?)
}

/// The user's global config as one file. The folder of hooks that it may name is left out.
pub fn global_config(git: Git) -> Result<Vec<u8>> {
    config_text(git, &["global"], &["core.hookspath"])
}

/// The settings of these scopes as the text of a config file, with what they include written out.
fn config_text(git: Git, scopes: &[&str], left_out: &[&str]) -> Result<Vec<u8>> {
    let listing = git.args(["config", "-z", "--list", "--show-scope"]).text()?;
    let quoted = |text: &str| text.replace('\\', r"\\").replace('"', "\\\"").replace('\n', r"\n");
    let (mut fields, mut text) = (listing.split_terminator('\0'), String::new());
    while let (Some(scope), Some(setting)) = (fields.next(), fields.next()) {
        let (key, value) = setting.split_once('\n').unwrap_or((setting, "true"));
        let Some((section, name)) = key.rsplit_once('.') else { continue };
        if !scopes.contains(&scope) || left_out.contains(&key) || key.starts_with("include") {
            continue;
        }
        text += &match section.split_once('.') {
            Some((section, subsection)) => format!("[{section} \"{}\"]\n", quoted(subsection)),
            None => format!("[{section}]\n"),
        };
        text += &format!("{name} = \"{}\"\n", quoted(value));
    }
    Ok(text.into_bytes())
}
