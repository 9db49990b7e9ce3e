//! Which commit wrote each line of a file.

use std::collections::HashMap;
use std::path::Path;

use super::Git;
use super::diff::Trees;
use crate::error::Result;
use crate::model::id::ObjectId;

#[derive(Debug, Clone)]
pub struct BlamedLine {
    pub number: usize,
    pub text: String,
    /// Zero for a line that is not committed.
    pub commit: ObjectId,
    /// The file's path from the root, and the line's number, in that commit.
    pub path: String,
    pub original: usize,
}

impl Trees<'_> {
    /// A working file, by a path from where the command was started.
    pub fn blame(&self, path: &Path, line: Option<usize>) -> Result<Vec<BlamedLine>> {
        let range = line.map(|line| format!("-L{line},{line}"));
        parse(blame(Git::here()).args(range).arg("--").arg(path))
    }

    /// A file as `commit` has it, by its path from the root.
    pub fn blame_at(&self, commit: &ObjectId, path: &str) -> Result<Vec<BlamedLine>> {
        parse(blame(self.repo.git()).args([commit.as_str(), "--", path]))
    }
}

fn blame(git: Git) -> Git {
    git.args(["-c", "core.quotePath=false", "blame", "--porcelain"])
        .args(["--no-ignore-revs-file", "--no-textconv"])
}

/// Each line has a header of its commit and two numbers, perhaps fields, then a tab and its text.
fn parse(git: Git) -> Result<Vec<BlamedLine>> {
    let output = git.bytes()?;
    let (mut lines, mut paths, mut header) = (Vec::new(), HashMap::new(), None);
    for row in String::from_utf8_lossy(&output).lines() {
        let Some((commit, original, number)) = &header else {
            if let [commit, original, number, ..] = row.split(' ').collect::<Vec<_>>()[..] {
                header = Some((commit.parse::<ObjectId>()?, original.parse()?, number.parse()?));
            }
            continue;
        };
        if let Some(path) = row.strip_prefix("filename ") {
            paths.insert(commit.clone(), path.to_owned());
        } else if let Some(text) = row.strip_prefix('\t') {
            lines.push(BlamedLine {
                number: *number,
                text: text.to_owned(),
                commit: commit.clone(),
                path: paths.get(commit).cloned().unwrap_or_default(),
                original: *original,
            });
            header = None;
        }
    }
    Ok(lines)
}
