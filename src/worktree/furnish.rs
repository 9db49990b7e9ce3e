//! What a worktree needs beyond its tracked files: submodules, the state of filters, included files,
//! neighbours and the `post-checkout` hook.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::included::{copy_for_filters, copy_paths, is_installed};
use super::inventory::Stamp;
use super::markers::Marker;
use super::neighbours::link_neighbours;
use super::{
    Changes, Maker, Worktree, copy_included, does_without, git_dir_of, included, user_checkout,
};
use crate::error::{Explain, Result};
use crate::model::text::{excerpt, secret};
use crate::sys::git::{Git, link_filter_state, nul_separated};

impl Worktree {
    pub(super) fn has_submodules(&self) -> bool {
        self.path.join(".gitmodules").exists()
    }

    /// `--init` would write the config that the user's checkout shares, and need its lock.
    pub(super) fn update_submodules(&self) -> Result<()> {
        if !self.has_submodules() {
            return Ok(());
        }
        let update = |left_out: &[String]| {
            let git = self.git().args(["-c", "submodule.active=."]);
            let git = git.args(
                left_out
                    .iter()
                    .flat_map(|it| ["-c".into(), format!("submodule.{it}.active=false")]),
            );
            git.args(["submodule", "-q", "update", "--recursive"]).run()
        };
        let updated = update(&[]).or_else(|_| update(&self.use_users_submodules()?));
        updated.map_err(|error| {
            error
                .hint("if its commit was made in a stage's worktree, push it from there first")
                .hint("or to do without it: git config submodule.<name>.active false")
        })
    }

    /// For when a submodule's address is out of reach or lacks its commit, but the user has a clone
    /// of it. Returns the names of those that the user does without.
    fn use_users_submodules(&self) -> Result<Vec<String>> {
        let (checkout, mut unused) = (user_checkout(self.repo()?), Vec::new());
        for (name, path) in &self.git().submodules()? {
            if !Path::new(name).is_relative() || name.contains("..") || name.contains('=') {
                continue;
            }
            let (clone, own) = (self.common_dir().join("modules").join(name), self.path.join(path));
            if !clone.is_dir() {
                unused.extend(does_without(checkout.as_deref(), path).then(|| name.clone()));
                continue;
            }
            if own.join(".git").exists() {
                let commit = self.git().args(["rev-parse", &format!(":{path}")]).text()?;
                // As a remote's branch, the commit does not pass for one that was made here.
                let fetch = ["-c", "protocol.file.allow=always", "fetch", "-q", "--no-tags"];
                let fetch = Git::at(&own).args(fetch).arg(&clone);
                fetch.arg(format!("+{commit}:refs/remotes/checkout/{commit}")).succeeds()?;
                continue;
            }
            // Only this submodule is made active, so no other address may use the file protocol.
            self.git()
                .args(["-c", "protocol.file.allow=always"])
                .args(["-c", &format!("submodule.{name}.active=true")])
                .args(["-c", &format!("submodule.{name}.url={}", clone.display())])
                .args(["--literal-pathspecs", "submodule", "-q", "update", "--", path])
                .run()?;
            let origin = |git_dir: &Path| {
                let config = self.git().args(["config", "--file"]).arg(git_dir.join("config"));
                config.arg("remote.origin.url")
            };
            if let Ok(url) = origin(&clone).path() {
                origin(&self.admin_dir().join("modules").join(name)).arg(url).run()?;
            }
        }
        Ok(unused)
    }

    /// Filters run as soon as a file is checked out, so what they need comes first.
    pub(super) fn equip_filters(&self, user_checkout: Option<&Path>) -> Result<()> {
        if !self.checkout.git().config()?.has_filter() {
            return Ok(());
        }
        link_filter_state(&git_dir_of(user_checkout, self.common_dir()), self.admin_dir())?;
        link_filter_state(self.common_dir(), self.admin_dir())?;
        let Some(source) = user_checkout.filter(|_| !self.has_index()) else { return Ok(()) };
        self.authorship().credit_tool(&copy_for_filters(source, &self.path)?)
    }

    pub(super) fn furnish(&self, user_checkout: Option<&Path>) -> Result<()> {
        if let Some(source) = user_checkout {
            let copied = copy_included(source, &self.path)?;
            self.markers.write(Marker::Included, nul_separated(copied))?;
            for path in link_neighbours(source, &self.path)? {
                let (place, path) = (self.path.display(), path.display());
                self.tell_later(&format!(
                    "Beside {place}, another folder has the place of {path}"
                ))?;
            }
        }
        self.run_post_checkout()
    }

    /// Brings in what the user's checkout has come to include or to use since then, and renews each
    /// copy that is older than its original, unless a person or the executor has edited it.
    pub(super) fn refurnish(&self, source: &Path) -> Result<()> {
        link_neighbours(source, &self.path)?;
        let mut due = included(source)?;
        if due.is_empty() {
            return Ok(());
        }
        let mut known = BTreeSet::from_iter(self.included_copies()?);
        let inventory = self.authorship().inventory()?;
        let time =
            |root: &Path, path: &Path| root.join(path).metadata().and_then(|it| it.modified()).ok();
        let is_outdated = |path: &Path| {
            let copy = self.path.join(path);
            time(source, path) > time(&self.path, path)
                && copy.symlink_metadata().is_ok_and(|it| it.is_file())
                && inventory.last_editor(path) == Some(Maker::Tool)
                && Stamp::of(&copy).is_some_and(|stamp| inventory.is_ours(path, &stamp))
        };
        // Packages that are installed here must not be mixed with those of the checkout.
        let is_installed_here = |path: &Path| {
            let folder = path.ancestors().take_while(|it| is_installed(it)).last();
            folder.is_some_and(|folder| self.path.join(folder).exists())
        };
        due.retain(|path| !is_installed_here(path) && (!known.contains(path) || is_outdated(path)));
        if due.is_empty() {
            return Ok(());
        }
        due.iter().filter(|path| known.contains(*path)).try_for_each(|it| self.delete_file(it))?;
        // Noted first, so that nobody takes one for new work.
        known.extend(due.iter().cloned());
        self.markers.write(Marker::Included, nul_separated(known))?;
        due.retain(|path| self.path.join(path).symlink_metadata().is_err());
        self.markers.clear(Marker::SetupKey)?;
        self.authorship().credit_tool(&copy_paths(source, &self.path, due)?)
    }

    /// The included files that were copied here. They are by-products, whatever git ignores.
    pub fn included_copies(&self) -> Result<Vec<PathBuf>> {
        self.markers.paths(Marker::Included)
    }

    /// As `git worktree add` does. A failure is told, and stops nothing.
    fn run_post_checkout(&self) -> Result<()> {
        if !self.hooks_to_start()?.contains(&"post-checkout") {
            return Ok(());
        }
        let head = self.head()?;
        let nothing = head.zeroed();
        let hook = ["hook", "run", "post-checkout", "--", nothing.as_str(), head.as_str(), "1"];
        let (output, true) = self.run_noting_hooks(self.git().args(hook))? else { return Ok(()) };
        if !output.status.success() {
            let said = String::from_utf8_lossy(&output.stderr);
            let last = excerpt(&secret::mask(said.trim().lines().last().unwrap_or_default()), 200);
            self.tell_later(&format!(
                "The post-checkout hook failed in {}: {last}",
                self.path.display()
            ))?;
        }
        self.tidy_after_hooks(&Changes::default())
    }
}
