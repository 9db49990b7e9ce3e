//! Copies the ignored files that `.worktreeinclude` names into a worktree or a room.
//!
//! No copy leads back to the user's checkout: a write through it would change their files, and an
//! import through it would test their code in place of the change.

use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use fs_err as fs;
use fs_err::os::unix::fs::symlink;
use itertools::Itertools;
use regex::bytes::{Captures, Regex};
use walkdir::WalkDir;

use super::is_behind_symlink;
use crate::error::{Context, Result};
use crate::model::scope::mentions::resolved;
use crate::model::scope::{fault, is_glob};
use crate::sys::files::{self, Mode};
use crate::sys::git::{Git, nul_separated, nul_separated_paths};

pub const INCLUDE_FILE: &str = ".worktreeinclude";

/// Where installers write the absolute path of a project: launchers, and editable installs.
const INSTALL_FOLDERS: [&str; 3] = ["bin", ".bin", "site-packages"];
const MAX_LAUNCHER_BYTES: u64 = 1 << 20;

/// Folders of installed packages, which are not searched for the user's secrets.
pub const INSTALLED: [&str; 4] = ["node_modules", "site-packages", "vendor", "target"];
/// Of an ignored folder with more entries, those nearest its top are looked at.
const MOST_ENTRIES: usize = 2000;

/// The ignored files of `checkout` that may be private, those nearest the top first. Installed
/// packages and other checkouts are not entered.
pub fn ignored(checkout: &Path) -> Result<Vec<PathBuf>> {
    let list = ["ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"];
    let mut files = Vec::new();
    for top in Git::at(checkout).args(list).paths()? {
        let (mut entries, mut next) = (vec![top], 0);
        while let Some(name) = entries.get(next).cloned() {
            next += 1;
            let path = checkout.join(&name);
            if path.is_file() {
                files.push(name);
            } else if !INSTALLED.iter().any(|it| name.ends_with(it)) && !path.join(".git").exists()
            {
                let inner = path.read_dir().into_iter().flatten().flatten();
                let room = MOST_ENTRIES - entries.len();
                entries.extend(inner.take(room).map(|entry| name.join(entry.file_name())));
            }
        }
    }
    files.sort_by_cached_key(|name| name.components().count());
    Ok(files)
}

/// The files of `checkout` that git ignores and the include file names.
pub fn included(checkout: &Path) -> Result<Vec<PathBuf>> {
    if !checkout.join(INCLUDE_FILE).is_file() {
        return Ok(Vec::new());
    }
    let list = ["ls-files", "-z", "--others", "--ignored", "--exclude-from", INCLUDE_FILE];
    let mut named = Git::at(checkout).args(list).paths()?;
    // Git lists another repository as one folder. A worktree among those is no part of the project.
    named.retain(|name| !checkout.join(name).join(".git").is_file());
    named.extend(named_outright(checkout)?.into_iter().filter_map(|it| unlisted(checkout, &it)));
    // Without `./`, a name that starts with a colon would be read as pathspec magic.
    let named = nul_separated(named.iter().map(|name| Path::new(".").join(name)));
    let check = ["check-ignore", "--no-index", "-z", "--stdin"];
    let ignored = Git::at(checkout).args(check).input(named).output()?;
    let paths = nul_separated_paths(&ignored.stdout).map(|it| it.components().skip(1).collect());
    Ok(paths.unique().collect())
}

/// The lines of the include file that are plain paths, and no patterns.
pub fn named_outright(checkout: &Path) -> Result<Vec<PathBuf>> {
    let bytes = files::if_present(fs::read(checkout.join(INCLUDE_FILE)))?.unwrap_or_default();
    let text = String::from_utf8_lossy(&bytes);
    let lines =
        text.trim_start_matches('\u{feff}').lines().map(|it| it.trim_end().trim_matches('/'));
    let is_plain = |line: &&str| !line.starts_with('#') && !is_glob(line) && fault(line).is_none();
    Ok(lines.filter(is_plain).map(PathBuf::from).collect())
}

/// What stands for `name`, if it is of a kind that git does not list: an empty folder, a pipe, a
/// link that is named as a folder, or a file behind a link or inside a submodule.
fn unlisted(checkout: &Path, name: &Path) -> Option<PathBuf> {
    let place = checkout.join(name);
    let kind = place.symlink_metadata().ok()?.file_type();
    let places = || name.ancestors().filter(|it| *it != Path::new(""));
    if let Some(link) = places().filter(|it| checkout.join(it).is_symlink()).last() {
        return Some(link.to_owned());
    }
    let is_in_submodule = places().skip(1).any(|it| checkout.join(it).join(".git").exists());
    let is_listed = kind.is_file() || files::entries(&place).next().is_some();
    (is_in_submodule || !is_listed).then(|| name.components().collect())
}

/// A filter may need an included file, such as its key, while the commit is being checked out.
pub(super) fn copy_for_filters(checkout: &Path, root: &Path) -> Result<Vec<PathBuf>> {
    let mut paths = included(checkout)?;
    paths.retain(|path| !is_installed(path) && checkout.join(path).is_file());
    paths.retain(|path| path.iter().count() <= 2 && !checkout.join(path).is_symlink());
    copy_paths(checkout, root, paths)
}

