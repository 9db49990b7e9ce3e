//! What differs between a worktree and its `HEAD`. Looking never takes git's index lock.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use fs_err as fs;

use super::Worktree;
use super::index::TreeEntry;
use super::markers::Marker;
use crate::error::{Context, Explain, Result, refused};
use crate::model::text::shell_path;
use crate::sys::git::{Git, nul_separated, version_of};

/// Each way of looking has its own copy of the index. Written without its untracked cache being
/// checked, a copy would make that cache look newer than it is, and new files would go unseen.
const EXACT_INDEX: &str = "status-index-";
const CACHING_INDEX: &str = "glance-index-";

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Changes {
    /// Staged or not, with both sides of a rename, and submodules that differ in any way.
    pub tracked: Vec<PathBuf>,
    pub untracked: Vec<PathBuf>,
    /// The files of either kind that `HEAD` lacks: a staged file is as new as an untracked one.
    pub new: Vec<PathBuf>,
    /// The folders among them that hold another repository's work, which no commit here can.
    pub foreign: Vec<PathBuf>,
}

impl Changes {
    pub(super) fn of(status: &[StatusLine]) -> Self {
        let paths = |wanted: fn(&StatusLine) -> bool| -> Vec<PathBuf> {
            let work = status.iter().filter(|change| !change.byproduct && wanted(change));
            work.map(|change| change.path.clone()).collect()
        };
        let (mut new, tracked) = (paths(StatusLine::is_new), paths(|it| it.at_head.is_some()));
        // After `git rm --cached`, a file of `HEAD` is listed as untracked too.
        let old = BTreeSet::from_iter(paths(|change| !change.is_new()));
        new.retain(|path| !old.contains(path));
        let untracked = paths(|change| change.at_head.is_none());
        Self { tracked, untracked, new, foreign: paths(|change| change.foreign) }
    }

    pub fn all(&self) -> Vec<PathBuf> {
        [&self.tracked[..], &self.untracked].concat()
    }

    pub fn is_empty(&self) -> bool {
        self.tracked.is_empty() && self.untracked.is_empty()
    }

    /// Leaves out `paths`, once they are discarded or noted as by-products.
    pub fn forget(&mut self, paths: &[PathBuf]) {
        let paths: BTreeSet<_> = paths.iter().collect();
        for list in [&mut self.tracked, &mut self.untracked, &mut self.new, &mut self.foreign] {
            list.retain(|path| !paths.contains(path));
        }
    }
}

/// One record of `git status --porcelain=v2`.
#[derive(Debug, Clone, Default)]
pub(super) struct StatusLine {
    pub path: PathBuf,
    /// What `HEAD` has there. `None` for an untracked file.
    pub at_head: Option<TreeEntry>,
    pub staged: bool,
    pub unstaged: bool,
    pub unmerged: bool,
    /// The working file is gone.
    pub deleted: bool,
    /// It holds work that no commit of this repository can: a nested repository, or edits
    /// inside a submodule.
    pub foreign: bool,
    pub byproduct: bool,
}

impl StatusLine {
    fn is_new(&self) -> bool {
        self.at_head.as_ref().is_none_or(TreeEntry::is_absent)
    }
}

impl Worktree {
    /// By-products are left out. A folder that is gone has no changes.
    pub fn changes(&self) -> Result<Changes> {
        Ok(Changes::of(&self.status()?))
    }

    /// For showing. Unlike [`Self::changes`], it lets git trust the times of folders.
    pub fn is_dirty(&self) -> Result<bool> {
        let changes =
            self.status_with(CACHING_INDEX, |git| git.args(["-c", "core.preloadIndex=false"]))?;
        let work: Vec<_> = changes.into_iter().filter(|change| !change.byproduct).collect();
        // Git writes the index after the files, so a newer file spares a closer look.
        let time = |file: PathBuf| file.symlink_metadata().and_then(|it| it.modified()).ok();
        let written = time(self.admin_dir().join("index"));
        Ok(work.iter().any(|change| time(self.path.join(&change.path)) > written)
            || self.phantoms_among(&work)?.len() < work.len())
    }

    /// Drops the `assume-unchanged` and `skip-worktree` marks, under which git overlooks an edit.
    /// A sparse checkout keeps the latter for the files that it leaves out.
    pub fn reveal_hidden_edits(&self) -> Result<()> {
        self.reveal_hidden_edits_in(|_| true)
    }

