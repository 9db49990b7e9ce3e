//! The clean room: an untouched checkout of one commit, in which the checks for a verdict run.
//!
//! A worker that judges code gets such a checkout too, as its own copy to build and test in.
//!
//! No person and no executor writes there, and nothing in it is anybody's only copy. Commands that
//! run in it may change its `.git` as they like, so the tool's own git never reads that folder.

mod carried;
mod guess;
mod leftovers;
mod repository;
mod reuse;
mod submodules;

use std::ffi::OsStr;
use std::fs::File;
use std::path::{Path, PathBuf};

use fs_err as fs;

pub use guess::Guess;
pub use leftovers::{clear_idle, clear_pool};
pub use reuse::kept_checkouts;

use super::included::copy_for_filters;
use super::neighbours::{link_neighbours, unlink_neighbours};
use super::phantom::as_checked_out;
use super::worktrees::uniquely_named;
use super::{Workplace, claim_port, copy_included, git_dir_of, real_path, user_checkout};
use crate::error::{Context, Result};
use crate::model::id::ObjectId;
use crate::sys::files::{delete_file, delete_folder, entries, try_lock};
use crate::sys::git::{Git, GitConfig, Repo, link_filter_state};

/// Settings of the user's that would leave files out, hide a change or start a program.
const SETTINGS: [&str; 12] = [
    "core.sparseCheckout=false",
    "index.sparse=false",
    "core.splitIndex=false",
    "core.untrackedCache=false",
    "core.fsmonitor=false",
    "core.ignoreStat=false",
    "core.trustctime=true",
    "core.checkStat=default",
    "core.hooksPath=/dev/null",
    "submodule.recurse=false",
    "maintenance.auto=false",
    "checkout.workers=0",
];

/// The folders, beside a clone's worktrees, of the clean rooms and of the workers' copies.
pub const ROOMS: &str = ".rooms";
pub const COPIES: &str = ".copies";
/// That of the rooms in which a person tries a task. Nothing there reaches a verdict's room.
pub const PREVIEWS: &str = ".previews";

/// When it is dropped, nothing stays that a command has made or changed.
pub struct Room<'a> {
    pub path: PathBuf,
    pub port: u16,
    repo: &'a Repo,
    checkout: Option<PathBuf>,
    /// Holds the room, the tool's index of it, and the folders that are carried on.
    slot: PathBuf,
    branch: String,
    carried: Vec<PathBuf>,
    /// Whoever holds it keeps the room from being wiped by another process.
    pub lock: File,
}

impl<'a> Room<'a> {
    /// A room in `pool` with the files of `commit`, on a branch of that name.
    pub fn open(repo: &'a Repo, pool: &Path, branch: &str, commit: &ObjectId) -> Result<Self> {
        let pool = real_path(pool);
        let (number, lock) = free_slot(&pool)?;
        let (slot, root) = (pool.join(number.to_string()), pool.parent().unwrap_or(&pool));
        let (path, branch) = (uniquely_named(&slot, "room"), branch.to_owned());
        let (checkout, carried) = (user_checkout(repo), Vec::new());
        let mut room = Self { path, port: 0, repo, checkout, slot, branch, carried, lock };
        if room.reclaim_for(commit).is_err() {
            room.wipe()?;
        }
        fs::create_dir_all(&room.path)?;
        room.port = claim_port(&root.with_file_name(".ports"), &room.path)?;
        let (files, has_filter) = (room.files(), room.files().config()?.has_filter());
        if let Some(checkout) = room.checkout.as_ref().filter(|_| has_filter) {
            copy_for_filters(checkout, &room.path)?;
        }
        files
            .fill(Some(&room.branch), commit)
            .with_context(|| format!("cannot check out {} in the clean room", commit.short()))?;
        match has_filter {
            // What a filter writes may follow from anything, so such a room is never used again.
            true => link_filter_state(&files.git_dir, &room.path.join(".git"))?,
            false => room.seal(commit)?,
        }
        Ok(room)
    }

    /// Adds what the commit does not hold: the folders to `keep` from an earlier room, copies of
    /// the files that `.worktreeinclude` names, and links to the repository's neighbours.
    pub fn furnish(&mut self, keep: &[String]) -> Result<()> {
        self.carry_in(keep)?;
        let Some(checkout) = &self.checkout else { return Ok(()) };
        link_neighbours(checkout, &self.path)?;
        copy_included(checkout, &self.path).map(drop)
    }