pub(super) fn is_installed(path: &Path) -> bool {
    path.iter().any(|name| INSTALLED.iter().any(|it| name == *it))
}

/// Files that `root` has already stay as they are. Returns the paths of all included files.
pub fn copy_included(checkout: &Path, root: &Path) -> Result<Vec<PathBuf>> {
    copy_paths(checkout, root, included(checkout)?)
}

pub(super) fn copy_paths(
    checkout: &Path,
    root: &Path,
    mut paths: Vec<PathBuf>,
) -> Result<Vec<PathBuf>> {
    // A link is made once all that it may lead to is there.
    paths.sort_by_cached_key(|path| checkout.join(path).is_symlink());
    let copier = Copier { checkout, root };
    for path in &paths {
        let (from, to) = (checkout.join(path), root.join(path));
        if to.symlink_metadata().is_err() && !is_behind_symlink(root, path) {
            copier.copy(&from, &to).with_context(|| format!("cannot copy {}", from.display()))?;
        }
    }
    Ok(paths)
}

struct Copier<'a> {
    checkout: &'a Path,
    root: &'a Path,
}

impl Copier<'_> {
    fn copy(&self, from: &Path, to: &Path) -> Result<()> {
        let kind = fs::symlink_metadata(from)?.file_type();
        if kind.is_file() {
            return self.copy_file(from, to);
        }
        to.parent().map(fs::create_dir_all).transpose()?;
        if kind.is_dir() {
            return self.copy_folder(from, to);
        }
        // A pipe, socket or device has no content to copy. Password managers serve `.env` as a pipe.
        if !kind.is_symlink() {
            return Ok(symlink(from, to)?);
        }
        let Ok(target) = from.canonicalize() else {
            // `setup` may yet make what it leads to.
            let target = resolved(&from.with_file_name("").join(fs::read_link(from)?));
            let own = target.strip_prefix(self.checkout).map(|inner| self.root.join(inner));
            return Ok(symlink(own.as_ref().unwrap_or(&target), to)?);
        };
        let own = target.strip_prefix(self.checkout).map(|inner| self.root.join(inner));
        match own {
            Ok(own) if own.exists() => Ok(symlink(own, to)?),
            // An interpreter finds its libraries from where it is installed.
            Err(_) if is_program(&target) => Ok(symlink(target, to)?),
            _ if target.is_dir() => self.copy_folder(&target, to),
            _ => self.copy(&target, to),
        }
    }

    fn copy_folder(&self, from: &Path, to: &Path) -> Result<()> {
        // A link to a folder above the checkout or the copy would never end.
        if self.checkout.starts_with(from) || self.root.starts_with(from) {
            return Ok(());
        }
        for entry in WalkDir::new(from) {
            let entry = entry?;
            let copy = to.join(entry.path().strip_prefix(from)?);
            let target = entry.path().canonicalize().unwrap_or_default();
            match target.strip_prefix(from) {
                _ if entry.file_type().is_dir() => fs::create_dir_all(copy)?,
                Ok(inner) if entry.path_is_symlink() => symlink(to.join(inner), copy)?,
                _ if target.is_dir() && !target.starts_with(self.checkout) => {}
                _ => self.copy(entry.path(), &copy)?,
            }
        }
        Ok(())
    }

    fn copy_file(&self, from: &Path, to: &Path) -> Result<()> {
        if let Some(text) = self.redirected(from)? {
            return files::replace(to, &text, Mode::Exactly(from.metadata()?.permissions().mode()));
        }
        to.parent().map(fs::create_dir_all).transpose()?;
        // A crash must not leave half a file under the real name.
        let partial = self.root.with_extension("partial");
        files::delete_file(&partial)?;
        reflink_copy::reflink_or_copy(from, &partial)?;
        Ok(fs::rename(partial, to)?)
    }

    /// The text of an installed file that names the checkout, with the copy's root in its place.
    fn redirected(&self, file: &Path) -> io::Result<Option<Vec<u8>>> {
        let folder = file.parent().unwrap_or(file);
        if !INSTALL_FOLDERS.iter().any(|name| folder.ends_with(name))
            || file.metadata()?.len() > MAX_LAUNCHER_BYTES
        {
            return Ok(None);
        }
        let (text, checkout) = (fs::read(file)?, self.checkout.to_string_lossy());
        if text.contains(&0) || !String::from_utf8_lossy(&text).contains(&*checkout) {
            return Ok(None);
        }
        let whole_path = format!(r#"{}([/:"'\s]|$)"#, regex::escape(&checkout));
        let whole_path = Regex::new(&whole_path).map_err(io::Error::other)?;
        let own = |found: &Captures| [self.root.as_os_str().as_bytes(), &found[1]].concat();
        Ok(Some(whole_path.replace_all(&text, own).into_owned()))
    }
}

fn is_program(file: &Path) -> bool {
    file.metadata().is_ok_and(|it| it.is_file() && it.permissions().mode() & 0o111 != 0)
        && file.parent().is_some_and(|folder| folder.ends_with("bin"))
}
