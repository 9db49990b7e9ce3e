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
    element_with(start, &[], inner)
}

pub fn element_with(
    start: &'static str,
    attributes: &[(&'static str, &dyn Display)],
    inner: impl IntoIterator<Item = Html>,
) -> Html {
    let name = start.split(' ').next().unwrap_or(start);
    let attributes: String = attributes
        .iter()
        .map(|(name, value)| format!(" {name}=\"{}\"", escaped(&value.to_string()).0))
        .collect();
    let end = if matches!(name, "input" | "br") { String::new() } else { format!("</{name}>") };
    Html(format!("<{start}{attributes}>{}{end}", Html::from_iter(inner).0))
}

impl Html {
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl FromIterator<Self> for Html {
    fn from_iter<I: IntoIterator<Item = Self>>(parts: I) -> Self {
        Self(parts.into_iter().map(|part| part.0).collect())
    }
}
