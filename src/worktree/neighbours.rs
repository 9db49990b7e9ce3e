//! What a project uses from beside its repository, such as a path dependency on `../lib`.
//!
//! A link beside each worktree and room makes the same path lead to the same place. Only the
//! user's checkout says which paths those are, so no agent can add one.

use std::path::{Component, Path, PathBuf};

use fs_err as fs;
use fs_err::os::unix::fs::symlink;
use itertools::Itertools;
use walkdir::WalkDir;

use super::INSTALLED;
use super::inventory::Stamp;
use crate::error::Result;
use crate::model::id::Digest;
use crate::model::reach::reachable;
use crate::model::scope::PROJECT_FILE;
use crate::model::scope::mentions::{is_build_file, resolved, upward_paths};
use crate::sys::files::{delete_file, entries};
use crate::sys::git::{Checkout, Git};

/// Worktrees and rooms lie this many folders deep in their clone's own folder.
const MOST_LEVELS: usize = 3;
/// Build files that people keep out of git just because they name a folder beside the checkout.
const LOCAL_FILES: [&str; 4] =
    [PROJECT_FILE, "go.work", ".cargo/config.toml", "pubspec_overrides.yaml"];
/// A change to a neighbour's further files goes unnoticed.
const MOST_FILES: usize = 20_000;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Neighbour {
    /// From the repository's root, such as `../lib`.
    pub path: PathBuf,
    place: PathBuf,
    /// Why no link can stand for it, to follow its path in a sentence.
    pub obstacle: Option<&'static str>,
}

/// What the build files and tracked links of `checkout` name outside it, and what that names in turn.
pub fn neighbours(checkout: &Path) -> Result<Vec<Neighbour>> {
    let checkout = &fs::canonicalize(checkout)?;
    let named_by = |file: &Path| -> Vec<PathBuf> {
        let place = resolved(&checkout.join(file));
        let mut named = match fs::read_link(&place) {
            Ok(target) => vec![resolved(&file.with_file_name("").join(target))],
            Err(_) => upward_paths(file, &fs::read_to_string(&place).unwrap_or_default()),
        };
        named.retain(|path| path.starts_with("..") && checkout.join(path).exists());
        named
    };
    let index = Checkout::at(checkout).index()?;
    let tracked = index.entries().filter(|it| it.is_link() || is_build_file(it.path));
    let named = tracked.map(|it| it.path).chain(LOCAL_FILES.map(Path::new)).flat_map(named_by);
    let further = |folder: &PathBuf| {
        let names =
            entries(checkout.join(folder)).flat_map(|it| Some(folder.join(it.file_name()?)));
        names.filter(|file| is_build_file(file)).flat_map(|file| named_by(&file)).collect_vec()
    };
    let found =
        reachable(named, further).into_iter().flat_map(|path| Neighbour::of(checkout, &path));
    Ok(found.unique_by(|it| it.path.clone()).sorted_by_key(|it| it.path.clone()).collect())
}

/// Makes the links for the worktree or room `root`. Returns the paths where something is in the way.
pub(super) fn link_neighbours(checkout: &Path, root: &Path) -> Result<Vec<PathBuf>> {
    let mut taken = Vec::new();
    for Neighbour { path, place, obstacle } in neighbours(checkout)? {
        let link = resolved(&root.join(&path));
        let is_made =
            || link.canonicalize().is_ok_and(|real| place.canonicalize().ok() == Some(real));
        if obstacle.is_some() || is_made() {
            continue;
        }
        if link.is_symlink() {
            delete_file(&link)?;
        }
        link.parent().map(fs::create_dir_all).transpose()?;
        // Another worktree or room may be making the same link.
        if symlink(&place, &link).is_err() && !is_made() {
            taken.push(path);
        }
    }
    Ok(taken)
}

pub(super) fn unlink_neighbours(checkout: &Path, root: &Path) -> Result<()> {
    let linked = neighbours(checkout)?.into_iter().filter(|it| it.obstacle.is_none());
    let links = linked.map(|it| resolved(&root.join(it.path)));
    links.filter(|link| link.is_symlink()).try_for_each(|link| delete_file(&link))
}

/// Deletes `folder`, which has held worktrees, if only their links are left.
pub(super) fn remove_if_unused(folder: &Path) -> std::io::Result<()> {
    if entries(folder).all(|entry| entry.is_symlink()) {
        entries(folder).try_for_each(fs::remove_file)?;
    }
    fs::remove_dir(folder)
}

impl Neighbour {
    /// The link stands for the outermost folder of `named` that does not hold the checkout, since a
    /// dependency may need the files around it.
    fn of(checkout: &Path, named: &Path) -> Option<Self> {
        let place_of = |path: &Path| resolved(&checkout.join(path));
        let is_above =
            |path: &&Path| checkout.parent().is_some_and(|it| it.starts_with(place_of(path)));
        let path = named.ancestors().take_while(|path| !is_above(path)).last()?;
        let levels = path.components().take_while(|part| *part == Component::ParentDir).count();
        let name = path.iter().nth(levels)?.to_string_lossy();
        let obstacle = if place_of(path) == checkout {
            Some("leads back into your checkout; write it as a path inside the repository")
        } else if levels > MOST_LEVELS {
            Some("lies more than three folders above the repository")
        } else if levels > 1
            && name.starts_with(|first: char| first == '.' || first.is_ascii_digit())
        {
            Some("has a name that the tool's own folders may have")
        } else {
            None
        };
        Some(Self { path: path.to_owned(), place: place_of(path), obstacle })
    }

    /// Why worktrees and rooms lack it, if they do.
    pub fn fault(&self) -> Option<String> {
        let (path, obstacle) = (self.path.display(), self.obstacle?);
        Some(format!("the project names {path}, which worktrees lack, since it {obstacle}"))
    }

    /// Changes when one of its files does.
    pub fn fingerprint(&self) -> Digest {
        let is_own =
            |name: &std::ffi::OsStr| name != ".git" && !INSTALLED.iter().any(|it| name == *it);
        let walk = WalkDir::new(&self.place).sort_by_file_name().into_iter();
        let walk = walk.filter_entry(|entry| entry.depth() == 0 || is_own(entry.file_name()));
        let files = walk.flatten().filter(|entry| !entry.file_type().is_dir()).take(MOST_FILES);
        Digest::of(files.map(|it| format!("{:?}", (it.path(), Stamp::of(it.path())))).join("\n"))
    }

    /// For a verdict, which a colleague's clone may not bear out.
    pub fn notice(&self) -> String {
        let git =
            || Git::at(&self.place).args(["--no-optional-locks", "-c", "core.fsmonitor=false"]);
        let commit =
            git().args(["log", "-1", "--no-show-signature", "--format=%h", "--", "."]).text();
        let changes = git().args(["status", "--porcelain", "--untracked-files=normal", "."]).text();
        let state = match (commit.ok().filter(|commit| !commit.is_empty()), changes) {
            (Some(commit), Ok(changes)) if changes.is_empty() => {
                format!("as of its commit {commit}")
            }
            (Some(_), _) => "with its uncommitted changes".to_owned(),
            (None, _) => "as it is on this machine".to_owned(),
        };
        format!("The checks could read {}, outside the repository, {state}.", self.path.display())
    }
}
