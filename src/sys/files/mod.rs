//! Plain files: replacing one in a single step, locking one, and waiting for a lock.

mod locks;
pub(crate) mod wait;

use std::fs::Permissions;
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use fs_err as fs;
use tempfile::NamedTempFile;

use crate::error::{Context, Result};

pub use self::locks::{holder_of, is_locked, lock, lock_folder, lock_for, lock_within, try_lock};

/// Who may use a file that is written.
#[derive(Debug, Clone, Copy)]
pub enum Mode {
    Private,
    Exactly(u32),
    /// That of the file which is replaced, or for a new one what the umask allows.
    AsBefore,
}

/// Readers see the old file or the new one, and a crash leaves no lock behind.
pub fn replace(path: &Path, bytes: &[u8], mode: Mode) -> Result<()> {
    let replaced = draft(path, bytes, mode).and_then(|file| Ok(file.persist(path)?));
    replaced.map(drop).with_context(|| cannot_write(path))
}

/// As [`replace`], and the content is on disk before this returns.
pub fn save(path: &Path, bytes: &[u8], mode: Mode) -> Result<()> {
    let saved = draft(path, bytes, mode).and_then(|file| Ok(on_disk(file)?.persist(path)?));
    saved.map(drop).with_context(|| cannot_write(path))
}

/// As [`save`], but a file that exists stays, and the answer is then false.
pub fn save_new(path: &Path, bytes: &[u8], mode: Mode) -> Result<bool> {
    let file = draft(path, bytes, mode).and_then(on_disk).with_context(|| cannot_write(path))?;
    match file.persist_noclobber(path).map_err(io::Error::from) {
        Err(error) if error.kind() == ErrorKind::AlreadyExists => Ok(false),
        kept => kept.map(|_| true).with_context(|| cannot_write(path)),
    }
}

fn on_disk(file: NamedTempFile) -> io::Result<NamedTempFile> {
    file.as_file().sync_data().map(|()| file)
}

fn cannot_write(path: &Path) -> String {
    format!("cannot write {}", path.display())
}

/// It lies beside `path`, since a rename cannot cross file systems.
fn draft(path: &Path, bytes: &[u8], mode: Mode) -> io::Result<NamedTempFile> {
    let folder = path.parent().unwrap_or(Path::new("."));
    fs::create_dir_all(folder)?;
    let (under_umask, exact) = match mode {
        Mode::Private => (0o600, None),
        Mode::Exactly(bits) => (0o600, Some(Permissions::from_mode(bits))),
        Mode::AsBefore => match fs::metadata(path) {
            Ok(old) => (0o600, Some(old.permissions())),
            Err(_) => (0o666, None),
        },
    };
    let permissions = Permissions::from_mode(under_umask);
    let mut file = tempfile::Builder::new().permissions(permissions).tempfile_in(folder)?;
    file.write_all(bytes)?;
    if let Some(exact) = exact {
        file.as_file().set_permissions(exact)?;
    }
    Ok(file)
}

/// `None` where the error is only that the file is not there.
pub fn if_present<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
            Ok(None)
        }
        result => result.map(Some),
    }
}

/// What is in `folder`, in no order. One that is missing or cannot be read has nothing.
pub fn entries(folder: impl AsRef<Path>) -> impl Iterator<Item = PathBuf> {
    fs::read_dir(folder.as_ref()).into_iter().flatten().flatten().map(|entry| entry.path())
}

/// A file that is not there is no error.
pub fn delete_file(path: impl AsRef<Path>) -> Result<()> {
    Ok(if_present(fs::remove_file(path)).map(drop)?)
}

pub fn delete_folder(folder: &Path) -> Result<()> {
    if if_present(fs::remove_dir_all(folder)).is_ok() {
        return Ok(());
    }
    // Some build tools, Go among them, leave read-only folders.
    let delete = || make_writable(folder).and_then(|()| fs::remove_dir_all(folder));
    delete().with_context(|| format!("cannot delete {}", folder.display()))
}

fn make_writable(folder: &Path) -> std::io::Result<()> {
    fs::set_permissions(folder, std::fs::Permissions::from_mode(0o700))?;
    let mut inner = entries(folder).filter(|path| path.is_dir() && !path.is_symlink());
    inner.try_for_each(|folder| make_writable(&folder))
}
