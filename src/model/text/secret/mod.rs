//! Finds likely secrets in text, before it enters a record, a commit or the memory.
//!
//! A secret is found by its pattern or its name, or because it is one of the user's own. A false alarm
//! refuses a request or blocks a commit, so only text from outside is searched eagerly.

mod named;
mod own;

use std::borrow::Cow;
use std::ops::Range;
use std::sync::{LazyLock, OnceLock};

use itertools::Itertools;
use memchr::memmem;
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

#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Strictness {
    /// For code, and for what people and agents write: only what can hardly be anything else.
    Sure,
    /// For logs and results, where a false alarm costs one word: whatever has a secret's place.
    Eager,
}

/// In a log, a word may also start after an escaped character or colour, such as `\n` or `%3D`.
const WORD_START: &str =
    r"(?:\b|\\[a-z]|(?:\\x|\\u[[:xdigit:]]{2}|%(?:25)?)[[:xdigit:]]{2}|\[[\d;]*[mK])";

struct Rule {
    kind: &'static str,
    /// The pattern is compiled only for a text that holds one of these, in any letter case.
    triggers: &'static [&'static str],
    /// The secret is the first group that matches, or else all of it.
    pattern: &'static str,
    is_secret: fn(&str) -> bool,
    starts_word: bool,
    /// The least at which the rule applies.
    strictness: Strictness,
}

const SURE: Rule = Rule {
    kind: "",
    triggers: &[],
    pattern: "",
    is_secret: is_no_example,
    starts_word: false,
    strictness: Strictness::Sure,
};

const fn eager(
    kind: &'static str,
    triggers: &'static [&'static str],
    pattern: &'static str,
) -> Rule {
    Rule { kind, triggers, pattern, is_secret: is_value, strictness: Strictness::Eager, ..SURE }
}

const fn token(
    kind: &'static str,
    triggers: &'static [&'static str],
    pattern: &'static str,
) -> Rule {
    Rule { kind, triggers, pattern, starts_word: true, ..SURE }
}

