//! The requirements of a specification, which numbers them itself: `FR-001` as spec-kit does, or
//! the criteria of `Requirement 1` as Kiro does.

use std::collections::HashSet;
use std::ops::RangeInclusive;
use std::sync::LazyLock;

use itertools::Itertools;
use regex::Regex;

use crate::input::outline::{Line, LineKind, add_line, pattern};
use crate::model::brief::labels::{Section, defines_requirements, spec_id, without_checkbox};

pub struct Specified {
    pub id: String,
    pub text: String,
    pub lines: RangeInclusive<usize>,
}

/// In the order of the text. `listed` holds the first line of each item in the brief's own sections.
pub fn requirements(lines: &[Line], listed: &HashSet<usize>) -> Vec<Specified> {
    let labelled = labelled(lines, listed);
    let labelled_at: HashSet<_> = labelled.iter().map(|it| *it.lines.start()).collect();
    let criteria = criteria(lines).filter(|it| !labelled_at.contains(it.lines.start()));
    criteria.chain(labelled).sorted_by_key(|it| *it.lines.start()).collect()
}

/// The items that start with an id, without those that only refer to one.
fn labelled(lines: &[Line], listed: &HashSet<usize>) -> Vec<Specified> {
    let (mut found, mut defining_level) = (Vec::new(), None);
    for (at, line) in lines.iter().enumerate() {
        if let LineKind::Heading(level) = line.role {
            defining_level = defining_level.filter(|outer| *outer < level);
            defining_level = defining_level.or(defines_requirements(&line.text).then_some(level));
        }
        let is_definition = defining_level.is_some() || listed.contains(&line.number);
        let Some(id) = spec_id(without_checkbox(&line.text)) else { continue };
        if id.is_label || is_definition && line.role != LineKind::Continuation {
            found.push((item(id.id, id.rest, &lines[at..]), is_definition, line.role));
        }
    }
    let kind = |item: &Specified| item.id.split('-').next().map(str::to_owned);
    let defined: HashSet<_> = found.iter().filter(|it| it.1).map(|it| kind(&it.0)).collect();
    let mut seen = HashSet::new();
    found.retain(|(item, is_definition, role)| match is_definition {
        // A second definition is kept, to be refused. A table repeats ids to trace them.
        true => seen.insert(item.id.clone()) || *role != LineKind::Row,
        false if defined.is_empty() && !listed.is_empty() => false,
        false => !defined.contains(&kind(item)) && seen.insert(item.id.clone()),
    });
    found.into_iter().map(|(item, ..)| item).collect()
}

/// The item that starts with `text` on the first of `lines`.
fn item(id: String, text: &str, lines: &[Line]) -> Specified {
    let (first, mut text) = (&lines[0], text.to_owned());
    let is_inside = |line: &&Line| match (first.role, line.role) {
        _ if starts_an_item(line) => false,
        (LineKind::Heading(own), LineKind::Heading(level)) => level > own,
        (LineKind::Heading(_), _) | (_, LineKind::Continuation) => true,
        (_, LineKind::Heading(_)) => false,
        (_, LineKind::Item | LineKind::Row) => line.depth > first.depth,
        (_, role) => line.depth >= first.depth && (line.depth > 0 || role == LineKind::Code),
    };
    let mut last = first.number;
    for line in lines[1..].iter().take_while(is_inside) {
        add_line(&mut text, line.role, &line.text);
        last = line.number;
    }
    Specified { id, text, lines: first.number..=last }
}

fn starts_an_item(line: &Line) -> bool {
    spec_id(without_checkbox(&line.text))
        .is_some_and(|id| id.is_label || line.role != LineKind::Continuation)
        || line.role == LineKind::Continuation && CRITERION.is_match(&line.text)
}

/// `1.2 WHEN …`, which is no list item to Markdown.
static CRITERION: LazyLock<Regex> = pattern!(r"^\**([0-9]+\.[0-9]+)[.:]?\**\s+(\p{Lu}.*)");

/// The second criterion of `Requirement 1` is `1.2`, which is how a `tasks.md` names it.
fn criteria(lines: &[Line]) -> impl Iterator<Item = Specified> {
    static HEADING: LazyLock<Regex> = pattern!(
        r"(?i)^\W*(?:(?:requirement|req|요구\s?사항|要件|需求)[ -]?([0-9]+(?:\.[0-9]+)*)\b|r([0-9]+)[.:]\s)[\s.:：*–—-]*(.*)"
    );
    let numbered = lines.iter().enumerate().filter_map(|(at, line)| {
        let LineKind::Heading(level) = line.role else { return None };
        // A title such as `Requirement 3 is unmet`, or a product such as `R2 storage`, numbers nothing.
        let parts = HEADING.captures(&line.text).filter(|_| level > 1)?;
        let number = parts.get(1).or(parts.get(2))?.as_str();
        Some((at, level, number, parts.get(3)?.as_str()))
    });
    let mut numbered = numbered.peekable();
    let with_bodies = std::iter::from_fn(move || {
        let (at, level, number, title) = numbered.next()?;
        let end = numbered.peek().map_or(lines.len(), |next| next.0);
        let is_inside = |line: &&Line| !matches!(line.role, LineKind::Heading(it) if it <= level);
        let own = &lines[at..=at + lines[at + 1..end].iter().take_while(is_inside).count()];
        let mut found = criteria_of(number, &own[1..]);
        if found.is_empty() && !own.iter().any(starts_an_item) {
            let whole = item(number.to_owned(), title, own);
            found.extend((own.len() > 1).then_some(whole));
        }
        Some(found)
    });
    with_bodies.flatten()
}

/// The list under "Acceptance Criteria", or with no such label the numbered list.
fn criteria_of(requirement: &str, body: &[Line]) -> Vec<Specified> {
    let section = |line: &Line| Some(Section::opened_by(&line.text)?.0);
    let label = body.iter().position(|line| section(line) == Some(Section::Requirements("EB")));
    let body = &body[label.map_or(0, |at| at + 1)..];
    let (mut found, mut number) = (Vec::new(), 0);
    for (at, line) in body.iter().enumerate() {
        let text = without_checkbox(&line.text);
        let is_listed = (line.role, line.depth) == (LineKind::Item, 1);
        let is_label = matches!(line.role, LineKind::Heading(_)) || line.depth == 0;
        if let Some(parts) = CRITERION.captures(text).filter(|_| line.depth <= 1) {
            found.push(item(parts[1].to_owned(), &parts[2], &body[at..]));
        } else if is_listed && (label.is_some() || line.ordinal.is_some()) {
            // Some write `1.` before each item.
            number = line.ordinal.unwrap_or_default().max(number + 1);
            found.push(item(format!("{requirement}.{number}"), text, &body[at..]));
        } else if is_label && !found.is_empty() && section(line) == Some(Section::Other) {
            break;
        }
    }
    found
}

/// What a requirement's text marks as `[NEEDS CLARIFICATION: …]`.
pub fn doubts(text: &str) -> impl Iterator<Item = &str> {
    static MARK: LazyLock<Regex> = pattern!(r"(?i)\[NEEDS CLARIFICATION:?\s*([^\]]*)\]");
    let marked = MARK.captures_iter(text).filter_map(|parts| parts.get(1));
    marked.map(move |doubt| if doubt.is_empty() { text } else { doubt.as_str() })
}
