//! A document as GitHub-flavoured Markdown, escaped no more than it takes to keep text as text.

use std::sync::LazyLock;

use itertools::Itertools;
use regex::Regex;

use super::Language;
use super::document::{
    Block, BlockList, Document, FigureNode, Form, Span, Text, code, label, tag, text,
};
use crate::model::text::{fence, one_line, printable};

/// An underscore inside a word is no emphasis, and paths and names are full of them.
static INLINE_MARKUP: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"[\\`*\[\]<~$#]|&\w|\b_+|_+\b").expect("a valid pattern"));
static BLOCK_MARKUP: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"^(\d+)([.)](?: |$))|^([-+>=|:])").expect("a valid pattern"));

pub fn render(document: &Document, language: Language) -> String {
    let writer = Writer(language);
    let mut parts = vec![
        format!("# {}", writer.line(&Text::from(&document.title))),
        writer.lines(&document.subtitle, ""),
    ];
    for (heading, blocks) in &document.sections {
        parts.push(format!("## {}", writer.line(heading)));
        parts.push(writer.blocks(blocks, 3));
    }
    parts.iter().filter(|part| !part.is_empty()).join("\n\n")
}

struct Writer(Language);

impl Writer {
    fn blocks(&self, blocks: &BlockList, depth: usize) -> String {
        let parts = blocks.0.iter().map(|block| self.block(block, depth));
        parts.filter(|part| !part.is_empty()).join("\n\n")
    }

    fn block(&self, block: &Block, depth: usize) -> String {
        match block {
            Block::Paragraph(text) => self.lines(text, ""),
            Block::Callout(_, text) => format!("> {}", self.lines(text, "> ")),
            Block::List(items) => self.list(items.iter().cloned()),
            Block::Facts(facts) => facts
                .iter()
                .map(|(name, value)| {
                    format!("- **{}:** {}", self.0.say(name), self.lines(value, "  "))
                })
                .join("\n"),
            Block::Table { head, rows } => {
                let rule = format!("|{}", " --- |".repeat(head.len()));
                [self.row(head), rule]
                    .into_iter()
                    .chain(rows.iter().map(|row| self.row(row)))
                    .join("\n")
            }
            Block::Part { heading, blocks, .. } => {
                let (marks, body) = ("#".repeat(depth.min(6)), self.blocks(blocks, depth + 1));
                format!("{marks} {}\n\n{body}", self.line(heading)).trim_end().to_owned()
            }
            Block::Verbatim(text) => {
                let text = printable(text);
                let fence = fence(&text, 3);
                format!("{fence}text\n{}\n{fence}", text.trim_end())
            }
            Block::Graph(nodes) => self.list(nodes.iter().map(node)),
            Block::Form(Form::Question { question, .. }) => {
                let facts = BlockList::new().facts([
                    ("Recommended", text![&question.recommended]),
                    ("Reason", text![&question.reason]),
                    ("Alternatives", Text::lines(&question.alternatives)),
                ]);
                self.blocks(&facts, depth)
            }
            Block::Form(Form::Direction { titles, .. }) => (1..)
                .zip(titles)
                .map(|(rank, title)| format!("{rank}. {}", self.lines(&title.into(), "")))
                .join("\n"),
            Block::Patch(_) | Block::Form(Form::Approval { .. } | Form::Save { .. }) => {
                String::new()
            }
        }
    }

    fn list(&self, items: impl Iterator<Item = Text>) -> String {
        items.map(|item| format!("- {}", self.lines(&item, "  "))).join("\n")
    }

    /// A table is cut into cells before anything else is read, so a bar needs its escape in code too.
    fn row(&self, cells: &[Text]) -> String {
        // Code has no escape for the backslash that would undo that one.
        let safe = |span: &Span| match span {
            Span::Code(code) if printable(code).contains("\\|") => Span::Words(code.clone()),
            span => span.clone(),
        };
        let cell = |text: &Text| {
            self.split(&Text(text.0.iter().map(safe).collect())).join("<br>").replace('|', "\\|")
        };
        format!("| {} |", cells.iter().map(cell).join(" | "))
    }

