//! Holds a writer to the evidence: no quote that is not there, and no claim that was refuted.

use itertools::Itertools;
use serde::Deserialize;
use serde_json::Value;

use crate::domain::citation::{Citation, is_span_of};
use crate::domain::finding::{Analysis, Class, Finding};
use crate::domain::text::excerpt;

/// What must be repaired in `written`, whose citations have been checked. A refuted claim is known
/// by its very words only; in other words it passes.
pub fn problems(written: &Value, analysis: Option<&Analysis>, brief: &str) -> Vec<String> {
    let (mut texts, mut citations) = (Vec::new(), Vec::new());
    collect(written, &mut texts, &mut citations);
    let missing = citations.iter().filter(|citation| !citation.holds()).map(|citation| {
        format!("the quote for {citation} is not in that file: copy it exactly, or leave it out")
    });
    let restated = analysis.into_iter().flat_map(|analysis| refuted(analysis, brief));
    let restated =
        restated.filter(|found| texts.iter().any(|text| states(text, found))).map(|found| {
            format!("leave out the claim {:?}, which was refuted", excerpt(&found.claim, 200))
        });
    missing.chain(restated).unique().collect()
}

/// Words that the brief or a standing finding has too may be repeated for their sake.
fn refuted<'a>(analysis: &'a Analysis, brief: &str) -> Vec<&'a Finding> {
    let (refuted, standing): (Vec<_>, Vec<_>) =
        analysis.findings.iter().partition(|found| found.class == Class::Refuted);
    let is_quotable = |found: &Finding| {
        states(brief, found) || standing.iter().any(|other| states(&other.claim, found))
    };
    refuted.into_iter().filter(|found| !is_quotable(found)).collect()
}

fn states(text: &str, finding: &Finding) -> bool {
    is_span_of(&finding.claim.trim().trim_end_matches('.').to_lowercase(), &text.to_lowercase())
}

fn collect<'a>(value: &'a Value, texts: &mut Vec<&'a str>, citations: &mut Vec<Citation>) {
    match (value, Citation::deserialize(value)) {
        (Value::Object(_), Ok(citation)) => citations.push(citation),
        (Value::Object(fields), _) => fields.values().for_each(|it| collect(it, texts, citations)),
        (Value::Array(items), _) => items.iter().for_each(|it| collect(it, texts, citations)),
        (Value::String(text), _) => texts.push(text),
        _ => {}
    }
}
