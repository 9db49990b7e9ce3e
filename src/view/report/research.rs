//! A discussion: what stands in it, and the reports of its runs.

use super::Source;
use super::document::{BlockList, Text, Tone, code, label, tag, text};
use super::findings::evidence;
use crate::model::discussion::{Discussion, Draft, Item};
use crate::model::record::discussion::{Kind, Side};
use crate::model::report::research::{ParticipantReply, Research};

/// The newest revision of a complete discussion, or else its draft.
pub fn standing(source: &Source) -> (Text, BlockList) {
    let discussion = Discussion::of(source.task).ok().filter(|_| source.is_whole);
    match (discussion, &source.revision) {
        (None, _) => Default::default(),
        (Some(discussion), Some((edition, revision))) if discussion.is_complete => {
            let blocks = BlockList::new()
                .facts([
                    ("Direction", text![&revision.direction]),
                    ("Accepted risks", Text::lines(&revision.accepted_risks)),
                    ("Digest", code(edition.digest.short())),
                ])
                .then([contents(&revision.draft)]);
            (text![label("Published revision"), edition.number.to_string()], blocks)
        }
        (Some(discussion), _) => {
            let draft = discussion.draft();
            let head = BlockList::new().facts([("Version", code(draft.version().short()))]);
            (label("Draft"), head.then([contents(&draft)]))
        }
    }
}

fn contents(draft: &Draft) -> BlockList {
    let item = |item: &Item| {
        let (words, detail) = match &item.content.kind {
            Kind::Material { title } => (title, None),
            Kind::Decision { reason } => (&item.content.text, reason.clone()),
            Kind::Requirement { follow_up: Some(name) } => {
                (&item.content.text, Some(format!("→ {name}")))
            }
            _ => (&item.content.text, None),
        };
        let reply =
            item.reply.iter().map(|it| text![tag("Not cross-verified", Tone::Warning), &it.answer]);
        Text::lines([text![code(&item.id), words], detail.into()].into_iter().chain(reply))
    };
    let items = |wanted: fn(&Kind) -> bool| draft.items_where(wanted).map(item);
    let questions = draft.questions.iter().map(|asked| {
        let answer = asked.answer.as_ref().map_or(tag("open", Tone::Warning), Text::from);
        [text![code(&asked.question.id), &asked.question.text], answer]
    });
    BlockList::new()
        .facts([
            ("Subject", draft.subject.as_ref().into()),
            ("Reopened", draft.reopened.as_ref().map(|(_, reason)| reason).into()),
        ])
        .list("Requirements", items(|kind| matches!(kind, Kind::Requirement { .. })))
        .list("In scope", items(|kind| *kind == Kind::Scope { side: Side::In }))
        .list("Out of scope", items(|kind| *kind == Kind::Scope { side: Side::Out }))
        .list("Decisions", items(|kind| matches!(kind, Kind::Decision { .. })))
        .list("Materials", items(|kind| matches!(kind, Kind::Material { .. })))
        .list("Your questions", items(|kind| matches!(kind, Kind::Inquiry { .. })))
        .table("Answers", ["Question", "Answer"], questions)
}

pub fn cycle(research: &Research) -> BlockList {
    let rows = research.alternatives.iter().map(|each| [&each.title, &each.gain, &each.cost]);
    BlockList::new().table("Alternatives", ["Alternative", "Gain", "Drawback"], rows)
}

pub fn reply(reply: &ParticipantReply) -> BlockList {
    BlockList::new()
        .paragraph(text![tag("Not cross-verified", Tone::Warning), &reply.answer])
        .facts([("Evidence", evidence(&reply.evidence))])
}
