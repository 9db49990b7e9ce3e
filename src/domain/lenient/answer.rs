//! Finds the JSON object in what an agent said.

use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::MAX_DEPTH;
use super::conform::{Conformer, UnknownKeys, listing, property, typed};
use crate::domain::error::{Error, Result};
use crate::domain::schema;

/// Reads an agent's answer. An error's message is written to be sent back for repair.
pub fn answer<T: JsonSchema + DeserializeOwned>(text: &str) -> Result<T> {
    let schema = schema::plain::<T>();
    let conformer = Conformer { root: &schema, unknown_keys: UnknownKeys::Ignore };
    let mut found: Option<Value> = None;
    // A faulty attempt after a good one may be the real answer, so it is never passed over.
    let mut last_fault = None;
    let mut rest = text;
    while let Some(candidate) = next_object(&mut rest)? {
        let known = |key: &str| property(&schema, key).is_some();
        let value = match serde_json::from_str::<Value>(candidate) {
            Ok(value) => value,
            Err(error) => {
                if found.is_none() || candidate.split('"').any(known) {
                    last_fault = Some(format!("the answer is not valid JSON: {error}"));
                }
                continue;
            }
        };
        let keys = value.as_object().into_iter().flat_map(|object| object.keys());
        if !keys.map(String::as_str).any(known) && !is_all_of(candidate, text) {
            continue;
        }
        match conformer.conform(&value, &schema) {
            Err(fault) => last_fault = Some(fault.message()),
            Ok(clean) if found.as_ref().is_some_and(|earlier| *earlier != clean) => {
                return Err(Error::failed(
                    "the answer holds two different JSON objects that both fit; give exactly one",
                ));
            }
            Ok(clean) => (found, last_fault) = (Some(clean), None),
        }
    }
    match (found, last_fault) {
        (Some(clean), None) => typed(&clean).map_err(|fault| Error::failed(fault.message())),
        (Some(_), Some(fault)) => {
            Err(Error::failed(format!("give exactly one JSON object; in the last one, {fault}")))
        }
        (None, Some(fault)) => Err(Error::failed(fault)),
        (None, None) => Err(Error::failed(format!(
            "the answer holds no JSON object of the form asked for{}",
            listing(&schema)
        ))),
    }
}

/// An empty object is an answer only if it is the only object there is.
fn is_all_of(candidate: &str, text: &str) -> bool {
    let is_empty = candidate.trim_matches(['{', '}']).trim().is_empty();
    is_empty && text.match_indices('{').nth(1).is_none()
}

/// The next stretch that starts like a JSON object, up to its closing brace. A broken object is
/// taken whole, so that no object inside it is mistaken for the answer.
fn next_object<'a>(rest: &mut &'a str) -> Result<Option<&'a str>> {
    let opens = |at: &usize| rest[at + 1..].trim_start().starts_with(['"', '}']);
    let Some(start) = rest.match_indices('{').map(|(at, _)| at).find(opens) else {
        return Ok(None);
    };
    let text = &rest[start..];
    let (mut depth, mut in_string, mut escaped) = (0, false, false);
    let mut end = text.len();
    for (at, byte) in text.bytes().enumerate() {
        match byte {
            b'\n' if text[at..].starts_with("\n```") => depth = 0,
            _ if escaped => escaped = false,
            b'\\' => escaped = in_string,
            b'"' => in_string = !in_string,
            b'{' | b'[' if !in_string => depth += 1,
            b'}' | b']' if !in_string => depth -= 1,
            _ => {}
        }
        if depth > MAX_DEPTH {
            return Err(Error::failed(format!(
                "the answer is nested over {MAX_DEPTH} levels deep"
            )));
        }
        if depth == 0 {
            end = at + 1;
            break;
        }
    }
    *rest = &text[end..];
    Ok(Some(&text[..end]))
}
