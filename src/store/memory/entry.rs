//! One entry, and its file: front matter, then Markdown.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::error::Result;
use crate::input::lenient::{SourceFile, front_matter};
use crate::model::text::excerpt;

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct MemoryEntry {
    /// The file's name, without `.md`.
    pub id: String,
    #[serde(flatten)]
    pub about: About,
    pub body: String,
}

/// The front matter. A person may add keys of their own.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct About {
    pub title: String,
    /// Such as `decision`.
    #[serde(rename = "type", skip_serializing_if = "Option::is_none")]
    pub kind: Option<String>,
    /// Without one, the entry is for every project.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub project: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub tags: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub source_key: Option<String>,
    /// RFC 3339, in UTC.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub created: Option<String>,
}

impl MemoryEntry {
    /// A file without front matter is an entry too, named by its first line.
    pub(super) fn parse(id: &str, text: &str, origin: &str) -> Result<Self> {
        let (mut about, body) = match front_matter(text) {
            Some((matter, body)) => (SourceFile::parse(matter, origin)?.read_known_keys()?, body),
            None => (About::default(), text),
        };
        let body = body.trim_matches('\n').to_owned();
        if about.title.trim().is_empty() {
            about.title = excerpt(body.lines().next().unwrap_or(id).trim_start_matches('#'), 100);
        }
        Ok(Self { id: id.to_owned(), about, body })
    }

    /// As it is saved.
    pub fn to_markdown(&self) -> String {
        let matter =
            serde_saphyr::to_string(&self.about).expect("plain data can be written as YAML");
        format!("---\n{matter}---\n\n{}\n", self.body)
    }
}
