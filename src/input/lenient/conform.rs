//! Brings a loosely written value to the form that its schema asks for.

use itertools::Itertools;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use crate::input::schema::names;
use crate::model::text::{excerpt, fold, nearest};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum UnknownKeys {
    Refuse,
    Ignore,
}

pub struct Mismatch {
    /// Innermost first: the position of each entry on the way, and how it reads in a path.
    trail: Vec<(usize, String)>,
    cause: String,
}

impl Mismatch {
    fn new(cause: String) -> Self {
        Self { trail: Vec::new(), cause }
    }

    fn expected(wanted: &str, found: &Value) -> Self {
        let found = match found {
            Value::Null => "nothing".to_owned(),
            Value::Array(_) => "a list".to_owned(),
            Value::Object(_) => "an object (`key: value`)".to_owned(),
            scalar => excerpt(&scalar.to_string(), 60),
        };
        Self::new(format!("expected {wanted}, found {found}"))
    }

    fn under(mut self, position: usize, part: String) -> Self {
        self.trail.push((position, part));
        self
    }

    pub fn positions(&self) -> impl Iterator<Item = usize> {
        self.trail.iter().rev().map(|(position, _)| *position)
    }

    pub fn message(&self) -> String {
        let path = self.trail.iter().rev().map(|(_, part)| part).join("");
        match path.trim_start_matches('.') {
            "" => self.cause.clone(),
            path => format!("`{path}`: {}", self.cause),
        }
    }
}

pub fn typed<T: DeserializeOwned>(clean: &Value) -> Result<T, Mismatch> {
    serde_path_to_error::deserialize(clean)
        .map_err(|error| Mismatch::new(format!("`{}`: {}", error.path(), error.inner())))
}

/// The property of `schema`, or of one of its variants, that `key` stands for.
pub fn property<'a>(schema: &'a Value, key: &str) -> Option<(&'a String, &'a Value)> {
    let Some(properties) = schema["properties"].as_object() else {
        return schema["anyOf"].as_array()?.iter().find_map(|variant| property(variant, key));
    };
    properties.get_key_value(key).or_else(|| {
        let key = fold(key);
        properties.iter().find(|(name, _)| fold(name) == key)
    })
}

pub struct Conformer<'a> {
    pub root: &'a Value,
    pub unknown_keys: UnknownKeys,
}

