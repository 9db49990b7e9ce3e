//! Gives each worktree and room a port of its own. All clones under one home share the claims.

use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use fs_err as fs;
use fs_err::os::unix::fs::symlink;

use super::Worktree;
use super::markers::Marker;
use crate::error::Result;
use crate::model::id::Digest;
use crate::sys::files::{delete_file, lock};

/// Ten apart, so that a project can count up from its port, and below the ephemeral range.
const FIRST_PORT: u16 = 20_000;
const SPACING: u16 = 10;
const SLOTS: u16 = 1_270;

impl Worktree {
    pub fn port(&self) -> u16 {
        let noted =
            self.markers.text(Marker::Port).ok().flatten().and_then(|port| port.parse().ok());
        noted.unwrap_or(FIRST_PORT + preferred_slot(&self.path) * SPACING)
    }

    pub(super) fn claim_port(&self) -> Result<()> {
        // Beside the clones' folders: a worktree is `<clone>/<group>/<id>/<name>`.
        let claims = self.path.ancestors().nth(4).unwrap_or(self.markers.folder()).join(".ports");
        if holds(&claims, self.port(), &self.path) {
            return Ok(());
        }
        self.markers.write(Marker::Port, claim_port(&claims, &self.path)?.to_string())
    }
}

/// A claim is a link in `claims` to `folder`, and lapses when that folder goes.
pub fn claim_port(claims: &Path, folder: &Path) -> Result<u16> {
    let _claiming = lock(&claims.join("lock"))?;
    let (first, claim) = (preferred_slot(folder), |port: u16| claims.join(port.to_string()));
    let mut ports = (0..SLOTS).map(|step| FIRST_PORT + (first + step) % SLOTS * SPACING);
    let Some(port) = ports.find(|&port| holds(claims, port, folder) || !claim(port).exists())
    else {
        return Ok(FIRST_PORT + first * SPACING);
    };
    delete_file(claim(port))?;
    symlink(folder, claim(port))?;
    Ok(port)
}

fn holds(claims: &Path, port: u16, folder: &Path) -> bool {
    fs::read_link(claims.join(port.to_string())).is_ok_and(|holder| holder == folder)
}

fn preferred_slot(folder: &Path) -> u16 {
    let digest = Digest::of(folder.as_os_str().as_bytes());
    u16::from_str_radix(&digest.as_str()[..4], 16).expect("a digest is hexadecimal") % SLOTS
}
