//! Names of things: tasks, git objects and digests. Each is validated when it is made.

pub(crate) mod refs;

use std::fmt::{self, Display};
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use sha2::{Digest as _, Sha256};
use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

use crate::error::{Error, Explain, Result, bad_input};

pub const DEFAULT_GROUP: &str = "general";

/// A name's part becomes a file name, with room left for a suffix.
const MAX_PART_BYTES: usize = 120;

macro_rules! string_type {
    ($name:ident) => {
        impl $name {
            pub fn as_str(&self) -> &str {
                &self.0
            }
        }

        impl Display for $name {
            fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
                formatter.pad(&self.0)
            }
        }

        impl TryFrom<String> for $name {
            type Error = Error;

            fn try_from(text: String) -> Result<Self> {
                text.parse()
            }
        }
    };
}

/// `<group>/<id>`, folded so that letter case and Unicode form make no difference.
/// It is safe in a ref name, a path and a shell command.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct TaskName(String);
string_type!(TaskName);

impl TaskName {
    pub fn group(&self) -> &str {
        self.parts().0
    }

    /// As people write it: without the default group.
    pub fn short(&self) -> &str {
        if self.group() == DEFAULT_GROUP { self.id() } else { self.as_str() }
    }

    pub fn id(&self) -> &str {
        self.parts().1
    }

    pub fn key(&self, project: &str) -> String {
        format!("{project}:{}:{}", self.group(), self.id())
    }

    fn parts(&self) -> (&str, &str) {
        self.0.split_once('/').expect("a task name is made with one slash")
    }
}

/// Reads `<project>:<group>:<id>`, `<group>/<id>` or `<id>`.
impl FromStr for TaskName {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let (group, id) = match text.split(':').collect::<Vec<_>>()[..] {
            [_project, group, id] => (group, id),
            _ => text.split_once('/').unwrap_or((DEFAULT_GROUP, text)),
        };
        let (group, id) = (fold_name(group), fold_name(id));
        match name_fault(&group).or_else(|| name_fault(&id)) {
            None => Ok(Self(format!("{group}/{id}"))),
            Some(fault) => Err(bad_input!("{text:?} is not a task name: {fault}")
                .hint("write <id> or <group>/<id>, such as auth/timeout")),
        }
    }
}

/// The form in which names are compared.
pub fn fold_name(text: &str) -> String {
    // Every task's name is folded each time that the refs are listed.
    if text.is_ascii() {
        return text.to_ascii_lowercase();
    }
    caseless::default_case_fold_str(&text.nfkd().collect::<String>()).nfkc().collect()
}

fn name_fault(part: &str) -> Option<&'static str> {
    let allowed = |c: char| c.is_alphanumeric() || is_combining_mark(c) || "-_.".contains(c);
    if part.is_empty() {
        Some("a part is empty")
    } else if part.len() > MAX_PART_BYTES {
        Some("a part is longer than 120 bytes")
    } else if !part.chars().all(allowed) {
        Some("only letters, digits, `-`, `_` and `.` are allowed")
    } else if part.starts_with(['-', '.']) {
        Some("it starts with `-` or `.`")
    } else if part.contains("..") || part.ends_with('.') || part.ends_with(".lock") {
        Some("git allows no `..` in a name, and no `.` or `.lock` at its end")
    } else {
        None
    }
}

/// The id of a git commit, tree or blob: SHA-1 or SHA-256, in full.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct ObjectId(String);
string_type!(ObjectId);

impl ObjectId {
    pub fn from_bytes(bytes: &[u8]) -> Self {
        Self(base16ct::lower::encode_string(bytes))
    }

    pub fn short(&self) -> &str {
        &self.0[..8]
    }

    /// "No object", in this id's hash function.
    pub fn zeroed(&self) -> Self {
        Self("0".repeat(self.0.len()))
    }

    /// Git's word for "no object", in a hook's input.
    pub fn is_zero(&self) -> bool {
        self.0.bytes().all(|digit| digit == b'0')
    }
}

impl FromStr for ObjectId {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        hexadecimal(text, &[40, 64], "a git object id").map(Self)
    }
}

/// SHA-256 over stored bytes.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct Digest(String);
string_type!(Digest);

impl Digest {
    pub fn of(bytes: impl AsRef<[u8]>) -> Self {
        Self(base16ct::lower::encode_string(&Sha256::digest(bytes)))
    }

    /// A key for a value that is not stored: equal values give equal keys.
    pub fn of_value(value: &impl Serialize) -> Self {
        Self::of(serde_json::to_vec(value).expect("our own types serialise"))
    }

    pub fn short(&self) -> &str {
        &self.0[..12]
    }

    /// Whether a person's abbreviation, of four digits or more, names this digest.
    pub fn is_named_by(&self, prefix: &str) -> bool {
        let prefix = prefix.trim().to_ascii_lowercase();
        prefix.len() >= 4 && self.0.starts_with(&prefix)
    }
}

impl FromStr for Digest {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        hexadecimal(text, &[64], "a SHA-256 digest").map(Self)
    }
}

fn hexadecimal(text: &str, lengths: &[usize], what: &str) -> Result<String> {
    let digits = text.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'));
    if digits && lengths.contains(&text.len()) {
        Ok(text.to_owned())
    } else {
        Err(bad_input!("{text:?} is not {what}"))
    }
}

/// Stages are numbered from 1, in the plan's order.
pub type StageNumber = usize;

#[cfg(test)]
mod tests {
    use super::*;

    fn name(text: &str) -> TaskName {
        text.parse().unwrap()
    }

    #[test]
    fn every_spelling_names_the_same_task() {
        assert_eq!(name("shop:Auth:TimeOut"), name("auth/timeout"));
        assert_eq!(name("Cafe\u{301}"), name("general/caf\u{e9}"));
        assert_eq!(name("\u{1112}\u{1161}\u{11ab}").id(), "한");
        assert_eq!(name("हिन्दी").key("p"), "p:general:हिन्दी");
    }

    #[test]
    fn names_that_git_or_a_shell_would_misread_are_refused() {
        for bad in ["", "a b", "a/b/c", "../x", "-x", "x.lock", "a:b", "$(x)", "a\nb", "a／b/c"] {
            assert!(bad.parse::<TaskName>().is_err(), "{bad:?}");
        }
    }
}
