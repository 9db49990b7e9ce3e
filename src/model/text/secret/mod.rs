//! Finds likely secrets in text, before it enters a record, a commit or the memory.
//!
//! A secret is found by its pattern, or because it is one of the user's own.

mod own;

use std::borrow::Cow;
use std::ops::Range;
use std::sync::{LazyLock, OnceLock};

use itertools::Itertools;
use regex::bytes::{Regex, RegexBuilder};

pub use self::own::{OwnSecrets, is_secret_variable};

const MASK: &str = "[secret removed]";

type SecretsSource = Box<dyn FnOnce() -> OwnSecrets + Send>;

/// They belong to the whole process, as its environment does, so no caller can leave them out.
static OWN: OnceLock<LazyLock<OwnSecrets, SecretsSource>> = OnceLock::new();

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Found {
    /// Such as `GitHub token`. The secret itself is never part of it.
    pub kind: &'static str,
    /// From 1.
    pub line: usize,
}

struct Rule {
    kind: &'static str,
    /// The pattern is compiled only for a text that holds one of these, in any letter case.
    triggers: &'static [&'static str],
    /// The secret is its first group, or else all of it.
    pattern: &'static str,
    is_secret: fn(&str) -> bool,
}

const fn token(
    kind: &'static str,
    triggers: &'static [&'static str],
    pattern: &'static str,
) -> Rule {
    Rule { kind, triggers, pattern, is_secret: is_no_example }
}

const RULES: [Rule; 14] = [
    Rule {
        kind: "private key",
        triggers: &["private key"],
        // Line ends may be escaped, as in a service account's JSON.
        pattern: r"-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----(?:[\s>]|\\[nr]|[A-Za-z-]+: [^\n]*\n)*[A-Za-z0-9+/]{20}(?:(?:[\s>]|\\[nr])*[A-Za-z0-9+/=]{16,})*(?:[A-Za-z0-9+/=\s>\\]*-----END [A-Z ]*-----|[A-Za-z0-9+/=]*)",
        is_secret: |_| true,
    },
    token("AWS access key", &["akia", "asia"], r"\b(?:AKIA|ASIA)[A-Z0-9]{16}\b"),
    token(
        "GitHub token",
        &["ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_"],
        r"\b(?:gh[pousr]_[A-Za-z0-9]{30,}|github_pat_\w{30,})",
    ),
    token("GitLab token", &["glpat-"], r"\bglpat-[\w-]{20,}"),
    Rule {
        kind: "model provider's API key",
        triggers: &["sk-"],
        pattern: r"\bsk-[\w-]{20,}",
        is_secret: |key| is_no_example(key) && key.split('-').any(is_random),
    },
    token(
        "Stripe key",
        &["k_live_", "k_test_", "whsec_"],
        r"\b(?:[sr]k_(?:live|test)|whsec)_[A-Za-z0-9]{16,}",
    ),
    token("Google API key", &["aiza"], r"\bAIza[\w-]{35,}"),
    token(
        "Slack token",
        &["xox", "hooks.slack.com"],
        r"\bxox[abeprs]-\d[A-Za-z0-9-]{15,}|hooks\.slack\.com/services/[A-Z0-9]+/[A-Z0-9]+/\w{20,}",
    ),
    token(
        "package registry token",
        &["npm_", "pypi-", "hf_"],
        r"\b(?:(?:npm|hf)_[A-Za-z0-9]{34,}|pypi-AgE[\w-]{40,})",
    ),
    token("SendGrid key", &["sg."], r"\bSG\.[\w-]{22}\.[\w-]{40,}"),
    token("JSON web token", &["eyj"], r"\beyJ[\w-]{10,}\.eyJ[\w-]{10,}\.[\w-]{20,}"),
    Rule {
        kind: "password in a URL",
        triggers: &["://"],
        pattern: r#"://[\w.%+~-]*:([[:graph:]&&[^/"'`]]+)@[\w\[]"#,
        is_secret: is_real_password,
    },
    Rule {
        kind: "authorization header",
        triggers: &["bearer ", "authorization"],
        pattern: r#"(?i:bearer|authorization["']?: *["']?(?:basic|token)) ([\w.+/=~-]{16,})"#,
        is_secret: |value| is_no_example(value) && is_random(value),
    },
    Rule {
        kind: "password or key",
        triggers: &["passw", "passphrase", "secret", "token", "key", "credential"],
        pattern: r#"(?i:passw(?:or)?d|passphrase|secret|token|credentials?|(?:api|access|secret|private|auth|signing|encryption|account)[_ -]?key(?:_base)?)\\?["'`*]*[ \t]*(?::=|=>|[:=]| is )[ \t]*\\?["'`]?([[:graph:]&&[^"'`,;\\]]{10,})"#,
        is_secret: |value| is_no_example(value) && !is_code(value) && is_random(value),
    },
];

