//! The clone's own folder, `<git common dir>/okstra`. Nothing in it is ever uploaded.

use std::fs::{DirBuilder, File};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use fs_err as fs;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::error::{Context, Error, Explain, Result};
use crate::model::id::{Digest, TaskName};
use crate::model::text::shell_path;
use crate::sys::files::{self, Mode};

pub struct Local {
    root: PathBuf,
    clone_id: OnceLock<String>,
}

/// A moved repository keeps its id and its worktrees. A copy gets an id of its own.
#[derive(Serialize, Deserialize)]
struct CloneFile {
    id: String,
    path: String,
    /// Of the local folder: a rename keeps it, and a copy does not.
    inode: u64,
}

impl Local {
    pub fn new(common_dir: &Path) -> Self {
        Self { root: common_dir.join("okstra"), clone_id: OnceLock::new() }
    }

    pub fn path(&self, relative: impl AsRef<Path>) -> PathBuf {
        self.root.join(relative)
    }

    /// A folder that exists, and that only its owner can read.
    pub fn folder(&self, relative: impl AsRef<Path>) -> Result<PathBuf> {
        let path = self.path(relative);
        let made = DirBuilder::new().recursive(true).mode(0o700).create(&path);
        made.with_context(|| format!("cannot make {}", path.display()))?;
        Ok(path)
    }

    /// `None` if there is no such file. One that cannot be read is an error, and never passes for none.
    pub fn read_json<T: DeserializeOwned>(&self, relative: impl AsRef<Path>) -> Result<Option<T>> {
        let path = self.path(relative);
        let Some(bytes) = files::if_present(fs::read(&path))? else { return Ok(None) };
        serde_json::from_slice(&bytes).map_err(|error| {
            let error = Error::new(error).context(format!("{} is damaged", path.display()));
            error.hint(format!("go on without what it held: rm {}", shell_path(&path)))
        })
    }

    /// Replaces a file in one step, on disk before this returns.
    pub fn write(&self, relative: impl AsRef<Path>, bytes: &[u8]) -> Result<()> {
        let path = self.path(&relative);
        self.folder(relative.as_ref().parent().unwrap_or(Path::new("")))?;
        files::save(&path, bytes, Mode::Private)
    }

    /// As [`Self::write`], for what can be made again. It does not wait for the disk.
    pub fn jot(&self, relative: impl AsRef<Path>, bytes: &[u8]) -> Result<()> {
        self.folder(relative.as_ref().parent().unwrap_or(Path::new("")))?;
        files::replace(&self.path(&relative), bytes, Mode::Private)
    }

    /// Waits for the clone-wide lock `name`. It is held until the file is dropped.
    pub fn wait_for(&self, name: &str) -> Result<File> {
        files::lock(&self.folder("locks")?.join(format!("{name}.lock")))
    }

    /// The folder, relative to this one, with a task's prompts, transcripts and check output.
    pub fn of_task(task: &TaskName) -> PathBuf {
        Path::new("tasks").join(task.as_str())
    }

    /// The file, relative to this folder, that says what a process is doing for a task.
    pub fn live_file(task: &TaskName, process: u32) -> PathBuf {
        Self::of_task(task).join(format!("live-{process}.json"))
    }

    /// The files of one call or check, by the name that a record has for them.
    pub fn output(&self, task: &TaskName, name: &str) -> PathBuf {
        // The name may come from a fetched record, and must not lead out of the folder.
        self.path(Self::of_task(task).join("output").join(name.replace(['/', '.'], "_")))
    }

    /// A new name for output, and its path, whose folder exists.
    pub fn new_output(&self, task: &TaskName, kind: &str) -> Result<(String, PathBuf)> {
        self.folder(Self::of_task(task).join("output"))?;
        let name = format!("{kind}-{:010x}", fastrand::u64(..1 << 40));
        let path = self.output(task, &name);
        Ok((name, path))
    }

    /// Remembers that this clone's user has read the commands that an approval binds.
    pub fn mark_read(&self, approval: &Digest) -> Result<()> {
        self.write(format!("read/{approval}"), b"")
    }

    pub fn is_read(&self, approval: &Digest) -> bool {
        self.path(format!("read/{approval}")).exists()
    }

    pub fn clone_id(&self) -> Result<&str> {
        if let Some(id) = self.clone_id.get() {
            return Ok(id);
        }
        let path = self.folder("")?.to_string_lossy().into_owned();
        let id = match read_clone_file(&self.root).filter(|stored| stored.path == path) {
            Some(stored) => stored.id,
            None => self.claim_id(path)?,
        };
        Ok(self.clone_id.get_or_init(|| id))
    }

    fn claim_id(&self, path: String) -> Result<String> {
        let _turn = self.wait_for("clone")?;
        let inode = fs::metadata(&self.root)?.ino();
        let original_lives = |stored: &CloneFile| {
            read_clone_file(stored.path.as_ref()).is_some_and(|it| it.id == stored.id)
        };
        let kept = read_clone_file(&self.root).filter(|stored| {
            stored.path == path || stored.inode == inode || !original_lives(stored)
        });
        let id =
            kept.map_or_else(|| format!("{:012x}", fastrand::u64(..1 << 48)), |stored| stored.id);
        self.write("clone.json", &serde_json::to_vec(&CloneFile { id: id.clone(), path, inode })?)?;
        Ok(id)
    }
}

fn read_clone_file(root: &Path) -> Option<CloneFile> {
    serde_json::from_slice(&fs::read(root.join("clone.json")).ok()?).ok()
}
