//! Makes the policy for one runner in one folder.

mod caches;
mod registries;
mod secrets;

use std::env;
use std::path::{Path, PathBuf};

use fs_err as fs;
use tempfile::TempDir;

use super::{Policy, require_available};
use crate::error::{Context, Result};

/// Many programs write here, whatever `TMPDIR` says.
const SHARED: [&str; 3] = ["/tmp", "/var/tmp", "/dev/shm"];

/// Git config `okstra.sandbox.*`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct SandboxSettings {
    pub enabled: bool,
    pub allow_write: Vec<PathBuf>,
    pub allow_read: Vec<PathBuf>,
    pub pass_env: Vec<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Runner<'a> {
    /// `command` is that of a custom provider.
    Worker {
        provider: &'a str,
        command: Option<&'a str>,
    },
    Setup,
    Check,
    Hook,
}

pub struct Blueprint<'a> {
    pub runner: Runner<'a>,
    /// The worktree or room, which is writable.
    pub directory: &'a Path,
    pub settings: &'a SandboxSettings,
    /// The folder for download caches, which outlast the command.
    pub caches: PathBuf,
    /// Where to keep what lasts only as long as the command.
    pub state: PathBuf,
    /// A shared temporary folder that holds one of these is not writable.
    pub precious: Vec<PathBuf>,
}

/// A policy, and the folders that it names for as long as this lasts.
pub struct Sandbox {
    pub policy: Policy,
    /// Writable, and out of other commands' reach even where `/tmp` is shared.
    pub private: PathBuf,
    folders: [TempDir; 2],
}

impl Sandbox {
    /// They go when this is dropped, and so stay if the process is killed.
    pub fn folders(&self) -> impl Iterator<Item = &Path> {
        self.folders.iter().map(TempDir::path)
    }
}

impl Blueprint<'_> {
    pub fn build(&self) -> Result<Sandbox> {
        require_available()?;
        let home = env::home_dir().unwrap_or_else(|| self.state.clone());
        let (folder, tmp) = (new_folder(&self.state)?, new_folder(&env::temp_dir())?);
        let mut policy = Policy { folder: folder.path().canonicalize()?, ..Policy::default() };
        let private = policy.folder.join("own");
        fs::create_dir(&private)?;
        for path in [self.directory, &private, tmp.path()] {
            policy.allow_write(path);
        }
        // Other commands keep copies of their logins there.
        policy.hide(&self.state);
        policy.shared = self.shared_folders(&home);
        self.settings.allow_write.iter().for_each(|path| policy.allow_write(path));
        self.settings.allow_read.iter().for_each(|path| policy.allow_read(path));

        secrets::withhold(&mut policy, self.runner, &home, &self.settings.pass_env);
        caches::provide(&mut policy, self, &home, tmp.path())?;
        if self.runner != Runner::Setup {
            registries::withhold_logins(&mut policy, &home, &self.caches, tmp.path())?;
        }
        // So a person can have a cache of their own used after all.
        self.settings.pass_env.iter().for_each(|name| policy.pass(name));
        Ok(Sandbox { policy, private, folders: [folder, tmp] })
    }

    fn shared_folders(&self, home: &Path) -> Vec<PathBuf> {
        let precious = self.precious.iter().map(PathBuf::as_path).chain([home, &self.state]);
        let precious: Vec<_> = precious.flat_map(Path::canonicalize).collect();
        let mut folders = SHARED.map(PathBuf::from).to_vec();
        // There the system names a user's temporary and cache folders, which lie side by side.
        if cfg!(target_os = "macos") && env::temp_dir().starts_with("/var/folders") {
            folders.extend([env::temp_dir(), env::temp_dir().with_file_name("C")]);
        }
        let folders = folders.into_iter().flat_map(fs::canonicalize);
        folders.filter(|folder| !precious.iter().any(|path| path.starts_with(folder))).collect()
    }
}

fn new_folder(parent: &Path) -> Result<TempDir> {
    let private = std::os::unix::fs::PermissionsExt::from_mode(0o700);
    fs::create_dir_all(parent)
        .and_then(|()| {
            tempfile::Builder::new().prefix("okstra-").permissions(private).tempdir_in(parent)
        })
        .with_context(|| format!("cannot make a folder in {}", parent.display()))
}
