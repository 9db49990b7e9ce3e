//! Reads code closely enough to tell what runs from what only people and type checkers read.

use std::ops::Range;
use std::path::Path;
use std::sync::LazyLock;

use itertools::Itertools;
use regex::Regex;

use super::lexer::{self, Syntax};

/// One version of a file.
pub struct Reading<'a> {
    /// Each line without the comment at its end. One that holds nothing that runs is empty.
    pub statements: Vec<&'a str>,
    /// For each line, whether it holds more than comments.
    has_token: Vec<bool>,
    /// What runs.
    tokens: Vec<Token>,
}

#[derive(Clone)]
struct Token {
    text: String,
    lines: Range<usize>,
    /// Where it ends in its last line.
    end: usize,
}

impl<'a> Reading<'a> {
    pub fn of(path: &Path, lines: &[&'a str]) -> Self {
        let syntax = Syntax::of(path);
        let (mut has_token, mut statements) = (vec![false; lines.len()], vec![""; lines.len()]);
        let (mut tokens, mut running) = (placed_tokens(syntax, lines), Vec::new());
        tokens.iter().for_each(|token| has_token[token.lines.clone()].fill(true));
        tokens.iter_mut().for_each(|token| unify_quotes(syntax, &mut token.text));
        let mut last = String::new();
        for statement in by_statement(syntax, &tokens) {
            if syntax == Syntax::Python && matches!(statement, [only] if is_docstring(&only.text)) {
                continue;
            }
            for token in statement {
                let (first, end) = (token.lines.start, token.lines.end - 1);
                (first..end).for_each(|line| statements[line] = lines[line].trim_end());
                statements[end] = lines[end][..token.end].trim_end();
            }
            let line = lines[statement[0].lines.start];
            if is_inert(statements[statement[0].lines.start]) && statement[0].lines.len() == 1 {
                continue;
            }
            let start = |text: &str| Token { text: format!("\n{text}"), ..statement[0].clone() };
            match syntax {
                Syntax::Python => {
                    running.push(start(&line[..line.len() - line.trim_start().len()]))
                }
                _ if ends_at_line_break(path, &last) => running.push(start("")),
                _ => {}
            }
            last.clone_from(&statement[statement.len() - 1].text);
            running.extend_from_slice(statement);
        }
        let tokens = if syntax == Syntax::Python { without_hints(running) } else { running };
        Self { statements, has_token, tokens }
    }

    pub fn has_only_comments(&self, lines: Range<usize>) -> bool {
        !self.has_token[lines].contains(&true)
    }

    /// It is the same for lines that differ only in layout, Python's type hints or the version number.
    pub fn meaning(&self, lines: &Range<usize>) -> Vec<&str> {
        let first = self.tokens.partition_point(|token| token.lines.end <= lines.start);
        let within = self.tokens[first..].iter().take_while(|it| it.lines.start < lines.end);
        within.map(|token| token.text.as_str()).collect()
    }
}

fn placed_tokens(syntax: Syntax, lines: &[&str]) -> Vec<Token> {
    let text = lines.concat();
    let starts = lines.iter().scan(0, |at, line| Some(std::mem::replace(at, *at + line.len())));
    let starts = starts.collect_vec();
    let line_of = |at: usize| starts.partition_point(|start| *start <= at) - 1;
    let placed = |place: Range<usize>| {
        let (first, last) = (line_of(place.start), line_of(place.end - 1));
        Token {
            end: place.end - starts[last],
            lines: first..last + 1,
            text: text[place].to_owned(),
        }
    };
    lexer::tokens(syntax, &text).into_iter().map(placed).collect()
}

/// The tokens of each line. In Python, an open bracket or a backslash joins lines.
fn by_statement(syntax: Syntax, tokens: &[Token]) -> Vec<&[Token]> {
    let mut depth = 0;
    let goes_on = |last: &Token, next: &Token| {
        depth += nesting(&last.text);
        next.lines.start < last.lines.end
            || syntax == Syntax::Python && (depth > 0 || last.text == "\\")
    };
    tokens.chunk_by(goes_on).collect()
}

/// Whether a line break after the token `last` may change what the code means.
fn ends_at_line_break(path: &Path, last: &str) -> bool {
    let is_free = ["js", "jsx", "mjs", "cjs", "ts", "tsx", "rs", "java", "cs", "php", "dart"];
    let is_free = path.extension().is_some_and(|end| is_free.iter().any(|it| end == *it));
    match is_free {
        true => "return throw yield break continue async ++ --".split(' ').contains(&last),
        false => !last.ends_with([',', '(', '[', '{', ';']),
    }
}

fn is_docstring(token: &str) -> bool {
    token.trim_start_matches(['r', 'R', 'u', 'U']).starts_with(['"', '\'']) && token.len() > 1
}

/// A file's own version number, and imports that only type hints need.
fn is_inert(statement: &str) -> bool {
    static INERT: LazyLock<Regex> = LazyLock::new(|| {
        let version =
            r#"(?i:(\w+ )*_*version_* *(: *&?\w+ *)?= *["']?v?\d+\.\d[\w.+-]*["']?[;,]?)"#;
        let hints = r"from (typing import [\w, ]+|__future__ import annotations)";
        Regex::new(&format!(r"^(?-u:{version}|{hints})$")).expect("it is valid")
    });
    INERT.is_match(statement)
}

fn unify_quotes(syntax: Syntax, token: &mut String) {
    let inner = token.strip_prefix('\'').and_then(|rest| rest.strip_suffix('\''));
    let inner = inner.filter(|text| !text.contains(['"', '\'', '\\']));
    if let (Syntax::Python | Syntax::Script, Some(inner)) = (syntax, inner) {
        *token = format!("\"{inner}\"");
    }
}

/// Only those of a function's signature. Elsewhere a hint may make a field.
fn without_hints(mut tokens: Vec<Token>) -> Vec<Token> {
    let (mut depth, mut is_in_signature, mut is_in_hint) = (0, false, false);
    tokens.retain(|Token { text, .. }| {
        match (text.as_str(), depth) {
            ("def", _) => (depth, is_in_signature) = (0, true),
            (":", 0) => (is_in_signature, is_in_hint) = (false, false),
            (":", 1) | ("->", 0) => is_in_hint = is_in_signature,
            ("," | ")", 1) => is_in_hint = false,
            (_, 1) if text.starts_with('=') => is_in_hint = false,
            ("lambda", _) => is_in_signature = false,
            _ => {}
        }
        depth += nesting(text);
        !is_in_hint
    });
    tokens
}

fn nesting(token: &str) -> i32 {
    i32::from(["(", "[", "{"].contains(&token)) - i32::from([")", "]", "}"].contains(&token))
}
