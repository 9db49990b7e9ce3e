//! Notices a change to what makes git run programs: its hook files and its config.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::domain::error::Result;
use crate::domain::id::Digest;
use crate::git::Repo;

/// Sections that git, its helpers and editors write in the course of ordinary work.
const EVERYDAY_SECTIONS: [&str; 6] = ["branch", "submodule", "gui", "maintenance", "index", "gitg"];
const EVERYDAY_KEYS: [&str; 6] = [
    "core.repositoryformatversion",
    "core.sparsecheckout",
    "core.sparsecheckoutcone",
    "extensions.relativeworktrees",
    "extensions.worktreeconfig",
    "lfs.repositoryformatversion",
];

/// A digest for each hook file and setting. It holds no value, since one may be a secret.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Guard(BTreeMap<String, Digest>);

/// What one piece of work changed: for each name, its digest before and after.
#[derive(Serialize, Deserialize)]
pub(super) struct Shift(BTreeMap<String, [Option<Digest>; 2]>);

pub fn fingerprint(repo: &Repo) -> Result<Guard> {
    let listing = repo.git().args(["config", "-z", "--list"]).looking().text()?;
    let mut settings = BTreeMap::<&str, Vec<&str>>::new();
    for setting in listing.split_terminator('\0') {
        let (key, value) = setting.split_once('\n').unwrap_or((setting, "true"));
        if !is_everyday(key, value) {
            settings.entry(key).or_default().push(value);
        }
    }
    let digests = settings.iter().map(|(key, all)| (setting_name(key), Digest::of_value(all)));
    let mut guard = Guard(digests.collect());
    guard.add(&repo.common_dir().join("hooks"), 2);
    guard.add(&repo.common_dir().join("info/attributes"), 0);
    if settings.contains_key("core.hookspath") {
        let hooks = ["rev-parse", "--path-format=absolute", "--git-path", "hooks"];
        guard.add(&repo.git().args(hooks).looking().path()?, 1);
    }
    Ok(guard)
}

impl Guard {
    /// A line for each file or setting that differs.
    pub fn changes_since(&self, earlier: &Guard) -> Vec<String> {
        let names: BTreeSet<&String> = self.0.keys().chain(earlier.0.keys()).collect();
        let describe = |name: &String| match (earlier.0.get(name), self.0.get(name)) {
            (None, _) => Some(format!("{name} was added")),
            (_, None) => Some(format!("{name} was removed")),
            (before, after) => (before != after).then(|| format!("{name} was changed")),
        };
        names.into_iter().filter_map(describe).collect()
    }

    pub(super) fn shift_from(&self, earlier: &Guard) -> Option<Shift> {
        let names = self.0.keys().chain(earlier.0.keys());
        let both =
            names.map(|name| (name.clone(), [earlier, self].map(|it| it.0.get(name).cloned())));
        let changed: BTreeMap<_, _> = both.filter(|(_, [from, to])| from != to).collect();
        (!changed.is_empty()).then_some(Shift(changed))
    }

    /// Follows each shift that starts from a state known here. Any other may have carried a
    /// worker's change on, as when a planted hook is moved aside.
    pub(super) fn after(&self, shifts: impl Iterator<Item = Shift>) -> Guard {
        // Pieces of work overlap, so one may start from an earlier state than the last.
        let mut states = vec![self.clone()];
        for Shift(changes) in shifts {
            let is_known =
                |name, from: Option<&Digest>| states.iter().any(|it| it.0.get(name) == from);
            if !changes.iter().all(|(name, [from, _])| is_known(name, from.as_ref())) {
                continue;
            }
            let mut next = states[states.len() - 1].clone();
            next.0.retain(|name, _| !changes.contains_key(name));
            next.0.extend(changes.into_iter().filter_map(|(name, [_, to])| Some((name, to?))));
            states.push(next);
        }
        states.swap_remove(states.len() - 1)
    }

    /// A line for each change from `before` to `after` that is not undone in `self`.
    pub fn still_has(&self, before: &Guard, after: &Guard) -> Vec<String> {
        let is_file = |name: &String| name.starts_with('/');
        let changed = |name: &String| before.0.get(name) != after.0.get(name);
        // Mending the tool's hooks moves a foreign one aside, from where it still runs.
        let planted = |digest: &Digest| {
            after.0.iter().any(|(name, it)| it == digest && is_file(name))
                && before.0.values().all(|it| it != digest)
        };
        let mut lasting = before.clone();
        lasting.0.retain(|name, _| !changed(name));
        let kept = self.0.iter().filter(|(name, digest)| changed(name) || planted(digest));
        lasting.0.extend(kept.map(|(name, digest)| (name.clone(), digest.clone())));
        lasting.changes_since(before)
    }

    #[must_use]
    pub fn with_files(mut self, files: &[PathBuf]) -> Self {
        files.iter().for_each(|path| self.add(path, 0));
        self
    }

    /// An empty file runs nothing, and sandboxes leave some behind.
    fn add(&mut self, path: &Path, depth: usize) {
        let Ok(metadata) = path.metadata() else { return };
        if metadata.is_dir() && depth > 0 {
            for entry in fs::read_dir(path).into_iter().flatten().flatten() {
                self.add(&entry.path(), depth - 1);
            }
        } else if metadata.is_file()
            && metadata.len() > 0
            && path.extension().is_none_or(|end| end != "sample")
        {
            let mut content = fs::read(path).unwrap_or_default();
            content.push(u8::from(metadata.mode() & 0o100 != 0));
            self.0.insert(path.display().to_string(), Digest::of(content));
        }
    }
}

/// A key may hold a URL with a password, which is left out.
fn setting_name(key: &str) -> String {
    match key.split_once("://").zip(key.rsplit_once('@')) {
        Some(((scheme, _), (_, host))) => format!("git config {scheme}://{host}"),
        None => format!("git config {key}"),
    }
}

fn is_everyday(key: &str, value: &str) -> bool {
    let section = key.split('.').next().unwrap_or_default();
    match (section, key.rsplit('.').next().unwrap_or_default()) {
        ("submodule", "update") => !value.starts_with('!'),
        (
            "remote",
            "fetch" | "gh-resolved" | "glab-resolved" | "promisor" | "partialclonefilter",
        )
        | ("lfs", "access" | "locksverify") => true,
        _ => EVERYDAY_SECTIONS.contains(&section) || EVERYDAY_KEYS.contains(&key),
    }
}
