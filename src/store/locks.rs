//! Who is running what. Each lock is the operating system's, and ends with its process.

use std::collections::{BTreeSet, HashSet};
use std::fs::{self, File};
use std::io::Write;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use super::Store;
use super::local::Local;
use crate::domain::error::{Error, Result};
use crate::domain::id::TaskName;
use crate::domain::plan::StageNumber;
use crate::files::{self, entries};

const FOLDER: &str = "locks/tasks";

/// Long enough for a look at the lock to end, or for a killed run's workers to be stopped.
const PATIENCE: Duration = Duration::from_millis(1500);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Slot {
    /// The task's own worktree and branch.
    Task,
    Stage(StageNumber),
    /// Says that this process runs the task, also between two of its runs.
    Process(u32),
}

pub struct Lock {
    /// Workers' supervisors hold it too, so it outlasts a killed run until they are gone.
    pub file: File,
    temporary: Option<PathBuf>,
}

/// The live locks of one task.
#[derive(Debug, Default)]
pub struct Activity {
    pub owner: Option<String>,
    pub stages: BTreeSet<StageNumber>,
    pub processes: Vec<u32>,
}

impl Store {
    pub fn lock(&self, task: &TaskName, slot: Slot) -> Result<Lock> {
        let (name, what) = match slot {
            Slot::Task => ("task".to_owned(), task.to_string()),
            Slot::Stage(number) => (format!("stage-{number}"), format!("stage {number} of {task}")),
            Slot::Process(id) => (format!("process-{id}"), task.to_string()),
        };
        let path = self.local.folder(folder_of(task))?.join(name);
        let deadline = Instant::now() + PATIENCE;
        let mut file = loop {
            if let Some(file) = files::try_lock(&path)? {
                break file;
            }
            if Instant::now() >= deadline {
                return Err(busy(task, &what, &owner_at(&path)));
            }
            std::thread::sleep(Duration::from_millis(10));
        };
        file.set_len(0)?;
        write!(file, "{} (pid {})", self.identity(), std::process::id())?;
        Ok(Lock { file, temporary: matches!(slot, Slot::Process(_)).then_some(path) })
    }

    /// The names of the tasks that have ever run in this clone. No other has any activity.
    pub fn run_here(&self) -> HashSet<String> {
        let root = self.local.path(FOLDER);
        let name = |folder: PathBuf| Some(folder.strip_prefix(&root).ok()?.to_str()?.to_owned());
        entries(&root).flat_map(entries).filter_map(name).collect()
    }

    pub fn activity(&self, task: &TaskName) -> Activity {
        let mut activity = Activity::default();
        for entry in fs::read_dir(self.local.path(folder_of(task))).into_iter().flatten().flatten()
        {
            if !files::is_locked(&entry.path()) {
                continue;
            }
            activity.owner = Some(owner_at(&entry.path()));
            match entry.file_name().to_string_lossy().split_once('-') {
                Some(("stage", number)) => activity.stages.extend(number.parse::<StageNumber>()),
                Some(("process", id)) => activity.processes.extend(id.parse::<u32>()),
                _ => {}
            }
        }
        activity
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        // A child that another thread is just starting shares the descriptor for a moment.
        self.file.unlock().ok();
        if let Some(path) = &self.temporary {
            fs::remove_file(path).ok();
        }
    }
}

/// The refusal while `owner` runs `what`: the task, or one of its stages.
pub fn busy(task: &TaskName, what: &str, owner: &str) -> Error {
    Error::refused(format!("{what} is busy: {owner} is running it"))
        .hint(format!("git okstra wait {task}"))
        .hint(format!("or end that run: git okstra stop {task}"))
}

/// Whether `inode` is that of a task's lock in this clone.
pub fn is_task_lock(local: &Local, inode: u64) -> bool {
    let mut locks = entries(local.path(FOLDER)).flat_map(entries).flat_map(entries);
    locks.any(|lock| lock.metadata().is_ok_and(|metadata| metadata.ino() == inode))
}

fn folder_of(task: &TaskName) -> PathBuf {
    Path::new(FOLDER).join(task.as_str())
}

fn owner_at(path: &Path) -> String {
    fs::read_to_string(path)
        .ok()
        .filter(|owner| !owner.is_empty())
        .unwrap_or_else(|| "another process".to_owned())
}
