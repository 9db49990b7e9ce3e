//! The report of requirements discovery.

use super::document::{BlockList, Text, Tone, code, tag, term, text};
use super::findings::coverage;
use crate::model::brief::Requirement;
use crate::model::report::discovery::Discovery;

pub fn blocks(discovery: &Discovery, requirements: &[Requirement]) -> BlockList {
    let drafted = discovery
        .requirements
        .iter()
        .map(|each| [text![code(&each.id), &each.text], text![&each.quote]]);
    let terms = discovery.terms.iter().map(|each| {
        let proposed = each.propose_for_glossary.then(|| tag("For the glossary", Tone::Neutral));
        [text![&each.term], text![&each.definition, proposed]]
    });
    let follow_ups = discovery
        .follow_ups
        .iter()
        .map(|each| [code(&each.id), Text::lines([&each.title, &each.request])]);
    BlockList::new()
        .facts([
            ("Category", term(discovery.category)),
            ("Next phase", term(discovery.next_phase.phase())),
        ])
        .table("Drafted requirements", ["Requirement", "Words of the brief"], drafted)
        .then([coverage(&discovery.accounting, requirements)])
        .table("Terms", ["Term", "Definition"], terms)
        .table("Follow-up tasks", ["Task", "Request"], follow_ups)
}
