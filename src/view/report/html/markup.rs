//! Markup that is safe by construction: text gets in only by being escaped.

use std::fmt::Display;

use crate::model::text::printable;

#[derive(Default)]
pub struct Html(String);

pub fn escaped(text: &str) -> Html {
    let mut html = String::new();
    comrak::html::escape(&mut html, &printable(text)).expect("a string takes any text");
    Html(html)
}

/// `start` is the tag's name, and any attributes that are the same each time.
pub fn element(start: &'static str, inner: impl IntoIterator<Item = Html>) -> Html {
    let name = start.split(' ').next().unwrap_or(start);

    let end = if matches!(name, "input" | "br") { String::new() } else { format!("</{name}>") };
    Html(format!("<{start}>{}{end}", Html::from_iter(inner).0))
}

impl Html {
    /// Adds an attribute to an element. Its start tag ends at the first `>`, since text has none.
    pub fn with(mut self, name: &'static str, value: impl Display) -> Self {
        let end = self.0.find('>').expect("it is an element");
        self.0.insert_str(end, &format!(" {name}=\"{}\"", escaped(&value.to_string()).0));
        self
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl FromIterator<Self> for Html {
    fn from_iter<I: IntoIterator<Item = Self>>(parts: I) -> Self {
        Self(parts.into_iter().map(|part| part.0).collect())
    }
}
