//! Fills a room's submodules, from this machine's clones of them where it can.

use std::path::{Component, Path, PathBuf};

use super::Files;
use crate::error::{Context, Result};
use crate::model::id::{Digest, ObjectId};
use crate::sys::files::entries;
use crate::sys::git::{Git, Repo};
use crate::worktree::{does_without, user_checkout};

impl Files<'_> {
    pub(super) fn fill_submodules(&self) -> Result<()> {
        if !self.path.join(".gitmodules").is_file() {
            return Ok(());
        }
        for (name, path) in &self.git().submodules()? {
            self.fill_submodule(name, path).with_context(|| format!("the submodule {path}"))?;
        }
        Ok(())
    }

    fn fill_submodule(&self, name: &str, path: &str) -> Result<()> {
        let is_plain =
            |text| Path::new(text).components().all(|part| matches!(part, Component::Normal(_)));
        let active =
            self.git().args(["config", "--type=bool", &format!("submodule.{name}.active")]);
        if !is_plain(name) || !is_plain(path) || active.text().is_ok_and(|it| it == "false") {
            return Ok(());
        }
        let Some(commit) = self.gitlink(path)? else { return Ok(()) };
        let clones = self.clones_of(name).filter_map(|clone| Repo::open(&clone).ok());
        let Some(source) = { clones }.find(|clone| clone.has_commit(&commit)) else {
            let is_spare = || does_without(user_checkout(self.source).as_deref(), path);
            return self
                .fetch_submodule(path)
                .or_else(|error| if is_spare() { Ok(()) } else { Err(error) });
        };
        let index = self.index.with_extension(Digest::of_value(&(&self.index, path)).short());
        let git_dir = source.common_dir().to_owned();
        let files = Files { source: &source, git_dir, path: &self.path.join(path), index };
        files.fill(None, &commit)
    }

    fn gitlink(&self, path: &str) -> Result<Option<ObjectId>> {
        let entry = ["--literal-pathspecs", "ls-files", "-z", "--stage", "--", path];
        let entry = self.git().args(entry).text()?;
        let id = entry.strip_prefix("160000 ").filter(|it| it.ends_with(&format!("\t{path}\0")));
        id.and_then(|rest| rest.split(' ').next()).map(str::parse).transpose()
    }

    /// The user's clone of a submodule, and those of the worktrees.
    fn clones_of(&self, name: &str) -> impl Iterator<Item = PathBuf> {
        let common_dir = self.source.common_dir();
        let git_dirs = [common_dir.to_owned()].into_iter();
        let git_dirs = git_dirs.chain(entries(common_dir.join("worktrees")));
        git_dirs.map(move |it| it.join("modules").join(name)).filter(|it| it.join("HEAD").exists())
    }

    /// No command has run in the room yet, so its own repository can still be trusted.
    fn fetch_submodule(&self, path: &str) -> Result<()> {
        let mut git = Git::at(self.path).args(["-c", "submodule.active=."]);
        // A relative address starts from this one.
        if let Ok(origin) = self.git().args(["config", "remote.origin.url"]).text() {
            git = git.args(["-c", &format!("remote.origin.url={origin}")]);
        }
        git.args(["--literal-pathspecs", "submodule", "-q", "update", "--recursive", "--", path])
            .run()
    }
}