const RULES: [Rule; 23] = [
    Rule {
        kind: "private key",
        triggers: &["private key"],
        // Line ends may be escaped, as in a service account's JSON.
        pattern: r"-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----(?:[\s>]|\\[nr]|[A-Za-z-]+: [^\n]*\n)*[A-Za-z0-9+/]{20}(?:(?:[\s>]|\\[nr])*[A-Za-z0-9+/=]{16,})*(?:[A-Za-z0-9+/=\s>\\]*-----END [A-Z ]*-----|[A-Za-z0-9+/=]*)",
        is_secret: |_| true,
        ..SURE
    },
    Rule {
        kind: "private key",
        triggers: &["private key"],
        // Each line has something before it, as in a log or a diff, and a few others may come between.
        pattern: r"(?x) -----BEGIN\ [A-Z\ ]*PRIVATE\ KEY[A-Z\ ]*-----
            (?: (?: (?:.*\n){0,4}? .*? [A-Za-z0-9+/]{60} )+?
                (?:.*\n){0,4}? .*? -----END\ [A-Z\ ]*-----
              | (?: (?:.*\n){0,4}? .*? [A-Za-z0-9+/]{60,} )+ )",
        is_secret: |key| {
            key.split(|c| !is_base64(c)).any(|run| run.len() >= 60 && has_both_cases(run))
        },
        ..SURE
    },
    token("AWS access key", &["akia", "asia"], r"(?:AKIA|ASIA)[A-Z0-9]{16}\b"),
    token(
        "GitHub token",
        &["ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_"],
        r"(?:gh[pousr]_[A-Za-z0-9]{30,}|github_pat_\w{30,})",
    ),
    token("GitLab token", &["glpat-"], r"glpat-[\w-]{20,}"),
    Rule {
        is_secret: |key| is_no_example(key) && key.split('-').any(is_random),
        ..token("model provider's API key", &["sk-"], r"sk-[\w-]{20,}")
    },
    token(
        "Stripe key",
        &["k_live_", "k_test_", "whsec_"],
        r"(?:[sr]k_(?:live|test)|whsec)_[A-Za-z0-9]{16,}",
    ),
    token("Google API key", &["aiza"], r"AIza[\w-]{35,}"),
    token(
        "Slack token",
        &["xox", "hooks.slack.com"],
        r"xox[abeprs]-\d[A-Za-z0-9-]{15,}|hooks\.slack\.com/services/[A-Z0-9]+/[A-Z0-9]+/\w{20,}",
    ),
    token(
        "package registry token",
        &["npm_", "pypi-", "hf_"],
        r"(?:(?:npm|hf)_[A-Za-z0-9]{34,}|pypi-AgE[\w-]{40,})",
    ),
    token("SendGrid key", &["sg."], r"SG\.[\w-]{22}\.[\w-]{40,}"),
    token("JSON web token", &["eyj"], r"eyJ[\w-]{10,}\.eyJ[\w-]{10,}\.[\w-]{20,}"),
    Rule {
        kind: "password in a URL",
        triggers: &["://"],
        pattern: r#"://[\w.%+~-]*:([[:graph:]&&[^/"'`]]+)@[\w\[]"#,
        is_secret: is_real_password,
        ..SURE
    },
    Rule {
        kind: "password in a URL",
        triggers: &[r"\/"],
        // As JSON may write it. So does a regular expression, which has other characters.
        pattern: r":\\+/\\+/[\w.%-]*:([\w%!~-]+)@\w",
        is_secret: is_real_password,
        ..SURE
    },
    Rule {
        kind: "authorization header",
        triggers: &["bearer ", "authorization"],
        pattern: r#"(?i:bearer|authorization["']?: *["']?(?:basic|token)) ([\w.+/=~-]{16,})"#,
        is_secret: |value| is_no_example(value) && is_random(value),
        ..SURE
    },
    Rule {
        kind: "password or key",
        triggers: &["pass", "pwd", "secret", "token", "key", "credential"],
        // The token of a result's next page is passed over.
        pattern: r#"(?i:(?:page|next|continuation)_?token)|(?i:passw(?:or)?d|passphrase|_pass|pwd|secret|token|credentials?|(?:api|app|access|secret|private|auth|signing|encryption|account)[_ -]?key(?:_base)?)\\?["'`*]*[ \t]*(?::=|=>|[:=]| is )[ \t]*\\?["'`]?([[:graph:]&&[^"'`,;\\]]{10,})"#,
        is_secret: is_generated,
        ..SURE
    },
    eager("password in a URL", &["@"], r#":\\*/\\*/[\w.%+~-]*:([[:graph:]&&[^/"'`]]+)@[\w\[]"#),
    eager(
        "authorization header",
        &["authorization"],
        r#"(?i)authorization[\\"']* *(?:=>|[:=])[ \[\\"']*(?:[a-z]+ ([\w.+/=~:-]{8,})|([\w.+/=~-]{16,}))"#,
    ),
    eager("authorization header", &["bearer"], r"(?i)bearer(?: |%20)([\w.+/=~-]{20,})"),
    eager(
        "cookie",
        &["set-cookie"],
        r#"(?i)set-cookie[\\"']* *(?:=>|[:=])[ \[\\"']*[\w.-]+="?([^\s;"'\\\]]+)"#,
    ),
    eager(
        "cookie",
        &["cookie"],
        r#"(?im)(?:(?:^|[^-])cookies?[\\"']* *(?:=>|[:=])|--cookie )[ \[\\"']*((?:[\w.-]+=(?:"[^\s"]*"|[^\s;"'\\\]]*)(?:; ?)?)+)"#,
    ),
    eager(
        "password in a command",
        &["curl", "mysql"],
        r#"curl\b.*? (?:-[A-Za-z]*u ?|--user[ =])["']?[^\s:]*:([^\s"']+)|mysql\w*(?: .*?)? -p["']?([^\s"']+)"#,
    ),
    eager("password in a command", &["identified "], r"(?i)identified (?:with \w+ )?by '([^'\n]+)"),
];

/// From now on the user's own secrets are found too. `read` runs when text is first searched.
pub fn learn(read: impl FnOnce() -> OwnSecrets + Send + 'static) {
    OWN.get_or_init(|| LazyLock::new(Box::new(read)));
}

/// The first likely secret.
pub fn find(text: &str) -> Option<Found> {
    first(text, &places(text, Strictness::Sure))
}

fn first(text: &str, places: &[(Range<usize>, &'static str)]) -> Option<Found> {
    let (place, kind) = places.iter().min_by_key(|(place, _)| place.start)?;
    Some(Found { kind, line: 1 + text[..place.start].matches('\n').count() })
}

/// `text` with each likely secret replaced.
pub fn mask(text: &str) -> Cow<'_, str> {
    replace(text, places(text, Strictness::Sure))
}

/// [`mask`] for a log or a query's result, which also loses any value that has a secret's name.
/// Gives the first secret too.
pub fn mask_outside(text: &str) -> (Cow<'_, str>, Option<Found>) {
    let places = places(text, Strictness::Eager);
    let first = first(text, &places);
    (replace(text, places), first)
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

fn compile(pattern: &str) -> Regex {
    RegexBuilder::new(pattern).unicode(false).build().expect("the pattern is valid")
}

/// In no order. A pattern's match starts and ends at an ASCII character.
fn places(text: &str, strictness: Strictness) -> Vec<(Range<usize>, &'static str)> {
    static COMPILED: [OnceLock<Regex>; RULES.len()] = [const { OnceLock::new() }; RULES.len()];
    let lower = text.to_ascii_lowercase();
    let mut places = Vec::new();
    for (rule, compiled) in RULES.iter().zip(&COMPILED) {
        if rule.strictness > strictness
            || !rule
                .triggers
                .iter()
                .any(|it| memmem::find(lower.as_bytes(), it.as_bytes()).is_some())
        {
            continue;
        }
        let regex = compiled.get_or_init(|| match rule.starts_word {
            true => compile(&format!("{WORD_START}({})", rule.pattern)),
            false => compile(rule.pattern),
        });
        for groups in regex.captures_iter(text.as_bytes()) {
            let place = groups.iter().flatten().nth(1).unwrap_or(groups.get_match()).range();
            places.extend((rule.is_secret)(&text[place.clone()]).then_some((place, rule.kind)));
        }
    }
    let mut named = named::in_tables(text, strictness);
    if strictness == Strictness::Eager {
        named.extend(named::after_names(text));
    }
    places.extend(named.into_iter().map(|place| (place, "password or key")));
    places.retain(|(place, _)| !text[place.start..].starts_with(MASK));
    places.extend(own_places(text));
    places
}

fn is_no_example(value: &str) -> bool {
    let value = value.to_ascii_lowercase();
    !["example", "xxxxxx", "your_", "your-", "placeholder", "redacted", "changeme", "***"]
        .iter()
        .any(|word| value.contains(word))
}

/// Not what a program prints in place of one.
fn is_value(value: &str) -> bool {
    const STAND_INS: &str = "null nil none undefined true false yes no filtered redacted hidden";
    let word = value.trim_matches(|c: char| !c.is_alphanumeric());
    let is_variable = value.strip_prefix('$').is_some_and(|name| {
        name.starts_with('{') || name.chars().all(|c| c.is_ascii_uppercase() || c == '_')
    });
    !word.is_empty()
        && !is_variable
        && value != MASK
        && !STAND_INS.split(' ').any(|it| it.eq_ignore_ascii_case(word))
}

fn is_generated(value: &str) -> bool {
    is_random(value) && is_no_example(value) && !is_code(value)
}

fn is_uuid(value: &str) -> bool {
    value.split('-').map(str::len).eq([8, 4, 4, 4, 12])
}

fn is_base64(c: char) -> bool {
    c.is_ascii_alphanumeric() || matches!(c, '+' | '/')
}

fn has_both_cases(value: &str) -> bool {
    value.contains(char::is_lowercase) && value.contains(char::is_uppercase)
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
    // One key in 64 starts as a path does.
    let is_key = value.len() >= 32
        && value.trim_end_matches('=').chars().all(is_base64)
        && value.split('/').any(|part| has_both_cases(part) && is_random(part));
    let after_name =
        value.trim_start_matches(|c: char| c.is_ascii_alphanumeric() || "_.!".contains(c));
    value.starts_with([':', '$', '<', '{', '[', '&', '.', '~'])
        || value.starts_with('/') && !is_key
        || after_name.starts_with(['(', '[', '<', '{'])
        || ["::", "://", "sha256", "sha512"].iter().any(|part| value.contains(part))
        || is_uuid(value)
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
    let share = if has_digit { 4 } else { 3 };
    kinds.len() >= 10
        && changes >= 4
        && (changes * share >= kinds.len() || has_digit && changes >= 9)
        && value.bytes().unique().nth(7).is_some()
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
            ("password or key", format!("AWS_SECRET_ACCESS_KEY=/{value}")),
            ("password or key", format!("DB_PASS={value}")),
            ("password or key", format!("| `DB_PASSWORD` | | {} |", generated(16))),
            ("password in a URL", format!(r"postgres:\/\/app:{value}@db")),
            ("GitHub token", format!(r"follows:\nghp_{value}")),
            ("GitHub token", format!(r"\u001b[32mghp_{value}")),
            ("GitHub token", format!("%3Ft%3Dghp_{value}")),
            (
                "private key",
                [key("BEGIN"), generated(64), generated(8), key("END")].join("\nweb-1  | "),
            ),
            ("private key", [key("BEGIN"), generated(64), generated(64)].join("\n-")),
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
    fn outside_text_loses_whatever_stands_in_a_secrets_place() {
        for form in [
            "DB_PASS=§ APP_KEY=§ Server=db;Pwd=§;Uid=sa",
            "GET /a?page=2&token=§",
            "+ mysql --password § -p§ db",
            "+ curl -u admin:§ https://x",
            "<password>§</password>",
            "ALTER USER app WITH PASSWORD '§';",
            "Cookie: §\nSet-Cookie: id=§; HttpOnly",
            "map[Authorization:[Basic §]]",
            r#"{"api_key":"§","body":"{\"password\": \"§\"}"}"#,
            r#"[{"name":"DB_PASSWORD","value":"§"}]"#,
            "id,api_key\n1,§\n2,§\n\n3,other",
            " id | password\n----+----\n  1 | §\n(1 row)",
        ] {
            for value in ["Summer2024", "3f2b8c1e-9d4a-4e7b-a1c6-5e8f0d2b7a94"] {
                let text = form.replace("Cookie: §", "Cookie: a=1; b=§").replace('§', value);
                let masked = form.replace('§', MASK);
                assert_eq!(mask_outside(&text).0, masked);
                assert_eq!(mask_outside(&masked), (Cow::from(&masked), None));
            }
        }
        let masked = mask_outside("password=Xk3,größer! next").0;
        assert_eq!(masked, format!("password={MASK} next"));
    }

    #[test]
    fn a_log_keeps_what_explains_a_fault() {
        for text in [
            "--- PASS: TestLogin (0.01s) pass=12 PWD=/home/ann",
            "Unexpected token: else, at src/token.rs:12:5 in secret::find",
            r#"secret "db-login" not found; cat: /etc/passwd: No such file"#,
            "Access denied (using password: YES), duplicate key=17, max_tokens=4096",
            r#"{"token":null,"password":"[FILTERED]","nextPageToken":"q7Zr2Lm9Xc4V"}"#,
            "Failed password for ann, port 22\nAccepted key for bob, port 22",
        ] {
            assert_eq!(mask_outside(text), (Cow::Borrowed(text), None));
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
            "password=Summer2024!",
            "secret = /run/secrets/Production2/database/password",
            r"/^mongodb:\/\/.+:.+@host/",
            "| DB_PASSWORD | The password of the database | required |",
            "tokens.map(|token| base64Url2Bytes(v2))",
        ] {
            assert_eq!((find(text), mask(text)), (None, Cow::Borrowed(text)));
        }
    }
}