/// From now on the user's own secrets are found too. `read` runs when text is first searched.
pub fn learn(read: impl FnOnce() -> OwnSecrets + Send + 'static) {
    OWN.get_or_init(|| LazyLock::new(Box::new(read)));
}

/// The first likely secret.
pub fn find(text: &str) -> Option<Found> {
    let (place, kind) = places(text).into_iter().min_by_key(|(place, _)| place.start)?;
    Some(Found { kind, line: 1 + text[..place.start].matches('\n').count() })
}

/// `text` with each likely secret replaced.
pub fn mask(text: &str) -> Cow<'_, str> {
    replace(text, places(text))
}

/// Replaces only the user's own secrets. For text that quotes code, whose samples must stay.
pub fn mask_own(text: &str) -> Cow<'_, str> {
    replace(text, own_places(text))
}

fn replace<'a>(text: &'a str, places: Vec<(Range<usize>, &str)>) -> Cow<'a, str> {
    let (mut masked, mut done) = (String::new(), 0);
    for (place, _) in places.into_iter().sorted_by_key(|(place, _)| place.start) {
        if place.start >= done {
            masked += &text[done..place.start];
            masked += MASK;
        }
        done = done.max(place.end);
    }
    if done == 0 { Cow::Borrowed(text) } else { Cow::Owned(masked + &text[done..]) }
}

fn own_places(text: &str) -> Vec<(Range<usize>, &'static str)> {
    OWN.get().map(|own| own.places(text)).unwrap_or_default()
}

/// In no order. A pattern's match starts and ends with an ASCII character.
fn places(text: &str) -> Vec<(Range<usize>, &'static str)> {
    static COMPILED: [OnceLock<Regex>; RULES.len()] = [const { OnceLock::new() }; RULES.len()];
    let lower = text.to_ascii_lowercase();
    let mut places = Vec::new();
    for (rule, compiled) in RULES.iter().zip(&COMPILED) {
        if !rule.triggers.iter().any(|trigger| lower.contains(trigger)) {
            continue;
        }
        let regex = compiled.get_or_init(|| {
            RegexBuilder::new(rule.pattern).unicode(false).build().expect("the pattern is valid")
        });
        for groups in regex.captures_iter(text.as_bytes()) {
            let place = groups.get(1).unwrap_or(groups.get_match()).range();
            places.extend((rule.is_secret)(&text[place.clone()]).then_some((place, rule.kind)));
        }
    }
    places.extend(own_places(text));
    places
}

fn is_no_example(value: &str) -> bool {
    let value = value.to_ascii_lowercase();
    !["example", "xxxxxx", "your_", "your-", "placeholder", "redacted", "changeme", "***"]
        .iter()
        .any(|word| value.contains(word))
}

fn is_real_password(password: &str) -> bool {
    const STAND_INS: [&str; 12] = [
        "password", "pass", "passwd", "pw", "pwd", "secret", "token", "postgres", "root", "test",
        "guest", "...",
    ];
    let is_variable =
        password.starts_with(['$', '<', '{', '[', '#']) || matches!(password, "%s" | "%v");
    let is_name = password.chars().all(|c| c.is_ascii_uppercase() || c == '_');
    is_no_example(password) && !is_variable && !is_name && !STAND_INS.contains(&password)
}

