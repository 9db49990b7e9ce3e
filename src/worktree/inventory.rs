//! Who made each file that git does not track. A file that is not known to be the tool's or the
//! executor's is a person's.

use std::collections::{HashMap, HashSet};
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use super::authorship::Authorship;
use super::markers::Marker;
use crate::error::Result;

#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::Display, strum::EnumString)]
pub enum Maker {
    Person,
    /// `setup`, a check, a hook, or the copying of included files.
    Tool,
    Executor,
}

/// A file's size and time, by which a later change to it shows.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(super) struct Stamp(String);

#[derive(Debug, Clone, PartialEq, Eq)]
struct FileState {
    /// Who created the file.
    maker: Maker,
    /// Who changed it last.
    editor: Maker,
    /// Whether a person has ever written it.
    is_precious: bool,
    stamp: Stamp,
}

#[derive(Debug, Default, PartialEq, Eq)]
pub struct Inventory(HashMap<PathBuf, FileState>);

impl Authorship<'_> {
    /// Runs `work`, and puts down to `maker` the untracked files that appear or change meanwhile.
    /// A person's file that it deletes or overwrites, as `git clean` does, is kept as it was.
    pub fn making<T>(&self, maker: Maker, work: impl FnOnce() -> Result<T>) -> Result<T> {
        self.survey(Maker::Person, |_| true)?;
        let files = self.inventory()?.0.into_iter();
        let persons = files.filter(|(_, file)| file.editor == Maker::Person).map(|(path, _)| path);
        let outcome = self.worktree.with_copies_of(persons, work);
        let surveyed = self.survey(maker, |_| true);
        outcome.and_then(|value| surveyed.map(|()| value))
    }

    /// For new files that a killed executor left, so that nobody could record them.
    pub fn credit_executor(&self, paths: &[PathBuf]) -> Result<()> {
        let paths: HashSet<_> = paths.iter().map(PathBuf::as_path).collect();
        self.survey(Maker::Executor, |path| path.ancestors().any(|it| paths.contains(it)))
    }

    /// For copies that the tool has just made. It looks at no other file, so an executor may be at work.
    pub(super) fn credit_tool(&self, paths: &[PathBuf]) -> Result<()> {
        let mut inventory = self.inventory()?;
        for (path, stamp) in paths.iter().flat_map(|path| files_under(&self.worktree.path, path)) {
            inventory.0.insert(path, FileState::after(None, Maker::Tool, stamp));
        }
        self.keep_inventory(&inventory)
    }

    pub fn inventory(&self) -> Result<Inventory> {
        let marker = self.worktree.markers.read(Marker::Ledger)?.unwrap_or_default();
        Ok(Inventory(marker.split(|&byte| byte == 0).filter_map(parse_record).collect()))
    }

    /// The paths in the index, and in those of the submodules.
    pub(super) fn tracked(&self) -> Result<HashSet<PathBuf>> {
        let mut tracked: HashSet<_> = if self.worktree.has_submodules() {
            let list = ["-c", "submodule.active=.", "ls-files", "-z", "--recurse-submodules"];
            self.worktree.git().args(list).paths()?.into_iter().collect()
        } else {
            self.worktree.checkout.index()?.entries().map(|it| it.path.to_owned()).collect()
        };
        // The files that tie the worktree and its submodules to their git directories.
        let parents: HashSet<_> = tracked.iter().filter_map(|path| path.parent()).collect();
        let links: Vec<_> = parents
            .into_iter()
            .flat_map(Path::ancestors)
            .map(|folder| folder.join(".git"))
            .collect();
        tracked.extend(links.into_iter().chain([".git".into()]));
        Ok(tracked)
    }

    /// What has changed since the last survey is the work of `by` where `is_theirs` holds, and
    /// else a person's.
    fn survey(&self, by: Maker, is_theirs: impl Fn(&Path) -> bool) -> Result<()> {
        if !self.worktree.is_present() {
            return Ok(());
        }
        let (old, tracked) = (self.inventory()?, self.tracked()?);
        // An entry outlasts a `git add`, which may be the executor's.
        let is_wanted = |path: &Path| !tracked.contains(path) || old.0.contains_key(path);
        let entries =
            stamped(&self.worktree.path, Path::new(""), is_wanted).map(|(path, stamp)| {
                let editor = if is_theirs(&path) { by } else { Maker::Person };
                let entry = FileState::after(old.0.get(&path), editor, stamp);
                (path, entry)
            });
        let new = Inventory(entries.collect());
        if new == old { Ok(()) } else { self.keep_inventory(&new) }
    }

    fn keep_inventory(&self, inventory: &Inventory) -> Result<()> {
        let records = inventory.0.iter().flat_map(|(path, entry)| record(path, entry));
        self.worktree.markers.write(Marker::Ledger, records.collect::<Vec<u8>>())
    }
}

