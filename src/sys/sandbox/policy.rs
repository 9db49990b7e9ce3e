//! The rules for one confined command.

use std::ffi::{CString, OsStr};
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::GitPin;

/// A rule for a folder holds for all that is in it. Paths are absolute and lead through no link.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Policy {
    /// All that is in these can also be read, and their sockets can be used.
    #[serde(with = "any_paths")]
    pub writable: Vec<PathBuf>,
    /// Writable too, but other programs keep sockets there, which stay out of reach.
    #[serde(with = "any_paths")]
    pub shared: Vec<PathBuf>,
    /// All else can be read.
    #[serde(with = "any_paths")]
    pub hidden: Vec<PathBuf>,
    /// Exceptions to `hidden`. The rule that is nearer to a file decides, and in a tie this one.
    #[serde(with = "any_paths")]
    pub readable: Vec<PathBuf>,
    /// Variables that are taken out of the environment.
    pub withheld: Vec<String>,
    pub variables: Vec<(String, String)>,
    pub network: Network,
    pub pins: Vec<GitPin>,
    /// Where the policy is saved for the child. No confined command can write there.
    #[serde(skip)]
    pub folder: PathBuf,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Network {
    #[default]
    Open,
    /// Closed, but for these ports.
    Only(Range<u16>),
}

impl Policy {
    /// Does nothing for a path that does not exist.
    pub fn allow_write(&mut self, path: impl AsRef<Path>) {
        self.writable.extend(path.as_ref().canonicalize());
    }

    pub fn allow_read(&mut self, path: impl AsRef<Path>) {
        self.readable.extend(path.as_ref().canonicalize());
    }

    pub fn hide(&mut self, path: impl AsRef<Path>) {
        // Most do not exist, which one system call can tell.
        if path.as_ref().exists() {
            self.hidden.extend(path.as_ref().canonicalize());
        }
    }

    /// Takes back the right to write in `folder`, as for a role that only reads.
    pub fn make_read_only(&mut self, folder: &Path) {
        let Ok(folder) = folder.canonicalize() else { return };
        self.writable.retain(|path| *path != folder);
        self.readable.push(folder);
    }

    /// Lets the variable through as it is.
    pub fn pass(&mut self, name: &str) {
        self.withheld.retain(|withheld| withheld != name);
        self.variables.retain(|(set, _)| set != name);
    }

    /// Stops withholding the variables that fit one of these names, which may end in `*`.
    pub fn pass_matching(&mut self, patterns: &str) {
        self.withheld.retain(|name| !self::matches(patterns, name));
    }

    pub fn set(&mut self, name: &str, value: impl AsRef<Path>) {
        self.pass(name);
        self.variables.push((name.to_owned(), value.as_ref().display().to_string()));
    }

    pub fn may_write(&self, path: &Path) -> bool {
        self.writable.iter().chain(&self.shared).any(|rule| path.starts_with(rule))
    }

    pub fn may_read(&self, path: &Path) -> bool {
        let nearest = |rules: &[PathBuf]| {
            let above = rules.iter().filter(|rule| path.starts_with(rule));
            above.map(|rule| rule.as_os_str().len()).max()
        };
        self.may_write(path) || nearest(&self.readable) >= nearest(&self.hidden)
    }
}

/// JSON's strings cannot hold a path that is not UTF-8, so that is a list of bytes.
mod any_paths {
    use super::*;

    #[derive(Serialize)]
    #[serde(untagged)]
    enum Spelling<'a> {
        Text(&'a str),
        Bytes(&'a [u8]),
    }

    pub fn serialize<S: Serializer>(paths: &[PathBuf], to: S) -> Result<S::Ok, S::Error> {
        to.collect_seq(paths.iter().map(|path| {
            path.to_str().map_or(Spelling::Bytes(path.as_os_str().as_bytes()), Spelling::Text)
        }))
    }

    /// A `CString` is read from either spelling.
    pub fn deserialize<'de, D: Deserializer<'de>>(from: D) -> Result<Vec<PathBuf>, D::Error> {
        let paths = Vec::<CString>::deserialize(from)?;
        Ok(paths.iter().map(|path| OsStr::from_bytes(path.as_bytes()).into()).collect())
    }
}

/// Each pattern is a name, or the start of names and a `*`. Case does not count.
pub fn matches(patterns: &str, name: &str) -> bool {
    let name = name.to_uppercase();
    patterns.to_uppercase().split_whitespace().any(|pattern| match pattern.strip_suffix('*') {
        Some(start) => name.starts_with(start),
        None => name == pattern,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_reaches_the_supervisor_whether_or_not_it_is_text() {
        let hidden = ["/한 \"글\"".as_bytes(), b"/caf\xe9"].map(OsStr::from_bytes);
        let policy = Policy { hidden: hidden.map(PathBuf::from).into(), ..Policy::default() };
        let saved = serde_json::to_vec(&policy).unwrap();
        assert_eq!(serde_json::from_slice::<Policy>(&saved).unwrap(), policy);
    }

    #[test]
    fn the_nearest_rule_decides_what_can_be_read() {
        let paths = |text: &str| text.split(' ').map(PathBuf::from).collect();
        let policy = Policy {
            writable: paths("/repo/tree"),
            hidden: paths("/repo /repo/.venv/key /both"),
            readable: paths("/repo/.venv /both"),
            ..Policy::default()
        };
        for path in ["/etc/hosts", "/repository", "/repo/.venv/bin", "/repo/tree/a", "/both/a"] {
            assert!(policy.may_read(Path::new(path)), "{path}");
        }
        for path in ["/repo/src/a", "/repo/.venv/key"] {
            assert!(!policy.may_read(Path::new(path)), "{path}");
        }
    }
}
