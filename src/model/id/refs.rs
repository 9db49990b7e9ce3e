//! The full names of branches, and of the refs that keep rescued work.

use super::TaskName;

pub const HEADS: &str = "refs/heads/";
/// What lies below is never uploaded.
pub const SAVED: &str = "refs/okstra/saved/";

pub fn branch_ref(branch: &str) -> String {
    format!("{HEADS}{branch}")
}

/// Where this clone keeps what it knows of `remote`'s branches.
pub fn tracking_prefix(remote: &str) -> String {
    format!("refs/remotes/{remote}/")
}

pub fn tracking_ref(remote: &str, branch: &str) -> String {
    tracking_prefix(remote) + branch
}

/// The branch that a full name stands for, be it here or on one of `remotes`.
pub fn branch_of<'a>(reference: &'a str, remotes: &[String]) -> Option<&'a str> {
    let on_remote = |remote: &String| reference.strip_prefix(&tracking_prefix(remote));
    reference.strip_prefix(HEADS).or_else(|| remotes.iter().find_map(on_remote))
}

pub fn saved_ref(task: &TaskName, label: &str) -> String {
    format!("{SAVED}{task}/{label}")
}
