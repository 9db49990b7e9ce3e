//! What people and agents put around the text that they mean. Line numbers stay as they were.

use itertools::Itertools;
use serde::de::IgnoredAny;

use super::fault_at;
use crate::error::Result;

/// The content of a Markdown text's only code fence, if it has one.
///
/// Only a fence in the first column counts: inside YAML, a fence is always indented.
pub fn fenced(text: &str, origin: &str) -> Result<Option<String>> {
    let lines = text.split('\n').collect_vec();
    let is_fence = |line: &&str| line.starts_with("```") || line.starts_with("~~~");
    let Some(open) = lines.iter().position(is_fence) else { return Ok(None) };
    let marks =
        &lines[open][..lines[open].len() - lines[open].trim_start_matches(['`', '~']).len()];
    let close = (open + 1..lines.len())
        .find(|&at| lines[at].starts_with(marks))
        .ok_or_else(|| fault_at(origin, open + 1, "this code fence is never closed"))?;
    if let Some(second) = (close + 1..lines.len()).find(|&at| is_fence(&lines[at])) {
        return Err(fault_at(origin, second + 1, "a second code block starts here; keep one"));
    }
    Ok(Some(format!("{}{}\n", "\n".repeat(open + 1), lines[open + 1..close].join("\n"))))
}

/// Removes a title from `text`: a first line of plain words, set apart from the rest.
pub fn untitled(text: String) -> String {
    let Some((title, rest)) = text.trim_start().split_once("\n\n") else { return text };
    let is_title = title.starts_with(char::is_alphabetic) && !title.contains([':', '\n']);
    if !is_title || rest.trim().is_empty() {
        return text;
    }
    text.replacen(title, "", 1)
}

/// The JSON that `text` is once its comments and trailing commas are blanked out, if it is any.
pub fn plain_json(text: &str) -> Option<String> {
    let mut plain = text.as_bytes().to_vec();
    json_strip_comments::strip_slice(&mut plain).ok()?;
    text.match_indices('\n').for_each(|(at, _)| plain[at] = b'\n');
    serde_json::from_slice::<IgnoredAny>(&plain).ok()?;
    String::from_utf8(plain).ok()
}

/// Splits a Markdown text with `\n` line ends into its front matter and the rest.
/// The front matter keeps its opening `---`, and so its line numbers.
pub fn front_matter(text: &str) -> Option<(&str, &str)> {
    let mut end = text.len() - text.trim_start().len();
    let mut lines = text[end..].split_inclusive('\n');
    end += lines.next().filter(|line| line.trim_end() == "---")?.len();
    for line in lines {
        if matches!(line.trim_end(), "---" | "...") {
            return Some((&text[..end], &text[end + line.len()..]));
        }
        end += line.len();
    }
    None
}
