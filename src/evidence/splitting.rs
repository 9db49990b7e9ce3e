//! Reads a change from git, for it to be split into tests, code and prose.

use std::path::Path;

use itertools::Itertools;

use super::change::Change;
use crate::error::Result;
use crate::model::id::ObjectId;
use crate::model::scope::Scope;
use crate::model::verdict::split::{ChangedFile, Clues, PartKind, Split, scripts_run_by};
use crate::model::verdict::test_change;
use crate::model::verdict::test_change::TestChange;
use crate::sys::git::Repo;

/// A larger file is generated, and is undone whole.
const MAX_SPLIT_BYTES: usize = 1 << 20;
/// Files at the root whose commands a check such as `make test` or `npm test` runs.
const RUNNERS: [&str; 5] = ["Makefile", "makefile", "justfile", "package.json", "tox.ini"];
/// Git's mode of a file has these bits, and that of a link or a submodule has more.
const REGULAR: std::ops::RangeInclusive<u32> = 0o100000..=0o100777;

pub fn split(repo: &Repo, change: &Change) -> Result<Split> {
    let entries = repo.trees().changed_entries(&change.base, &change.head)?;
    let files = entries.iter().map(|entry| ChangedFile {
        path: entry.path.clone(),
        is_new: entry.modes[0] == 0,
        is_deleted: entry.modes[1] == 0,
    });
    let regressions = || change.stages().flat_map(|(_, stage)| &stage.regression);
    let named = regressions().flat_map(|test| &test.files).chain(&change.plan.tests);
    let named = Scope::filter(named)?;
    let mut shell = change.stages().flat_map(|(_, stage)| stage.checks.clone()).collect_vec();
    shell.extend(regressions().map(|test| test.command.clone()));
    shell.extend(change.terms.commands.checks.iter().map(|check| check.command.clone()));
    for runner in RUNNERS {
        let text = repo.trees().file_at(&change.base, runner)?.unwrap_or_default();
        shell.push(String::from_utf8_lossy(&text).into_owned());
    }
    let scripts = shell.iter().flat_map(|text| scripts_run_by(text)).collect_vec();
    let texts = |path: &Path| {
        let entry = entries.iter().find(|entry| entry.path == path);
        if !entry.is_some_and(|it| it.modes.iter().all(|it| *it == 0 || REGULAR.contains(it))) {
            return Ok(None);
        }
        let text = |commit| text_at(repo, commit, path);
        Ok(text(&change.base)?.zip(text(&change.head)?).map(Into::into))
    };
    // Rust tests share a file with the code, and are found there.
    let is_named_a_test =
        |path: &Path| named.contains(path) && path.extension().is_none_or(|end| end != "rs");
    Split::of(
        &files.collect_vec(),
        &Clues { is_named_a_test: &is_named_a_test, scripts: &scripts },
        texts,
    )
}

/// Empty if the file is not there, and nothing if it is too large or not text.
pub fn text_at(repo: &Repo, commit: &ObjectId, path: &Path) -> Result<Option<String>> {
    let bytes = repo.trees().file_at(commit, &path.to_string_lossy())?.unwrap_or_default();
    Ok(String::from_utf8(bytes).ok().filter(|text| text.len() <= MAX_SPLIT_BYTES))
}

/// The existing tests that are changed, and those that are deleted without the plan's word.
pub fn test_changes(repo: &Repo, change: &Change, split: &Split) -> Result<Vec<TestChange>> {
    let old = split
        .parts()
        .filter(|it| matches!(it.kind, PartKind::Test | PartKind::Runner) && !it.is_in_new_file);
    let old = old.unique_by(|part| &part.path).collect_vec();
    let mut deleted = match old.iter().any(|part| part.is_in_deleted_file) {
        true => repo.trees().deleted_paths(&change.base, &change.head)?,
        false => Vec::new(),
    };
    let meant_to_change = Scope::filter(&change.plan.changing_tests)?;
    deleted.retain(|path| !meant_to_change.contains(path));
    let changes = old.into_iter().map(|part| TestChange {
        path: part.path.to_string_lossy().into_owned(),
        kind: match part.kind == PartKind::Test && deleted.contains(&part.path) {
            true => test_change::Kind::Deleted,
            false => test_change::Kind::Changed,
        },
        name: None,
    });
    Ok(changes.collect())
}