    fn line(&self, text: &Text) -> String {
        self.split(text).join(" ")
    }

    fn lines(&self, text: &Text, indent: &str) -> String {
        let lines = self.split(text).into_iter();
        lines
            .map(|line| BLOCK_MARKUP.replace(&line, r"${1}\${2}${3}").into_owned())
            .join(&format!("  \n{indent}"))
    }

    fn split(&self, text: &Text) -> Vec<String> {
        let line =
            |spans: &[Span]| spans.iter().map(|span| self.span(span)).join("").trim().to_owned();
        text.0
            .split(|span| matches!(span, Span::Break))
            .map(line)
            .filter(|line| !line.is_empty())
            .collect()
    }

    fn span(&self, span: &Span) -> String {
        match span {
            Span::Words(words) => escape(words),
            Span::Label(label) => escape(self.0.say(label)),
            Span::Tag(name, _) => format!("**{}**", escape(self.0.say(name))),
            Span::Code(code) => {
                let code = printable(code.trim()).lines().map(one_line).join(" ↵ ");
                let (fence, pad) = (fence(&code, 1), if code.contains('`') { " " } else { "" });
                format!("{fence}{pad}{code}{pad}{fence}")
            }
            Span::Break | Span::Bar(..) => String::new(),
        }
    }
}

fn node(node: &FigureNode) -> Text {
    let after = (!node.after.is_empty()).then(|| text!["·", label("After"), node.after.join(", ")]);
    text![code(&node.id), &node.text, node.tag.as_ref().map(|(name, tone)| tag(name, *tone)), after]
}

pub fn escape(words: &str) -> String {
    let words = printable(words).replace(['\n', '\t'], " ");
    let escaped = |found: &regex::Captures| -> String {
        found[0]
            .chars()
            .flat_map(|c| c.is_ascii_punctuation().then_some('\\').into_iter().chain([c]))
            .collect()
    };
    INLINE_MARKUP.replace_all(&words, escaped).into_owned()
}

#[cfg(test)]
mod tests {
    use comrak::nodes::NodeValue;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::super::document::Tone;
    use super::*;

    /// The kinds of node that a GitHub-flavoured reader makes of it, and their text.
    fn read(words: &str) -> (Vec<std::mem::Discriminant<NodeValue>>, String) {
        let blocks = BlockList::new()
            .paragraph(Text::lines([words, words]))
            .bullets([words])
            .callout(Tone::Good, words)
            .rows(["Finding", "Evidence"], [[words.into(), code(words)]])
            .verbatim(words);
        let document = Document {
            title: words.to_owned(),
            subtitle: Text::default(),
            sections: vec![(words.into(), blocks)],
        };
        let mut options = comrak::Options::default();
        (options.extension.table, options.extension.strikethrough) = (true, true);
        let arena = comrak::Arena::new();
        let (mut kinds, mut text) = (Vec::new(), String::new());
        for node in
            comrak::parse_document(&arena, &render(&document, Language::En), &options).descendants()
        {
            match &node.data.borrow().value {
                NodeValue::Text(words) => text += words,
                NodeValue::Code(code) => text += &code.literal.replace('↵', ""),
                other => kinds.push(std::mem::discriminant(other)),
            }
        }
        (kinds, text.split_whitespace().collect())
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 500, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]
        #[test]
        fn any_text_stays_text(words in r"(&lt;|&#35;|<b>|1\.|[-+*_`~|\\#>=:!\[\]()a가 \n\t]){1,8}") {
            prop_assume!(!words.trim().is_empty());
            let (kinds, text) = read("@");
            let bare: String = words.split_whitespace().collect();
            prop_assert_eq!(read(&words), (kinds, text.replace('@', &bare)));
        }
    }
}
