//! A person's YAML or JSON file, with the line of every entry.
//!
//! Scalars stay as they were typed (`1.10`, `007`, `true`) until the schema says what they are.

use std::collections::HashMap;
use std::fmt::Display;

use itertools::Itertools;
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};
use serde_saphyr::granit_parser::{Event, Parser, ScalarStyle, ScanError, Span};

use super::conform::{Conformer, Mismatch, UnknownKeys, typed};
use super::wrapping::{fenced, plain_json, untitled};
use super::{MAX_DEPTH, fault_at, unix_text};
use crate::error::{Error, Explain, Result, bad_input};
use crate::input::schema;
use crate::model::text::{excerpt, fold};

/// What a file may grow to in memory through aliases, which bounds an alias bomb.
const MAX_WEIGHT: usize = 24 << 20;
const NODE_WEIGHT: usize = 128;

const QUOTE_IT: &str = "put text in quotes if it starts with one of * ! & [ { ` @ or holds `: `";
const STRAIGHTEN_IT: &str = "type straight quotes: \"like these\"";

pub struct SourceFile {
    origin: String,
    value: Value,
    lines: Lines,
    /// It may be wrong about a `#` inside quotes, and then says yes.
    pub has_comments: bool,
}

/// Has the shape of the value that it belongs to.
#[derive(Clone, Default)]
struct Lines {
    line: usize,
    inner: Vec<Lines>,
}

impl SourceFile {
    pub fn parse(text: &str, origin: &str) -> Result<Self> {
        // Text that is copied from a web page has no-break spaces where it shows spaces.
        let written = unix_text(text).replace('\u{a0}', " ");
        let written = fenced(&written, origin)?.unwrap_or_else(|| untitled(written));
        let text = plain_json(&written).unwrap_or_else(|| written.clone());
        let mut reader = YamlReader {
            text: &text,
            events: Parser::new_from_str(&text),
            origin,
            anchors: HashMap::new(),
            weight: 0,
        };
        let (value, lines) = reader.node(0)?.unwrap_or((Value::Null, Lines::default()));
        while let Some((second, lines)) = reader.node(0)? {
            if !second.is_null() {
                return Err(fault_at(origin, lines.line, "a second document starts here"));
            }
        }
        let has_comments =
            written.bytes().zip(text.bytes()).any(|(was, is)| was != is && was != b',')
                || text.split_whitespace().any(|word| word.starts_with('#'));
        Ok(Self { origin: origin.to_owned(), value, lines, has_comments })
    }

    /// The value as written.
    pub fn value(&self) -> &Value {
        &self.value
    }

    /// An unknown key is an error.
    pub fn read<T: JsonSchema + DeserializeOwned>(&self) -> Result<T> {
        self.read_with(UnknownKeys::Refuse)
    }

    /// For a document that other programs keep their keys in too.
    pub fn read_known_keys<T: JsonSchema + DeserializeOwned>(&self) -> Result<T> {
        self.read_with(UnknownKeys::Ignore)
    }

    /// The value with the keys and types of `T`, in the order written.
    pub fn clean<T: JsonSchema>(&self) -> Result<Value> {
        self.conform::<T>(UnknownKeys::Refuse)
    }

    /// An error about the entry that `keys` lead to.
    pub fn fault(&self, keys: &[&str], cause: impl Display) -> Error {
        fault_at(&self.origin, self.line_of(keys), format!("`{}`: {cause}", keys.join(".")))
    }

    /// The line of the entry that `keys` lead to, or of the last one on the way that exists.
    /// The key of a list's item is its position, from 0.
    pub fn line_of(&self, keys: &[&str]) -> usize {
        self.line(keys.iter().scan(&self.value, |value, key| {
            let (position, inner) = match *value {
                Value::Array(items) => {
                    let filled = items.iter().enumerate();
                    filled.filter(|(_, item)| !item.is_null()).nth(key.parse().ok()?)?
                }
                Value::Object(entries) => {
                    let key = fold(key);
                    let (position, name) =
                        entries.keys().find_position(|name| fold(name) == key)?;
                    (position, &entries[name])
                }
                _ => return None,
            };
            *value = inner;
            Some(position)
        }))
    }

