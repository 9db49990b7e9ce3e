//! GitLab, through `glab api`. `glab mr` takes a description only as an argument, which a long
//! one outgrows, and older versions of it print no JSON.

use std::collections::HashMap;

use itertools::Itertools;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::json;

use super::project::encode;
use super::{
    Comment, Forge, HostedProject, OfferedBranch, Publication, Published, PullRequest, Voice,
    Wording,
};
use crate::error::Result;

const DRAFT_MARKS: [&str; 3] = ["draft:", "[draft]", "(draft)"];
/// The least role that may push.
const DEVELOPER: u64 = 30;

#[derive(Deserialize)]
struct MergeRequest {
    iid: u64,
    web_url: String,
    title: String,
    description: Option<String>,
    target_branch: String,
    #[serde(default)]
    draft: bool,
    source_project_id: Option<u64>,
    target_project_id: u64,
}

#[derive(Deserialize)]
struct Discussion {
    id: String,
    individual_note: bool,
    notes: Vec<Note>,
}

#[derive(Deserialize)]
struct Note {
    id: u64,
    author: Commenter,
    body: String,
    created_at: String,
    system: bool,
    resolved: Option<bool>,
    /// Only the project's members may read it.
    #[serde(default)]
    internal: bool,
    position: Option<Position>,
}

#[derive(Deserialize)]
struct Commenter {
    username: String,
}

#[derive(Default, Deserialize)]
struct Position {
    new_path: Option<String>,
    new_line: Option<u64>,
}

pub(super) fn find(forge: &Forge, head: OfferedBranch) -> Result<Option<PullRequest>> {
    let query = format!("state=opened&source_branch={}", encode(head.branch));
    let open: Vec<MergeRequest> = forge.pages(&format!("{}?{query}", requests(&forge.project)))?;
    let fork = head.fork.map(|fork| project_id(forge, fork)).transpose()?;
    let is_ours =
        |open: &MergeRequest| open.source_project_id == fork.or(Some(open.target_project_id));
    Ok(open.into_iter().find(is_ours).map(|open| PullRequest {
        number: open.iid,
        url: open.web_url,
        title: open.title,
        body: open.description.unwrap_or_default(),
        base: open.target_branch,
        draft: open.draft,
    }))
}

pub(super) fn publish(
    forge: &Forge,
    proposal: Wording,
    open: Option<PullRequest>,
) -> Result<Published> {
    // GitLab keeps the draft state in the title.
    let draft = open.as_ref().map_or(proposal.draft, |open| open.draft);
    let is_marked = |mark: &&str| proposal.title.to_lowercase().starts_with(mark);
    let mark = if draft && !DRAFT_MARKS.iter().any(is_marked) { "Draft: " } else { "" };
    let title = format!("{mark}{}", proposal.title);
    let body = without_quick_actions(proposal.body);
    let mut fields = json!({"title": title, "description": body, "target_branch": proposal.base});
    if let Some(open) = open {
        if open.says(&title, &body, proposal.base) {
            return Ok(Published { url: open.url, outcome: Publication::Unchanged });
        }
        forge.send::<IgnoredAny>("PUT", &request(forge, open.number), &fields)?;
        return Ok(Published { url: open.url, outcome: Publication::Updated });
    }
    fields["source_branch"] = proposal.head.branch.into();
    if proposal.head.fork.is_some() {
        fields["target_project_id"] = project_id(forge, &forge.project)?.into();
    }
    let source = proposal.head.fork.unwrap_or(&forge.project);
    let opened: MergeRequest = forge.send("POST", &requests(source), &fields)?;
    Ok(Published { url: opened.web_url, outcome: Publication::Opened })
}

pub(super) fn comments(forge: &Forge, number: u64) -> Result<Vec<Comment>> {
    let discussions: Vec<Discussion> =
        forge.pages(&format!("{}/discussions", request(forge, number)))?;
    let notes = discussions.into_iter().flat_map(|Discussion { id, individual_note, notes }| {
        notes.into_iter().map(move |note| (note, (!individual_note).then(|| id.clone())))
    });
    Ok(as_comments(forge, notes))
}

/// The comments on the issue at `endpoint`, oldest first.
pub(super) fn notes(forge: &Forge, endpoint: &str) -> Result<Vec<Comment>> {
    let notes: Vec<Note> = forge.pages(&format!("{endpoint}/notes?sort=asc"))?;
    Ok(as_comments(forge, notes.into_iter().map(|note| (note, None))))
}

pub(super) fn reply(forge: &Forge, number: u64, thread: &str, text: &str) -> Result<()> {
    let endpoint = format!("{}/discussions/{}/notes", request(forge, number), encode(thread));
    let body = json!({"body": without_quick_actions(text)});
    forge.send::<IgnoredAny>("POST", &endpoint, &body).map(drop)
}

pub(super) fn resolve(forge: &Forge, number: u64, thread: &str) -> Result<()> {
    let endpoint = format!("{}/discussions/{}", request(forge, number), encode(thread));
    forge.send::<IgnoredAny>("PUT", &endpoint, &json!({"resolved": true})).map(drop)
}

/// The notes that people or bots wrote and that are not resolved, each given with its thread.
fn as_comments(forge: &Forge, notes: impl Iterator<Item = (Note, Option<String>)>) -> Vec<Comment> {
    let mut voices = HashMap::new();
    let open =
        notes.filter(|(note, _)| !note.system && !note.internal && note.resolved != Some(true));
    let comments = open.map(|(note, thread)| {
        let Position { new_path: path, new_line: line } = note.position.unwrap_or_default();
        let (id, author) = (note.id.to_string(), note.author.username);
        let voice = *voices.entry(author.clone()).or_insert_with(|| voice_of(forge, &author));
        Comment { id, thread, author, voice, written: note.created_at, path, line, body: note.body }
    });
    comments.collect()
}

/// A note does not say who its author is to the project. Whoever cannot be looked up is an outsider.
fn voice_of(forge: &Forge, username: &str) -> Voice {
    #[derive(Deserialize)]
    struct Member {
        username: String,
        access_level: u64,
    }
    // GitLab names the user behind an access token `project_<id>_bot_<key>` or `group_<id>_bot_<key>`.
    if let ["project" | "group", _, bot, ..] = username.split('_').collect_vec()[..]
        && bot.starts_with("bot")
    {
        return Voice::Bot;
    }
    let search = format!("{}/members/all?query={}", endpoint(&forge.project), encode(username));
    let members: Vec<Member> = forge.pages(&search).unwrap_or_default();
    match members.iter().any(|it| it.username == username && it.access_level >= DEVELOPER) {
        true => Voice::Member,
        false => Voice::Outsider,
    }
}

/// GitLab obeys a line of a description that starts with a slash, such as `/merge`.
fn without_quick_actions(body: &str) -> String {
    let escape = |line: &str| if line.starts_with('/') { "\u{200b}" } else { "" };
    body.lines().map(|line| format!("{}{line}", escape(line))).join("\n")
}

fn project_id(forge: &Forge, project: &HostedProject) -> Result<u64> {
    #[derive(Deserialize)]
    struct Identified {
        id: u64,
    }
    Ok(forge.get::<Identified>(&endpoint(project))?.id)
}

pub(super) fn endpoint(project: &HostedProject) -> String {
    format!("projects/{}", encode(&project.path))
}

fn requests(project: &HostedProject) -> String {
    format!("{}/merge_requests", endpoint(project))
}

pub(super) fn request(forge: &Forge, number: u64) -> String {
    format!("{}/{number}", requests(&forge.project))
}
