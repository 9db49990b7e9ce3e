//! Finds the JSON object in what an agent said.

use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use super::conform::{Conformer, UnknownKeys, listing, property, typed};
use super::wrapping::plain_json;
use super::{MAX_DEPTH, contradiction};
use crate::error::{Result, anyhow, bail};
use crate::input::schema;

/// A value takes a hundred times more memory than its two bytes of text.
const MAX_VALUES: usize = 100_000;

/// Reads an agent's answer. An error's message is written to be sent back for repair.
pub fn answer<T: JsonSchema + DeserializeOwned>(text: &str) -> Result<T> {
    typed(&only_object(text, &schema::plain::<T>())?).map_err(|fault| anyhow!(fault.message()))
}

fn only_object(text: &str, schema: &Value) -> Result<Value> {
    let conformer = Conformer { root: schema, unknown_keys: UnknownKeys::Ignore };
    let mut found: Option<Value> = None;
    // A faulty attempt after a good one may be the real answer, so it is never passed over.
    let mut last_fault = None;
    let (mut rest, mut values, mut is_apart) = (text, 0, false);
    let has_one_brace = text.match_indices('{').nth(1).is_none();
    while let Some(candidate) = next_object(&mut rest, &mut values)? {
        let known = |key: &str| property(schema, key).is_some();
        let plain = plain_json(candidate);
        let json = plain.as_deref().unwrap_or(candidate);
        let value = match serde_json::from_str::<Value>(json) {
            Ok(value) => value,
            Err(error) => {
                if found.is_none() || candidate.split('"').any(known) {
                    last_fault = Some(format!("the answer is not valid JSON: {error:#}"));
                }
                continue;
            }
        };
        let keys = value.as_object().into_iter().flat_map(|object| object.keys());
        // An empty object is an answer only if it is the only object there is.
        let is_all = has_one_brace && value.as_object().is_some_and(Map::is_empty);
        let is_answer = keys.map(String::as_str).any(known);
        if let Some(fault) = contradiction(json.as_bytes())
            && (is_answer || json.split('"').any(known))
        {
            bail!("{fault}; give each key once");
        }
        if !is_answer && !is_all {
            continue;
        }
        match conformer.conform(&value, schema) {
            Err(fault) => last_fault = Some(fault.message()),
            Ok(clean) if found.as_ref().is_some_and(|earlier| *earlier != clean) => {
                bail!(
                    "the answer holds two different JSON objects that both fit; give exactly one"
                );
            }
            Ok(clean) => {
                is_apart |= stands_apart(&text[..text.len() - rest.len() - candidate.len()], rest);
                (found, last_fault) = (Some(clean), None);
            }
        }
    }
    match (found, last_fault) {
        (Some(clean), None) if is_apart => Ok(clean),
        (Some(_), None) => Err(anyhow!(
            "the JSON object is only mentioned among other words; give it alone, as your last message"
        )),
        (Some(_), Some(fault)) => {
            Err(anyhow!("give exactly one JSON object; in the last one, {fault}"))
        }
        (None, Some(fault)) => Err(anyhow!(fault)),
        (None, None) => {
            Err(anyhow!("the answer holds no JSON object of the form asked for{}", listing(schema)))
        }
    }
}

/// Each object that fits, wherever it stands. So these must never be grounds to accept.
pub fn mentioned<T: JsonSchema + DeserializeOwned>(text: &str) -> impl Iterator<Item = T> {
    let (mut rest, mut values) = (text, 0);
    let objects = std::iter::from_fn(move || next_object(&mut rest, &mut values).ok()?);
    objects.filter_map(|object| answer(object).ok())
}

/// Whether no sentence runs into an object, and no word follows it on its line. A colon may lead
/// up to it, and a fence or a tag may enclose it.
fn stands_apart(before: &str, after: &str) -> bool {
    let before = before.trim_end_matches([' ', '\t', '`', '*', '"', '\'', '(']);
    let is_led_into = before.ends_with(char::is_alphanumeric) && !before.ends_with("```json");
    let tag = after.trim_start_matches(' ').strip_prefix("</");
    let after = tag.map_or(after, |tag| tag.trim_start_matches(char::is_alphabetic));
    let next = after.chars().find(|it| it.is_alphanumeric() || *it == '\n');
    !is_led_into && next.is_none_or(|it| it == '\n')
}

/// The next stretch that starts like a JSON object, up to its closing brace. A broken object is
/// taken whole, so that no object inside it is mistaken for the answer.
fn next_object<'a>(rest: &mut &'a str, values: &mut usize) -> Result<Option<&'a str>> {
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
        *values += usize::from(!in_string && matches!(byte, b'{' | b'[' | b','));
        if *values > MAX_VALUES {
            bail!("the answer is past the limit of {MAX_VALUES} values");
        }
        if depth > MAX_DEPTH {
            bail!("the answer is nested over {MAX_DEPTH} levels deep");
        }
        if depth == 0 {
            end = at + 1;
            break;
        }
    }
    *rest = &text[end..];
    Ok(Some(&text[..end]))
}