impl Conformer<'_> {
    pub fn conform(&self, value: &Value, schema: &Value) -> Result<Value, Mismatch> {
        let target = schema["$ref"].as_str().and_then(|to| self.root.pointer(to.get(1..)?));
        let schema = target.unwrap_or(schema);
        let allows = |name| names(&schema["type"], name);
        if value.is_null() && allows("null") {
            Ok(Value::Null)
        } else if let Some(variants) = schema["anyOf"].as_array() {
            self.variant(value, variants)
        } else if let Some(words) = schema["enum"].as_array() {
            word(value, words)
        } else if allows("object") {
            self.object(value, schema)
        } else if allows("array") {
            self.list(value, &schema["items"])
        } else if allows("string") {
            scalar(value, "text", |text| Some(text.into()))
        } else if allows("integer") {
            scalar(value, "a whole number", |text| {
                let digits = text.trim().strip_suffix(".0").unwrap_or(text.trim());
                digits.parse::<u64>().ok().map(Value::from)
            })
        } else if allows("number") {
            scalar(value, "a number", |text| text.trim().parse().ok().map(Value::Number))
        } else if allows("boolean") {
            scalar(value, "true or false", |text| match fold(text).as_str() {
                "true" | "yes" | "on" => Some(true.into()),
                "false" | "no" | "off" => Some(false.into()),
                _ => None,
            })
        } else if allows("null") {
            Err(Mismatch::expected("null", value))
        } else {
            Ok(value.clone())
        }
    }

    /// A variant that fits as written comes before one that fits loosely.
    fn variant(&self, value: &Value, variants: &[Value]) -> Result<Value, Mismatch> {
        let (fits, faults): (Vec<_>, Vec<_>) =
            variants.iter().map(|variant| self.conform(value, variant)).partition_result();
        if fits.contains(value) {
            return Ok(value.clone());
        }
        let deepest = faults.into_iter().min_by_key(|fault| std::cmp::Reverse(fault.trail.len()));
        let fault = deepest.unwrap_or_else(|| Mismatch::expected("no value", value));
        fits.into_iter().next().ok_or(fault)
    }

    fn list(&self, value: &Value, item: &Value) -> Result<Value, Mismatch> {
        match value {
            Value::Null => Ok(Value::Array(Vec::new())),
            Value::Array(items) => (items.iter().enumerate())
                .filter(|(_, each)| !each.is_null() || names(&item["type"], "null"))
                .map(|(at, it)| {
                    self.conform(it, item).map_err(|it| it.under(at, format!("[{at}]")))
                })
                .collect(),
            Value::String(text) if text.trim().is_empty() => Ok(Value::Array(Vec::new())),
            // Only where a comma cannot be part of an item.
            Value::String(text) if item["type"] == "integer" || item["enum"].is_array() => {
                text.split(',').map(|part| self.conform(&part.into(), item)).collect()
            }
            single => Ok(Value::Array(vec![self.conform(single, item)?])),
        }
    }

    fn object(&self, value: &Value, schema: &Value) -> Result<Value, Mismatch> {
        let required = schema["required"].as_array().into_iter().flatten();
        let required = required.filter_map(Value::as_str).collect_vec();
        let entries = match (value, &required[..]) {
            (Value::Object(entries), _) => entries,
            (Value::String(_), [only]) if schema["properties"][only]["type"] == "string" => {
                let inner = self.conform(value, &schema["properties"][only])?;
                return Ok(Value::Object(Map::from_iter([((*only).to_owned(), inner)])));
            }
            _ => return Err(Mismatch::expected(&format!("an object{}", listing(schema)), value)),
        };
        let mut clean = Map::new();
        for (position, (key, entry)) in entries.iter().enumerate() {
            let here = |fault: Mismatch| fault.under(position, format!(".{}", excerpt(key, 60)));
            let (name, inner) = match (property(schema, key), &schema["additionalProperties"]) {
                (Some(known), _) => known,
                (None, free @ (Value::Object(_) | Value::Bool(true))) => (key, free),
                (None, _) if self.unknown_keys == UnknownKeys::Ignore => continue,
                (None, _) if key == "$schema" => continue,
                (None, _) => return Err(here(unknown_key(key, schema))),
            };
            if entry.is_null()
                && schema["properties"].get(name).is_some()
                && !required.contains(&name.as_str())
            {
                continue;
            }
            let entry = self.conform(entry, inner).map_err(here)?;
            if clean.get(name).is_some_and(|earlier| *earlier != entry) {
                return Err(here(Mismatch::new(format!("`{name}` is given twice"))));
            }
            clean.insert(name.clone(), entry);
        }
        match required.iter().find(|name| !clean.contains_key(**name)) {
            Some(name) => Err(Mismatch::new(format!("`{name}` is missing"))),
            None => Ok(Value::Object(clean)),
        }
    }
}

fn keys(schema: &Value) -> impl Iterator<Item = &str> {
    schema["properties"].as_object().into_iter().flat_map(Map::keys).map(String::as_str)
}

pub fn listing(schema: &Value) -> String {
    match keys(schema).join(", ") {
        keys if keys.is_empty() => keys,
        keys => format!(" (keys: {keys})"),
    }
}

fn unknown_key(key: &str, schema: &Value) -> Mismatch {
    Mismatch::new(match nearest(key, keys(schema)) {
        Some(known) => format!("unknown key; did you mean `{known}`?"),
        None => format!("unknown key{}; text that holds `: ` goes in quotes", listing(schema)),
    })
}

fn scalar(
    value: &Value,
    wanted: &str,
    read: impl Fn(&str) -> Option<Value>,
) -> Result<Value, Mismatch> {
    let clean = match value {
        Value::String(text) => read(text),
        Value::Bool(_) | Value::Number(_) => read(&value.to_string()),
        _ => None,
    };
    clean.ok_or_else(|| Mismatch::expected(wanted, value))
}

fn word(value: &Value, words: &[Value]) -> Result<Value, Mismatch> {
    if words.contains(value) {
        return Ok(value.clone());
    }
    scalar(value, &format!("one of {}", words.iter().join(", ")), |text| {
        let text = fold(text);
        words.iter().find(|word| word.as_str().is_some_and(|word| fold(word) == text)).cloned()
    })
}
