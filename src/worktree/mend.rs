//! Brings a worktree back from a crash, a deletion by hand, or a move of its repository.

use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use fs_err as fs;

use super::markers::Marker;
use super::{Maker, Worktree};
use crate::error::Result;
use crate::model::id::refs::branch_ref;
use crate::sys::files::{delete_file, entries};
use crate::sys::git::{Checkout, Git, clear_stale_lock, linked_git_dir};

impl Worktree {
    /// Finishes whatever was left unfinished. The caller occupies the worktree.
    pub(super) fn mend(&self, branch: &str, user_checkout: Option<&Path>) -> Result<()> {
        self.clear_stale_locks(Some(branch))?;
        if !self.is_present() {
            self.start_afresh()?;
        }
        self.relink()?;
        self.equip_filters(user_checkout)?;
        self.turn_back()?;
        if self.markers.has(Marker::Unfurnished) {
            self.authorship().making(Maker::Tool, || self.furnish(user_checkout))?;
            self.markers.clear(Marker::Unfurnished)?;
        } else if let Some(source) = user_checkout {
            self.refurnish(source)?;
        }
        self.claim_port()
    }

    /// Points the folder and its submodules at this repository, if it has moved.
    pub(super) fn relink(&self) -> Result<()> {
        if self.checkout.is_linked() || !self.is_present() {
            return Ok(());
        }
        if self.has_submodules() {
            self.relink_submodules(&self.checkout)?;
        }
        write_git_file(&self.path, self.admin_dir())
    }

    /// Removes the lock files that a killed git left on this worktree and its branch.
    pub(super) fn clear_stale_locks(&self, branch: Option<&str>) -> Result<()> {
        let files = entries(self.admin_dir()).chain(entries(self.admin_dir().join("reftable")));
        let locks = files.filter(|file| file.extension().is_some_and(|end| end == "lock"));
        let branch_lock = branch.map(|branch| branch_lock(self.common_dir(), branch));
        locks.chain(branch_lock).try_for_each(|lock| clear_stale_lock(&lock).map(drop))
    }

    /// The index and `HEAD` outlive a deleted folder, and may hold the only copy of something.
    fn start_afresh(&self) -> Result<()> {
        if self.has_staged_changes()? {
            let (saved, place) =
                (self.save("Staged changes of a worktree that was deleted")?, self.path.display());
            self.tell_later(&format!(
                "The staged changes of {place}, which was deleted, are saved as {saved}"
            ))?;
        }
        if !self.markers.has(Marker::InTransit) {
            self.depart(&self.head_target()?, None)?;
        }
        self.markers.write(Marker::Unfurnished, "")?;
        self.markers.clear(Marker::SetupKey)?;
        self.markers.clear(Marker::Byproducts)?;
        delete_file(self.admin_dir().join("index"))?;
        fs::create_dir_all(&self.path)?;
        write_git_file(&self.path, self.admin_dir())
    }

    fn relink_submodules(&self, parent: &Checkout) -> Result<()> {
        for submodule in parent.index()?.submodules().map(|path| parent.path.join(path)) {
            let Some(git_dir) = self.moved_module_dir(&submodule) else { continue };
            let config =
                Git::at(Path::new("/")).args(["config", "--file"]).arg(git_dir.join("config"));
            config.arg("core.worktree").arg(&submodule).run()?;
            write_git_file(&submodule, &git_dir)?;
            self.relink_submodules(&Checkout { path: submodule, admin_dir: git_dir })?;
        }
        Ok(())
    }

    /// Where the git directory that `submodule` names lies now.
    fn moved_module_dir(&self, submodule: &Path) -> Option<PathBuf> {
        let old = linked_git_dir(submodule)?;
        let tail = Path::new("worktrees").join(self.admin_dir().file_name()?);
        let old_admin_dir = old.ancestors().find(|folder| folder.ends_with(&tail))?;
        Some(self.admin_dir().join(old.strip_prefix(old_admin_dir).ok()?))
            .filter(|new| new.is_dir())
    }
}

pub(super) fn branch_lock(common_dir: &Path, branch: &str) -> PathBuf {
    common_dir.join(branch_ref(branch) + ".lock")
}

/// `git worktree repair` would also rewrite the entries that a copied repository has inherited.
fn write_git_file(folder: &Path, git_dir: &Path) -> Result<()> {
    let file = folder.join(".git");
    Ok(fs::write(&file, [b"gitdir: ", git_dir.as_os_str().as_bytes(), b"\n"].concat())?)
}
