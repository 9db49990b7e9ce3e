//! A review as comments on a pull request. A hidden mark in each says what has been posted.

use itertools::Itertools;

use super::{Judged, Remark};
use crate::model::id::Digest;
use crate::model::text::{excerpt, fence, printable};
use crate::view::pull_request::text;

/// So that a comment with many findings stays within the hosts' limit.
const MAX_COLUMNS: usize = 2000;

pub fn on_line(remark: &Remark) -> String {
    // Indented, no line of it can be a command to GitLab.
    let test = remark.test.as_deref().map(printable).filter(|test| test.len() <= MAX_COLUMNS);
    let test = test.map(|test| {
        let (fence, test) = (fence(&test, 3), test.replace("<!--", "<!-\u{2060}-"));
        let lines = test.lines().map(|line| format!(" {line}")).join("\n");
        format!("\n\nThis fails because of it:\n\n {fence}sh\n{lines}\n {fence}")
    });
    format!("{}{}\n\n{}", claim(remark), test.unwrap_or_default(), marks(remark).join(""))
}

/// The verdict, and the findings that are on no line of the diff.
pub fn general(judged: &Judged, remarks: &[&Remark]) -> String {
    let listed = remarks.iter().map(|remark| {
        let place = remark.place().map(|place| format!("{}: ", text(&place))).unwrap_or_default();
        format!("- {place}{} {}\n", claim(remark), marks(remark).join(""))
    });
    let (verdict, head, grounds) = (judged.verdict, judged.head.short(), text(&judged.grounds()));
    let mark = verdict_mark(judged);
    format!(
        "**`git okstra review`: {verdict}** at {head}: {grounds}. {mark}\n\n{}",
        { listed }.join("")
    )
}

/// Whether `said` holds this finding, in these words or others.
pub fn has(said: &str, remark: &Remark) -> bool {
    marks(remark).iter().any(|mark| said.contains(mark))
}

pub fn has_verdict(said: &str, judged: &Judged) -> bool {
    said.contains(&verdict_mark(judged))
}

fn claim(remark: &Remark) -> String {
    let words = [&remark.text].into_iter().chain(&remark.against).join(" ");
    format!("**{}:** {}", remark.label(), text(&excerpt(&words, MAX_COLUMNS)))
}

fn marks(remark: &Remark) -> Vec<String> {
    remark.keys().iter().map(mark).collect()
}

fn verdict_mark(judged: &Judged) -> String {
    mark(&Digest::of_value(&(&judged.tree, judged.verdict)))
}

fn mark(key: &Digest) -> String {
    format!("<!-- okstra:review {} -->", key.short())
}
