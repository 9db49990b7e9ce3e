//! Holds a writer to the evidence: no quote that is not there, and no claim that was refuted.

use itertools::Itertools;
use serde::Deserialize;
use serde_json::Value;

use crate::model::finding::citation::{Citation, is_span_of, places};
use crate::model::finding::{Analysis, Class, Finding};
use crate::model::text::excerpt;

/// What must be repaired in `written`, whose citations have been checked. A refuted claim is known
/// by its very words, or by resting on the same lines.
pub fn problems(written: &Value, analysis: Option<&Analysis>, brief: &str) -> Vec<String> {
    let (mut texts, mut grounds) = (Vec::new(), Vec::new());
    collect(written, &mut texts, &mut grounds);
    let missing = grounds.iter().flatten().filter(|citation| !citation.holds()).map(|citation| {
        format!("the quote for {citation} is not in that file: copy it exactly, or leave it out")
    });
    let restated = analysis.into_iter().flat_map(|analysis| refuted(analysis, brief));
    let restated =
        restated.filter(|found| texts.iter().any(|text| states(text, found))).map(|found| {
            format!("leave out the claim {:?}, which was refuted", excerpt(&found.claim, 200))
        });
    let reworded = grounds.iter().filter_map(|evidence| {
        let found = refuted_on(evidence, analysis?)?;
        Some(format!(
            "a statement rests only on {}, as did the refuted claim {:?}: leave it out if it says \
             the same, else add a citation of what makes it hold",
            places(evidence).join(", "),
            excerpt(&found.claim, 200)
        ))
    });
    missing.chain(restated).chain(reworded).unique().collect()
}

/// The refuted finding that has cited all of `evidence`, where neither an examiner nor a standing
/// finding has cited any of it.
fn refuted_on<'a>(evidence: &[Citation], analysis: &'a Analysis) -> Option<&'a Finding> {
    let is_among = |all: &[Citation], citation| all.iter().any(|it| it.overlaps(citation));
    let found = analysis
        .of_class(Class::Refuted)
        .find(|found| evidence.iter().all(|citation| is_among(&found.evidence, citation)))?;
    let standing = analysis.findings.iter().filter(|found| found.class != Class::Refuted);
    let votes = analysis.findings.iter().flat_map(|found| &found.votes);
    let mut sound = standing.map(|it| &it.evidence).chain(votes.map(|it| &it.evidence));
    (!sound.any(|all| evidence.iter().any(|citation| is_among(all, citation)))).then_some(found)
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
    let bare = |text: &str| text.to_lowercase().replace(['`', '*', '"', '\'', '“', '”', '’'], "");
    is_span_of(bare(&finding.claim).trim().trim_end_matches('.'), &bare(text))
}

/// Each of `grounds` is the evidence of one statement.
fn collect<'a>(value: &'a Value, texts: &mut Vec<&'a str>, grounds: &mut Vec<Vec<Citation>>) {
    let evidence = match value {
        Value::Array(_) => Vec::deserialize(value).unwrap_or_default(),
        _ => Vec::from_iter(Citation::deserialize(value)),
    };
    match value {
        _ if !evidence.is_empty() => grounds.push(evidence),
        Value::Object(fields) => fields.values().for_each(|it| collect(it, texts, grounds)),
        Value::Array(items) => items.iter().for_each(|it| collect(it, texts, grounds)),
        Value::String(text) => texts.push(text),
        _ => {}
    }
}
