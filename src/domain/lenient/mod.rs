//! Reads values as people and agents really write them, guided by the schema of the wanted type.
//!
//! Spelling is forgiven. Meaning is never guessed: what could be read in two ways is an error.

mod answer;
mod conform;
mod document;
#[cfg(test)]
mod tests;
mod wrapping;

use std::fmt::Display;

pub use answer::answer;
pub use document::Document;
pub use wrapping::{fenced, front_matter};

use super::error::Error;

/// Nothing that we read is nested a quarter as deep.
const MAX_DEPTH: usize = 64;

/// The form in which keys, headings and enum values are compared.
pub fn fold(word: &str) -> String {
    const SPELLINGS: [(&str, &str); 6] = [
        ("iour", "ior"),
        ("isation", "ization"),
        ("ise", "ize"),
        ("yse", "yze"),
        ("artefact", "artifact"),
        ("licence", "license"),
    ];
    let letters = word.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase);
    SPELLINGS.iter().fold(letters.collect(), |word: String, (british, american)| {
        if word.contains(british) { word.replace(british, american) } else { word }
    })
}

pub fn fault_at(origin: &str, line: usize, cause: impl Display) -> Error {
    Error::bad_input(format!("{origin}, line {line}: {cause}"))
}

/// `text` without a byte order mark, and with `\n` at the end of its lines.
pub fn unix_text(text: &str) -> String {
    text.trim_start_matches(['\u{feff}', '\u{200b}']).replace("\r\n", "\n").replace('\r', "\n")
}
