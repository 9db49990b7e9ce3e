//! Whether two patterns can match one path.

use std::ops::RangeInclusive;

use itertools::{Itertools, iproduct};

use super::{is_glob, names_folders, normalise};

/// Past this many alternatives, a pattern stands for all that lies below its fixed folders.
const MAX_ALTERNATIVES: usize = 64;

/// About half a second's work.
const MAX_COMPARISONS: usize = 300_000_000;

/// Whether [`overlapping_pairs`] is quick for these. Each wildcard pattern is held against all
/// that lies below its fixed folders, character by character.
pub fn are_comparable<'a>(patterns: impl IntoIterator<Item = &'a String>) -> bool {
    let shapes = patterns.into_iter().map(|pattern| {
        let Shape { fixed, is_literal, alternatives } = Shape::of(pattern);
        (fixed, is_literal, alternatives.len() * (pattern.len() + 1))
    });
    let shapes = shapes.sorted().collect_vec();
    let mut size_before = vec![0];
    for (at, (.., size)) in shapes.iter().enumerate() {
        size_before.push(size_before[at] + size);
    }
    let work = shapes.iter().enumerate().map(|(at, (fixed, is_literal, size))| {
        let below = shapes[at + 1..].partition_point(|(other, ..)| other.starts_with(fixed));
        let sizes = size_before[at + 1 + below] - size_before[at + 1];
        if *is_literal { below * 10 } else { size.saturating_mul(sizes) }
    });
    work.fold(0, usize::saturating_add) <= MAX_COMPARISONS
}

pub fn overlap(a: &str, b: &str) -> bool {
    Shape::of(a).meets(&Shape::of(b))
}

/// The positions of the patterns that overlap, among the pairs that are `wanted`.
pub fn overlapping_pairs<'a>(
    patterns: impl IntoIterator<Item = &'a String>,
    wanted: impl Fn(usize, usize) -> bool,
    limit: usize,
) -> Vec<(usize, usize)> {
    let mut shapes =
        patterns.into_iter().map(|pattern| Shape::of(pattern)).enumerate().collect_vec();
    // Sorted so, all that can meet a pattern follows it directly.
    shapes.sort_by(|left, right| left.1.fixed.cmp(&right.1.fixed));
    let wanted = &wanted;
    let pairs = shapes.iter().enumerate().flat_map(|(at, (left, shape))| {
        (shapes[at + 1..].iter())
            .take_while(|(_, other)| other.fixed.starts_with(&shape.fixed))
            .filter(move |(right, other)| wanted(*left, *right) && shape.meets(other))
            .map(move |(right, _)| (*left.min(right), *left.max(right)))
    });
    pairs.take(limit).sorted().collect()
}

struct Shape {
    /// The parts before the first wildcard.
    fixed: Vec<String>,
    is_literal: bool,
    alternatives: Vec<Vec<Token<Name>>>,
}

enum Token<T> {
    /// `*` among characters, `**` among names.
    Run,
    One(T),
}

type Name = Vec<Token<Characters>>;

enum Characters {
    Exactly(char),
    Among(Vec<RangeInclusive<char>>),
    Any,
}

impl Shape {
    fn of(pattern: &str) -> Self {
        let pattern = normalise(pattern);
        let fixed =
            parts(&pattern).take_while(|part| !is_glob(part)).map(str::to_owned).collect_vec();
        let texts = expand_braces(&pattern).unwrap_or_else(|| vec![fixed.join("/") + "/"]);
        let alternatives = texts.iter().map(|text| {
            let mut names = parts(text).map(name).collect_vec();
            if text == "." || names_folders(text) && !looks_like_a_file(text) {
                names.push(Token::Run);
            }
            names
        });
        Self { is_literal: !is_glob(&pattern), alternatives: alternatives.collect(), fixed }
    }

    fn meets(&self, other: &Self) -> bool {
        if !self.fixed.iter().zip(&other.fixed).all(|(left, right)| left == right) {
            return false;
        }
        let holds =
            |outer: &Self, inner: &Self| outer.is_literal && outer.fixed.len() <= inner.fixed.len();
        holds(self, other)
            || holds(other, self)
            || iproduct!(&self.alternatives, &other.alternatives)
                .any(|(a, b)| intersect(a, b, |a, b| intersect(a, b, Characters::meets)))
    }
}

