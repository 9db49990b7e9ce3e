//! A room's own `.git`. It borrows the source's objects, as `git clone --shared` would.
//!
//! It is written here because `git clone` copies a shallow repository, and takes no index.

use std::os::unix::ffi::OsStrExt;

use fs_err as fs;
use itertools::Itertools;

use super::Files;
use crate::error::{Result, bail};
use crate::model::id::ObjectId;
use crate::model::id::refs::branch_ref;
use crate::sys::files;
use crate::sys::files::{Mode, if_present};
use crate::sys::git::stand_in::conversion_config;

const SHA1_DIGITS: usize = 40;

impl Files<'_> {
    pub(super) fn make_repository(&self, branch: Option<&str>, commit: &ObjectId) -> Result<()> {
        let (git_dir, source) = (self.path.join(".git"), self.source.common_dir());
        for folder in ["objects/info", "objects/pack", "refs/heads", "refs/tags", "hooks", "info"] {
            fs::create_dir_all(git_dir.join(folder))?;
        }
        let objects = [source.join("objects").as_os_str().as_bytes(), b"\n"].concat();
        fs::write(git_dir.join("objects/info/alternates"), objects)?;
        for name in ["shallow", "info/attributes"] {
            if_present(fs::copy(source.join(name), git_dir.join(name)))?;
        }
        let format = match commit.as_str().len() {
            SHA1_DIGITS => "\trepositoryformatversion = 0\n",
            _ => "\trepositoryformatversion = 1\n[extensions]\n\tobjectformat = sha256\n",
        };
        // Without the filters, a check's own `git diff` would find the filtered files changed.
        let core = format!("[core]\n\tbare = false\n{format}").into_bytes();
        fs::write(git_dir.join("config"), [core, conversion_config(&self.config()?)].concat())?;
        let target = branch.map(|branch| format!("ref: {}", branch_ref(branch)));
        fs::write(git_dir.join("HEAD"), target.unwrap_or(commit.to_string()) + "\n")?;
        self.point_at(branch, commit)
    }

    /// Writes the refs and the index. Tags and remote branches are there for `git describe` and
    /// for checks that compare with the target branch.
    pub(super) fn point_at(&self, branch: Option<&str>, commit: &ObjectId) -> Result<()> {
        let git_dir = self.path.join(".git");
        if git_dir.is_symlink() {
            bail!("{} was replaced by a link", git_dir.display());
        }
        let mut refs = Vec::from_iter(branch.map(|it| (branch_ref(it), commit.clone())));
        for prefix in ["refs/heads/", "refs/remotes/", "refs/tags/"] {
            refs.extend(self.source.references(prefix)?);
        }
        let refs = refs.iter().unique_by(|(name, _)| name);
        let refs = refs.map(|(name, target)| format!("{target} {name}\n")).join("");
        files::replace(&git_dir.join("packed-refs"), refs.as_bytes(), Mode::Exactly(0o644))?;
        files::replace(&git_dir.join("index"), &fs::read(&self.index)?, Mode::Exactly(0o644))
    }
}
