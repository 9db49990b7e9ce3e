//! A document as one page that loads nothing and sends nothing.

mod figures;
mod forms;
mod markup;

use super::Language;
use super::document::{Block, BlockList, Document, Look, Span, Text};
use crate::error::Result;
use crate::model::id::Digest;
use crate::model::text::with_code_spans;
use markup::{Html, element, escaped};
use tera::{Context, Tera};

const PAGE: &str = include_str!("../../../../templates/report/page.html");
const STYLE: &str = include_str!("../../../../templates/report/style.css");
const SCRIPT: &str = include_str!("../../../../templates/report/forms.js");

pub fn render(document: &Document, language: Language) -> Result<String> {
    let page = Page(language);
    let sections = || (1..).zip(&document.sections);
    let links = sections().map(|(number, (heading, _))| {
        page.holding("a", heading).with("href", format!("#section-{number}"))
    });
    let content = sections().map(|(number, (heading, blocks))| {
        let inner = [page.holding("h2", heading), page.blocks(blocks, 3)];
        element("section", inner).with("id", format!("section-{number}"))
    });
    let header = [element("h1", [escaped(&document.title)]), page.holding("p", &document.subtitle)];
    let body = Html::from_iter([
        element("header", header),
        element("nav", links).with("aria-label", language.say("Contents")),
        element("main", content),
    ]);
    let mut context = Context::new();
    context.insert("language", <&str>::from(language));
    context.insert("title", escaped(&document.title).as_str());
    // No text on the page can hold the digest of the page.
    context.insert("nonce", Digest::of(body.as_str()).as_str());
    context.insert("body", body.as_str());
    context.insert("style", STYLE);
    context.insert("script", SCRIPT);
    Ok(Tera::one_off(PAGE, &context, false)?)
}

fn prose(words: &str) -> Html {
    with_code_spans(words, escaped, |code| element("code", [escaped(code)]))
}

#[derive(Clone, Copy)]
struct Page(Language);

impl Page {
    fn blocks(self, blocks: &BlockList, depth: usize) -> Html {
        blocks.0.iter().map(|block| self.block(block, depth)).collect()
    }

    fn block(self, block: &Block, depth: usize) -> Html {
        match block {
            Block::Paragraph(text) => self.holding("p", text),
            Block::Callout(tone, text) => {
                self.holding("p class=callout", text).with("data-tone", tone)
            }
            Block::List(items) => element("ul", items.iter().map(|item| self.holding("li", item))),
            Block::Facts(facts) => {
                let fact = |(name, value): &(&str, Text)| {
                    [self.saying("dt", name), self.holding("dd", value)]
                };
                element("dl", facts.iter().flat_map(fact))
            }
            Block::Table { head, rows } => self.table(head, rows),
            Block::Part { heading, look, blocks } => {
                let level = ["h3", "h4", "h5", "h6"][depth.min(6) - 3];
                let (frame, top) = match look {
                    Look::Plain => ("div", level),
                    Look::Card => ("article", level),
                    Look::Folded => ("details", "summary"),
                };
                let depth = depth + usize::from(top == level);
                element(frame, [self.holding(top, heading), self.blocks(blocks, depth)])
            }
            Block::Verbatim(text) => element("pre", [escaped(text.trim_end())]),
            Block::Patch(patch) => self.patch(patch),
            Block::Graph(nodes) => self.graph(nodes),
            Block::Form(form) => self.form(form),
        }
    }

    /// On a phone a row becomes a stack, in which each cell repeats its column's name.
    fn table(self, head: &[Text], rows: &[Vec<Text>]) -> Html {
        let cell = |(name, cell): (&Text, &Text)| {
            let named = [self.holding("span class=column", name), self.holding("span", cell)];
            element("td", named.into_iter().filter(|_| !cell.is_empty()))
        };
        let names = head.iter().map(|name| self.holding("th scope=col", name));
        let rows = rows.iter().map(|row| element("tr", head.iter().zip(row).map(cell)));
        let table =
            element("table", [element("thead", [element("tr", names)]), element("tbody", rows)]);
        element("div class=scroll", [table])
    }

    fn holding(self, start: &'static str, text: &Text) -> Html {
        element(start, [self.text(text)])
    }

    fn saying(self, start: &'static str, label: &str) -> Html {
        element(start, [self.label(label)])
    }

    fn text(self, text: &Text) -> Html {
        let span = |span: &Span| match span {
            Span::Words(words) => prose(words),
            Span::Label(label) => self.label(label),
            Span::Code(code) => element("code", [escaped(code)]),
            Span::Tag(name, tone) => self.saying("span class=tag", name).with("data-tone", tone),
            Span::Break => element("br", []),
            Span::Bar(from, to) => figures::bar(*from, *to),
        };
        text.0.iter().map(span).collect()
    }

    fn label(self, label: &str) -> Html {
        // Markdown keeps names such as `needs-approval` for agents; a person reads words.
        let said = self.0.say(label);
        let is_name = said.bytes().all(|byte| byte.is_ascii_lowercase() || byte == b'-');
        if is_name { escaped(&said.replace('-', " ")) } else { escaped(said) }
    }
}
