//! Reads the user's own secrets, so that they can be masked, and the text that may give one away.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use fs_err as fs;
use itertools::Itertools;
use regex::Regex;

use super::Workspace;
use crate::config::McpSettings;
use crate::error::Result;
use crate::model::gate::Commit;
use crate::model::id::ObjectId;
use crate::model::task::Task;
use crate::model::text::one_line;
use crate::model::text::secret::OwnSecrets;
use crate::model::verdict::leak::{Leak, added_text, first_secret};
use crate::sys::git::{ChangedEntry, Git};
use crate::worktree::{INSTALLED, included};

/// A larger file is data or a program, and no list of settings.
const LARGEST_FILE: u64 = 256 << 10;
/// Of an included folder with very many files, those nearest the top are read.
const MOST_FILES: usize = 500;

impl Workspace {
    /// Each file that differs between two commits or trees, with the lines that `to` adds.
    pub fn additions(&self, from: &ObjectId, to: &ObjectId) -> Result<Vec<(ChangedEntry, String)>> {
        let entries = self.repo.trees().changed_entries(from, to)?;
        let text = |tree, entry: &ChangedEntry| -> Result<String> {
            let bytes = self.repo.trees().file_at(tree, &entry.path.to_string_lossy())?;
            Ok(String::from_utf8_lossy(&bytes.unwrap_or_default()).into_owned())
        };
        // A line that only moves to another file is nothing new.
        let before: Vec<String> = entries.iter().map(|entry| text(from, entry)).try_collect()?;
        let old: HashSet<&str> = before.iter().flat_map(|it| it.lines()).map(str::trim).collect();
        let added = |entry| text(to, &entry).map(|text| (entry, added_text(&text, &old)));
        entries.into_iter().map(added).collect()
    }

    /// The likely secrets that `to` adds, in the files for which `tasks` have no waiver.
    pub fn leaks(&self, tasks: &[Task], from: &ObjectId, to: &ObjectId) -> Result<Vec<Leak>> {
        let leaks = self.additions(from, to)?.into_iter().filter_map(|(entry, added)| {
            let (line, cause) = first_secret(&added)?;
            Some(Leak { path: entry.path.to_string_lossy().into_owned(), line, cause })
        });
        let is_waived =
            |leak: &Leak| tasks.iter().any(|task| task.delivery().is_check_waived(&leak.label()));
        Ok(leaks.filter(|leak| !is_waived(leak)).collect())
    }

    /// A sentence for each likely secret that `commit` itself adds, to a file or in its message.
    pub fn secrets_in(&self, tasks: &[Task], commit: &Commit) -> Result<Vec<String>> {
        // What a merge itself adds is new to each parent. From the last, it differs the least.
        let mut parents = commit.parents.iter().rev();
        let last = parents.next().cloned().map_or_else(|| self.repo.trees().empty(), Ok)?;
        let mut found = self.leaks(tasks, &last, &commit.id)?;
        while let Some(parent) = parents.next().filter(|_| !found.is_empty()) {
            let again = self.leaks(tasks, parent, &commit.id)?.into_iter();
            found = again.filter(|leak| found.iter().any(|it| it.path == leak.path)).collect();
        }
        let in_files =
            found.into_iter().map(|it| (it.cause, format!("at {}:{}", it.path, it.line)));
        let in_message =
            first_secret(&commit.message).map(|it| (it.1, "in its message".to_owned()));
        let told = |(cause, place): (String, String)| {
            format!("{} seems to add a secret ({cause}) {}", commit.id.short(), one_line(&place))
        };
        Ok(in_files.chain(in_message).map(told).collect())
    }
}