    fn read_with<T: JsonSchema + DeserializeOwned>(&self, unknown_keys: UnknownKeys) -> Result<T> {
        typed(&self.conform::<T>(unknown_keys)?)
            .map_err(|fault| bad_input!("{}: {}", self.origin, fault.message()))
    }

    fn conform<T: JsonSchema>(&self, unknown_keys: UnknownKeys) -> Result<Value> {
        if self.value.is_null() {
            return Err(bad_input!("{} is empty", self.origin));
        }
        let schema = schema::plain::<T>();
        Conformer { root: &schema, unknown_keys }.conform(&self.value, &schema).map_err(
            |fault: Mismatch| fault_at(&self.origin, self.line(fault.positions()), fault.message()),
        )
    }

    fn line(&self, positions: impl Iterator<Item = usize>) -> usize {
        positions.fold(&self.lines, |lines, at| lines.inner.get(at).unwrap_or(lines)).line
    }
}

struct YamlReader<'a, Events> {
    events: Events,
    text: &'a str,
    origin: &'a str,
    /// Each with its weight.
    anchors: HashMap<usize, (Value, usize)>,
    weight: usize,
}

impl<'a, Events: Iterator<Item = Result<(Event<'a>, Span), ScanError>>> YamlReader<'a, Events> {
    /// The next value, or none at the end of the collection or file that holds it.
    fn node(&mut self, depth: usize) -> Result<Option<(Value, Lines)>> {
        let weight_before = self.weight;
        let Some((event, span)) = self.next_event()? else { return Ok(None) };
        let (origin, line) = (self.origin, span.start.line());
        let fault = |cause: &str| fault_at(origin, line, cause);
        let too_deep = || fault(&format!("nested over {MAX_DEPTH} levels deep"));
        if depth > MAX_DEPTH {
            return Err(too_deep());
        }
        self.grow(NODE_WEIGHT, line)?;
        let mut inner = Vec::new();
        let (value, anchor) = match event {
            // YAML would drop the `!` of `! grep -q x file`, and so turn the check round.
            Event::Scalar { tag: Some(_), .. }
            | Event::SequenceStart { tag: Some(_), .. }
            | Event::MappingStart { tag: Some(_), .. } => {
                return Err(fault("YAML reads a leading `!` as a tag").hint(QUOTE_IT));
            }
            Event::Scalar { value, style, anchor_id, .. } => {
                self.grow(value.len(), line)?;
                let is_plain = matches!(style, ScalarStyle::Plain { .. });
                let after = span.end.byte_offset().and_then(|end| self.text.get(end..));
                if is_plain && let Some((cause, hint)) = slip(&value, after.unwrap_or_default()) {
                    return Err(fault(cause).hint(hint));
                }
                let is_null = is_plain && matches!(&*value, "" | "~" | "null" | "Null" | "NULL");
                (if is_null { Value::Null } else { value.into() }, anchor_id)
            }
            Event::SequenceStart { anchor_id, .. } => {
                let mut items = Vec::new();
                while let Some((item, lines)) = self.node(depth + 1)? {
                    items.push(item);
                    inner.push(lines);
                }
                (Value::Array(items), anchor_id)
            }
            Event::MappingStart { anchor_id, .. } => (self.entries(depth, &mut inner)?, anchor_id),
            Event::Alias { anchor_id, .. } if self.anchors.contains_key(&anchor_id) => {
                self.grow(self.anchors[&anchor_id].1, line)?;
                let value = &self.anchors[&anchor_id].0;
                if depth + height(value) > MAX_DEPTH {
                    return Err(too_deep());
                }
                (value.clone(), 0)
            }
            _ => return Err(fault("YAML reads a leading `*` as an alias").hint(QUOTE_IT)),
        };
        if anchor != 0 {
            let weight = self.weight - weight_before;
            self.grow(weight, line)?;
            self.anchors.insert(anchor, (value.clone(), weight));
        }
        Ok(Some((value, Lines { line, inner })))
    }

    fn entries(&mut self, depth: usize, lines: &mut Vec<Lines>) -> Result<Value> {
        let mut entries = Map::new();
        while let Some((key, Lines { line, .. })) = self.node(depth + 1)? {
            let (Value::String(key), Some((value, inner))) = (key, self.node(depth + 1)?) else {
                return Err(fault_at(self.origin, line, "a key must be text").hint(QUOTE_IT));
            };
            if entries.contains_key(&key) {
                let cause = format!("`{}` is given twice", excerpt(&key, 60));
                return Err(fault_at(self.origin, line, cause));
            }
            entries.insert(key, value);
            lines.push(Lines { line, ..inner });
        }
        Ok(Value::Object(entries))
    }

    fn next_event(&mut self) -> Result<Option<(Event<'a>, Span)>> {
        for event in &mut self.events {
            let (event, span) =
                event.map_err(|error| syntax_fault(&error, self.text, self.origin))?;
            match event {
                Event::SequenceEnd { .. } | Event::MappingEnd { .. } => break,
                Event::Scalar { .. }
                | Event::SequenceStart { .. }
                | Event::MappingStart { .. }
                | Event::Alias { .. }
                | Event::UnresolvedAlias { .. } => return Ok(Some((event, span))),
                _ => {}
            }
        }
        Ok(None)
    }

    fn grow(&mut self, weight: usize, line: usize) -> Result<()> {
        self.weight += weight;
        if self.weight > MAX_WEIGHT {
            let cause = "too many entries: with its aliases expanded, the file takes over 24 MiB";
            return Err(fault_at(self.origin, line, cause));
        }
        Ok(())
    }
}

