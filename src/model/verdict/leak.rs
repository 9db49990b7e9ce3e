//! Something private that an agent's change would bring into a commit.

use std::collections::HashSet;
use std::fmt;

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use crate::model::text::{one_line, secret};

/// It never holds the value itself.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Leak {
    pub path: String,
    /// From 1.
    pub line: usize,
    /// Such as `GitHub token`.
    pub cause: String,
}

impl Leak {
    /// The name under which a person waives a false alarm.
    pub fn label(&self) -> String {
        format!("secret:{}", self.path)
    }
}

impl fmt::Display for Leak {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (place, cause) = (format!("{}:{}", self.path, self.line), &self.cause);
        let text =
            format!("{place} seems to hold a secret ({cause}), so the change is not committed");
        formatter.write_str(&one_line(&text))
    }
}

/// `text` with its `old` lines emptied, so that the others keep their numbers.
pub fn added_text(text: &str, old: &HashSet<&str>) -> String {
    // The frame of a private key is the same for a new key.
    let is_old = |line: &str| old.contains(line) && !line.starts_with("-----BEGIN");
    text.lines().map(|line| if is_old(line.trim()) { "" } else { line }).join("\n")
}

/// Its line and its kind.
pub fn first_secret(text: &str) -> Option<(usize, String)> {
    secret::find(text).map(|found| (found.line, found.kind.to_owned()))
}

/// Whether `lines` have every setting of the file `original`. One line alone is no sign of a copy.
pub fn repeats(lines: &HashSet<&str>, original: &str) -> bool {
    let settings = || {
        let all = original.lines().map(str::trim);
        all.filter(|line| line.contains(char::is_alphanumeric) && !line.starts_with('#'))
    };
    settings().nth(1).is_some() && settings().all(|line| lines.contains(line))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_new_line_raises_an_alarm() {
        let token = |end| format!("ghp_{}{end}", "q7Zr2Lm9Xc".repeat(4));
        let (old, new) = (token("old"), token("new"));
        let added = |text: String| first_secret(&added_text(&text, &HashSet::from([&*old])));
        assert_eq!(added(format!("code\n  {old}\n")), None);
        assert_eq!(added(format!("code\n{old}\n{new}\n")), Some((3, "GitHub token".into())));
    }

    #[test]
    fn a_copy_has_every_setting_in_any_order() {
        let lines = HashSet::from(["HOST=db", "NEW=1", "USER=ann"]);
        assert!(repeats(&lines, "# Mine\nUSER=ann\r\n\nHOST=db\n"));
        assert!(!repeats(&lines, "USER=bob\nHOST=db\n"));
        assert!(!repeats(&lines, "HOST=db\n"));
    }
}