pub(super) fn read<'a>(
    checkout: Option<&Path>,
    servers: impl Iterator<Item = &'a McpSettings>,
) -> OwnSecrets {
    let mut own = OwnSecrets::default();
    for (name, value) in std::env::vars_os() {
        own.add_variable(&name.to_string_lossy(), &value.to_string_lossy());
    }
    for McpSettings { command, env } in servers {
        for (name, value) in env {
            own.add_variable(name, value);
            own.add_file("", &format!("{name}={value}"));
        }
        let texts = env.iter().map(|(_, value)| value).chain([command]);
        for (name, value) in texts.flat_map(|text| request_fields(text)) {
            let Some(variable) = value.strip_prefix('$') else {
                own.add_variable(name, value);
                continue;
            };
            let variable = variable.trim_matches(['{', '}']);
            let set = env.iter().rfind(|(name, _)| name.as_str() == variable);
            let value =
                set.map(|(_, value)| value.clone()).or_else(|| std::env::var(variable).ok());
            own.add_variable(name, &value.unwrap_or_default());
        }
        // As in `TOKEN=x server --password=y --key z postgres://ann:w@host`.
        let words = shlex::split(command).unwrap_or_default();
        for (before, word) in [&String::new()].into_iter().chain(&words).tuple_windows() {
            own.add_variable(
                if before.starts_with('-') && !word.starts_with('-') { before } else { "" },
                word,
            );
            word.split_once('=').iter().for_each(|(name, value)| own.add_variable(name, value));
        }
    }
    let Some(checkout) = checkout else { return own };
    for file in settings_files(checkout) {
        if let Some(bytes) = fs::read(&file).ok().filter(|bytes| !bytes.contains(&0)) {
            let text = String::from_utf8_lossy(&bytes);
            own.add_file(&file.file_name().unwrap_or_default().to_string_lossy(), &text);
        }
    }
    // What the project's tracked files say is no secret. Git fails when it finds none of them.
    let guessable = own.guessable().join("\n");
    if !guessable.is_empty() {
        let search = Git::at(checkout).input(guessable).args(["grep", "-IFoh", "-f-"]);
        let search = search.args(["--no-color", "--no-line-number", "--no-column"]);
        search.text().unwrap_or_default().lines().for_each(|value| own.forget(value));
    }
    own
}

/// The names and values of HTTP headers and query parameters, as in `X-Api-Key: x` and `?token=x`.
fn request_fields(text: &str) -> impl Iterator<Item = (&str, &str)> {
    static NAME: LazyLock<Regex> = LazyLock::new(|| {
        let pattern = r#"[A-Za-z0-9_-]+\\?["']?:(?: *\\?["']?(?:Basic|[Tt]oken) )?|[?&][A-Za-z0-9_-]+=|[Bb]earer "#;
        Regex::new(pattern).expect("the pattern is valid")
    });
    NAME.find_iter(text).map(move |found| {
        let (name, lower) = (found.as_str(), found.as_str().to_ascii_lowercase());
        let is_login = lower.contains("authorization") || lower == "bearer ";
        let name = name.trim_matches(|it: char| !it.is_ascii_alphanumeric());
        let rest = text[found.end()..].trim_start_matches([' ', '\\', '"', '\'']);
        let mut words = rest.split([' ', '\n', '\\', '"', '\'', ',', ';', '&']);
        let value = words.find(|word| !word.eq_ignore_ascii_case("bearer"));
        (if is_login { "token" } else { name }, value.unwrap_or_default())
    })
}

/// Where they cannot be listed, no worktree gets them either.
fn settings_files(checkout: &Path) -> impl Iterator<Item = PathBuf> {
    let is_installed =
        |path: &PathBuf| path.iter().any(|part| INSTALLED.iter().any(|it| part == *it));
    let is_small = |path: &PathBuf| {
        fs::metadata(path).is_ok_and(|file| file.is_file() && file.len() <= LARGEST_FILE)
    };
    let included = included(checkout).unwrap_or_default().into_iter();
    included
        .filter(|path| !is_installed(path))
        .sorted_by_key(|path| path.components().count())
        .map(|path| checkout.join(path))
        .filter(is_small)
        .take(MOST_FILES)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_header_or_a_parameter_is_read_however_it_is_passed() {
        for (command, name) in [
            (r#"bridge --header "Authorization: Bearer lily-7""#, "token"),
            ("bridge -H 'authorization:Basic lily-7' -v", "token"),
            ("bridge --header=X-Api-Key:lily-7", "X-Api-Key"),
            (r#"bridge --headers '{"X-Api-Key": "lily-7"}'"#, "X-Api-Key"),
            ("bridge 'https://db.test/?a=1&api_key=lily-7&b=2'", "api_key"),
        ] {
            assert!(request_fields(command).contains(&(name, "lily-7")), "{command}");
        }
    }
}
