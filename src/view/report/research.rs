//! The reports of a discussion's runs.

use super::document::{Blocks, Text, Tone, tag, text};
use super::findings::evidence;
use crate::domain::report::research::{Reply, Research};

pub fn cycle(research: &Research) -> Blocks {
    let rows = research
        .alternatives
        .iter()
        .map(|each| [&each.title, &each.gain, &each.cost].map(Text::from));
    Blocks::new().table("Alternatives", ["Alternative", "Gain", "Drawback"], rows)
}

pub fn reply(reply: &Reply) -> Blocks {
    Blocks::new()
        .paragraph(text![tag("Not cross-verified", Tone::Warning), &reply.answer])
        .facts([("Evidence", evidence(&reply.evidence))])
}
