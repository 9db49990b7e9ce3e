//! Keeps words in a commit message or a title from closing an issue or calling a person. There is
//! no way to escape them there, so they are reworded.

use std::sync::LazyLock;

use regex::{Captures, Regex};

/// `Fixes #12 for @bob` becomes `Fixes the issue #12 for (at)bob`.
pub fn disarmed(text: &str) -> String {
    static MENTION: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(^|[^A-Za-z0-9])@+([A-Za-z0-9_])").expect("a valid pattern"));
    closing_nothing(&MENTION.replace_all(text, "${1}(at)${2}"))
}

/// A host closes an issue only if its reference comes right after the keyword.
pub fn closing_nothing(text: &str) -> String {
    static CLOSING: LazyLock<Regex> = LazyLock::new(|| {
        let keyword = r"(?:clos|resolv)(?:e[sd]?|ing)|fix(?:e[sd]|ing)?|implement(?:s|ed|ing)?";
        let issue = r"(?-u:(?:\w[\w./-]*)?#\d|gh-\d)|https?://\S+/(?:issues|pull|work_items)/[0-9]";
        let key = r"(?-i:[A-Z][A-Z0-9_]+-[0-9]+)";
        let lead = format!(r"(?<lead>(?:\b|_)(?:{keyword})(?:_|\b)[\s:*_]*)(?<noun>issues?\s+)?");
        Regex::new(&format!(r"(?i){lead}(?:(?<issue>[`\[<(]*(?:{issue}))|(?<key>{key}))"))
            .expect("a valid pattern")
    });
    let reworded = |found: &Captures| {
        let (lead, noun) = (&found["lead"], found.name("noun").map(|it| it.as_str()));
        match found.name("key") {
            // It may as well be a name, such as UTF-8.
            Some(key) => format!("{lead}{}\"{}\"", noun.unwrap_or_default(), key.as_str()),
            None => {
                format!("{} the {}{}", lead.trim_end(), noun.unwrap_or("issue "), &found["issue"])
            }
        }
    };
    CLOSING.replace_all(text, reworded).into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keywords_and_mentions_are_reworded_once_and_other_words_stay() {
        for (text, expected) in [
            ("Fixes #12 for @bob", "Fixes the issue #12 for (at)bob"),
            ("CLOSED: a/b#2, fix GH-3", "CLOSED: the issue a/b#2, fix the issue GH-3"),
            ("resolving issues #1, #2", "resolving the issues #1, #2"),
            ("fix https://a.b/c/-/issues/4", "fix the issue https://a.b/c/-/issues/4"),
            ("Implements SHOP-42", "Implements \"SHOP-42\""),
        ] {
            assert_eq!(disarmed(text), expected);
            assert_eq!(disarmed(expected), expected);
        }
        let harmless = "Fix the prefix #1 of a@b.org, fixture#2, fix https://a.b/docs, see #3";
        assert_eq!(disarmed(harmless), harmless);
    }
}
