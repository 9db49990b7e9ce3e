//! Small files in a worktree's git directory. They go when the worktree goes.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

use super::Owner;
use crate::domain::error::{Context, Result};

#[derive(Debug, Clone)]
pub(super) struct Notes(PathBuf);

#[derive(Clone, Copy, strum::IntoStaticStr)]
#[strum(serialize_all = "kebab-case")]
pub(super) enum Note {
    Owner,
    /// The working files are being replaced. It names where `HEAD` belongs after a crash.
    InTransit,
    /// The included files and the `post-checkout` hook are still due.
    Unfurnished,
    Byproducts,
    SetupKey,
    Port,
    /// A digest of the state that was saved last.
    Saved,
    /// Locked by the process that is replacing the working files.
    Busy,
}

impl Notes {
    pub fn of(admin_dir: &Path) -> Self {
        Self(admin_dir.join("okstra"))
    }

    pub fn folder(&self) -> &Path {
        &self.0
    }

    pub fn path(&self, note: Note) -> PathBuf {
        self.0.join(<&str>::from(note))
    }

    pub fn has(&self, note: Note) -> bool {
        self.path(note).exists()
    }

    pub fn read(&self, note: Note) -> Result<Option<Vec<u8>>> {
        if_present(fs::read(self.path(note)))
            .context(|| format!("cannot read {}", self.path(note).display()))
    }

    pub fn text(&self, note: Note) -> Result<Option<String>> {
        Ok(self.read(note)?.map(|bytes| String::from_utf8_lossy(&bytes).into_owned()))
    }

    /// Replaces the note in one step.
    pub fn write(&self, note: Note, content: impl AsRef<[u8]>) -> Result<()> {
        let write = || -> io::Result<()> {
            fs::create_dir_all(&self.0)?;
            let mut file = NamedTempFile::new_in(&self.0)?;
            file.write_all(content.as_ref())?;
            file.persist(self.path(note))?;
            Ok(())
        };
        write().context(|| format!("cannot write {}", self.path(note).display()))
    }

    pub fn clear(&self, note: Note) -> Result<()> {
        if_present(fs::remove_file(self.path(note)))?;
        Ok(())
    }

    pub fn owner(&self) -> Option<Owner> {
        serde_json::from_slice(&self.read(Note::Owner).ok()??).ok()
    }

    pub fn set_owner(&self, owner: &Owner) -> Result<()> {
        self.write(Note::Owner, serde_json::to_vec(owner)?)
    }
}

/// Waits for an OS lock, which ends with the returned file or with the process.
pub(super) fn lock(path: &Path) -> Result<File> {
    let file = open_lock(path)?;
    file.lock().context(|| format!("cannot lock {}", path.display()))?;
    Ok(file)
}

pub(super) fn try_lock(path: &Path) -> Result<Option<File>> {
    let file = open_lock(path)?;
    Ok(file.try_lock().is_ok().then_some(file))
}

fn open_lock(path: &Path) -> Result<File> {
    let open = || {
        path.parent().map(fs::create_dir_all).transpose()?;
        File::options().create(true).append(true).open(path)
    };
    open().context(|| format!("cannot open {}", path.display()))
}

pub(super) fn if_present<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
            Ok(None)
        }
        result => result.map(Some),
    }
}
