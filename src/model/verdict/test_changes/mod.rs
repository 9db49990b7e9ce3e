//! Which existing tests a diff deletes, skips or changes. Reviewers are told; nothing is blocked.

mod diff;
mod runners;
mod syntax;
#[cfg(test)]
mod tests;

use std::collections::{HashMap, HashSet};
use std::fmt::{self, Display};

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use self::diff::File;
pub use self::runners::{is_runner_setting, steers};
use self::syntax::{Line, is_test_path};

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct TestChange {
    pub path: String,
    pub kind: Kind,
    /// None for a whole file, or where the diff does not show the test's name.
    pub name: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Kind {
    Deleted,
    Skipped,
    Changed,
}

impl Display for TestChange {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.name {
            Some(name) => write!(formatter, "{}: {} `{name}`", self.path, self.kind),
            None => write!(formatter, "{}: {}", self.path, self.kind),
        }
    }
}

/// Reads `git diff --no-color -M --src-prefix=a/ --dst-prefix=b/`. More context names more tests.
pub fn find(unified_diff: &str) -> Vec<TestChange> {
    let files = diff::files(unified_diff);
    let sides = files.iter().map(|file| (file.old_lines(), file.new_lines())).collect_vec();
    let mut moves = Moves {
        added: edited(sides.iter().flat_map(|(_, new)| new)),
        removed: edited(sides.iter().flat_map(|(old, _)| old)),
        arrived: declared(sides.iter().flat_map(|(_, new)| new).filter(|line| line.is_edited)),
    };
    files
        .iter()
        .zip(&sides)
        .flat_map(|(file, (old, new))| in_file(file, old, new, &mut moves))
        .collect()
}

/// How often each line of each test is edited, in all files.
type Counts<'a> = HashMap<(Option<&'a str>, &'a str), usize>;

struct Moves<'a> {
    added: Counts<'a>,
    removed: Counts<'a>,
    /// The tests that are declared on an added line.
    arrived: HashSet<&'a str>,
}

fn edited<'a>(lines: impl Iterator<Item = &'a Line<'a>>) -> Counts<'a> {
    lines
        .filter(|line| line.is_edited && line.is_test_code)
        .map(|line| (line.owner, line.text))
        .counts()
}

fn declared<'a>(lines: impl Iterator<Item = &'a Line<'a>>) -> HashSet<&'a str> {
    lines.filter(|line| line.declares_test).filter_map(|line| line.owner).collect()
}

/// Whether the other side has this line too, each of its lines counting once.
fn has_moved<'a>(line: &Line<'a>, other_side: &mut Counts<'a>) -> bool {
    other_side
        .get_mut(&(line.owner, line.text))
        .filter(|count| **count > 0)
        .map(|count| *count -= 1)
        .is_some()
}

fn in_file<'a>(
    file: &File,
    old: &'a [Line],
    new: &'a [Line],
    moves: &mut Moves<'a>,
) -> Vec<TestChange> {
    let kept = declared(new.iter());
    let tests =
        old.iter().filter(|line| line.declares_test).filter_map(|line| line.owner).collect_vec();
    let gone = tests.iter().filter(|name| !kept.contains(*name) && !moves.arrived.contains(*name));
    let mut found = gone.map(|name| (Kind::Deleted, Some(*name))).collect_vec();
    let is_dropped = is_test_path(&file.old_path)
        && if file.is_deleted { found.len() == tests.len() } else { !is_test_path(&file.path) };
    if is_dropped {
        return vec![TestChange { path: file.old_path.clone(), kind: Kind::Deleted, name: None }];
    }
    let skips = new.iter().filter(|line| line.is_edited && line.skips());
    found.extend(
        skips
            .filter(|line| !has_moved(line, &mut moves.removed))
            .map(|line| (Kind::Skipped, line.owner)),
    );
    let written = new.iter().filter(|line| !line.text.is_empty());
    let cuts = written.tuple_windows().filter(|(line, next): &(&Line, &Line)| line.cuts_off(next));
    found.extend(cuts.map(|(line, _)| (Kind::Skipped, line.owner)));
    let removed = old.iter().filter(|line| line.is_edited && line.matters());
    found.extend(
        removed
            .filter(|line| !has_moved(line, &mut moves.added))
            .map(|line| (Kind::Changed, line.owner)),
    );
    let changes = found
        .into_iter()
        .unique_by(|(kind, name)| (*name, name.is_none() && *kind == Kind::Skipped));
    changes
        .map(|(kind, name)| TestChange {
            path: file.path.clone(),
            kind,
            name: name.map(str::to_owned),
        })
        .collect()
}
