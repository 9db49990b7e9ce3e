//! Small files in a worktree's git directory. They go when the worktree goes.

use std::path::{Path, PathBuf};

use fs_err as fs;

use super::Owner;
use crate::error::Result;
use crate::sys::files::{self, Mode, if_present};
use crate::sys::git::nul_separated_paths;

#[derive(Debug, Clone)]
pub(super) struct Markers(PathBuf);

#[derive(Clone, Copy, strum::IntoStaticStr)]
#[strum(serialize_all = "kebab-case")]
pub(super) enum Marker {
    Owner,
    /// The working files are being replaced. It names where `HEAD` belongs after a crash, and
    /// the commit that is arriving, if one is.
    InTransit,
    /// The included files and the `post-checkout` hook are still due.
    Unfurnished,
    Byproducts,
    /// The paths of the included files that were copied here.
    Included,
    /// Who made each file that git does not track.
    Ledger,
    /// What was moved out of the way, until the person is told.
    Untold,
    /// A digest of the files that the executor left; empty if they are a person's.
    Left,
    SetupKey,
    /// The tracked files and folders that `setup` has opened.
    SetupInputs,
    Port,
    /// A digest of the state that was saved last.
    Saved,
    /// Locked by the process that is replacing the working files.
    Busy,
}

impl Markers {
    pub fn of(admin_dir: &Path) -> Self {
        Self(admin_dir.join("okstra"))
    }

    pub fn folder(&self) -> &Path {
        &self.0
    }

    pub fn path(&self, marker: Marker) -> PathBuf {
        self.0.join(<&str>::from(marker))
    }

    pub fn has(&self, marker: Marker) -> bool {
        self.path(marker).exists()
    }

    pub fn read(&self, marker: Marker) -> Result<Option<Vec<u8>>> {
        Ok(if_present(fs::read(self.path(marker)))?)
    }

    pub fn text(&self, marker: Marker) -> Result<Option<String>> {
        Ok(self.read(marker)?.map(|bytes| String::from_utf8_lossy(&bytes).into_owned()))
    }

    pub fn paths(&self, marker: Marker) -> Result<Vec<PathBuf>> {
        Ok(nul_separated_paths(&self.read(marker)?.unwrap_or_default()).collect())
    }

    /// Replaces the marker in one step.
    pub fn write(&self, marker: Marker, content: impl AsRef<[u8]>) -> Result<()> {
        files::replace(&self.path(marker), content.as_ref(), Mode::Private)
    }

    pub fn clear(&self, marker: Marker) -> Result<()> {
        files::delete_file(self.path(marker))
    }

    pub fn owner(&self) -> Option<Owner> {
        serde_json::from_slice(&self.read(Marker::Owner).ok()??).ok()
    }

    pub fn set_owner(&self, owner: &Owner) -> Result<()> {
        self.write(Marker::Owner, serde_json::to_vec(owner)?)
    }
}
