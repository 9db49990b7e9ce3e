//! A discussion as text for a terminal: its findings, draft, revisions and record.

use itertools::Itertools;

use crate::model::discussion::{Discussion, Draft, Item, Revision, turns};
use crate::model::finding::Class;
use crate::model::record::discussion::{Claim, Cycle, Edition, Kind};
use crate::model::report::research::ParticipantReply;
use crate::model::task::Task;
use crate::model::text::{count, excerpt, one_line, person};
use crate::view::timeline::{named, step};

pub fn status(task: &Task, discussion: &Discussion) -> String {
    let draft = discussion.draft();
    let names = discussion.seats().iter().map(|seat| &seat.name).join(", ");
    let mut text = format!("Subject:      {}\nParticipants: {names}\n", subject(&draft));
    if let Some(cycle) = &draft.cycle {
        let disputed = cycle.claims.iter().filter(|claim| !claim.objections.is_empty()).count();
        let age = if discussion.is_researched(task) { "" } else { "; more has been said since" };
        let claims = count(cycle.claims.len(), "claim");
        text += &format!("Research:     {claims}, {disputed} disputed{age}\n");
    }
    for (edition, registration) in &discussion.editions {
        text += &format!("Published:    {}; its summary is {registration}\n", named(edition));
    }
    if let Some((_, reason)) = draft.reopened.as_ref().filter(|_| !discussion.is_complete) {
        text += &format!("Reopened:     {}\n", one_line(reason));
    }
    format!("{text}\n{}", discussion.next_question(task).0)
}

/// What the participants found, and where they disagree.
pub fn findings(cycle: &Cycle) -> String {
    let claims = |classes: &[Class]| {
        cycle.claims.iter().filter(|claim| classes.contains(&claim.class)).map(claim).collect_vec()
    };
    let alternatives = cycle.alternatives.iter().map(|each| {
        entry(&each.title, [format!("gain: {}", each.gain), format!("cost: {}", each.cost)])
    });
    [
        format!("{}\n", one_line(&cycle.summary)),
        section("Agreed by all", claims(&[Class::FullConsensus])),
        section("Agreed by some", claims(&[Class::PartialConsensus])),
        section("In dispute", claims(&[Class::Contested])),
        section("Confirmed by nobody else", claims(&[Class::WorkerUnique])),
        section("Refuted", claims(&[Class::Refuted])),
        section("Alternatives", alternatives),
        section("Bear in mind", cycle.caveats.iter().map(|caveat| entry(caveat, []))),
    ]
    .concat()
}

pub fn draft(draft: &Draft) -> String {
    format!("Draft, version {}\n{}", draft.version().short(), contents(draft))
}

pub fn revision(edition: &Edition, revision: &Revision) -> String {
    let risks = revision.accepted_risks.iter().map(|risk| entry(risk, []));
    format!(
        "Revision {} of {}\nDigest: {}\nDirection: {}\n{}{}",
        edition.number,
        revision.discussion,
        edition.digest,
        one_line(&revision.direction),
        contents(&revision.draft),
        section("Accepted risks", risks)
    )
}

pub fn reply(reply: &ParticipantReply) -> Vec<String> {
    let cited = reply.evidence.iter().map(|citation| match citation.holds() {
        true => format!("see {citation}"),
        false => format!("its quote from {citation} is not there"),
    });
    std::iter::once(format!("reply, not cross-verified: {}", one_line(&reply.answer)))
        .chain(cited)
        .collect()
}

/// Every step, oldest first, with who took it.
pub fn record(task: &Task) -> String {
    let mut lines = turns(task).map(|turn| {
        let record = &turn.entry.record;
        let who = turn.channel.map(|channel| format!("  [{}, {channel}]", person(&record.by)));
        let what = step(task, &turn.step);
        format!("{}  {what}{}", record.at.format("%F %R"), who.unwrap_or_default())
    });
    lines.join("\n")
}

fn subject(draft: &Draft) -> String {
    draft.subject.as_deref().map_or("not confirmed".to_owned(), one_line)
}

fn contents(draft: &Draft) -> String {
    let mut text = format!("Subject: {}\n", subject(draft));
    if let Some((edition, reason)) = &draft.reopened {
        text += &format!("Reopened from {}: {}\n", named(edition), one_line(reason));
    }
    let items = draft.items.iter().sorted_by_key(|item| "NBDMA".find(item.content.kind.letter()));
    text += &section("What you said", items.map(item));
    let questions = draft.questions.iter().map(|asked| {
        let answer =
            asked.answer.as_ref().map_or("open".to_owned(), |text| format!("answer: {text}"));
        entry(&format!("{} {}", asked.question.id, asked.question.text), [answer])
    });
    text += &section("Questions to you", questions);
    text.extend(draft.cycle.iter().map(|cycle| format!("\nResearch: {}", findings(cycle))));
    text
}

pub fn item(Item { id, content, reply: answer }: &Item) -> String {
    let text = match content.kind {
        Kind::Material { .. } => excerpt(&content.text, 200),
        _ => content.text.clone(),
    };
    entry(&format!("{id} {}: {text}", content.kind), answer.iter().flat_map(reply))
}

fn claim(claim: &Claim) -> String {
    let objections = claim.objections.iter().map(|objection| format!("against, {objection}"));
    entry(&format!("{} ({}; {})", claim.text, claim.id, claim.evidence.join(", ")), objections)
}

fn entry(head: &str, details: impl IntoIterator<Item = String>) -> String {
    let details = details.into_iter().map(|detail| format!("    {}\n", one_line(&detail)));
    format!("  - {}\n{}", one_line(head), details.collect::<String>())
}

fn section(title: &str, entries: impl IntoIterator<Item = String>) -> String {
    let entries: String = entries.into_iter().collect();
    if entries.is_empty() { entries } else { format!("\n{title}\n{entries}") }
}
