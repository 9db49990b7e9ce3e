//! Git's config, as git itself reads it in one place.

use itertools::Itertools;

use super::Git;
use super::memo::remembered;
use crate::error::Result;

/// Every setting, with what the files include written out. Of two with one key, the later counts.
#[derive(Clone, Default)]
pub struct GitConfig(String);

/// It can hold credentials, so only its keys are shown.
impl std::fmt::Debug for GitConfig {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.debug_list().entries(self.settings().map(|it| it.key)).finish()
    }
}

pub struct Setting<'a> {
    /// Such as `global` or `local`.
    pub scope: &'a str,
    origin: &'a str,
    /// Its section and its name are in small letters.
    pub key: &'a str,
    /// A key with no `=` is `true`, as git reads it.
    pub value: &'a str,
    /// Whether it was written with `=`.
    pub has_value: bool,
}

impl Git {
    /// It is read again once a file that it came from has changed.
    pub fn config(self) -> Result<GitConfig> {
        let git = self.args(["config", "-z", "--list", "--show-scope", "--show-origin"]);
        let directory = git.directory().to_owned();
        let listing = remembered(git.identity(), &[], |sources| {
            let config = GitConfig(String::from_utf8_lossy(&git.bytes()?).into_owned());
            sources.extend(config.files().map(|file| directory.join(file)));
            Ok(config.0.into_bytes())
        })?;
        Ok(GitConfig(String::from_utf8_lossy(&listing).into_owned()))
    }

    /// Whether the user's config turns `key` on where this git runs.
    pub fn turns_on(self, key: &str) -> bool {
        self.config().is_ok_and(|config| config.turns_on(key))
    }
}

impl GitConfig {
    /// From the output of `git config -z --list`.
    #[cfg(test)]
    pub fn listed(listing: &str) -> Self {
        Self(
            listing.split_terminator('\0').map(|it| format!("local\0file:config\0{it}\0")).join(""),
        )
    }

    pub fn settings(&self) -> impl Iterator<Item = Setting<'_>> {
        self.0.split_terminator('\0').tuples().map(|(scope, origin, text): (_, _, &str)| {
            let (key, value) = text.split_once('\n').unwrap_or((text, "true"));
            Setting { scope, origin, key, value, has_value: text.contains('\n') }
        })
    }

    /// Those that a setting comes from. A relative path starts where git ran.
    pub fn files(&self) -> impl Iterator<Item = &str> {
        self.settings().filter_map(|it| it.origin.strip_prefix("file:")).unique()
    }

    pub fn get(&self, key: &str) -> Option<&str> {
        Some(self.all(key).last()?.value)
    }

    pub fn all(&self, key: &str) -> impl Iterator<Item = Setting<'_>> {
        let key = canonical_key(key);
        self.settings().filter(move |it| Some(it.key) == key.as_deref())
    }

    pub fn turns_on(&self, key: &str) -> bool {
        self.get(key).is_some_and(|value| git2::Config::parse_bool(value).unwrap_or(false))
    }
}

/// `key` as git lists it. Only a subsection keeps its capitals.
fn canonical_key(key: &str) -> Option<String> {
    let (section, rest) = key.split_once('.')?;
    let (subsection, name) = rest.split_at(rest.rfind('.').unwrap_or(0));
    Some(format!("{}.{subsection}{}", section.to_lowercase(), name.to_lowercase()))
}
