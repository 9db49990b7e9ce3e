//! The report of error analysis.

use super::document::{BlockList, FigureNode, Tone, code, label, tag, term, text};
use super::findings::{coverage, evidence};
use crate::model::brief::Requirement;
use crate::model::report::error_analysis::{Cause, Confidence, Diagnosis, ErrorAnalysis};

const SYMPTOM: &str = "Symptom";

pub fn blocks(report: &ErrorAnalysis, requirements: &[Requirement]) -> BlockList {
    let analysis = &report.diagnosis;
    let causes = BlockList::new().graph(chain(analysis)).then(analysis.causes.iter().map(cause));
    BlockList::new()
        .facts([(SYMPTOM, text![&analysis.symptom]), ("Next phase", term(report.next()))])
        .part(label("Cause chain"), causes)
        .list("Missing for a reproduction", &analysis.reproduction_gaps)
        .then([coverage(&analysis.accounting, requirements)])
}

/// The symptom follows each cause that leads to no other.
fn chain(Diagnosis { causes, symptom, .. }: &Diagnosis) -> impl Iterator<Item = FigureNode> {
    let is_last =
        |cause: &&Cause| !causes.iter().any(|other| other.downstream_of.contains(&cause.id));
    let symptom = FigureNode {
        id: String::new(),
        text: symptom.clone(),
        tag: Some((SYMPTOM.to_owned(), Tone::Bad)),
        after: causes.iter().filter(is_last).map(|cause| cause.id.clone()).collect(),
    };
    let node = |cause: &Cause| FigureNode {
        id: cause.id.clone(),
        text: cause.claim.clone(),
        tag: Some((cause.confidence.to_string(), tone(cause.confidence))),
        after: cause.downstream_of.clone(),
    };
    causes.iter().map(node).chain([symptom])
}

fn cause(cause: &Cause) -> BlockList {
    let facts = BlockList::new().facts([
        ("Confidence", tag(cause.confidence, tone(cause.confidence))),
        ("Evidence", evidence(&cause.evidence)),
        ("Checked against", text![&cause.checked_against]),
        ("How to disprove it", text![&cause.how_to_disprove]),
    ]);
    BlockList::new().card(text![code(&cause.id), &cause.claim], facts)
}

fn tone(confidence: Confidence) -> Tone {
    match confidence {
        Confidence::High => Tone::Good,
        Confidence::Medium => Tone::Warning,
        Confidence::Low => Tone::Neutral,
    }
}
