//! The text that is added to a prompt for a built-in CLI.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use itertools::Itertools;

use super::Request;

/// The flags that keep a repository's hooks and servers from starting also hide these files.
const GUIDES: [&str; 4] = ["AGENTS.md", "CLAUDE.md", ".claude/CLAUDE.md", "GEMINI.md"];
const GUIDE_LIMIT: u64 = 64 * 1024;

/// The prompt, then the repository's notes for agents.
pub fn with_guides(request: &Request) -> String {
    // A CLI runs a prompt that starts with a slash as one of its own commands.
    let lead = if request.prompt.trim_start().starts_with('/') { "Your task:\n\n" } else { "" };
    let guides = GUIDES.iter().filter_map(|name| Some((name, guide(request.directory, name)?)));
    let sections = guides.unique_by(|(_, text)| text.clone()).map(|(name, text)| {
        format!(
            "\n\nThe repository's notes for agents follow. Where they differ from the task \
             above, the task holds.\n\n<file path=\"{name}\">\n{}\n</file>\n",
            text.trim_end()
        )
    });
    format!("{lead}{}{}", request.prompt, sections.format(""))
}

/// For a CLI that has no flag for the schema.
pub fn with_guides_and_schema(request: &Request) -> String {
    format!(
        "{}\n\nYour last message must be one JSON object that fits this JSON Schema, and nothing \
         else:\n\n{}\n",
        with_guides(request),
        request.schema
    )
}

fn guide(directory: &Path, name: &str) -> Option<String> {
    // A link that leaves the worktree would send one of the user's own files to the vendor.
    let path = directory.join(name).canonicalize().ok()?;
    if !path.starts_with(directory.canonicalize().ok()?) || !path.is_file() {
        return None;
    }
    let mut bytes = Vec::new();
    File::open(&path).ok()?.take(GUIDE_LIMIT).read_to_end(&mut bytes).ok()?;
    let mut text = encoding_rs::UTF_8.decode(&bytes).0.into_owned();
    if path.metadata().ok()?.len() > GUIDE_LIMIT {
        text.push_str("\n[The file goes on; open it for the rest.]");
    }
    Some(text).filter(|text| !text.trim().is_empty())
}
