//! The lock files that a killed git leaves behind, and the one rule that tells them from live ones.

use std::io::ErrorKind;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use fs_err as fs;

use super::Repo;
use crate::error::{Error, Explain, Result, anyhow};
use crate::model::text::shell_path;
use crate::sys::files::{delete_file, entries, wait};

/// A younger lock may belong to a git that we cannot see.
const GRACE: Duration = Duration::from_secs(1);
/// After this long a live lock is left to its owner.
const PATIENCE: Duration = Duration::from_secs(5);
const PROC: &str = "/proc";

impl Repo {
    /// For a ref that is the tool's to write.
    pub fn clear_stale_ref_lock(&self, name: &str) -> Result<()> {
        clear_stale_lock(&self.common_dir().join(format!("{name}.lock"))).map(drop)
    }

    /// The locks, stale or not, on the refs under `prefix`.
    pub fn ref_locks(&self, prefix: &str) -> Vec<PathBuf> {
        let walk = walkdir::WalkDir::new(self.common_dir().join(prefix)).follow_links(true);
        let files = walk.into_iter().flatten().map(|it| it.into_path()).filter(|it| !it.is_dir());
        files.filter(|path| path.extension().is_some_and(|end| end == "lock")).collect()
    }
}

/// Waits a while for `lock` to go, and removes it if it is stale. False if it is live, and stays.
pub fn clear_stale_lock(lock: &Path) -> Result<bool> {
    let start = Instant::now();
    let is_gone = || {
        let Ok(metadata) = lock.metadata() else { return Ok(Some(())) };
        // A clock that was set back must not keep a lock young for ever.
        let age = metadata.modified()?.elapsed().unwrap_or_else(|_| start.elapsed());
        if age < GRACE || may_have_owner(lock, metadata.uid(), Path::new(PROC)) {
            return Ok(None);
        }
        // While the processes were looked through, its owner may have ended and another come.
        if lock.metadata().and_then(|now| now.modified()).ok() != metadata.modified().ok() {
            return Ok(None);
        }
        delete_file(lock).map(Some)
    };
    let awaited = || Some(format!("the git that holds {}", lock.display()));
    Ok(wait::until(PATIENCE, awaited, is_gone)?.is_some())
}

/// The error for a lock that [`clear_stale_lock`] has left.
pub fn lock_in_use(lock: &Path) -> Error {
    anyhow!("another git may be using {}", lock.display())
        .hint(format!("let it finish, or if no git runs here: rm {}", shell_path(lock)))
}

/// Git's lock files name no owner, and git may close one that it still holds. So any process of
/// `user` counts that has it open, or is a git at work there. Where nothing can tell, it is live.
fn may_have_owner(lock: &Path, user: u32, proc: &Path) -> bool {
    let (Ok(lock), true) = (lock.canonicalize(), proc.join("self/cwd").exists()) else {
        return true;
    };
    let Some(places) = places_that_use(&lock) else { return true };
    let is_users = |process: &PathBuf| process.metadata().is_ok_and(|it| it.uid() == user);
    let has_it_open = |process: &Path| {
        entries(process.join("fd")).any(|file| fs::read_link(file).is_ok_and(|it| it == lock))
    };
    let mut processes = entries(proc).filter(is_users);
    processes.any(|process| has_it_open(&process) || is_git_in(&process, &places))
}

/// The folders in which a git that takes `lock` works. A worktree's index and `HEAD` are its own,
/// and a ref can be written from any of them.
fn places_that_use(lock: &Path) -> Option<Vec<PathBuf>> {
    let is_git_dir =
        |folder: &&Path| folder.join("HEAD").is_file() && folder.join("objects").is_dir();
    let repo = Repo::open(lock.ancestors().find(is_git_dir)?).ok()?;
    let linked = repo.checkouts().begun_under(Path::new(""));
    let places = match linked.iter().find(|checkout| lock.starts_with(&checkout.admin_dir)) {
        Some(own) => vec![own.path.clone(), own.admin_dir.clone()],
        None => {
            let checkouts = linked.into_iter().chain(repo.checkouts().main());
            checkouts.map(|checkout| checkout.path).chain([repo.common_dir().into()]).collect()
        }
    };
    Some(places.into_iter().map(|place| place.canonicalize().unwrap_or(place)).collect())
}

fn is_git_in(process: &Path, places: &[PathBuf]) -> bool {
    let read = |name| fs::read(process.join(name)).unwrap_or_default();
    let program = read("comm");
    if program != b"git\n" && !program.starts_with(b"git-") || program == b"git-okstra\n" {
        return false;
    }
    let arguments = read("cmdline");
    let words = Vec::from_iter(arguments.split(|&byte| byte == 0));
    let verb = words
        .windows(2)
        .find(|pair| !pair[1].starts_with(b"-") && !matches!(pair[0], b"-C" | b"-c"));
    // That git only waits for this tool.
    if verb.is_some_and(|pair| pair[1] == b"okstra") {
        return false;
    }
    let (folder, environment) = (fs::read_link(process.join("cwd")), read("environ"));
    let variables =
        environment.split(|&byte| byte == 0).filter_map(|it| it.strip_prefix(b"GIT_DIR="));
    let named = words.iter().map(|word| word.strip_prefix(b"--git-dir=").unwrap_or(word));
    let is_there = |path: &Path| places.iter().any(|place| path.starts_with(place));
    folder.map_or_else(|error| error.kind() == ErrorKind::PermissionDenied, |it| is_there(&it))
        || named.chain(variables).any(|path| is_there(std::ffi::OsStr::from_bytes(path).as_ref()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_lock_is_live_while_it_is_open_and_wherever_processes_cannot_be_seen() {
        let folder = tempfile::tempdir().unwrap();
        git2::Repository::init_bare(folder.path()).unwrap();
        let lock = folder.path().join("refs/heads/main.lock");
        let file = fs::File::create(&lock).unwrap();
        let user = file.metadata().unwrap().uid();
        assert!(may_have_owner(&lock, user, Path::new(PROC)));
        drop(file);
        assert_eq!(may_have_owner(&lock, user, Path::new(PROC)), !cfg!(target_os = "linux"));
        assert!(may_have_owner(&lock, user, &folder.path().join("no-proc")));
    }
}
