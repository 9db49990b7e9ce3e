//! A plan as a file that a person writes or edits.

use serde_json::Value;

use super::lenient::SourceFile;
use crate::error::Result;
use crate::model::plan::Plan;
use crate::model::plan::rules::Violation;

const MAX_LISTED: usize = 50;

/// Reads YAML or JSON, bare or in a Markdown code fence. The structural rules are in `rules`.
pub fn parse(text: &str, origin: &str) -> Result<Plan> {
    SourceFile::parse(text, origin)?.read()
}

/// The problems of the plan in `document`, each after its line.
pub fn with_lines(document: &SourceFile, problems: &[Violation]) -> Vec<String> {
    let (listed, rest) = problems.split_at(problems.len().min(MAX_LISTED));
    let listed = listed.iter().map(|Violation { at, text }| {
        format!("line {}: {text}", document.line_of(&at.split('/').collect::<Vec<_>>()))
    });
    listed.chain((!rest.is_empty()).then(|| format!("and {} more", rest.len()))).collect()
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