    pub(super) fn reveal_hidden_edits_in(&self, wanted: impl Fn(&Path) -> bool) -> Result<()> {
        let index = self.checkout.index()?;
        let is_sparse = || self.git().turns_on("core.sparseCheckout");
        for (flag, tags) in [("--no-assume-unchanged", b"hs"), ("--no-skip-worktree", b"Ss")] {
            let marked = index.entries().filter(|entry| tags.contains(&entry.tag));
            let paths: Vec<_> = marked.map(|it| it.path).filter(|path| wanted(path)).collect();
            // There, git itself drops the mark from a file that is present.
            if paths.is_empty() || (flag == "--no-skip-worktree" && is_sparse()) {
                continue;
            }
            self.git().args(["update-index", flag]).run_on(paths)?;
        }
        Ok(())
    }

    /// Remembers untracked files that are no part of the work, such as those that `setup` left.
    /// They are never committed, saved, discarded or counted as a change.
    pub fn record_byproducts(&self, paths: &[PathBuf]) -> Result<()> {
        if paths.is_empty() {
            return Ok(());
        }
        let mut byproducts = self.byproducts()?;
        byproducts.extend(paths.iter().cloned());
        self.markers.write(Marker::Byproducts, nul_separated(byproducts))
    }

    /// Makes by-products count as work again.
    pub fn forget_byproducts(&self, paths: &[PathBuf]) -> Result<()> {
        let rest = &self.byproducts()? - &paths.iter().cloned().collect();
        self.markers.write(Marker::Byproducts, nul_separated(rest))
    }

    pub fn byproducts(&self) -> Result<BTreeSet<PathBuf>> {
        self.markers.paths(Marker::Byproducts).map(BTreeSet::from_iter)
    }

    /// Included files count too, and so does all that is in an included folder.
    pub(super) fn byproduct_test(&self) -> Result<impl Fn(&Path) -> bool> {
        let (byproducts, included) =
            (self.byproducts()?, BTreeSet::from_iter(self.included_copies()?));
        Ok(move |path: &Path| {
            byproducts.contains(path) || path.ancestors().any(|it| included.contains(it))
        })
    }

    /// The changes that are not by-products.
    pub(super) fn work(&self) -> Result<Vec<StatusLine>> {
        Ok(self.status()?.into_iter().filter(|change| !change.byproduct).collect())
    }

    /// Without [phantom changes](super::phantom).
    pub(super) fn status(&self) -> Result<Vec<StatusLine>> {
        Ok(self.status_and_phantoms()?.0)
    }

    pub(super) fn status_and_phantoms(&self) -> Result<(Vec<StatusLine>, BTreeSet<PathBuf>)> {
        let mut changes = self.status_as_git_has_it()?;
        let phantoms = self.phantoms_among(&changes)?;
        changes.retain(|change| !phantoms.contains(&change.path));
        Ok((changes, phantoms))
    }

    pub(super) fn phantoms_among(&self, changes: &[StatusLine]) -> Result<BTreeSet<PathBuf>> {
        let edited = changes.iter().filter(|it| !it.staged && !it.unmerged && !it.is_new());
        self.as_checked_out(edited.map(|change| &change.path))
    }

    pub(super) fn status_as_git_has_it(&self) -> Result<Vec<StatusLine>> {
        self.status_with(EXACT_INDEX, |git| git.env("GIT_DISABLE_UNTRACKED_CACHE", "1"))
    }

    /// Git may refresh a private copy of the index, and keep its untracked cache there. Without
    /// that, it would read again at each call every file that is as new as the index.
    fn status_with(&self, copy: &str, tune: impl FnOnce(Git) -> Git) -> Result<Vec<StatusLine>> {
        if !self.is_present() {
            return Ok(Vec::new());
        }
        // In a submodule, git would refresh the real index.
        if !self.has_submodules()
            && let Ok(index) = self.status_index(copy)
        {
            let git = tune(self.git_with_index(&index)).env("GIT_OPTIONAL_LOCKS", "1");
            let git = git.settings(&["core.untrackedCache=true", "status.showUntrackedFiles=all"]);
            // Another process drops the copy once the real index has changed.
            if let (Ok(changes), true) = (self.status_through(git), index.exists()) {
                return Ok(changes);
            }
        }
        self.status_through(self.git().arg("--no-optional-locks"))
    }

