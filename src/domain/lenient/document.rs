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

use super::conform::{Conformer, Fault, UnknownKeys, typed};
use super::{MAX_DEPTH, fold, unix_text};
use crate::domain::error::{Error, Result};
use crate::domain::schema;
use crate::domain::text::excerpt;

/// What a file may grow to in memory through aliases, which bounds an alias bomb.
const MAX_WEIGHT: usize = 24 << 20;
const NODE_WEIGHT: usize = 128;

const QUOTE_IT: &str = "put text in quotes if it starts with one of * ! & [ { ` @ or holds `: `";

pub struct Document {
    origin: String,
    value: Value,
    lines: Lines,
}

/// Has the shape of the value that it belongs to.
#[derive(Clone, Default)]
struct Lines {
    line: usize,
    inner: Vec<Lines>,
}

impl Document {
    pub fn parse(text: &str, origin: &str) -> Result<Self> {
        let text = unix_text(text);
        let mut reader = Reader {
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
        Ok(Self { origin: origin.to_owned(), value, lines })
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
        let positions = keys.iter().scan(&self.value, |value, key| {
            let entries = value.as_object()?.iter();
            let (position, (_, inner)) =
                entries.enumerate().find(|(_, (name, _))| fold(name) == fold(key))?;
            *value = inner;
            Some(position)
        });
        fault_at(&self.origin, self.line(positions), format!("`{}`: {cause}", keys.join(".")))
    }

    fn read_with<T: JsonSchema + DeserializeOwned>(&self, unknown_keys: UnknownKeys) -> Result<T> {
        typed(&self.conform::<T>(unknown_keys)?)
            .map_err(|fault| Error::bad_input(format!("{}: {}", self.origin, fault.message())))
    }

    fn conform<T: JsonSchema>(&self, unknown_keys: UnknownKeys) -> Result<Value> {
        if self.value.is_null() {
            return Err(Error::bad_input(format!("{} is empty", self.origin)));
        }
        let schema = schema::plain::<T>();
        Conformer { root: &schema, unknown_keys }.conform(&self.value, &schema).map_err(
            |fault: Fault| fault_at(&self.origin, self.line(fault.positions()), fault.message()),
        )
    }

    fn line(&self, positions: impl Iterator<Item = usize>) -> usize {
        positions.fold(&self.lines, |lines, at| lines.inner.get(at).unwrap_or(lines)).line
    }
}

fn fault_at(origin: &str, line: usize, cause: impl Display) -> Error {
    Error::bad_input(format!("{origin}, line {line}: {cause}"))
}

struct Reader<'a, Events> {
    events: Events,
    origin: &'a str,
    anchors: HashMap<usize, Anchored>,
    weight: usize,
}

struct Anchored {
    value: Value,
    weight: usize,
}

impl<'a, Events: Iterator<Item = Result<(Event<'a>, Span), ScanError>>> Reader<'a, Events> {
    /// The next value, or none at the end of the collection or file that holds it.
    fn node(&mut self, depth: usize) -> Result<Option<(Value, Lines)>> {
        let weight_before = self.weight;
        let Some((event, line)) = self.next_event()? else { return Ok(None) };
        let origin = self.origin;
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
                let is_null = matches!(style, ScalarStyle::Plain { .. })
                    && matches!(&*value, "" | "~" | "null" | "Null" | "NULL");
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
                self.grow(self.anchors[&anchor_id].weight, line)?;
                let value = &self.anchors[&anchor_id].value;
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
            self.anchors.insert(anchor, Anchored { value: value.clone(), weight });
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

    fn next_event(&mut self) -> Result<Option<(Event<'a>, usize)>> {
        for event in &mut self.events {
            let (event, span) = event.map_err(|error| {
                fault_at(self.origin, error.marker().line(), error.info()).hint(QUOTE_IT)
            })?;
            match event {
                Event::SequenceEnd { .. } | Event::MappingEnd { .. } => break,
                Event::Scalar { .. }
                | Event::SequenceStart { .. }
                | Event::MappingStart { .. }
                | Event::Alias { .. }
                | Event::UnresolvedAlias { .. } => return Ok(Some((event, span.start.line()))),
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

fn height(value: &Value) -> usize {
    match value {
        Value::Array(items) => 1 + items.iter().map(height).max().unwrap_or(0),
        Value::Object(entries) => 1 + entries.values().map(height).max().unwrap_or(0),
        _ => 0,
    }
}

/// What the one code fence of a Markdown text holds, on the same line numbers; else the text.
///
/// Only a fence in the first column counts: inside YAML, a fence is always indented.
pub fn unfenced(text: &str, origin: &str) -> Result<String> {
    let text = unix_text(text);
    let lines = text.split('\n').collect_vec();
    let fences = lines.iter().positions(|line| line.starts_with("```") || line.starts_with("~~~"));
    let (open, close) = match fences.collect_vec()[..] {
        [] => return Ok(text),
        [open] => return Err(fault_at(origin, open + 1, "this code fence is never closed")),
        [open, close] => (open, close),
        [_, _, second, ..] => {
            return Err(fault_at(origin, second + 1, "a second code block starts here; keep one"));
        }
    };
    Ok(format!("{}{}\n", "\n".repeat(open + 1), lines[open + 1..close].join("\n")))
}

/// Splits a Markdown text with `\n` line ends into its front matter and the rest.
/// The front matter keeps its opening `---`, and so its line numbers.
pub fn front_matter(text: &str) -> Option<(&str, &str)> {
    let mut end = text.len() - text.trim_start().len();
    let mut lines = text[end..].split_inclusive('\n');
    end += lines.next().filter(|line| line.trim_end() == "---")?.len();
    for line in lines {
        if matches!(line.trim_end(), "---" | "...") {
            return Some((&text[..end], &text[end + line.len()..]));
        }
        end += line.len();
    }
    None
}
