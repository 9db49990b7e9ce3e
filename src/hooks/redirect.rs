//! Points `core.hooksPath` at a folder of ours, for hooks that live where we may not write.
//!
//! The value comes from an include at the end of the repository's config. That wins over the
//! global value and over what husky writes, and both stay in place for our hooks to chain to.

use std::ffi::OsStr;
use std::io::Write;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use fs_err as fs;
use gix_lock::acquire::Fail;
use itertools::Itertools;

use super::folder::{Folder, entries, exists, replace};
use super::git_config::{hooks_path_setting, main_checkout};
use super::shim::{find, holds, is_executable};
use super::standby;
use crate::error::{Explain, Result, anyhow, bail};
use crate::hint::Verb;
use crate::sys::files::delete_file;
use crate::sys::git::{Checkout, Git, linked_git_dir};

pub const FOLDER: &str = "okstra-hooks";

/// The path for the main checkout is relative, so that it holds after a move. Linked worktrees
/// need an absolute one. The odd `gitdir:/` keeps `git config include.path` out of our lines.
const INCLUDE: &str = "\n# git-okstra hooks\n\
    [includeIf \"gitdir:/\"]\n\tpath = okstra-hooks/main.config\n\
    [includeIf \"gitdir:./worktrees/\"]\n\tpath = okstra-hooks/linked.config\n";
const MAIN_WORKTREE_INCLUDE: &str =
    "\n# git-okstra hooks\n[includeIf \"gitdir:/\"]\n\tpath = okstra-hooks/main.config\n";
const LINKED_WORKTREE_INCLUDE: &str =
    "\n# git-okstra hooks\n[includeIf \"gitdir:/\"]\n\tpath = ../../okstra-hooks/linked.config\n";

/// Every `core.hooksPath` that config files set for one worktree. The last one counts.
pub struct HooksPaths<'a> {
    /// The git directory that all worktrees share.
    pub common: &'a Path,
    pub worktree: &'a Path,
    values: Vec<PathBuf>,
    /// The standby hooks have taken over. Their path is not among the values.
    pub is_on_standby: bool,
}

impl<'a> HooksPaths<'a> {
    pub fn of(common: &'a Path, worktree: &'a Path) -> Result<Self> {
        // Asked as the rest of the tool asks, so that git's remembered answer serves.
        let linked = linked_git_dir(worktree)
            .map(|admin_dir| Checkout { path: worktree.to_owned(), admin_dir }.git());
        if linked.unwrap_or(Git::at(worktree)).config()?.get("core.hooksPath").is_none() {
            return Ok(Self { common, worktree, values: Vec::new(), is_on_standby: false });
        }
        let query = ["config", "-z", "--show-scope", "--type=path", "--get-all", "core.hooksPath"];
        let output = Git::at(worktree).args(query).output()?;
        if !matches!(output.status.code(), Some(0 | 1)) {
            let reason = String::from_utf8_lossy(&output.stderr);
            bail!("cannot read core.hooksPath: {}", reason.trim());
        }
        let values = output.stdout.split(|&byte| byte == 0).tuples();
        let lasting = values.filter(|(scope, _)| *scope != b"command");
        let mut values: Vec<PathBuf> =
            lasting.map(|(_, value)| OsStr::from_bytes(value).into()).collect();
        let is_on_standby = values.last().is_some_and(|path| path.ends_with(standby::HOOKS_PATH));
        values.retain(|path| !path.ends_with(standby::HOOKS_PATH));
        Ok(Self { common, worktree, values, is_on_standby })
    }

    pub fn effective(&self) -> Option<&Path> {
        self.values.last().map(PathBuf::as_path)
    }

    pub fn leads_to_us(&self) -> bool {
        self.effective().is_some_and(|path| path.ends_with(FOLDER))
    }

    /// The value that would count without us.
    pub fn theirs(&self) -> Option<&Path> {
        self.values.iter().rev().map(PathBuf::as_path).find(|path| !path.ends_with(FOLDER))
    }

    /// The folder whose hooks git would run without us.
    pub fn their_folder(&self) -> PathBuf {
        let path = self.theirs().unwrap_or(Path::new(".git/hooks"));
        path.strip_prefix(".git").map_or(self.worktree.join(path), |rest| self.common.join(rest))
    }

    /// The folder in which git looks.
    pub fn folder(&self) -> Folder {
        Folder::new(self.effective().map_or(self.common.join("hooks"), |it| self.worktree.join(it)))
    }

    /// The hook that ours calls.
    pub fn called(&self, name: &str) -> Option<PathBuf> {
        let underneath = self.leads_to_us().then(|| self.their_folder().join(name));
        [self.folder().chained(name)].into_iter().chain(underneath).find(|it| is_executable(it))
    }
}

