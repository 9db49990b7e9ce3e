//! The clones on this machine that have run the tool. Each has a file in `<home>/clones`.
//!
//! The file is named for the clone's git directory, so its worktrees share it, and no two commands
//! need to take turns. It holds the number of the clone's device and its project's id, and on the
//! next line its path.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use fs_err as fs;
use itertools::Itertools;

use super::Workspace;
use crate::error::{Context, Error, Explain, Result, anyhow};
use crate::model::id::{Digest, fold_name};
use crate::model::text::shell_path;
use crate::sys::files::{self, Mode, delete_file, entries};
use crate::sys::git::Repo;
use crate::worktree::real_path;

const FOLDER: &str = "clones";

/// The registered clones, opened with [`Workspace::visit`] and sorted by project.
#[derive(Default)]
pub struct Clones {
    pub open: Vec<Workspace>,
    /// Why others cannot be opened now. They stay registered.
    pub faults: Vec<Error>,
    /// The file and the former path of each that was deleted or moved.
    gone: Vec<(PathBuf, PathBuf)>,
    /// The path and the project of each that is gone or cannot be opened.
    lost: Vec<(PathBuf, String)>,
}

impl Clones {
    pub fn under(home: &Path) -> Self {
        let mut clones = Self::default();
        let is_entry = |file: &PathBuf| {
            file.file_name().and_then(OsStr::to_str).is_some_and(|it| it.parse::<Digest>().is_ok())
        };
        for file in entries(home.join(FOLDER)).filter(is_entry).sorted() {
            let Some((device, project, path)) = read_entry(&file) else { continue };
            let opened = match is_gone(&path, device) {
                Ok(true) => {
                    clones.lost.push((path.clone(), project));
                    clones.gone.push((file, path));
                    continue;
                }
                Ok(false) => Repo::open_exactly(&path).and_then(Workspace::visit),
                Err(error) => Err(error),
            };
            match opened {
                Ok(workspace) => clones.add(workspace),
                Err(error) => {
                    clones.lost.push((path.clone(), project));
                    let (path, file) = (path.display(), shell_path(&file));
                    let cause = error.message();
                    let fault = anyhow!("{path} is left out: {cause}\nTo forget it: rm {file}");
                    clones.faults.push(fault);
                }
            }
        }
        clones
    }

    /// Unless it is there already, or has never run the tool.
    pub fn add(&mut self, workspace: Workspace) {
        let is_same = |it: &Workspace| it.repo.common_dir() == workspace.repo.common_dir();
        if workspace.has_been_used() && !self.open.iter().any(is_same) {
            self.open.push(workspace);
            self.open.sort_by_cached_key(|it| (it.project_id(), it.directory().to_owned()));
        }
    }

    /// Why `key` may not mean the task in `only`: another clone of its project is lost.
    pub fn doubt(&self, key: &str, only: &Workspace) -> Option<String> {
        let projects = [key.split(':').next().unwrap_or_default(), &only.project_id()];
        let is_meant = |id: &str| projects.iter().any(|it| fold_name(it) == fold_name(id));
        let lost = self.lost.iter().find(|(_, id)| id.is_empty() || is_meant(id))?.0.display();
        Some(format!(
            "{key} may also mean the clone that was in {lost}, which is gone or cannot be read"
        ))
    }

    /// Returns where they were.
    pub fn forget_the_gone(&mut self) -> Vec<PathBuf> {
        let gone = self.gone.drain(..);
        gone.filter_map(|(file, path)| delete_file(file).ok().map(|()| path)).collect()
    }
}

impl Workspace {
    pub fn has_been_used(&self) -> bool {
        self.store.local.path("").exists()
    }

    /// Adds this clone to the list, or corrects its entry, if that is needed and `may` allows it.
    /// The list is a convenience, so a home that cannot be written stops no command.
    pub fn register(&self, may: impl FnOnce() -> bool) {
        let common_dir = self.repo.common_dir();
        let path = self.repo.checkouts().main().map_or(common_dir.to_owned(), |main| main.path);
        let Ok(device) = fs::metadata(&path).map(|folder| folder.dev()) else { return };
        let (file, project) = (self.entry(), self.project_id());
        let is_known = read_entry(&file) == Some((device, project.clone(), path.clone()));
        // The tool's own rooms are repositories too.
        if !is_known
            && !common_dir.starts_with(real_path(&self.settings.home.join("worktrees")))
            && may()
        {
            let entry =
                [format!("{device} {project}\n").as_bytes(), path.as_os_str().as_bytes()].concat();
            files::replace(&file, &entry, Mode::Private).ok();
        }
    }

    /// An entry that stays is passed over, once the clone's own folder is gone.
    pub fn unregister(&self) {
        delete_file(self.entry()).ok();
        fs::remove_dir(self.settings.home.join(FOLDER)).ok();
    }

    /// The other clones that can be opened.
    pub fn others(&self) -> &[Self] {
        self.others.get_or_init(|| {
            let mut all = Clones::under(&self.settings.home).open;
            all.retain(|other| other.repo.common_dir() != self.repo.common_dir());
            all
        })
    }

    fn entry(&self) -> PathBuf {
        let name = Digest::of(self.repo.common_dir().as_os_str().as_bytes());
        self.settings.home.join(FOLDER).join(name.as_str())
    }
}

fn read_entry(file: &Path) -> Option<(u64, String, PathBuf)> {
    let bytes = fs::read(file).ok()?;
    let (first, path) = bytes.splitn(2, |&byte| byte == b'\n').collect_tuple()?;
    let first = str::from_utf8(first).ok()?;
    let (device, project) = first.split_once(' ').unwrap_or((first, ""));
    Some((device.parse().ok()?, project.to_owned(), OsStr::from_bytes(path).into()))
}

/// A clone that is missing from a device that is there was deleted or moved. If the device is
/// missing too, the clone may come back with it.
fn is_gone(path: &Path, device: u64) -> Result<bool> {
    let holds = |name| path.join(name).try_exists().context("it cannot be read");
    if holds(".git")? || holds("objects")? {
        return Ok(false);
    }
    match path.ancestors().find_map(|folder| fs::metadata(folder).ok()) {
        Some(nearest) if nearest.dev() == device => Ok(true),
        _ => Err(anyhow!("its disk is not mounted")),
    }
}
