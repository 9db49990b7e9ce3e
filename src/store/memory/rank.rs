//! How well an entry's words match a text.

use std::collections::BTreeSet;

use super::MemoryEntry;
use crate::model::id::fold_name;

const COMMON: &str = "the and for not are was with that this from must should when then have has \
    but all any can into its our use after before only each they will what which";

/// The words of `text` that can tell one entry from another.
pub fn telling_words(text: &str) -> BTreeSet<String> {
    let text = fold_name(text);
    let words = text.split(|c: char| !c.is_alphanumeric());
    let words = words
        .filter(|word| word.len() > 2 && !COMMON.split_whitespace().any(|common| common == *word));
    words.map(|word| word.strip_suffix('s').unwrap_or(word).to_owned()).collect()
}

/// A word of the title or the tags counts as two of the body.
pub fn relevance(entry: &MemoryEntry, wanted: &BTreeSet<String>) -> usize {
    let shared =
        |text: &str| telling_words(text).iter().filter(|word| is_among(word, wanted)).count();
    2 * shared(&heading(entry)) + shared(&entry.body)
}

/// Korean joins particles to its nouns, so outside ASCII a word may also start a longer one.
fn is_among(word: &String, wanted: &BTreeSet<String>) -> bool {
    wanted
        .range::<String, _>(word..)
        .next()
        .is_some_and(|next| next == word || !word.is_ascii() && next.starts_with(word))
}

/// None unless every word of `query` is in the entry; else how many are in its title or tags.
pub fn search_score(entry: &MemoryEntry, query: &str) -> Option<usize> {
    let (query, heading, body) =
        (fold_name(query), fold_name(&heading(entry)), fold_name(&entry.body));
    let score =
        |word| if heading.contains(word) { Some(1) } else { body.contains(word).then_some(0) };
    query.split_whitespace().map(score).sum()
}

fn heading(entry: &MemoryEntry) -> String {
    format!("{} {}", entry.about.title, entry.about.tags.join(" "))
}
