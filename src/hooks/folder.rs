//! A hooks folder inside the git directory, in which we take some hooks' places.
//!
//! A hook that was there moves to `<folder>.chained` under its own name. That folder is as deep
//! as the first and has links to all else in it, so relative links, `dirname "$0"` and
//! `basename "$0"` work as before.

use std::path::{Path, PathBuf};

use fs_err as fs;
use fs_err::os::unix::fs::symlink;

use super::shim::{self, Shim, is_executable, is_lefthook, is_ours};
use crate::error::{Context, Result};
use crate::sys::files::{self, Mode};

const KEPT: &str = ".kept-";

pub struct Folder {
    pub path: PathBuf,
    chained: PathBuf,
}

impl Folder {
    pub fn new(path: PathBuf) -> Self {
        Self { chained: path.with_added_extension("chained"), path }
    }

    /// Where our hook goes. The pre-commit framework keeps its place and calls us: were it
    /// moved, its next `install` would put us on top of the hook that it had set aside.
    pub fn place(&self, name: &str) -> PathBuf {
        let hook = self.path.join(name);
        if shim::runs_legacy(&hook) && !is_ours(&hook) {
            return hook.with_added_extension("legacy");
        }
        hook
    }

    pub fn chained(&self, name: &str) -> PathBuf {
        self.chained.join(name)
    }

    pub fn occupy(&self, names: &[&str], shim: &Shim, done: &mut Vec<String>) -> Result<()> {
        fs::create_dir_all(&self.path)?;
        for name in names {
            self.occupy_one(name, shim, done).with_context(|| format!("cannot install {name}"))?;
        }
        self.link_neighbours(names)
    }

    fn occupy_one(&self, name: &str, shim: &Shim, done: &mut Vec<String>) -> Result<()> {
        let (place, chained) = (self.place(name), self.chained(name));
        let mut appended = Vec::new();
        if is_ours(&place) {
            appended = shim::appended(&place)?;
        } else {
            self.settle_displacement(name, done)?;
            if exists(&place) {
                fs::create_dir_all(&self.chained)?;
                fs::rename(&place, &chained)?;
                done.push(format!("your {name} hook keeps running, from {}", chained.display()));
            }
        }
        replace(&place, &[shim.text(name, &chained)?, appended].concat(), 0o755)
    }

    /// Another tool has renamed, replaced or removed our hook. It meant the one that we chain.
    fn settle_displacement(&self, name: &str, done: &mut Vec<String>) -> Result<()> {
        let (place, chained) = (self.place(name), self.chained(name));
        for entry in entries(&self.path)? {
            if entry.file_stem().is_some_and(|stem| stem == name) && is_ours(&entry) {
                self.give_back(name, &entry, done)?;
            }
        }
        let is_replaced = exists(&place) && exists(&chained);
        let is_same = is_replaced && fs::read(&place).ok() == fs::read(&chained).ok();
        if is_same || is_lefthook(&chained) && !chained.is_symlink() {
            fs::remove_file(&chained)?;
        } else if is_replaced {
            let kept = free_name(&chained);
            fs::rename(&chained, &kept)?;
            done.push(format!("the {name} hook was replaced; the old one is {}", kept.display()));
        }
        Ok(())
    }

    /// Puts the chained hook where `ours` is, or just removes `ours`.
    fn give_back(&self, name: &str, ours: &Path, done: &mut Vec<String>) -> Result<()> {
        let (chained, appended) = (self.chained(name), shim::appended(ours)?);
        let has_lines = !appended.trim_ascii().is_empty();
        if has_lines {
            let kept = if exists(&chained) { free_name(ours) } else { ours.to_owned() };
            replace(&kept, &[b"#!/bin/sh\n", &appended[..]].concat(), 0o755)?;
            done.push(format!("the lines that were added to {name} are in {}", kept.display()));
        }
        if exists(&chained) {
            fs::rename(&chained, ours)?;
            done.push(format!("restored {}", ours.display()));
        } else if !has_lines {
            fs::remove_file(ours)?;
        }
        Ok(())
    }

    fn link_neighbours(&self, names: &[&str]) -> Result<()> {
        if !self.chained.exists() {
            return Ok(());
        }
        let folder = Path::new("..").join(self.path.file_name().unwrap_or_default());
        for entry in entries(&self.path)? {
            let name = file_name(&entry);
            let link = self.chained.join(entry.file_name().unwrap_or_default());
            if !names.contains(&name.as_str())
                && !is_ours(&entry)
                && !name.contains(KEPT)
                && !exists(&link)
            {
                // A link is copied, as it may lead to a hook that has moved.
                symlink(fs::read_link(&entry).unwrap_or_else(|_| folder.join(name)), link)?;
            }
        }
        Ok(())
    }

    /// Removes our hooks and puts back what they displaced.
    pub fn vacate(&self, names: &[&str], done: &mut Vec<String>) -> Result<()> {
        for name in names {
            let place = self.place(name);
            if is_ours(&place) {
                self.give_back(name, &place, done)?;
            } else {
                self.settle_displacement(name, done)?;
            }
        }
        for entry in entries(&self.chained)? {
            let name = file_name(&entry);
            if entry.is_symlink() && !names.contains(&name.as_str()) && !name.contains(KEPT) {
                fs::remove_file(entry)?;
            }
        }
        move_all(&self.chained, &self.path, done)
    }

    pub fn holds_ours(&self, names: &[&str]) -> bool {
        self.chained.exists() || names.iter().any(|name| is_ours(&self.place(name)))
    }
}

/// Empties `from` into `to` and removes it. A file that is in the way is kept beside the other.
pub fn move_all(from: &Path, to: &Path, done: &mut Vec<String>) -> Result<()> {
    for entry in entries(from)? {
        let target = to.join(entry.file_name().unwrap_or_default());
        fs::create_dir_all(to)?;
        if exists(&target) && fs::read(&target).ok() != fs::read(&entry).ok() {
            let kept = free_name(&target);
            fs::rename(&target, &kept)?;
            done.push(format!("kept the older {} as {}", file_name(&target), kept.display()));
        }
        fs::rename(&entry, &target)?;
    }
    if from.exists() {
        fs::remove_dir(from)?;
    }
    Ok(())
}

/// Writes a file so that a hook which is running from it, or starts now, sees a whole one.
/// One that is right already is left alone.
pub fn replace(path: &Path, content: &[u8], mode: u32) -> Result<()> {
    if fs::read(path).is_ok_and(|old| old == content) && (mode & 0o100 == 0 || is_executable(path))
    {
        return Ok(());
    }
    files::replace(path, content, Mode::Exactly(mode))
}

pub fn entries(folder: &Path) -> Result<Vec<PathBuf>> {
    if !folder.is_dir() {
        return Ok(Vec::new());
    }
    fs::read_dir(folder)?.map(|entry| Ok(entry?.path())).collect()
}

/// True of a broken link too.
pub fn exists(path: &Path) -> bool {
    path.symlink_metadata().is_ok()
}

fn file_name(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into_owned()
}

fn free_name(path: &Path) -> PathBuf {
    let mut names =
        (1..).map(|number| path.with_file_name(format!("{}{KEPT}{number}", file_name(path))));
    names.find(|name| !exists(name)).expect("the numbers never end")
}
