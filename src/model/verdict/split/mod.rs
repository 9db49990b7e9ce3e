//! Splits a change into tests, code and prose, so that each can be undone apart from the others.

mod conventions;
mod faults;
mod lexer;
mod sections;
mod statements;
mod test_edits;
#[cfg(test)]
mod tests;

use std::collections::HashSet;
use std::convert::Infallible;
use std::path::{Path, PathBuf};

pub use conventions::{is_generated, is_lint, scripts_run_by};
pub use faults::{Fault, faults_in_files};
use similar::TextDiff;
pub use test_edits::{Loss, TestEdits};

/// Changed lines with no more than twice this between them are one hunk, as in `git diff`.
const CONTEXT: usize = 3;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum PartKind {
    /// Tests and their fixtures.
    Test,
    /// What decides which tests run, and how.
    Runner,
    /// Documents and comments.
    Prose,
    /// Manifests, lock files and tools' settings. They go with the code, and need no test.
    Config,
    Code,
}

/// A file, or a hunk of one.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ChangePart {
    pub path: PathBuf,
    pub kind: PartKind,
    /// The first and last changed line in the new file. Unset for a whole file.
    pub lines: Option<(usize, usize)>,
    pub is_in_new_file: bool,
    pub is_in_deleted_file: bool,
    /// Whether only comments, layout, type hints or the version number differ.
    pub is_cosmetic: bool,
    old: String,
    new: String,
    /// The statements that the old hunk lacks, each with its line in the new one.
    added: Vec<(usize, String)>,
}

pub struct ChangedFile {
    pub path: PathBuf,
    pub is_new: bool,
    pub is_deleted: bool,
}

/// What the plan and the checks say, besides the conventions.
pub struct Clues<'a> {
    pub is_named_a_test: &'a dyn Fn(&Path) -> bool,
    /// The scripts that the checks start.
    pub scripts: &'a [PathBuf],
}

/// What a file is to hold in place of the head's version.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Replacement {
    AsAtBase,
    Text(String),
}

pub struct Split {
    files: Vec<Vec<Piece>>,
}

enum Piece {
    Same(String),
    Changed(ChangePart),
}

impl Split {
    /// `texts` gives a file's old and new text, or nothing if it is not to be split by hunk.
    pub fn of<E>(
        files: &[ChangedFile],
        clues: &Clues,
        texts: impl Fn(&Path) -> Result<Option<[String; 2]>, E>,
    ) -> Result<Self, E> {
        let by_name = |file: &ChangedFile| match (clues.is_named_a_test)(&file.path) {
            true => PartKind::Test,
            false => conventions::kind_of(&file.path),
        };
        let is_started = |file: &ChangedFile| clues.scripts.contains(&file.path);
        // A check may start the very program that was changed.
        let has_other_code =
            files.iter().any(|it| by_name(it) == PartKind::Code && !is_started(it));
        let split = |file: &ChangedFile| {
            let mut kind = by_name(file);
            if kind == PartKind::Code && is_started(file) {
                let runs_tests = |[old, _]: [String; 2]| conventions::starts_tests(&old);
                if has_other_code || texts(&file.path)?.is_some_and(runs_tests) {
                    kind = PartKind::Runner;
                }
            }
            if kind == PartKind::Test {
                let [old, new] = texts(&file.path)?.unwrap_or_default();
                return Ok(vec![Piece::Changed(ChangePart { old, new, ..file.part(kind) })]);
            }
            let is_mixed = kind == PartKind::Code || conventions::may_hold_runner(&file.path, kind);
            Ok(match is_mixed.then(|| texts(&file.path)).transpose()?.flatten() {
                Some([old, new]) if old != new => by_hunk(file, kind, &old, &new),
                _ => vec![Piece::Changed(file.part(kind))],
            })
        };
        Ok(Self { files: files.iter().map(split).collect::<Result<_, E>>()? })
    }

    pub fn parts(&self) -> impl Iterator<Item = &ChangePart> {
        self.files.iter().flat_map(|pieces| parts_of(pieces))
    }

    pub fn has(&self, kind: PartKind) -> bool {
        self.parts().any(|part| part.kind == kind)
    }

    /// The files that differ from the head once the `chosen` parts are undone.
    pub fn undo(&self, chosen: impl Fn(&ChangePart) -> bool) -> Vec<(PathBuf, Replacement)> {
        let undone = |pieces: &Vec<Piece>| {
            let path = parts_of(pieces).find(|part| chosen(part))?.path.clone();
            if parts_of(pieces).all(&chosen) {
                return Some((path, Replacement::AsAtBase));
            }
            let text = pieces.iter().map(|piece| match piece {
                Piece::Same(text) => text.as_str(),
                Piece::Changed(part) if chosen(part) => &part.old,
                Piece::Changed(part) => &part.new,
            });
            Some((path, Replacement::Text(text.collect())))
        };
        self.files.iter().filter_map(undone).collect()
    }
}

