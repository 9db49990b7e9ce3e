//! Git's registry of worktrees, and the branches that they hold. It reads no working file.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Component, Path, PathBuf};

use fs_err as fs;
use git2::{Branch, Repository, RepositoryOpenFlags};
use parking_lot::Mutex;

use super::repo::{found, opened};
use super::{Repo, object_id};
use crate::error::{Context, Result};
use crate::model::id::ObjectId;
use crate::model::id::refs::HEADS;
use crate::sys::files::entries;

/// A worktree as the registry has it. Its folder may be gone.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Checkout {
    pub path: PathBuf,
    /// Its own git directory, which holds its `HEAD` and index.
    pub admin_dir: PathBuf,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Head {
    /// `None` when detached.
    pub branch: Option<String>,
    /// `None` on an unborn branch.
    pub commit: Option<ObjectId>,
}

/// Tells one checkout's `HEAD` as it is at each call. Making it costs far more than asking it.
pub struct HeadReader(Mutex<Repository>);

impl HeadReader {
    pub fn read(&self) -> Result<Head> {
        let raw = self.0.lock();
        let head = raw.find_reference("HEAD")?;
        let branch = head.symbolic_target()?.and_then(|name| name.strip_prefix(HEADS));
        let commit = found(raw.refname_to_id("HEAD"))?.map(object_id);
        Ok(Head { branch: branch.map(str::to_owned), commit })
    }
}

impl Repo {
    /// The git directory of the worktree that the command was started in.
    pub fn admin_dir(&self) -> PathBuf {
        self.raw_here().path().to_owned()
    }
}

part! {
    /// The main checkout and the linked ones.
    Repo::checkouts() -> Checkouts { repo }
}

impl Checkouts<'_> {
    pub fn linked(&self) -> Result<Vec<Checkout>> {
        let raw = self.repo.raw();
        let names = raw.worktrees()?;
        // Another process may remove an entry between the listing and the look-up.
        let checkouts = names.iter().filter_map(|name| {
            let name = name.ok()?;
            let path = raw.find_worktree(name).ok()?.path().to_owned();
            Some(Checkout { path, admin_dir: self.repo.common_dir().join("worktrees").join(name) })
        });
        Ok(checkouts.collect())
    }

    /// The entries for folders under `root`, even those that `git worktree add` never finished.
    pub fn begun_under(&self, root: &Path) -> Vec<Checkout> {
        let checkouts = entries(self.repo.common_dir().join("worktrees")).filter_map(|admin_dir| {
            let path = read_link_file(&admin_dir.join("gitdir"), "")?.parent()?.to_owned();
            path.starts_with(root).then_some(Checkout { path, admin_dir })
        });
        checkouts.collect()
    }

    /// A bare repository has none. Nor does git record it where the git directory lies apart.
    pub fn main(&self) -> Option<Checkout> {
        let admin_dir = self.repo.common_dir().to_owned();
        let path = match self.repo.checkout() {
            Some(here) if !self.repo.raw_here().is_worktree() => here.to_owned(),
            _ => opened(|| Repository::open(&admin_dir)).ok()?.workdir()?.canonicalize().ok()?,
        };
        path.join(".git").exists().then_some(Checkout { path, admin_dir })
    }

    /// The worktrees that have `branch` checked out, or are rebasing it.
    pub fn of_branch(&self, branch: &str) -> Result<Vec<Checkout>> {
        let all = self.main().into_iter().chain(self.linked()?);
        Ok(all.filter(|checkout| checkout.holds(branch)).collect())
    }

    /// The names of local branches, and of each remote's branches as that remote calls them.
    pub fn branch_names_anywhere(&self) -> Result<Vec<String>> {
        let remotes = self.repo.remotes().names()?;
        let mut names: Vec<_> =
            self.repo.branches_under(HEADS)?.into_iter().map(|(name, _)| name).collect();
        for (name, _) in self.repo.branches_under("refs/remotes/")? {
            let known = remotes.iter().filter_map(|r| name.strip_prefix(r)?.strip_prefix('/'));
            let branch = known.min_by_key(|rest| rest.len()).or(name.split_once('/').map(|s| s.1));
            names.extend(branch.map(str::to_owned));
        }
        Ok(names)
    }
}

impl Checkout {
    /// The user's checkout in `path`, whether that is the main one or a linked one.
    pub fn at(path: &Path) -> Self {
        let admin_dir = linked_git_dir(path).unwrap_or_else(|| path.join(".git"));
        Self { path: path.to_owned(), admin_dir }
    }

    pub fn head(&self) -> Result<Head> {
        self.head_reader()?.read()
    }

    pub fn head_reader(&self) -> Result<HeadReader> {
        let flags = RepositoryOpenFlags::NO_SEARCH
            | RepositoryOpenFlags::NO_DOTGIT
            | RepositoryOpenFlags::BARE;
        let raw = opened(|| Repository::open_ext(&self.admin_dir, flags, [""; 0]))
            .with_context(|| format!("cannot open the worktree {}", self.path.display()))?;
        Ok(HeadReader(Mutex::new(raw)))
    }

    /// Whether the folder's `.git` file leads back to this entry. After a move or in a copy of
    /// the repository it does not.
    pub fn is_linked(&self) -> bool {
        let target = linked_git_dir(&self.path).and_then(|target| target.canonicalize().ok());
        target.is_some_and(|target| target == self.admin_dir)
    }

    fn holds(&self, branch: &str) -> bool {
        let rebases = |state: &str| {
            fs::read_to_string(self.admin_dir.join(state).join("head-name"))
                .is_ok_and(|name| name.trim_end().strip_prefix(HEADS) == Some(branch))
        };
        self.head().is_ok_and(|head| head.branch.as_deref() == Some(branch))
            || rebases("rebase-merge")
            || rebases("rebase-apply")
    }
}

pub fn is_valid_branch_name(name: &str) -> bool {
    Branch::name_is_valid(name).unwrap_or(false)
}

/// The git directory that the `.git` file in `folder` names. It need not exist.
pub fn linked_git_dir(folder: &Path) -> Option<PathBuf> {
    read_link_file(&folder.join(".git"), "gitdir: ")
}

fn read_link_file(file: &Path, prefix: &str) -> Option<PathBuf> {
    let content = fs::read(file).ok()?;
    let written = OsStr::from_bytes(content.strip_prefix(prefix.as_bytes())?.trim_ascii_end());
    let mut target = PathBuf::new();
    for component in file.parent()?.join(written).components() {
        match component {
            Component::ParentDir => drop(target.pop()),
            component => target.push(component),
        }
    }
    Some(target)
}