pub fn add(paths @ &HooksPaths { common, worktree, .. }: &HooksPaths) -> Result<()> {
    let folder = common.join(FOLDER);
    let main = main_checkout(common).map_or(folder.clone(), |_| Path::new(".git").join(FOLDER));
    for (file, value) in [("main.config", &main), ("linked.config", &folder)] {
        replace(&folder.join(file), &hooks_path_setting(value), 0o644)?;
    }
    if paths.leads_to_us() {
        return Ok(());
    }
    let put_last = |file: PathBuf, include: &str| {
        edit(&file, |text| [&without(text, include), include.as_bytes()].concat())
    };
    put_last(common.join("config"), INCLUDE)?;
    if HooksPaths::of(common, worktree)?.leads_to_us() {
        return Ok(());
    }
    let git_dir = Git::at(worktree).args(["rev-parse", "--absolute-git-dir"]).path()?;
    let is_main = fs::canonicalize(&git_dir)? == common;
    let include = if is_main { MAIN_WORKTREE_INCLUDE } else { LINKED_WORKTREE_INCLUDE };
    put_last(git_dir.join("config.worktree"), include)
}

pub fn remove(common: &Path) -> Result<()> {
    edit(&common.join("config"), |text| without(text, INCLUDE))?;
    for (file, include) in worktree_configs(common)? {
        edit(&file, |text| without(text, include))?;
    }
    ["main.config", "linked.config"]
        .iter()
        .try_for_each(|it| delete_file(common.join(FOLDER).join(it)))
}

/// Whether some worktree has a `core.hooksPath` of its own that we override.
pub fn serves_a_worktree(common: &Path) -> Result<bool> {
    Ok(worktree_configs(common)?.iter().any(|(file, include)| holds(file, include.as_bytes())))
}

/// Gives a worktree the ignored files of a relative hooks folder, such as `.husky/_`. Without
/// them the project's own hooks would not run there, and git would not say so.
pub fn copy_ignored_hooks(paths @ &HooksPaths { common, worktree, .. }: &HooksPaths) -> Result<()> {
    let (Some(main), Some(folder)) = (main_checkout(common), paths.theirs()) else { return Ok(()) };
    let is_inside =
        folder.is_relative() && !folder.starts_with("..") && !folder.starts_with(".git");
    if !is_inside || !main.join(folder).is_dir() || main == worktree || main.join(folder) == main {
        return Ok(());
    }
    let list = Git::at(main).args(["--literal-pathspecs", "ls-files", "-z", "--others"]);
    for file in list.args(["--ignored", "--exclude-standard", "--"]).arg(folder).paths()? {
        let (from, to) = (main.join(&file), worktree.join(&file));
        if from.is_file() && !exists(&to) {
            fs::create_dir_all(to.parent().unwrap_or(worktree))?;
            fs::copy(from, to)?;
        }
    }
    Ok(())
}

fn worktree_configs(common: &Path) -> Result<Vec<(PathBuf, &'static str)>> {
    let linked = entries(&common.join("worktrees"))?.into_iter();
    let linked = linked.map(|git_dir| (git_dir.join("config.worktree"), LINKED_WORKTREE_INCLUDE));
    Ok(linked.chain([(common.join("config.worktree"), MAIN_WORKTREE_INCLUDE)]).collect())
}

/// Changes a config file as text, under git's own lock. `git config` could not undo it exactly.
pub(super) fn edit(file: &Path, change: impl Fn(&[u8]) -> Vec<u8>) -> Result<()> {
    let Ok(file) = file.canonicalize() else { return Ok(()) };
    let text = fs::read(&file)?;
    if change(&text) == text {
        return Ok(());
    }
    let patience = Fail::AfterDurationWithBackoff(Duration::from_secs(3));
    let lock =
        gix_lock::File::acquire_to_update_resource(&file, patience, None, Default::default());
    let mut lock = lock.map_err(|error| {
        let lead = "when no other git command is running, delete its .lock file; then";
        anyhow!("cannot change {}: {error:#}", file.display())
            .hint(Verb::HooksInstall.bare().lead(lead))
    })?;
    fs::set_permissions(lock.lock_path(), file.metadata()?.permissions())?;
    lock.write_all(&change(&fs::read(&file)?))?;
    lock.commit().map_err(|failure| failure.error)?;
    Ok(())
}

pub(super) fn without(text: &[u8], include: &str) -> Vec<u8> {
    let Some(start) = find(text, include.as_bytes()) else { return text.to_vec() };
    let (before, after) = (&text[..start], &text[start + include.len()..]);
    let joins_lines = !before.ends_with(b"\n") && after.first().is_some_and(|&byte| byte != b'\n');
    [before, if joins_lines { b"\n" } else { b"" }, after].concat()
}