impl Inventory {
    /// A nested repository is known by its `.git`.
    fn entry(&self, path: &Path) -> Option<&FileState> {
        let of_repository =
            || [".git", ".git/HEAD"].iter().find_map(|it| self.0.get(&path.join(it)));
        self.0.get(path).or_else(of_repository)
    }

    /// The files that the executor has made.
    pub fn executors(&self) -> impl Iterator<Item = &PathBuf> {
        self.0.iter().filter(|(_, file)| file.maker == Maker::Executor).map(|(path, _)| path)
    }

    pub fn maker(&self, path: &Path) -> Option<Maker> {
        self.entry(path).map(|entry| entry.maker)
    }

    pub fn last_editor(&self, path: &Path) -> Option<Maker> {
        self.entry(path).map(|entry| entry.editor)
    }

    /// Whether no person has written any of the file, so that it may be deleted.
    pub(super) fn is_ours(&self, path: &Path, stamp: &Stamp) -> bool {
        self.0.get(path).is_some_and(|entry| !entry.is_precious && entry.stamp == *stamp)
    }
}

impl FileState {
    fn after(old: Option<&Self>, editor: Maker, stamp: Stamp) -> Self {
        let is_precious = editor == Maker::Person || old.is_some_and(|old| old.is_precious);
        match old {
            Some(old) if old.stamp == stamp => old.clone(),
            _ => Self { maker: old.map_or(editor, |old| old.maker), editor, is_precious, stamp },
        }
    }
}

impl Stamp {
    pub fn of(file: &Path) -> Option<Self> {
        let file = file.symlink_metadata().ok()?;
        Some(Self(format!("{}@{}.{}", file.size(), file.mtime(), file.mtime_nsec())))
    }
}

/// The files and links at or under `place`, by their paths from `root`.
pub(super) fn files_under(root: &Path, place: &Path) -> impl Iterator<Item = (PathBuf, Stamp)> {
    stamped(root, place, |_| true)
}

/// A folder that cannot be read counts as a file, so that nobody takes it for empty.
fn stamped(
    root: &Path,
    place: &Path,
    is_wanted: impl Fn(&Path) -> bool,
) -> impl Iterator<Item = (PathBuf, Stamp)> {
    WalkDir::new(root.join(place)).follow_root_links(false).into_iter().filter_map(move |entry| {
        let file = match entry {
            Ok(entry) if entry.file_type().is_dir() => return None,
            Ok(entry) => entry.into_path(),
            Err(error) => error.path()?.to_owned(),
        };
        let path = file.strip_prefix(root).ok().filter(|path| is_wanted(path))?;
        Some((path.to_owned(), Stamp::of(&file)?))
    })
}

fn record(path: &Path, entry: &FileState) -> Vec<u8> {
    let fields =
        format!("{} {} {} {} ", entry.maker, entry.editor, entry.is_precious, entry.stamp.0);
    [fields.as_bytes(), path.as_os_str().as_bytes(), b"\0"].concat()
}

fn parse_record(record: &[u8]) -> Option<(PathBuf, FileState)> {
    let mut fields = record.splitn(5, |&byte| byte == b' ');
    let mut word = || str::from_utf8(fields.next()?).ok();
    let (maker, editor) = (word()?.parse().ok()?, word()?.parse().ok()?);
    let (is_precious, stamp) = (word()?.parse().ok()?, Stamp(word()?.to_owned()));
    Some((
        OsStr::from_bytes(fields.next()?).into(),
        FileState { maker, editor, is_precious, stamp },
    ))
}
