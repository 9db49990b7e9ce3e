//! Git's config, as git itself reads it in one place.

use std::env;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use itertools::Itertools;

use super::memo::remembered;
use super::{Checkout, Git};
use crate::error::Result;
use crate::model::id::Digest;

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
    /// It is read again once the branch, or a file that git would read, has come or changed.
    pub fn config(self) -> Result<GitConfig> {
        let git = self.args(["config", "-z", "--list", "--show-scope", "--show-origin"]);
        let directory = git.directory().to_owned();
        let listing = remembered(git.identity(), &git.usual_config_sources(), |sources| {
            let listing = git.bytes()?;
            sources.extend(named_files(&listing, &directory).unique());
            Ok(listing)
        })?;
        Ok(GitConfig(String::from_utf8_lossy(&listing).into_owned()))
    }

    /// The files that git looks for unasked, and `HEAD`, on which an include may depend.
    fn usual_config_sources(&self) -> Vec<PathBuf> {
        let found = || Some(Checkout::at(self.directory()).admin_dir).filter(|it| it.is_dir());
        let git_dir = self.variable("GIT_DIR").map(PathBuf::from).or_else(found);
        let git_dir = git_dir.unwrap_or(self.directory().to_owned());
        let home = env::home_dir().unwrap_or_default();
        vec![
            git_dir.join("HEAD"),
            git_dir.join("config.worktree"),
            path_in("GIT_CONFIG_GLOBAL").unwrap_or(home.join(".gitconfig")),
            users_git_folder().join("config"),
            path_in("GIT_CONFIG_SYSTEM").unwrap_or("/etc/gitconfig".into()),
        ]
    }

    /// `Name <email>`, as git would put it on a commit.
    pub fn author(git: impl Fn() -> Self) -> Option<String> {
        let config = git().config().unwrap_or_default();
        let given = |field: &str| {
            let set = |section| Some(config.get(&format!("{section}.{field}"))?.to_owned());
            let variable = env::var_os(format!("GIT_AUTHOR_{}", field.to_uppercase()));
            let variable = variable.map(|it| it.to_string_lossy().into_owned());
            variable.or_else(|| set("author")).or_else(|| set("user")).filter(|it| is_plain(it))
        };
        if let Some((name, email)) = given("name").zip(given("email")) {
            return Some(format!("{name} <{email}>"));
        }
        let with_time = git().args(["var", "GIT_AUTHOR_IDENT"]).text().ok()?;
        Some(with_time[..=with_time.rfind('>')?].to_owned())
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

    pub(super) fn version(&self) -> Digest {
        Digest::of(&self.0)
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

/// Where git looks for the user's `config` and `attributes`, as in `~/.config/git`.
pub fn users_git_folder() -> PathBuf {
    let usual = || env::home_dir().unwrap_or_default().join(".config");
    path_in("XDG_CONFIG_HOME").unwrap_or_else(usual).join("git")
}

fn path_in(variable: &str) -> Option<PathBuf> {
    env::var_os(variable).filter(|it| !it.is_empty()).map(PathBuf::from)
}

/// Whether git takes a name or an address as it is. It drops some punctuation from others.
fn is_plain(text: &str) -> bool {
    text.starts_with(char::is_alphanumeric)
        && text.ends_with(char::is_alphanumeric)
        && !text.contains(['<', '>', '\n'])
}

/// The files that the settings of `listing` come from, and those that they include, present or not.
fn named_files(listing: &[u8], directory: &Path) -> impl Iterator<Item = PathBuf> {
    let path = |bytes| Path::new(OsStr::from_bytes(bytes));
    listing.split(|&byte| byte == 0).tuples().flat_map(move |(_, origin, text): (_, _, &[u8])| {
        let file = origin.strip_prefix(b"file:").map(|file| directory.join(path(file)));
        let setting = text.splitn(2, |&byte| byte == b'\n').next_tuple();
        let include = setting.filter(|(key, _)| key.starts_with(b"include"));
        let beside = file.as_deref().and_then(Path::parent).unwrap_or(directory);
        let included = include.map(|(_, value)| beside.join(expanded(path(value))));
        [file, included].into_iter().flatten()
    })
}

/// `path` as git reads it in an include. Git is asked only about `~user` and `%(prefix)`.
fn expanded(path: &Path) -> PathBuf {
    if let Some((home, rest)) = env::home_dir().zip(path.strip_prefix("~").ok()) {
        return home.join(rest);
    }
    let is_special = matches!(path.as_os_str().as_bytes(), [b'~' | b'%', ..]);
    let query = ["config", "--file=/dev/null", "--type=path", "--default"];
    let ask = || Git::at(Path::new("/")).args(query).arg(path).arg("any.key").path().ok();
    is_special.then(ask).flatten().unwrap_or(path.to_owned())
}

/// `key` as git lists it. Only a subsection keeps its capitals.
fn canonical_key(key: &str) -> Option<String> {
    let (section, rest) = key.split_once('.')?;
    let (subsection, name) = rest.split_at(rest.rfind('.').unwrap_or(0));
    Some(format!("{}.{subsection}{}", section.to_lowercase(), name.to_lowercase()))
}

#[cfg(test)]
mod tests {
    use fs_err as fs;

    use super::*;

    /// Git in a new repository, whose own config ends with `text`.
    fn repository(text: &str) -> (tempfile::TempDir, impl Fn() -> Git) {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().to_owned();
        let git = move || Git::at(&path);
        git().args(["init", "-q", "-b", "main", "--template="]).run().unwrap();
        let config = folder.path().join(".git/config");
        fs::write(&config, fs::read_to_string(&config).unwrap() + text).unwrap();
        (folder, git)
    }

    #[test]
    fn it_is_read_again_when_an_included_file_appears_or_the_branch_changes() {
        let (folder, git) = repository(
            "[include]\npath = ../later/../.git/first\n[includeIf \"onbranch:topic\"]\npath = second\n",
        );
        for name in ["first", "second"] {
            let file = folder.path().join(".git").join(name);
            fs::write(file, format!("[some]\nkey = {name}\n")).unwrap();
        }
        let value = || git().config().unwrap().get("some.key").map(str::to_owned);
        assert_eq!(value(), None);
        fs::create_dir(folder.path().join("later")).unwrap();
        assert_eq!(value().as_deref(), Some("first"));
        git().args(["symbolic-ref", "HEAD", "refs/heads/topic"]).run().unwrap();
        assert_eq!(value().as_deref(), Some("second"));
    }

    #[test]
    fn an_include_may_start_at_the_home_folder_or_where_git_is_installed() {
        assert_eq!(expanded(Path::new("~/a")), env::home_dir().unwrap().join("a"));
        let installed = expanded(Path::new("%(prefix)/etc/a"));
        assert!(installed.is_absolute() && installed.ends_with("etc/a"), "{installed:?}");
        assert_eq!(expanded(Path::new("%odd/a")), Path::new("%odd/a"));
    }

    #[test]
    fn the_author_is_the_one_that_git_names() {
        for settings in [
            "[user]\nname = 김 Ann O'Neil\nemail = a+b@example.com",
            "[author]\nname = Bea\n[user]\nname = Ann\nemail = a@example.com",
            "[author]\nname =\nemail = b@example.com\n[user]\nname = Ann",
            "[user]\nname = \" 'Ann' <x>, Jr.\"\nemail = <a@example.com>",
        ] {
            let (_folder, git) = repository(settings);
            let with_time = git().args(["var", "GIT_AUTHOR_IDENT"]).text().unwrap();
            let author = Git::author(git).unwrap();
            assert!(with_time.starts_with(&format!("{author} ")), "{with_time}: {author}");
        }
    }
}