fn parts(pattern: &str) -> impl Iterator<Item = &str> {
    pattern.split('/').filter(|part| !matches!(*part, "" | "."))
}

/// Without this, `README.md` would meet `**/*.rs`, as a folder of that name could hold one.
fn looks_like_a_file(pattern: &str) -> bool {
    let name = pattern.rsplit('/').next().unwrap_or_default();
    name.trim_start_matches('.').contains('.')
        || name.starts_with(char::is_uppercase) && name.ends_with("file")
        || name.starts_with('.') && (name.ends_with("ignore") || name.ends_with("rc"))
        || matches!(name, "LICENSE" | "README" | "CODEOWNERS")
}

fn expand_braces(pattern: &str) -> Option<Vec<String>> {
    let (mut open, mut done) = (vec![pattern.to_owned()], Vec::new());
    while let Some(text) = open.pop() {
        let innermost =
            text.split_once('}').and_then(|(head, tail)| Some((head.rsplit_once('{')?, tail)));
        match innermost {
            Some(((head, choices), tail)) => {
                open.extend(choices.split(',').map(|choice| format!("{head}{choice}{tail}")));
            }
            None => done.push(text),
        }
        if open.len() + done.len() > MAX_ALTERNATIVES {
            return None;
        }
    }
    Some(done)
}

fn name(part: &str) -> Token<Name> {
    if part == "**" {
        return Token::Run;
    }
    // `[id]` and `[id].tsx` are names that web frameworks give to routes.
    let is_route = part.starts_with('[') && !part.contains('*');
    let mut characters = part.chars();
    let mut tokens = Vec::new();
    while let Some(character) = characters.next() {
        tokens.push(match character {
            '*' => Token::Run,
            '?' => Token::One(Characters::Any),
            '[' if !is_route => {
                Token::One(class(&characters.by_ref().take_while(|c| *c != ']').collect_vec()))
            }
            plain => Token::One(Characters::Exactly(plain)),
        });
    }
    Token::One(tokens)
}

fn class(members: &[char]) -> Characters {
    if matches!(members, [] | ['!' | '^', ..]) {
        return Characters::Any;
    }
    let ranges = members.iter().tuple_windows().filter(|(_, dash, _)| **dash == '-');
    let ranges = ranges.map(|(from, _, to)| *from..=*to);
    Characters::Among(
        members.iter().filter(|c| **c != '-').map(|c| *c..=*c).chain(ranges).collect(),
    )
}

impl Characters {
    fn meets(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Any, _) | (_, Self::Any) => true,
            (Self::Exactly(a), Self::Exactly(b)) => a == b,
            (Self::Exactly(one), Self::Among(all)) => all.iter().any(|range| range.contains(one)),
            (Self::Among(_), Self::Exactly(_)) => other.meets(self),
            (Self::Among(a), Self::Among(b)) => {
                iproduct!(a, b).any(|(a, b)| a.start() <= b.end() && b.start() <= a.end())
            }
        }
    }
}

/// Whether some sequence matches both. `reached[j]` says that one matches both `a[..i]` and `b[..j]`.
fn intersect<T>(a: &[Token<T>], b: &[Token<T>], meet: impl Fn(&T, &T) -> bool) -> bool {
    let mut reached = vec![false; b.len() + 1];
    reached[0] = true;
    for i in 0..=a.len() {
        let mut next = vec![false; b.len() + 1];
        for j in 0..=b.len() {
            match (a.get(i), b.get(j)) {
                _ if !reached[j] => {}
                (None, None) => return true,
                (Some(Token::Run), _) | (_, Some(Token::Run)) => {
                    next[j] = true;
                    if j < b.len() {
                        reached[j + 1] = true;
                    }
                }
                (Some(Token::One(a)), Some(Token::One(b))) => next[j + 1] |= meet(a, b),
                _ => {}
            }
        }
        reached = next;
    }
    false
}
