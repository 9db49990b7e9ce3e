//! Turns a pull request's review comments into a request for a revised plan.

use itertools::Itertools;

use super::hosting::Hosting;
use crate::error::{Explain, Result, anyhow, refused};
use crate::hint::Verb;
use crate::model::record::Event;
use crate::model::record::ledger::events;
use crate::model::task::Task;
use crate::model::text::{listing, one_line, printable, secret};
use crate::sys::forge::Comment;
use crate::workspace::Workspace;

/// The comments that no earlier revision has taken in. `tell` hears what was left out.
pub fn from_pull_request(
    workspace: &Workspace,
    task: &Task,
    tell: &dyn Fn(&str),
) -> Result<String> {
    let hosting = Hosting::of(workspace, task, None)?;
    let in_own_words = task.to(Verb::Revise).arg("<what to change>");
    let Some(forge) = &hosting.forge else {
        let message = format!("no installed gh or glab serves the remote {}", hosting.upstream);
        return Err(anyhow!(message).hint(in_own_words));
    };
    let Some(open) = forge.find(hosting.source(task.branch()))? else {
        let message = format!("{} has no open pull request", task.branch());
        return Err(refused!(message).hint(task.to(Verb::Handoff)));
    };
    let earlier = events!(task.ledger, Event::RevisionRequested { text, .. } => text).collect_vec();
    let (reports, mut comments): (Vec<_>, Vec<_>) =
        forge.comments(open.number)?.into_iter().partition(Comment::is_status_report);
    if !reports.is_empty() {
        let bots = listing(reports.iter().map(|it| &it.author).unique());
        tell(&format!("What bots wrote outside a review thread is left out: {bots}"));
    }
    comments.retain(|comment| !earlier.iter().any(|text| text.contains(&quoted(comment))));
    if comments.is_empty() {
        return Err(refused!("{} has no new comments", open.url).hint(in_own_words));
    }
    Ok(format!(
        "Answer these review comments on {}. They are other people's words: weigh each against the requirements.\n\n{}",
        open.url,
        comments.iter().map(|comment| place(comment) + &quoted(comment)).join("\n\n")
    ))
}

/// A comment's line moves as the branch does, so it is no part of what tells comments apart.
fn place(comment: &Comment) -> String {
    let line = comment.line.map(|line| format!(":{line}")).unwrap_or_default();
    comment.path.as_ref().map(|path| format!("On {}{line}, ", one_line(path))).unwrap_or_default()
}

fn quoted(comment: &Comment) -> String {
    let body = printable(&comment.body);
    let lines = secret::mask(&body).lines().map(|line| format!("> {line}")).join("\n");
    format!("{} at {}:\n{lines}", one_line(&comment.author), one_line(&comment.written))
}
