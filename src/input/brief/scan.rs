//! A brief's front matter, which sets up improvement discovery.

use itertools::Itertools;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::error::Result;
use crate::input::lenient::{SourceFile, front_matter};
use crate::model::brief::{Lens, Scan};
use crate::model::scope::Scope;
use crate::model::text::{fold, nearest};

const DEFAULT_CANDIDATES: usize = 8;
const MAX_CANDIDATES: usize = 12;
const MAX_LENSES: usize = 4;
const KEYS: [&str; 5] = ["scope", "priority-lenses", "scan-scope", "out-of-scope", "candidate-cap"];

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
struct FrontMatter {
    scope: Option<String>,
    #[serde(default)]
    priority_lenses: Vec<Lens>,
    #[serde(default)]
    scan_scope: Vec<String>,
    #[serde(default)]
    out_of_scope: Vec<String>,
    candidate_cap: Option<usize>,
}

/// The scan, if one is asked for, and the text with its front matter turned into blank lines.
pub fn split(text: &str) -> Result<(Option<Scan>, String)> {
    let Some((matter, rest)) = front_matter(text) else { return Ok((None, text.to_owned())) };
    let asks_for_scan =
        matter.lines().filter_map(|line| line.split_once(':')).any(|(key, value)| {
            matches!(
                (fold(key).as_str(), fold(value).as_str()),
                ("scope", "codebase") | ("prioritylenses" | "scanscope" | "candidatecap", _)
            )
        });
    let document = SourceFile::parse(matter, "the front matter");
    let scan = match document {
        _ if asks_for_scan => Some(read(&document?)?),
        Ok(document) if document.value().is_object() => None,
        // Two rules with prose between them.
        _ => return Ok((None, text.to_owned())),
    };
    Ok((scan, "\n".repeat(matter.matches('\n').count() + 1) + rest))
}

fn read(document: &SourceFile) -> Result<Scan> {
    for key in document.value().as_object().into_iter().flat_map(|entries| entries.keys()) {
        let slip_for =
            |known: &&str| (1..=2).contains(&strsim::levenshtein(&fold(key), &fold(known)));
        if let Some(known) = nearest(key, KEYS[1..].iter().copied()).filter(slip_for) {
            return Err(document.fault(&[key], format!("unknown key; did you mean `{known}`?")));
        }
    }
    let written: FrontMatter = document.read_known_keys()?;
    if written.scope.is_none_or(|scope| fold(&scope) != "codebase") {
        return Err(document.fault(&["scope"], "a scan needs `scope: codebase`"));
    }
    let priority_lenses =
        written.priority_lenses.into_iter().unique_by(|lens| *lens as u8).collect_vec();
    if !(1..=MAX_LENSES).contains(&priority_lenses.len()) {
        let cause = format!("name 1 to {MAX_LENSES} lenses, such as [correctness, security]");
        return Err(document.fault(&["priority-lenses"], cause));
    }
    let candidate_cap = written.candidate_cap.unwrap_or(DEFAULT_CANDIDATES);
    if !(1..=MAX_CANDIDATES).contains(&candidate_cap) {
        return Err(document.fault(&["candidate-cap"], format!("must be 1 to {MAX_CANDIDATES}")));
    }
    let paths = |key, written: Vec<String>| -> Result<Vec<String>> {
        let paths =
            written.iter().flat_map(|paths| paths.split(", ")).map(str::to_owned).collect_vec();
        Scope::filter(&paths).map_err(|error| document.fault(&[key], error))?;
        Ok(paths)
    };
    let scan_scope = paths("scan-scope", written.scan_scope)?;
    let out_of_scope = paths("out-of-scope", written.out_of_scope)?;
    Ok(Scan { priority_lenses, scan_scope, out_of_scope, candidate_cap })
}
