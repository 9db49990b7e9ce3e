//! A plan as a file that a person writes or edits.

mod checklist;
#[cfg(test)]
mod tests;

use serde_json::Value;

pub use self::checklist::Background;
use self::checklist::Checklist;
use super::lenient::{SourceFile, fenced};
use super::outline::{as_typed, outline};
use crate::error::{Context, Explain, Result};
use crate::model::plan::Plan;
use crate::model::plan::rules::Violation;
use crate::model::text::fold;

const MAX_LISTED: usize = 50;

/// Reads YAML or JSON, bare or in a Markdown code fence. The structural rules are in `rules`.
pub fn parse(text: &str, origin: &str) -> Result<Plan> {
    SourceFile::parse(text, origin)?.read()
}

/// Where the parts of a plan were written.
pub enum Source {
    Document(SourceFile),
    /// A list of tasks, with the line at which each stage starts.
    Tasks(Vec<usize>),
}

/// Reads what [`parse`] does, or else a list of tasks in Markdown.
pub fn read(text: &str, origin: &str, background: &Background) -> Result<(Plan, Source)> {
    let as_document = SourceFile::parse(text, origin)
        .and_then(|document| Ok((document.read()?, Source::Document(document))));
    let opens_stages = |line: &str| {
        line.split_once(':').is_some_and(|(key, _)| fold(key) == "stages" && !key.contains('*'))
    };
    let is_json = ["{", "[["].iter().any(|start| text.trim_start().starts_with(start));
    if as_document.is_ok() || is_json || text.lines().any(opens_stages) {
        return as_document;
    }
    let text = as_typed(text);
    for text in [Some(text.clone()), fenced(&text, origin).ok().flatten()].iter().flatten() {
        if let Some(list) = Checklist::find(&outline(text).with_context(|| origin.to_owned())?) {
            let (plan, lines) = list.plan(origin, background)?;
            return Ok((plan, Source::Tasks(lines)));
        }
    }
    as_document.map_err(|error| {
        error.hint("a plan is YAML or JSON with a summary and stages, or a Markdown checklist")
    })
}

impl Source {
    /// The problems of its plan, each after its line.
    pub fn with_lines(&self, problems: &[Violation]) -> Vec<String> {
        let (listed, rest) = problems.split_at(problems.len().min(MAX_LISTED));
        let listed = listed.iter().map(|it| format!("line {}: {}", self.line_of(&it.at), it.text));
        listed.chain((!rest.is_empty()).then(|| format!("and {} more", rest.len()))).collect()
    }

    fn line_of(&self, place: &str) -> usize {
        let keys: Vec<_> = place.split('/').collect();
        match self {
            Self::Document(document) => document.line_of(&keys),
            Self::Tasks(lines) => {
                let stage = keys.get(1).and_then(|index| lines.get(index.parse::<usize>().ok()?));
                stage.copied().unwrap_or(1)
            }
        }
    }
}

/// A plan with text that reading would take for a slip is written as JSON, where all is quoted.
pub fn to_yaml(plan: &Plan) -> String {
    let mut value = serde_json::to_value(plan).expect("a plan is plain data");
    prune(&mut value, "");
    let yaml = serde_saphyr::to_string(&value).expect("plain data can be written as YAML");
    if parse(&yaml, "").is_ok_and(|read| read == *plan) {
        return yaml;
    }
    format!("{value:#}\n").replace('\u{a0}', "\\u00a0")
}

/// Removes the fields that reading the plan would fill in by default.
fn prune(value: &mut Value, parent: &str) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(|item| prune(item, parent)),
        Value::Object(entries) => entries.retain(|key, entry| {
            prune(entry, key);
            match entry {
                Value::Null => false,
                Value::String(text) if text.is_empty() => {
                    !matches!(key.as_str(), "approach" | "rollback" | "carriesIn" | "exitContract")
                }
                Value::Array(items) if items.is_empty() => {
                    matches!(key.as_str(), "stages" | "steps")
                        || key == "files" && parent != "steps"
                }
                _ => true,
            }
        }),
        _ => {}
    }
}
