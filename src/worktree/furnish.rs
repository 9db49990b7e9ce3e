//! What a new worktree needs beyond its tracked files: submodules, included files, the hook.

use std::path::{Path, PathBuf};

use super::markers::Marker;
use super::{Worktree, copy_included};
use crate::error::{Explain, Result};
use crate::sys::git::nul_separated;

impl Worktree {
    pub(super) fn has_submodules(&self) -> bool {
        self.path.join(".gitmodules").exists()
    }

    /// `--init` would write the config that the user's checkout shares, and need its lock.
    pub(super) fn update_submodules(&self) -> Result<()> {
        if !self.has_submodules() {
            return Ok(());
        }
        let arguments = ["-c", "submodule.active=.", "submodule", "-q", "update", "--recursive"];
        let update = || self.git().args(arguments).run();
        let updated = update().or_else(|_| self.clone_users_submodules().and_then(|()| update()));
        updated.map_err(|error| {
            error
                .hint("if its commit was made in a stage's worktree, push it from there first")
                .hint("or to do without it: git config submodule.<name>.active false")
        })
    }

    /// For when a submodule's address is out of reach, but the user has a clone of it.
    fn clone_users_submodules(&self) -> Result<()> {
        for (name, path) in &self.git().submodules()? {
            let clone = self.common_dir().join("modules").join(name);
            let plain =
                Path::new(name).is_relative() && !name.contains("..") && !name.contains('=');
            if !plain || !clone.is_dir() || self.path.join(path).join(".git").exists() {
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
        Ok(())
    }

    pub(super) fn furnish(&self, user_checkout: Option<&Path>) -> Result<()> {
        let copied = user_checkout.map(|source| copy_included(source, &self.path)).transpose()?;
        self.markers.write(Marker::Included, nul_separated(copied.iter().flatten()))?;
        if self.run_post_checkout()? {
            self.record_byproducts(&self.changes()?.untracked)?;
        }
        Ok(())
    }

    /// The included files that were copied here. They are by-products, whatever git ignores.
    pub fn included_copies(&self) -> Result<Vec<PathBuf>> {
        self.markers.paths(Marker::Included)
    }

    /// As `git worktree add` does. The hook's verdict changes nothing. Says whether one ran.
    fn run_post_checkout(&self) -> Result<bool> {
        let head = self.head()?;
        let nothing = head.zeroed();
        let hook = ["hook", "run", "post-checkout", "--", nothing.as_str(), head.as_str(), "1"];
        let output = self.run_with_hooks(self.git().args(hook))?;
        Ok(!String::from_utf8_lossy(&output.stderr).contains("cannot find a hook"))
    }
}
