//! Finds the text that a repository wants in its pull requests.

use std::path::Path;

use itertools::Itertools;

use crate::error::Result;
use crate::model::id::ObjectId;
use crate::sys::git::Repo;

/// In the order in which the hosts prefer them, and in lower case.
const DEFAULTS: [&str; 4] = [
    ".github/pull_request_template",
    "pull_request_template",
    "docs/pull_request_template",
    ".gitlab/merge_request_templates/default",
];
const FOLDERS: [&str; 2] = [".github/pull_request_template", ".gitlab/merge_request_templates"];

/// The default template at `commit`, or else the only one.
pub fn pull_request_template(repo: &Repo, commit: &ObjectId) -> Result<Option<String>> {
    let files = repo.trees().files_at(commit)?;
    let files = files.iter().filter_map(|file| file.to_str());
    let files = files.map(|file| (file.to_lowercase(), file)).collect_vec();
    let named = |name: &&str| {
        let has_name = |lower: &str| matches!(lower.strip_prefix(name), Some("" | ".md" | ".txt"));
        files.iter().find(|(lower, _)| has_name(lower))
    };
    let in_folder = |lower: &str| FOLDERS.iter().any(|folder| Path::new(lower).starts_with(folder));
    let only = || files.iter().filter(|(lower, _)| in_folder(lower)).exactly_one().ok();
    let Some((_, path)) = DEFAULTS.iter().find_map(named).or_else(only) else { return Ok(None) };
    let content = repo.trees().file_at(commit, path)?;
    Ok(content.map(|bytes| encoding_rs::UTF_8.decode(&bytes).0.replace("\r\n", "\n")))
}
