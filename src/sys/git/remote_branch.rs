//! Asks a remote about its branches, and fetches them.

use std::collections::BTreeMap;

use super::remotes::Remotes;
use super::transport::FETCH;
use crate::error::{Context, Explain, Result};
use crate::model::id::ObjectId;
use crate::model::id::refs::{HEADS, branch_ref, tracking_ref};

/// What a remote has at this moment.
#[derive(Debug, Default)]
pub struct Fetched {
    pub default_branch: Option<String>,
    /// Those of the wanted branches that it has.
    pub tips: BTreeMap<String, ObjectId>,
}

impl Remotes<'_> {
    /// Brings the remote-tracking refs of `branches` up to date, and no other ref.
    pub fn fetch_branches(&self, remote: &str, branches: &[&str]) -> Result<Fetched> {
        self.fetch_from(remote, remote, branches)
    }

    /// Likewise for a branch that is pushed to `remote`, which may send pushes to a fork.
    pub fn fetch_pushed(&self, remote: &str, branch: &str) -> Result<Fetched> {
        let pushed_to = self.push_urls(remote).into_iter().next();
        let elsewhere = pushed_to.filter(|url| self.urls(remote).first() != Some(url));
        self.fetch_from(remote, elsewhere.as_deref().unwrap_or(remote), &[branch])
    }

    /// Fetches what the remote has under `reference`, and writes no ref.
    pub fn fetch_commits(&self, remote: &str, reference: &str) -> Result<()> {
        self.git(&FETCH).args(["--no-prune", "--", remote, reference]).run()
    }

    fn fetch_from(&self, remote: &str, address: &str, branches: &[&str]) -> Result<Fetched> {
        let listing = self
            .git(&["ls-remote", "--symref", "--", address, "HEAD"])
            .args(branches.iter().map(|branch| branch_ref(branch)))
            .text()
            .with_context(|| format!("cannot reach the remote {remote}"))
            .map_err(|error| error.hint("git remote --verbose"))?;
        let mut fetched = Fetched::default();
        let mut refspecs = Vec::new();
        for (value, name) in listing.lines().filter_map(|line| line.split_once('\t')) {
            let wanted = name.strip_prefix(HEADS).filter(|name| branches.contains(name));
            if let Some(target) = value.strip_prefix("ref: refs/heads/") {
                fetched.default_branch.get_or_insert_with(|| target.to_owned());
            } else if let Some(branch) = wanted {
                let (tip, tracking) = (value.parse()?, tracking_ref(remote, branch));
                if self.repo.reference(&tracking)?.as_ref() != Some(&tip) {
                    refspecs.push(format!("+{name}:{tracking}"));
                }
                fetched.tips.insert(branch.to_owned(), tip);
            }
        }
        if !refspecs.is_empty() {
            self.git(&FETCH).args(["--no-prune", "--", address]).args(refspecs).run()?;
        }
        Ok(fetched)
    }
}
