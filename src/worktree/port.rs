//! Gives each worktree a port of its own. All clones under one home share the claims.

use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::symlink;
use std::path::PathBuf;

use super::Worktree;
use super::notes::Note;
use crate::domain::error::Result;
use crate::domain::id::Digest;
use crate::files::{if_present, lock};

/// Ten apart, so that a project can count up from its port, and below the ephemeral range.
const FIRST_PORT: u16 = 20_000;
const SPACING: u16 = 10;
const SLOTS: u16 = 1_270;

impl Worktree {
    pub fn port(&self) -> u16 {
        let noted = self.notes.text(Note::Port).ok().flatten().and_then(|port| port.parse().ok());
        noted.unwrap_or(FIRST_PORT + self.preferred_slot() * SPACING)
    }

    /// A claim is a link to the worktree, and lapses when the folder goes.
    pub(super) fn claim_port(&self) -> Result<()> {
        let claims = self.claims_folder();
        let claim = |port: u16| claims.join(port.to_string());
        let is_ours = |port| fs::read_link(claim(port)).is_ok_and(|holder| holder == self.path);
        if is_ours(self.port()) {
            return Ok(());
        }
        let _claiming = lock(&claims.join("lock"))?;
        let first = self.preferred_slot();
        let mut ports = (0..SLOTS).map(|step| FIRST_PORT + (first + step) % SLOTS * SPACING);
        let Some(port) = ports.find(|&port| is_ours(port) || !claim(port).exists()) else {
            return Ok(());
        };
        if_present(fs::remove_file(claim(port)))?;
        symlink(&self.path, claim(port))?;
        self.notes.write(Note::Port, port.to_string())
    }

    /// Beside the clones' folders: a worktree is `<clone>/<group>/<id>/<name>`.
    fn claims_folder(&self) -> PathBuf {
        self.path.ancestors().nth(4).unwrap_or(self.notes.folder()).join(".ports")
    }

    fn preferred_slot(&self) -> u16 {
        let digest = Digest::of(self.path.as_os_str().as_bytes());
        u16::from_str_radix(&digest.as_str()[..4], 16).expect("a digest is hexadecimal") % SLOTS
    }
}
