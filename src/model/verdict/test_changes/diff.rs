//! The files and hunks of git's unified diff.

use super::syntax::{Line, read_side};

#[derive(Default)]
pub struct File<'a> {
    pub old_path: String,
    pub path: String,
    pub is_deleted: bool,
    hunks: Vec<Hunk<'a>>,
}

struct Hunk<'a> {
    /// The declaration that git found above the hunk.
    heading: &'a str,
    /// Each with its sign.
    lines: Vec<&'a str>,
}

pub fn files(diff: &str) -> Vec<File<'_>> {
    let mut files: Vec<File> = Vec::new();
    for line in diff.lines() {
        if let Some(both) = line.strip_prefix("diff --git ") {
            // The two halves name one path, unless `rename` lines follow.
            let second = unquoted(both.get(both.len() / 2 + 1..).unwrap_or_default());
            let path = second.strip_prefix("b/").unwrap_or(&second).to_owned();
            files.push(File { old_path: path.clone(), path, ..File::default() });
        }
        let Some(file) = files.last_mut() else { continue };
        if let Some(ranges) = line.strip_prefix("@@ ") {
            let heading = ranges.split_once("@@ ").map_or("", |(_, heading)| heading);
            file.hunks.push(Hunk { heading, lines: Vec::new() });
        } else if let Some(hunk) = file.hunks.last_mut() {
            hunk.lines.push(line);
        } else if let Some(path) = line.strip_prefix("rename from ") {
            file.old_path = unquoted(path);
        } else if let Some(path) = line.strip_prefix("rename to ") {
            file.path = unquoted(path);
        } else if line.starts_with("deleted file mode") {
            file.is_deleted = true;
        }
    }
    files
}

/// A control character stays in git's escaped form, which is fit to show.
fn unquoted(path: &str) -> String {
    path.trim_matches('"').replace("\\\"", "\"").replace("\\\\", "\\")
}

impl<'a> File<'a> {
    pub fn old_lines(&self) -> Vec<Line<'a>> {
        self.side(&self.old_path, '-')
    }

    pub fn new_lines(&self) -> Vec<Line<'a>> {
        self.side(&self.path, '+')
    }

    fn side(&self, path: &str, sign: char) -> Vec<Line<'a>> {
        let read = |hunk: &Hunk<'a>| {
            let lines = hunk
                .lines
                .iter()
                .filter_map(|line| Some((line.strip_prefix([sign, ' '])?, line.starts_with(sign))));
            read_side(path, hunk.heading, lines)
        };
        self.hunks.iter().flat_map(read).collect()
    }
}
