//! The `.git` files of a worktree and its submodules.
//!
//! They lie among files that confined code may write, and they tell git where to find config that
//! starts programs. So they are put back before an unconfined git comes by.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use fs_err as fs;
use serde::{Deserialize, Serialize};

use crate::error::Result;
use crate::sys::files::{self, Mode, if_present};

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct GitPin {
    /// The folder that holds the `.git`, by a path that leads through no link.
    pub folder: OsString,
    /// `None` where there must be no such file.
    pub content: Option<OsString>,
    /// The file's content while the command runs, if that is to be different.
    pub meanwhile: Option<OsString>,
}

impl GitPin {
    pub fn begin(&self) -> Result<()> {
        self.meanwhile.as_ref().map_or(Ok(()), |content| self.make(Some(content)))
    }

    pub fn restore(&self) -> Result<()> {
        self.make(self.content.as_ref())
    }

    /// Whether the file leads neither home nor to the stand-in of another command. The `policy` file
    /// lies in this command's folder, and the folders of the others lie beside that.
    pub fn is_spoilt(&self, policy: &Path) -> bool {
        let (folder, Some(content)) = (Path::new(&self.folder), &self.content) else {
            return false;
        };
        let path = folder.join(".git");
        // While another command replaces it, it is missing for a moment.
        let Ok(found) = path.symlink_metadata() else { return false };
        let read = || fs::read(&path).ok().filter(|text| text != content.as_bytes());
        if !found.is_file() {
            return true;
        }
        let Some(text) = read() else { return false };
        let target = text.strip_prefix(b"gitdir: ").unwrap_or_default().trim_ascii_end();
        let target = Path::new(OsStr::from_bytes(target));
        let is_under =
            |levels| policy.ancestors().nth(levels).is_some_and(|it| target.starts_with(it));
        !is_under(2) || is_under(1) || !target.canonicalize().is_ok_and(|real| real == target)
    }

    fn make(&self, content: Option<&OsString>) -> Result<()> {
        let folder = Path::new(&self.folder);
        // Git looks for no submodule behind a link, and writing there would reach outside.
        if !folder.canonicalize().is_ok_and(|real| real == folder && real.is_dir()) {
            return Ok(());
        }
        let (path, content) = (folder.join(".git"), content.map(|content| content.as_bytes()));
        match if_present(path.symlink_metadata())? {
            Some(found) if found.is_file() && fs::read(&path).ok().as_deref() == content => {
                return Ok(());
            }
            Some(found) if found.is_dir() => fs::remove_dir_all(&path)?,
            Some(_) => fs::remove_file(&path)?,
            None => {}
        }
        content.map_or(Ok(()), |content| files::replace(&path, content, Mode::AsBefore))
    }
}
