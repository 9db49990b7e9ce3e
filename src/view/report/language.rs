//! The language of a report's labels. What workers and people wrote is never translated.

use std::collections::HashMap;
use std::sync::LazyLock;

use strum::{EnumString, IntoStaticStr, VariantNames};

static KOREAN: LazyLock<HashMap<String, String>> = LazyLock::new(|| {
    serde_json::from_str(include_str!("../../../templates/report/ko.json"))
        .expect("the embedded labels are a JSON object")
});

#[derive(Debug, Clone, Copy, PartialEq, Eq, EnumString, IntoStaticStr, VariantNames)]
#[strum(serialize_all = "lowercase")]
pub enum Language {
    En,
    Ko,
}

impl Language {
    /// A project's `language` is free text, since workers can write in any.
    pub fn of_project(language: Option<&str>) -> Self {
        let language = language.unwrap_or_default().trim().to_lowercase();
        match language.split(['-', '_', ' ']).next() {
            Some("ko" | "kor" | "korean" | "한국어" | "한글") => Self::Ko,
            _ => Self::En,
        }
    }

    pub fn say(self, label: &str) -> &str {
        match self {
            Self::En => label,
            Self::Ko => KOREAN.get(label).map_or(label, String::as_str),
        }
    }
}
