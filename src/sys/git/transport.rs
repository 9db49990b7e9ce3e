//! Fetches and pushes exactly the refs that are named, whatever the remote's config says.

use itertools::Itertools;

use super::remotes::Remotes;
use crate::error::{Explain, Result, anyhow, bail};
use crate::model::id::ObjectId;
use crate::model::text::secret;

/// What a remote says while another push, such as a killed run's, holds a ref or the same pack.
const BUSY: [&str; 2] = ["cannot lock", "unable to migrate objects"];

/// Writes only the refs that its refspecs name.
pub(super) const FETCH: [&str; 7] = [
    "fetch",
    "-q",
    "--no-tags",
    "--refmap=",
    "--no-write-fetch-head",
    "--no-recurse-submodules",
    "--no-auto-maintenance",
];

#[derive(Debug, thiserror::Error)]
#[error("git push failed: {reason}")]
pub struct PushFailed {
    reason: String,
    /// The same push may succeed in a moment.
    pub is_busy: bool,
}

impl Remotes<'_> {
    /// Makes the refs that the refspecs write to a mirror of the remote's.
    pub fn mirror_refs(&self, remote: &str, refspecs: &[String]) -> Result<()> {
        self.git(&FETCH)
            .args(["--prune", "--no-prune-tags"])
            // A partial clone would leave out the records, which are blobs.
            .args(["--no-filter", "--", remote])
            .args(refspecs)
            .run()
            .map_err(|error| anyhow!(secret::mask(&error.message()).into_owned()))
    }

    /// The commit of each branch that the remote has at this moment.
    pub fn branch_tips_on(&self, remote: &str) -> Result<Vec<ObjectId>> {
        let listing = self.repo.git().args(["ls-remote", "--heads", "--", remote]).text();
        let listing =
            listing.map_err(|error| anyhow!(secret::mask(&error.message()).into_owned()))?;
        listing.lines().filter_map(|line| line.split('\t').next()).map(str::parse).collect()
    }

    /// Moves every ref or none, and each only forwards.
    pub fn push_refs(&self, remote: &str, refspecs: &[String]) -> Result<()> {
        let output = self
            .git(&["-c", &format!("remote.{}.mirror=false", remote.replace('=', ""))])
            .env("LC_ALL", "C")
            .args(["push", "-q", "--atomic", "--no-follow-tags", "--recurse-submodules=no"])
            .args(["--", remote])
            .args(refspecs)
            .output()?;
        if output.status.success() {
            return Ok(());
        }
        let said = String::from_utf8_lossy(&output.stderr);
        let is_news =
            |line: &&str| !line.starts_with("hint:") && !line.contains("atomic push fail");
        let reason = said.lines().map(str::trim).filter(is_news).take(12).join("\n  ");
        let is_busy = BUSY.iter().any(|sign| said.contains(sign));
        bail!(PushFailed { reason: secret::mask(&reason).into_owned(), is_busy })
    }
}
