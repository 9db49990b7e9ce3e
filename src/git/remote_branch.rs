//! Asks a remote about its branches, and fetches them.

use std::collections::BTreeMap;

use super::Repo;
use crate::domain::error::{Context, Error, Result};
use crate::domain::id::ObjectId;
use crate::domain::refs::{HEADS, branch_ref, tracking_ref};

/// What a remote has at this moment.
#[derive(Debug, Default)]
pub struct Fetched {
    pub default_branch: Option<String>,
    /// Those of the wanted branches that it has.
    pub tips: BTreeMap<String, ObjectId>,
}

impl Repo {
    /// Brings the remote-tracking refs of `branches` up to date, and no other ref.
    pub fn fetch_branches(&self, remote: &str, branches: &[&str]) -> Result<Fetched> {
        let listing = self
            .git()
            .args(["ls-remote", "--symref", "--", remote, "HEAD"])
            .args(branches.iter().map(|branch| branch_ref(branch)))
            .text()
            .context(|| format!("cannot reach the remote {remote}"))?;
        let mut fetched = Fetched::default();
        let mut refspecs = Vec::new();
        for (value, name) in listing.lines().filter_map(|line| line.split_once('\t')) {
            let wanted = name.strip_prefix(HEADS).filter(|name| branches.contains(name));
            if let Some(target) = value.strip_prefix("ref: refs/heads/") {
                fetched.default_branch.get_or_insert_with(|| target.to_owned());
            } else if let Some(branch) = wanted {
                let (tip, tracking) = (value.parse()?, tracking_ref(remote, branch));
                if self.reference(&tracking)?.as_ref() != Some(&tip) {
                    refspecs.push(format!("+{name}:{tracking}"));
                }
                fetched.tips.insert(branch.to_owned(), tip);
            }
        }
        if !refspecs.is_empty() {
            self.git()
                .args(["fetch", "-q", "--no-tags", "--no-prune", "--no-write-fetch-head"])
                .args(["--no-recurse-submodules", "--no-auto-maintenance", "--refmap="])
                .args(["--", remote])
                .args(refspecs)
                .run()?;
        }
        Ok(fetched)
    }

    /// The remote that `branch` is taken from: the one that it tracks, else `upstream`, `origin`
    /// or the only one.
    pub fn source_remote(&self, branch: Option<&str>) -> Result<Option<String>> {
        let tracked = branch.and_then(|branch| self.setting(&format!("branch.{branch}.remote")));
        self.first_remote_of([tracked, Some("upstream".into()), Some("origin".into())])
    }

    /// The remote that new branches go to. In a fork that is `origin`, whatever `target` tracks.
    pub fn push_remote(&self, target: Option<&str>) -> Result<Option<String>> {
        let preferred = [self.setting("remote.pushDefault"), Some("origin".into())];
        self.first_remote_of(preferred.into_iter().chain([self.source_remote(target)?]))
    }

    pub fn require_remote(&self, name: &str) -> Result<()> {
        if self.remotes()?.iter().any(|remote| remote == name) {
            return Ok(());
        }
        Err(Error::bad_input(format!("there is no remote {name}")).hint("git remote -v"))
    }

    /// The remote's address after `insteadOf`, then as it is written. Either may name the host.
    pub fn remote_urls(&self, remote: &str) -> Vec<String> {
        let rewritten = self.git().args(["remote", "get-url", "--", remote]).text().ok();
        rewritten.into_iter().chain(self.setting(&format!("remote.{remote}.url"))).collect()
    }

    fn first_remote_of(
        &self,
        names: impl IntoIterator<Item = Option<String>>,
    ) -> Result<Option<String>> {
        let remotes = self.remotes()?;
        let only = remotes.first().filter(|_| remotes.len() == 1).cloned();
        Ok(names.into_iter().flatten().find(|name| remotes.contains(name)).or(only))
    }

    fn setting(&self, key: &str) -> Option<String> {
        self.git().args(["config", "--get", key]).text().ok()
    }
}
