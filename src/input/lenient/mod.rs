//! Reads values as people and agents really write them, guided by the schema of the wanted type.
//!
//! Spelling is forgiven. Meaning is never guessed: what could be read in two ways is an error.

pub(crate) mod answer;
mod conform;
mod document;
mod repeats;
#[cfg(test)]
mod tests;
mod wrapping;

use std::fmt::Display;

pub use answer::{answer, mentioned};
pub use conform::typed;
pub use document::SourceFile;
pub use repeats::contradiction;
pub use wrapping::{fenced, front_matter};

use crate::error::{Error, bad_input};

/// Nothing that we read is nested a quarter as deep.
const MAX_DEPTH: usize = 64;

pub fn fault_at(origin: &str, line: usize, cause: impl Display) -> Error {
    bad_input!("{origin}, line {line}: {cause}")
}

/// `text` without a byte order mark, and with `\n` at the end of its lines.
pub fn unix_text(text: &str) -> String {
    text.trim_start_matches(['\u{feff}', '\u{200b}']).replace("\r\n", "\n").replace('\r', "\n")
}