/// For the fuzzer and the property tests: reads a change to one file in every way there is.
pub fn read_change(path: &str, old: &str, new: &str) {
    let file = ChangedFile { path: path.into(), is_new: false, is_deleted: false };
    let clues = Clues { is_named_a_test: &|_| false, scripts: &[] };
    let texts = |_: &Path| Ok::<_, Infallible>(Some([old, new].map(str::to_owned)));
    let Ok(split) = Split::of(&[file], &clues, texts);
    let edits = split.test_edits(|_| true);
    let anywhere = faults_in_files(&[(path.into(), new.to_owned())], &edits.lost_names);
    let faults = [split.faults(|_| true), anywhere, edits.alterations()].into_iter().flatten();
    for fault in faults {
        split.plant(&fault, |part| part.kind == PartKind::Test);
    }
}

impl ChangePart {
    /// The hunk as a diff. Empty for a whole file of code.
    pub fn patch(&self) -> String {
        let diff = TextDiff::from_lines(&self.old, &self.new);
        diff.iter_all_changes().map(|line| format!("{}{line}", line.tag())).collect()
    }
}

impl ChangedFile {
    fn part(&self, kind: PartKind) -> ChangePart {
        ChangePart {
            path: self.path.clone(),
            kind,
            lines: None,
            is_in_new_file: self.is_new,
            is_in_deleted_file: self.is_deleted,
            is_cosmetic: false,
            added: Vec::new(),
            old: String::new(),
            new: String::new(),
        }
    }
}

fn parts_of(pieces: &[Piece]) -> impl Iterator<Item = &ChangePart> {
    pieces.iter().filter_map(|piece| match piece {
        Piece::Changed(part) => Some(part),
        Piece::Same(_) => None,
    })
}

/// Tests that share the file come last, as one piece.
fn by_hunk(file: &ChangedFile, kind: PartKind, old: &str, new: &str) -> Vec<Piece> {
    let [old, new] = [old, new].map(|text| sections::Lines::of(&file.path, text));
    let [old_code, new_code] = [&old, &new].map(|it| statements::Reading::of(&file.path, &it.code));
    let (mut pieces, mut done) = (Vec::new(), 0);
    let operations = similar::capture_diff_slices(similar::Algorithm::Myers, &old.code, &new.code);
    // The marks of a comment or a string can bring lines to life that were not edited.
    let moves_code = operations.iter().filter(|it| it.tag() == similar::DiffTag::Equal).any(|it| {
        let (was, is) =
            (&old_code.statements[it.old_range()], &new_code.statements[it.new_range()]);
        was.iter().zip(is).any(|(was, is)| was.is_empty() != is.is_empty())
    });
    for group in similar::group_diff_ops(operations, CONTEXT) {
        let changed = group.iter().filter(|it| it.tag() != similar::DiffTag::Equal);
        let changed: Vec<_> = changed.collect();
        let (Some(first), Some(last)) = (changed.first(), changed.last()) else { continue };
        let before = first.old_range().start..last.old_range().end;
        let after = first.new_range().start..last.new_range().end;
        let edited =
            changed.iter().flat_map(|it| [&old.code[it.old_range()], &new.code[it.new_range()]]);
        let edited: Vec<&str> = edited.flatten().copied().collect();
        let above = &old.code[..before.start];
        let (was, is) = (&old_code.statements[before.clone()], &new_code.statements[after.clone()]);
        let are_comments = changed.iter().all(|it| {
            old_code.has_only_comments(it.old_range()) && new_code.has_only_comments(it.new_range())
        });
        let is_cosmetic = old_code.meaning(&before) == new_code.meaning(&after) && !moves_code;
        let are_comments = are_comments && is_cosmetic;
        let known: HashSet<_> = was.iter().map(|it| it.trim_start()).chain([""]).collect();
        let added = is.iter().enumerate().filter(|(_, it)| !known.contains(it.trim_start()));
        pieces.push(Piece::Same(new.code[done..after.start].concat()));
        pieces.push(Piece::Changed(ChangePart {
            lines: Some(new.numbers_of(&after)),
            is_cosmetic,
            added: added.map(|(line, code)| (line, (*code).to_owned())).collect(),
            old: old.code[before].concat(),
            new: new.code[after.clone()].concat(),
            ..file.part(sections::kind_of_hunk((&file.path, kind), above, &edited, are_comments))
        }));
        done = after.end;
    }
    pieces.push(Piece::Same(new.code[done..].concat()));
    pieces.push(match old.tests == new.tests {
        true => Piece::Same(new.tests),
        false => Piece::Changed(ChangePart {
            old: old.tests,
            new: new.tests,
            ..file.part(PartKind::Test)
        }),
    });
    if parts_of(&pieces).next().is_none() {
        return vec![Piece::Changed(file.part(PartKind::Prose))];
    }
    pieces
}
