//! Names a full disk, which git and libgit2 report as a lock, a file or an object that failed.

use std::path::{Path, PathBuf};

use nix::sys::statvfs::statvfs;

use crate::config;
use crate::error::{Error, ErrorKind, Explain};

/// A write that failed has usually given back what it took, so a full disk has a little room.
const NEARLY_NOTHING: u128 = 1 << 20;

pub fn explained(error: Error) -> Error {
    if error.kind() != ErrorKind::Failed {
        return error;
    }
    let places = [std::env::current_dir().ok(), config::home().ok(), Some(std::env::temp_dir())];
    let full: Option<PathBuf> = places.into_iter().flatten().find(|place| is_full(place));
    let Some(place) = full else { return error };
    error.hint(format!("the disk that holds {} is full: make room, and try again", place.display()))
}

fn is_full(place: &Path) -> bool {
    statvfs(place).is_ok_and(|disk| {
        let free = u128::from(disk.blocks_available()) * u128::from(disk.fragment_size());
        disk.blocks() > 0 && free < NEARLY_NOTHING
    })
}