    fn status_through(&self, git: Git) -> Result<Vec<StatusLine>> {
        let output = git
            .args(["status", "--porcelain=v2", "-z", "--untracked-files=all", "--no-renames"])
            .args(["--ignore-submodules=none", "--no-show-stash"])
            .bytes()?;
        let records = output.split(|&byte| byte == 0);
        let mut changes: Vec<StatusLine> = records.filter_map(parse_record).collect();
        if changes.is_empty() {
            return Ok(changes);
        }
        let is_byproduct = self.byproduct_test()?;
        // An agent's `git add -A` stages by-products too, but what a merge adds is no by-product.
        let merging = self.is_combining();
        for change in &mut changes {
            let new = change.at_head.as_ref().is_none_or(|entry| entry.is_absent() && !merging);
            change.byproduct = new && is_byproduct(&change.path);
        }
        Ok(changes)
    }

    /// The private copy that belongs to the index as it is now.
    fn status_index(&self, prefix: &str) -> Result<PathBuf> {
        let version = version_of(&self.admin_dir().join("index")).context("there is no index")?;
        let name = format!("{prefix}{}", version.digest().short());
        let copy = self.markers.folder().join(name);
        if !copy.exists() {
            for entry in fs::read_dir(self.markers.folder())?.flatten() {
                if entry.file_name().as_bytes().starts_with(prefix.as_bytes()) {
                    fs::remove_file(entry.path())?;
                }
            }
            self.copy_index()?.persist(&copy)?;
        }
        Ok(copy)
    }

    /// A refusal if any of `changes` holds work that would be lost with its folder.
    pub(super) fn refuse_foreign(&self, changes: &[StatusLine]) -> Result<()> {
        let Some(change) = changes.iter().find(|change| change.foreign) else { return Ok(()) };
        let place = self.path.join(&change.path);
        let what = match change.at_head {
            Some(_) => "is a submodule with uncommitted changes",
            None => "is a git repository of its own",
        };
        let message = format!("{} {what}, which no commit here can hold", place.display());
        let place = shell_path(&place);
        Err(refused!(message)
            .hint(format!("commit and push its work, or move it away; see: git -C {place} status")))
    }
}

fn parse_record(record: &[u8]) -> Option<StatusLine> {
    // How many fields precede the path, and which of them are the mode and id at `HEAD`.
    let (count, mode, id) = match record.first()? {
        b'1' => (8, 3, 6),
        b'u' => (10, 4, 8),
        b'?' => return Some(untracked(record.get(2..)?)),
        _ => return None,
    };
    let fields: Vec<&[u8]> = record.splitn(count + 1, |&byte| byte == b' ').collect();
    let path = OsStr::from_bytes(fields.get(count)?).into();
    let (&[index, file], submodule) = (fields[1], fields[2]) else { return None };
    let unmerged = record[0] == b'u';
    Some(StatusLine {
        path,
        at_head: Some(TreeEntry::new(fields[mode], fields[id])),
        staged: index != b'.',
        unstaged: file != b'.',
        unmerged,
        deleted: file == b'D' && !unmerged,
        foreign: submodule.contains(&b'M') || submodule.contains(&b'U'),
        byproduct: false,
    })
}

fn untracked(path: &[u8]) -> StatusLine {
    StatusLine {
        path: Path::new(OsStr::from_bytes(path)).components().collect(),
        unstaged: true,
        // With every file listed singly, only a repository is shown as a folder.
        foreign: path.ends_with(b"/"),
        ..StatusLine::default()
    }
}

/// Makes the index that `git` uses agree with the working files, less by-products.
pub fn stage(git: impl Fn() -> Git, changes: &[StatusLine]) -> Result<()> {
    let update = |flags: &[&str], wanted: &dyn Fn(&StatusLine) -> bool| {
        let paths = changes.iter().filter(|change| wanted(change)).map(|change| &change.path);
        git().arg("update-index").args(flags).run_on(paths)
    };
    let leaves = |change: &StatusLine| change.deleted || change.byproduct;
    update(&["--force-remove"], &|change| leaves(change) && change.at_head.is_some())?;
    update(&["--add", "--remove", "--replace"], &|change| {
        change.unstaged && !leaves(change) && !(change.foreign && change.at_head.is_none())
    })
}
