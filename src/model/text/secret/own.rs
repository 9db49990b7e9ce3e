//! The user's own secrets: the values of secret variables, and of the files that worktrees get.
//!
//! No pattern would find most of them. A setting such as `NODE_ENV=development` is none, since
//! masking it would spoil plans and reports.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::{is_code, is_no_example, is_random, is_real_password};

/// A value this long is unlikely to be written by chance.
const LONG: usize = 16;

/// Each secret value, with what it is called in a message.
#[derive(Debug, Default)]
pub struct OwnSecrets(BTreeMap<String, &'static str>);

impl OwnSecrets {
    pub fn add_variable(&mut self, name: &str, value: &str) {
        let kind = "value of a secret variable";
        self.add_url_passwords(value, kind);
        if is_secret_name(name) {
            self.add_named(value.trim(), kind);
            value.lines().for_each(|line| self.add_unnamed(line.trim(), kind));
        }
    }

    /// Reads `name = value` pairs as `.env`, INI, TOML, YAML and JSON write them, and bare keys.
    pub fn add_file(&mut self, file_name: &str, text: &str) {
        static PAIR: LazyLock<Regex> = LazyLock::new(|| {
            let name = r#"([A-Za-z_][A-Za-z0-9_.-]*)["']?[ \t]*[=:][ \t]*"#;
            let value = r#"(?:"((?:[^"\\]|\\.)*)"|'([^']*)'|([^\s{\[][^\r\n]*))"#;
            Regex::new(&[name, value].concat()).expect("the pattern is valid")
        });
        let kind = "value from an included file";
        self.add_url_passwords(text, kind);
        for pair in PAIR.captures_iter(text) {
            let bare = pair.get(4).and_then(|rest| rest.as_str().split(" #").next());
            let quoted = pair.get(2).or(pair.get(3)).map(|value| value.as_str());
            let value = quoted.or(bare).unwrap_or_default().trim();
            if is_secret_name(&pair[1]) {
                self.add_named(value, kind);
            }
            self.add_unnamed(value, kind);
        }
        let words = text.split(|c: char| c.is_whitespace() || "=\"',;".contains(c));
        words.filter(|word| is_random(word)).for_each(|word| self.add_unnamed(word, kind));
        if text.trim().lines().count() == 1 && !PAIR.is_match(text) {
            match is_secret_name(file_name) {
                true => self.add_named(text.trim(), kind),
                false => self.add_unnamed(text.trim(), kind),
            }
        }
    }

    /// Those that a project may well use in the open, as it may its own name for a test password.
    pub fn guessable(&self) -> impl Iterator<Item = &str> {
        self.0.keys().map(String::as_str).filter(|value| !is_random(value) && !value.contains('\n'))
    }

    pub fn forget(&mut self, value: &str) {
        self.0.remove(value);
    }

    /// A short value counts only as a whole word.
    pub(super) fn places(&self, text: &str) -> Vec<(Range<usize>, &'static str)> {
        let mut places = Vec::new();
        for (value, &kind) in &self.0 {
            let found = text.match_indices(value).map(|(start, _)| start..start + value.len());
            let counts = |place: &Range<usize>| {
                let in_word = text[..place.start].ends_with(char::is_alphanumeric)
                    || text[place.end..].starts_with(char::is_alphanumeric);
                !in_word || value.len() >= LONG || is_random(value)
            };
            places.extend(found.filter(counts).map(|place| (place, kind)));
        }
        places
    }

    /// Its name says that it is a secret.
    fn add_named(&mut self, value: &str, kind: &'static str) {
        let is_plain = value.chars().all(char::is_alphabetic) || value.parse::<f64>().is_ok();
        let is_path = ["/", "./", "../", "~/"].iter().any(|start| value.starts_with(start));
        let is_stand_in = !is_no_example(value) || value.starts_with("${") || value == "password";
        let is_generated = value.len() >= LONG && is_random(value) && !value.contains('.');
        if value.len() >= if is_plain { 8 } else { 6 } && !is_stand_in && (!is_path || is_generated)
        {
            self.add(value, kind);
        }
    }

    /// For a value without a name, only its form can show whether it is a secret.
    fn add_unnamed(&mut self, value: &str, kind: &'static str) {
        let is_one_word = !value.contains(char::is_whitespace) && !value.starts_with("--");
        let is_telling = value.len() >= LONG || is_random(value);
        if is_one_word && is_telling && is_no_example(value) && !is_code(value) {
            self.add(value, kind);
        }
    }

    fn add_url_passwords(&mut self, text: &str, kind: &'static str) {
        for address in text.split("://").skip(1) {
            let authority = address.split(|c: char| c == '/' || c.is_whitespace()).next();
            let login = authority.and_then(|authority| authority.rsplit_once('@'));
            let password = login.and_then(|(login, _)| Some(login.split_once(':')?.1));
            if let Some(password) = password.filter(|password| is_real_password(password)) {
                self.add_named(password, kind);
            }
        }
    }

    /// Also as it reads inside a JSON string, where some writers escape all but ASCII, and in a log
    /// that has one byte for each letter, which is read as UTF-8 all the same.
    fn add(&mut self, value: &str, kind: &'static str) {
        let quoted = serde_json::Value::from(value).to_string();
        let quoted = &quoted[1..quoted.len() - 1];
        let escape = |unit: u16| match u8::try_from(unit) {
            Ok(byte) if byte.is_ascii() => char::from(byte).to_string(),
            _ => format!("\\u{unit:04x}"),
        };
        let escaped: String = quoted.encode_utf16().map(escape).collect();
        let bytes: Vec<_> = value.chars().map(|c| u8::try_from(c).unwrap_or(u8::MAX)).collect();
        let misread = String::from_utf8_lossy(&bytes);
        // With no letter left, it would stand for any unreadable text.
        let misread = Some(&*misread).filter(|it| it.contains(char::is_alphanumeric));
        for form in [value, quoted, &escaped].into_iter().chain(misread) {
            self.0.entry(form.to_owned()).or_insert(kind);
        }
    }
}

/// Whether code that an agent wrote must do without this variable.
pub fn is_secret_variable(name: &str, value: &str) -> bool {
    let mut own = OwnSecrets::default();
    own.add_variable(name, value);
    let is_switch = ["", "0", "1", "true", "false"].contains(&value);
    (is_secret_name(name) && !is_switch) || !own.0.is_empty() || super::find(value).is_some()
}

/// Whether a variable, a setting or a file of this name holds a secret, such as `DB_PASSWORD`.
pub(super) fn is_secret_name(name: &str) -> bool {
    const ENDINGS: &str = "password passwd passphrase secret secrets token credential credentials \
        apikey accesskey secretkey privatekey";
    const WORDS: &str = "key pass pw pwd pat auth dsn cookie salt webhook";
    /// As in `TOKEN_FILE`, which only says where the secret is.
    const ABOUT: &str = "file path dir sock name id type method mode provider host header user \
        username helper command";
    let name = name.to_ascii_lowercase();
    let words: Vec<_> = name.split(|c: char| !c.is_ascii_alphabetic()).collect();
    let is_in = |list: &str, word: &str| list.split(' ').any(|listed| listed == word);
    let tells = |word: &&str| is_in(WORDS, word) || ENDINGS.split(' ').any(|it| word.ends_with(it));
    words.iter().any(tells)
        && !words.last().is_some_and(|last| is_in(ABOUT, last))
        && !words.contains(&"public")
        && !["git_config_key_", "okstra_"].iter().any(|start| name.starts_with(start))
        && name != "pwd"
}

#[cfg(test)]
mod tests {
    use super::*;

    fn found<'a>(own: &OwnSecrets, text: &'a str) -> Vec<&'a str> {
        own.places(text).into_iter().map(|(place, _)| &text[place]).collect()
    }

    #[test]
    fn a_variable_is_secret_by_its_name_or_by_the_password_in_its_url() {
        for (name, value, secret) in [
            ("DB_PASSWORD", "hunter2", Some("hunter2")),
            ("PGPASSWORD", "correct horse", Some("correct horse")),
            ("npm_config__authToken", "größer-als-du", Some("größer-als-du")),
            ("DATABASE_URL", "postgres://app:tiger-lily@db/shop", Some("tiger-lily")),
            ("TOKEN_FILE", "secrets.txt", None),
            ("GOOGLE_APPLICATION_CREDENTIALS", "/home/ann/key.json", None),
            ("GIT_CONFIG_KEY_0", "core.hooksPath", None),
            ("GIT_AUTHOR_NAME", "Ann Example", None),
            ("TOKENIZERS_PARALLELISM", "disabled", None),
            ("USE_AUTH", "true", None),
            ("PWD", "/tmp/q7Zr2Lm9Xc4Vb8Nt", None),
        ] {
            let mut own = OwnSecrets::default();
            own.add_variable(name, value);
            assert_eq!(found(&own, &format!("it is {value}.")), Vec::from_iter(secret), "{name}");
        }
    }

    #[test]
    fn an_included_file_gives_its_secrets_and_not_its_settings() {
        let secret = "tiger-lily-at-dawn";
        for (name, text) in [
            (".env", format!("NODE_ENV=development\nexport DB_PASS='{secret}' # mine\n")),
            (".env", format!("REGION=us-east-1\r\nLICENCE={secret} # mine\r\n")),
            ("local.json", format!(r#"{{"mode":"development","db":{{"password":"{secret}"}}}}"#)),
            ("local.yml", format!("url: http://localhost:3000\ndb:\n  password: {secret}\n")),
            (".npmrc", format!("//registry.test/:_authToken={secret}\n")),
            ("master.key", format!("{secret}\n")),
        ] {
            let mut own = OwnSecrets::default();
            own.add_file(name, &text);
            let said = format!("development in us-east-1 at http://localhost:3000 with {secret}");
            assert_eq!(found(&own, &said), [secret], "{text}");
        }
    }

    #[test]
    fn a_value_is_found_in_a_log_that_is_not_utf_8() {
        let mut own = OwnSecrets::default();
        own.add_variable("DB_PASSWORD", "größer-als-du");
        own.add_variable("API_TOKEN", "łódź-by-night");
        let log = [b"\xff gr\xf6\xdfer-als-du \xb3\xf3d\x9f-by-night ", "größer-als-du".as_bytes()];
        assert_eq!(found(&own, &String::from_utf8_lossy(&log.concat())).len(), 3);
    }

    #[test]
    fn a_short_value_is_not_found_inside_a_word() {
        let mut own = OwnSecrets::default();
        own.add_variable("DB_PASSWORD", "greeting");
        assert_eq!(found(&own, "greetings, and a greeting"), ["greeting"]);
    }
}
