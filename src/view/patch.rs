//! A change to the code, for a terminal.

use console::style;
use itertools::Itertools;

use super::table::aligned;
use crate::model::text::{one_line, printable};
use crate::sys::git::FileStat;

pub fn stat(files: &[FileStat]) -> String {
    let rows = files.iter().map(|file| {
        let added = style(format!("+{}", file.added)).green().to_string();
        vec![added, style(format!("-{}", file.removed)).red().to_string(), one_line(&file.path)]
    });
    aligned(&rows.collect_vec(), &[0, 1]).join("\n")
}

pub fn coloured(patch: &str) -> String {
    let mut in_hunk = false;
    let patch = printable(patch);
    let mut lines = patch.lines().map(|line| {
        in_hunk = line.starts_with("@@") || (in_hunk && !line.starts_with("diff "));
        match line.bytes().next() {
            _ if !in_hunk => style(line).bold(),
            Some(b'@') => style(line).cyan(),
            Some(b'+') => style(line).green(),
            Some(b'-') => style(line).red(),
            _ => style(line),
        }
    });
    lines.join("\n")
}
