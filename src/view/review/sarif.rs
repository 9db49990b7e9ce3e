//! A review as a SARIF 2.1.0 log, which CI systems show beside the code.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};
use strum::IntoEnumIterator;

use super::{Judged, Kind, Remark};

const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');

pub fn sarif(judged: &Judged) -> Value {
    let rules =
        Kind::iter().map(|kind| json!({"id": kind, "shortDescription": {"text": about(kind)}}));
    let results = judged.findings.iter().map(|remark| result(judged, remark));
    let driver = json!({
        "name": env!("CARGO_PKG_NAME"),
        "version": env!("CARGO_PKG_VERSION"),
        "rules": Vec::from_iter(rules),
    });
    json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{
            "tool": {"driver": driver},
            "results": Vec::from_iter(results),
            "properties": {"verdict": judged.verdict, "base": judged.base, "head": judged.head},
        }],
    })
}

fn about(kind: Kind) -> &'static str {
    match kind {
        Kind::Finding => "A reviewer found a fault",
        Kind::Check => "A check of the project did not pass",
        Kind::Condition => "A person must decide before the change is accepted",
        Kind::Untested => "No check notices this part of the change",
    }
}

fn result(judged: &Judged, remark: &Remark) -> Value {
    let level = match remark.blocks {
        true => "error",
        false if remark.is_for_the_author() => "warning",
        false => "note",
    };
    // GitHub refuses a result without a place, so one about the whole goes on the first file.
    let path = remark.path.as_ref().or(judged.paths.first()).map_or("", String::as_str);
    let line = remark.line.filter(|_| !remark.is_deleted).unwrap_or(1);
    // In a message, brackets would make a link, and braces a placeholder.
    let escapes = [("\\", "\\\\"), ("[", "\\["), ("]", "\\]"), ("{", "{{"), ("}", "}}")];
    let text = escapes.iter().fold(remark.text.clone(), |text, (from, to)| text.replace(from, to));
    json!({
        "ruleId": remark.kind,
        "level": level,
        "message": {"text": text},
        "locations": [{"physicalLocation": {
            "artifactLocation": {"uri": utf8_percent_encode(path, ESCAPED).to_string()},
            "region": {"startLine": line},
        }}],
        "partialFingerprints": {"okstra/v1": remark.keys().last()},
    })
}