/// A call, a variable, a type, a path or a digest, rather than a value.
fn is_code(value: &str) -> bool {
    let is_uuid = value.split('-').map(str::len).eq([8, 4, 4, 4, 12]);
    let after_name =
        value.trim_start_matches(|c: char| c.is_ascii_alphanumeric() || "_.!".contains(c));
    value.starts_with([':', '$', '<', '{', '[', '&', '/', '.', '~'])
        || after_name.starts_with(['(', '[', '<', '{'])
        || ["::", "://", "sha256", "sha512"].iter().any(|part| value.contains(part))
        || is_uuid
}

/// Names keep to one kind of character for long stretches, and generated values do not.
fn is_random(value: &str) -> bool {
    let kinds = value.bytes().filter(|byte| !b"_-./".contains(byte)).map(|byte| match byte {
        b'a'..=b'z' => 0,
        b'A'..=b'Z' => 1,
        b'0'..=b'9' => 2,
        _ => 3,
    });
    let kinds = kinds.collect_vec();
    // A capital before small letters only starts a word.
    let changes =
        kinds.iter().tuple_windows().filter(|&(a, b)| a != b && (*a, *b) != (1, 0)).count();
    let has_digit = kinds.contains(&2);
    let is_varied = value.bytes().unique().count() >= 8;
    let share = if has_digit { 4 } else { 3 };
    is_varied
        && kinds.len() >= 10
        && changes >= 4
        && (changes * share >= kinds.len() || has_digit && changes >= 9)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Built at run time, so that no scanner takes this file for a leak.
    fn generated(length: usize) -> String {
        "q7Zr2Lm9Xc4Vb8Nt1Kd5Hs3Wf6Jp0Ga".chars().cycle().take(length).collect()
    }

    #[test]
    fn secrets_are_found_on_their_line_and_masked_whole() {
        let value = generated(40);
        let key = |edge| format!("-----{edge} RSA PRIVATE KEY-----");
        for (kind, text) in [
            ("GitHub token", format!("ghp_{value}")),
            ("model provider's API key", format!("sk-ant-api03-{value}")),
            ("AWS access key", format!("AKIA{}", generated(16).to_uppercase())),
            ("private key", format!("{}\n{value}\n{value}\nq7Zr==\n{}", key("BEGIN"), key("END"))),
            ("private key", format!("{}\\n{value}\\n{value}", key("BEGIN"))),
            ("password in a URL", format!("postgres://app:{}@db/shop", generated(8))),
            ("authorization header", format!("Authorization: Bearer {value}")),
            ("password or key", format!("AWS_SECRET_ACCESS_KEY={value}")),
            ("password or key", format!("\"dbPassword\": \"{}\"", generated(12))),
        ] {
            let text = format!("비밀\n{text} and on");
            assert_eq!(find(&text), Some(Found { kind, line: 2 }), "{text}");
            let masked = mask(&text);
            assert!(
                !masked.to_lowercase().contains("q7zr") && masked.ends_with(" and on"),
                "{masked}"
            );
            assert_eq!(find(&masked), None, "{masked}");
        }
    }

    #[test]
    fn digests_ids_code_and_examples_raise_no_alarm() {
        for text in [
            "digest: 9f86d081884c7d659a2feaa0c55ad015a3bf4f1b2b0b822cd15d6c15b0f00a08",
            "token: 123e4567-e89b-12d3-a456-426614174000",
            "password = get_password()",
            "Token::Ident(id) => secret::find(&labels)",
            "token = base64Url2Bytes(v2)",
            "let token = self.config.oauth2AccessToken;",
            "secret: ${{ secrets.DEPLOY_KEY }}",
            "api_key = process.env.OPENAI_API_KEY",
            "password: Option<SecretString>",
            "postgres://user:password@localhost:5432/db and https://host:8080/@scope",
            "the branch task-sk-session-timeout-for-oauth2-logins",
            "AKIAIOSFODNN7EXAMPLE",
            "a key starts with -----BEGIN PRIVATE KEY----- and goes on",
            "the token is short-lived-by-design",
        ] {
            assert_eq!((find(text), mask(text)), (None, Cow::Borrowed(text)));
        }
    }
}