    /// Removes the links that an earlier room in this place was given.
    pub fn drop_neighbours(&self) -> Result<()> {
        self.checkout.iter().try_for_each(|checkout| unlink_neighbours(checkout, &self.path))
    }

    pub fn place(&self) -> Workplace<'_> {
        Workplace { path: &self.path, port: self.port, git: Box::new(|| self.files().git()) }
    }

    /// The tracked files that differ from the commit.
    pub fn modified(&self) -> Result<Vec<PathBuf>> {
        let files = self.files();
        let mut paths = files.git().args(["ls-files", "-z", "--modified"]).paths()?;
        let phantoms = as_checked_out(files.git(), (&self.path, &files.index, &self.slot), &paths)?;
        paths.retain(|path| !phantoms.contains(path));
        Ok(paths)
    }

    pub fn restore(&self, paths: &[PathBuf]) -> Result<()> {
        self.files().git().args(["checkout-index", "--force", "--index"]).run_on(paths)
    }

    fn files(&self) -> Files<'_> {
        let git_dir = git_dir_of(self.checkout.as_deref(), self.repo.common_dir());
        Files { source: self.repo, git_dir, path: &self.path, index: self.slot.join("index") }
    }

    fn wipe(&self) -> Result<()> {
        delete_file(self.seal_path())?;
        delete_folder(&self.path)?;
        self.delete_indexes(|_| true)
    }

    /// Of the room's index, those of its submodules, and their locks.
    fn delete_indexes(&self, is_chosen: impl Fn(&OsStr) -> bool) -> Result<()> {
        let is_due =
            |name: &OsStr| name.as_encoded_bytes().starts_with(b"index") && is_chosen(name);
        entries(&self.slot)
            .filter(|it| it.file_name().is_some_and(is_due))
            .try_for_each(delete_file)
    }
}

impl Drop for Room<'_> {
    fn drop(&mut self) {
        self.carry_out();
        // What stays is wiped by the next room in this slot, which then reports the fault.
        self.sweep().map(drop).or_else(|_| self.wipe()).ok();
    }
}

/// Whether the file changes how others are checked out.
fn steers_checkout(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default();
    [".gitattributes", ".gitmodules", ".lfsconfig"].iter().any(|it| name.eq_ignore_ascii_case(it))
}

/// For an absolute path into a worker's copy, the same path from the repository's root.
pub fn path_in_copy(path: &str) -> Option<&str> {
    path.split_once(&format!("/{COPIES}/"))?.1.splitn(3, '/').nth(2)
}

/// The lowest one, so that a project's rooms tend to have the same path, which build caches like.
fn free_slot(pool: &Path) -> Result<(usize, File)> {
    let claim = |number| {
        let lock = try_lock(&pool.join(format!("{number}.lock")));
        lock.map(|lock| Some((number, lock?))).transpose()
    };
    (1..).find_map(claim).expect("the numbers never end")
}

/// The working files of a room, or of one of its submodules.
struct Files<'a> {
    source: &'a Repo,
    /// The source's git directory in which its filters find their state.
    git_dir: PathBuf,
    path: &'a Path,
    index: PathBuf,
}

impl Files<'_> {
    /// Git in the source repository, so that its filters apply and a partial clone can fetch, but
    /// with these files and an index of their own.
    fn git(&self) -> Git {
        Git::at(self.path)
            .env("GIT_DIR", &self.git_dir)
            .env("GIT_WORK_TREE", self.path)
            .env("GIT_INDEX_FILE", &self.index)
            .settings(&SETTINGS)
    }

    /// Mostly that of the checkout in which the command was started, which is known by now.
    fn config(&self) -> Result<GitConfig> {
        if self.git_dir == self.source.admin_dir() { self.source.git() } else { self.git() }
            .config()
    }

    /// With no `branch`, `HEAD` is detached.
    fn fill(&self, branch: Option<&str>, commit: &ObjectId) -> Result<()> {
        self.check_out(commit)?;
        self.make_repository(branch, commit)?;
        self.fill_submodules()
    }

    fn check_out(&self, commit: &ObjectId) -> Result<()> {
        self.git().args(["read-tree", "--reset", "-u", commit.as_str()]).run()
    }
}
