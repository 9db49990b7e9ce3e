//! Remembers what changed in hooks and config while a worker ran, until that is undone or accepted.
//!
//! Each call has a file with the state before it. The file goes when the call has changed nothing.
//! Otherwise it gets the state after the call too, so that a person's later edits are told apart.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::excuse::Baseline;
use super::guard::{Guard, fingerprint};
use crate::domain::error::{Error, Result};
use crate::domain::text::excerpt;
use crate::files::entries;
use crate::git::Repo;
use crate::store::local::Local;

/// The folder of these files, and the lock under which they change.
const HOLDS: &str = "holds";

/// A call under way. Dropped without [`Self::release`], it holds whatever has changed.
pub struct Watched {
    path: PathBuf,
    lock: File,
    hold: Hold,
}

#[derive(Serialize, Deserialize)]
struct Hold {
    who: String,
    /// Where the config was read, since each worktree has some of its own.
    place: PathBuf,
    /// Files that count besides hooks and config.
    files: Vec<PathBuf>,
    #[serde(flatten)]
    since: Baseline,
    after: Option<Guard>,
}

impl Watched {
    pub fn begin(
        repo: &Repo,
        who: String,
        mut since: Baseline,
        files: Vec<PathBuf>,
    ) -> Result<Self> {
        let local = Local::new(repo.common_dir());
        let place = repo.checkout().unwrap_or(repo.common_dir()).to_owned();
        since.before = since.before.with_files(&files);
        let hold = Hold { who, place, since, files, after: None };
        let name = format!("{}-{:x}", std::process::id(), fastrand::u64(..));
        let path = local.folder(HOLDS)?.join(name);
        let _turn = local.wait_for(HOLDS)?;
        hold.write(&path)?;
        let lock = File::open(&path)?;
        lock.lock()?;
        Ok(Self { path, lock, hold })
    }

    pub fn release(self) {
        // One that stays holds nothing, and the next look removes it.
        fs::remove_file(&self.path).ok();
    }

    pub fn keep(mut self, repo: &Repo) -> Result<()> {
        let local = Local::new(repo.common_dir());
        let _turn = local.folder(HOLDS).and_then(|_| local.wait_for(HOLDS))?;
        self.hold.after = Some(self.hold.now(repo)?);
        self.hold.write(&self.path)
    }
}

impl Drop for Watched {
    fn drop(&mut self) {
        // A child that another thread is just starting shares the descriptor for a moment.
        self.lock.unlock().ok();
    }
}

/// Notes how things stand now that the workers of the process `tool` are gone. Their supervisor
/// calls this, since the tool may have been killed.
pub fn seal_calls_of(tool: u32) -> Result<()> {
    let repo = Repo::open(Path::new("."))?;
    let local = Local::new(repo.common_dir());
    let is_ours = |path: &PathBuf| {
        path.file_name().is_some_and(|name| name.to_string_lossy().starts_with(&format!("{tool}-")))
    };
    let ours = files(&local).into_iter().filter(is_ours).collect_vec();
    ours.iter().try_for_each(|path| local.wait_for(HOLDS).and_then(|_turn| seal(&repo, path)))
}

/// Refuses while a change is neither undone nor accepted.
pub fn require_none(repo: &Repo) -> Result<()> {
    let held = held(repo)?;
    if held.is_empty() {
        return Ok(());
    }
    let changes = held.iter().flat_map(|(_, changes)| changes).unique_by(|(change, _)| change);
    let changes = changes.map(|(change, who)| format!("{change} while {who} ran")).join(", ");
    Err(Error::refused(format!(
        "nothing runs until you undo or accept what changed in hooks or config: {}",
        excerpt(&changes, 800)
    ))
    .hint(ACCEPT)
    .hint("but only if each change is yours; else undo it, and repeat this command"))
}

pub const ACCEPT: &str = "git okstra hooks accept";

/// Lets every held change stand, and lists them.
pub fn accept(repo: &Repo) -> Result<Vec<String>> {
    let held = held(repo)?;
    held.iter().try_for_each(|(path, _)| fs::remove_file(path))?;
    Ok(held.into_iter().flat_map(|(_, all)| all).map(|(change, _)| change).unique().collect())
}

/// A change, and the worker during whose call it came.
type Change = (String, String);

/// The files of ended calls, each with its changes that still stand. The others are removed.
fn held(repo: &Repo) -> Result<Vec<(PathBuf, Vec<Change>)>> {
    let local = Local::new(repo.common_dir());
    let (paths, mut held) = (files(&local), Vec::new());
    let _turn = paths.first().map(|_| local.wait_for(HOLDS)).transpose()?;
    for path in paths {
        if !File::open(&path).is_ok_and(|file| file.try_lock_shared().is_ok()) {
            continue;
        }
        let mut changes = Vec::new();
        if let Some(mut hold) = Hold::read(&path) {
            let now = hold.now(repo)?;
            if hold.after.is_none() {
                hold.after = Some(now.clone());
                hold.write(&path)?;
            }
            let before = hold.since.expected(repo)?;
            let lasting = hold.after.iter().flat_map(|after| now.still_has(&before, after));
            changes.extend(lasting.map(|change| (change, hold.who.clone())));
        }
        if changes.is_empty() {
            fs::remove_file(&path)?;
        } else {
            held.push((path, changes));
        }
    }
    Ok(held)
}

fn files(local: &Local) -> Vec<PathBuf> {
    entries(local.path(HOLDS)).sorted().collect()
}

fn seal(repo: &Repo, path: &Path) -> Result<()> {
    let Some(hold) = Hold::read(path) else { return Ok(()) };
    Hold { after: Some(hold.now(repo)?), ..hold }.write(path)
}

impl Hold {
    /// `None` if the tool was killed while it wrote the file, which is before the call began.
    fn read(path: &Path) -> Option<Self> {
        serde_json::Deserializer::from_slice(&fs::read(path).ok()?)
            .into_iter()
            .map_while(std::result::Result::ok)
            .last()
    }

    /// Appends, so that the file keeps its lock, and a crash spoils no earlier version.
    fn write(&self, path: &Path) -> Result<()> {
        let mut file = File::options().create(true).append(true).open(path)?;
        file.write_all(&serde_json::to_vec(self)?)?;
        Ok(file.sync_data()?)
    }

    fn now(&self, repo: &Repo) -> Result<Guard> {
        let there = Repo::open(&self.place).ok().filter(|it| it.common_dir() == repo.common_dir());
        Ok(fingerprint(there.as_ref().unwrap_or(repo))?.with_files(&self.files))
    }
}
