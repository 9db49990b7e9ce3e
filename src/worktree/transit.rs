//! The one way in which a worktree's files are replaced by those of another commit.
//!
//! No step forces git, so git itself refuses to overwrite an edit, however late that was made.
//! What git would not protect, an ignored file, goes on the shelf first. A marker says where the
//! worktree belongs, so that a move which fails or is killed can be turned back.

use std::collections::HashSet;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::process::Output;

use itertools::Itertools;

use super::markers::Marker;
use super::status::StatusLine;
use super::{Changes, Worktree};
use crate::error::{Context, Result, bail};
use crate::model::id::ObjectId;
use crate::model::text::listing;
use crate::sys::files::lock;
use crate::sys::git::Git;

impl Worktree {
    /// Tells other processes that the files are in transit for a live reason.
    pub(super) fn occupy(&self) -> Result<File> {
        lock(&self.markers.path(Marker::Busy))
    }

    /// Until [`Self::release`], [`Self::turn_back`] leads to `home`, a branch's full name or a
    /// commit. Only the files of `arriving` are written meanwhile; with `None`, any may be.
    pub(super) fn depart(&self, home: &str, arriving: Option<&ObjectId>) -> Result<()> {
        let mut lines = [home].into_iter().chain(arriving.map(ObjectId::as_str));
        self.markers.write(Marker::InTransit, lines.join("\n"))
    }

    pub fn release(&self) -> Result<()> {
        self.markers.clear(Marker::InTransit)
    }

    /// Runs `git`, a merge or rebase that brings in `commit` and may write `paths`. After a
    /// failure or a conflict, the caller releases the worktree or turns back.
    pub(super) fn travel(
        &self,
        home: &str,
        commit: &ObjectId,
        paths: &[PathBuf],
        git: Git,
    ) -> Result<Output> {
        let reach = Footprint::of(paths);
        self.reveal_hidden_edits_in(|path| reach.covers(path))?;
        let (status, phantoms) = self.status_and_phantoms()?;
        let before = Changes::of(&status);
        let (output, hook_ran) = self.with_way_clear(paths, || {
            self.depart(home, Some(commit))?;
            self.despite_phantoms(paths, &phantoms, || self.run_noting_hooks(git))
        })?;
        let edits = &before.tracked;
        if output.status.code().is_none() {
            bail!("git was interrupted");
        }
        if output.status.success() {
            self.update_submodules()?;
            self.release()?;
            if hook_ran {
                self.tidy_after_hooks(&before)?;
            }
        } else if !edits.is_empty() && !self.is_combining() && self.changes()?.tracked == *edits {
            // Git has refused for the sake of those edits, so they stay where they are.
            self.release()?;
        }
        Ok(output)
    }

    /// Takes a worktree that is in transit to where it belongs. If this fails, as it may on a
    /// full disk, it is tried again when the worktree is next used.
    pub(super) fn turn_back(&self) -> Result<()> {
        let Some(marker) = self.markers.text(Marker::InTransit)? else { return Ok(()) };
        let mut lines = marker.lines();
        let home = lines.next().unwrap_or_default();
        self.arrive(home, lines.next().map(str::parse).transpose()?.as_ref())?;
        self.release()
    }

    fn arrive(&self, home: &str, arriving: Option<&ObjectId>) -> Result<()> {
        if self.has_index() {
            if self.has_stranded_commit()? {
                let saved = self.keep(&self.head()?)?;
                let place = self.path.display();
                self.tell_later(&format!("A commit on no branch in {place} is saved as {saved}"))?;
            }
            let commit = self.repo()?.resolve_commit(home);
            let commit = commit.with_context(|| format!("{home} is gone"))?;
            self.replace_files(&commit, arriving)?;
            self.point_head(home)?;
        } else {
            // The folder is new, so it holds nothing to lose.
            self.point_head(home)?;
            self.git().args(["-c", "checkout.workers=0", "reset", "-q", "--hard"]).run()?;
        }
        self.update_submodules()
    }

    /// Takes the index and the files from `HEAD` to `commit`. Changes that are in the way, or that
    /// may be half of `arriving`, are saved and undone. All others stay in place.
    pub(super) fn replace_files(
        &self,
        commit: &ObjectId,
        arriving: Option<&ObjectId>,
    ) -> Result<()> {
        let head = self.head()?;
        let paths = self.paths_between(&head, commit)?;
        let other = arriving.filter(|arriving| *arriving != commit);
        let begun = other.map(|other| self.paths_between(&head, other)).transpose()?;
        let written = [&paths[..], &begun.unwrap_or_default()].concat();
        let (reach, is_combining) = (Footprint::of(&written), self.is_combining());
        self.reveal_hidden_edits_in(|path| reach.covers(path))?;
        // A new file that an executor left in a stage's worktree would pass for a person's.
        let may_be_ours = |change: &StatusLine| match arriving {
            Some(_) => is_combining && change.staged,
            None => change.at_head.is_some() || self.owner.stage.is_some(),
        };
        let (mut in_the_way, mut phantoms) = self.status_and_phantoms()?;
        in_the_way.retain(|it| !it.byproduct && (reach.covers(&it.path) || may_be_ours(it)));
        if !in_the_way.is_empty() {
            self.put_away(&in_the_way.into_iter().map(|change| change.path).collect_vec())?;
            phantoms = self.status_and_phantoms()?.1;
        }
        self.combining().quit_combining()?;
        if paths.is_empty() {
            return Ok(());
        }
        self.with_way_clear(&paths, || {
            // A file that was only touched would count as edited.
            self.git().args(["update-index", "-q", "--ignore-submodules", "--refresh"]).run()?;
            let read_tree = self.git().args(["-c", "checkout.workers=0", "read-tree", "-m", "-u"]);
            self.despite_phantoms(&paths, &phantoms, || {
                read_tree.args([head.as_str(), commit.as_str()]).run()
            })
        })
    }

    pub(super) fn has_index(&self) -> bool {
        self.admin_dir().join("index").exists()
    }

    pub(super) fn paths_between(&self, from: &ObjectId, to: &ObjectId) -> Result<Vec<PathBuf>> {
        Ok(self.entries_between(from, to)?.into_iter().map(|(path, _)| path).collect())
    }

    fn put_away(&self, paths: &[PathBuf]) -> Result<()> {
        let saved = self.save("Changes that were in the way")?;
        self.tell_later(&format!(
            "Uncommitted changes in {} were in the way, and are saved as {saved}: {}",
            self.path.display(),
            listing(paths.iter().dedup().map(|path| path.display()))
        ))?;
        self.discard(paths)
    }
}

/// The places that writing some paths affects: a file may replace a folder, or a folder a file.
struct Footprint<'a> {
    paths: HashSet<&'a Path>,
    folders: HashSet<&'a Path>,
}

impl<'a> Footprint<'a> {
    fn of(paths: &'a [PathBuf]) -> Self {
        Self {
            paths: paths.iter().map(PathBuf::as_path).collect(),
            folders: paths.iter().flat_map(|path| path.ancestors().skip(1)).collect(),
        }
    }

    fn covers(&self, path: &Path) -> bool {
        self.folders.contains(path) || path.ancestors().any(|it| self.paths.contains(it))
    }
}