/// Detects unquoted text that YAML would read differently from how its author meant it.
fn slip(text: &str, after: &str) -> Option<(&'static str, &'static str)> {
    let is_in_curly_quotes = text
        .strip_prefix(['“', '‘'])
        .is_some_and(|rest| !rest.trim_end_matches(['”', '’']).contains(['”', '’']));
    let comment = after.trim_start_matches(' ').strip_prefix('#');
    if is_in_curly_quotes {
        Some(("these are curly quotes, as a word processor types them", STRAIGHTEN_IT))
    } else if text.starts_with("// ") || text.starts_with("/* ") {
        Some(("only valid JSON can hold such a comment", "take it out, or start it with `#`"))
    } else if comment.is_some_and(|rest| rest.starts_with(|c: char| c.is_ascii_digit())) {
        Some(("YAML reads ` #` as the start of a comment", "put the text in quotes"))
    } else {
        None
    }
}

/// Rewords a YAML error, since the parser's message seldom names the user's mistake.
fn syntax_fault(error: &ScanError, text: &str, origin: &str) -> Error {
    let (line, cause) = (error.marker().line(), error.info().to_string());
    let written = text.lines().nth(line.saturating_sub(1)).unwrap_or_default();
    if cause.contains("recursion limit") {
        return fault_at(origin, line, format!("nested over {MAX_DEPTH} levels deep"));
    }
    let hint = if written.contains(['“', '”']) {
        STRAIGHTEN_IT
    } else if text.trim_start().starts_with(['{', '/']) {
        "look for a missing comma, quote or bracket there or just before"
    } else if cause.contains("tab") {
        "indent with spaces"
    } else if written.trim_start().starts_with("```") {
        "keep only what is inside the code fence"
    } else {
        QUOTE_IT
    };
    fault_at(origin, line, cause).hint(hint)
}

fn height(value: &Value) -> usize {
    match value {
        Value::Array(items) => 1 + items.iter().map(height).max().unwrap_or(0),
        Value::Object(entries) => 1 + entries.values().map(height).max().unwrap_or(0),
        _ => 0,
    }
}
