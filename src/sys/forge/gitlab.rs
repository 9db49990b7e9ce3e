//! GitLab, through `glab api`. `glab mr` takes a description only as an argument, which a long
//! one outgrows, and older versions of it print no JSON.

use itertools::Itertools;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::project::encode;
use super::{
    Comment, Forge, HostedProject, OfferedBranch, Publication, Published, PullRequest, Wording,
};
use crate::error::Result;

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
struct ThreadComment {
    author: Commenter,
    body: String,
    created_at: String,
    system: bool,
    resolved: Option<bool>,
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
    let title = format!("{}{}", if draft { "Draft: " } else { "" }, proposal.title);
    let body = without_quick_actions(proposal.body);
    let mut fields = json!({"title": title, "description": body, "target_branch": proposal.base});
    if let Some(open) = open {
        if open.says(&title, &body, proposal.base) {
            return Ok(Published { url: open.url, outcome: Publication::Unchanged });
        }
        send(forge, "PUT", &format!("{}/{}", requests(&forge.project), open.number), &fields)?;
        return Ok(Published { url: open.url, outcome: Publication::Updated });
    }
    fields["source_branch"] = proposal.head.branch.into();
    if proposal.head.fork.is_some() {
        fields["target_project_id"] = project_id(forge, &forge.project)?.into();
    }
    let source = proposal.head.fork.unwrap_or(&forge.project);
    let opened = send(forge, "POST", &requests(source), &fields)?;
    Ok(Published { url: opened.web_url, outcome: Publication::Opened })
}

pub(super) fn comments(forge: &Forge, number: u64) -> Result<Vec<Comment>> {
    let notes: Vec<ThreadComment> =
        forge.pages(&format!("{}/{number}/notes", requests(&forge.project)))?;
    let open = notes.into_iter().filter(|note| !note.system && note.resolved != Some(true));
    let comments = open.map(|ThreadComment { author, body, created_at, position, .. }| {
        let Position { new_path: path, new_line: line } = position.unwrap_or_default();
        Comment { author: author.username, written: created_at, path, line, body }
    });
    Ok(comments.collect())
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
    Ok(get::<Identified>(forge, &endpoint(project))?.id)
}

pub(super) fn get<T: DeserializeOwned>(forge: &Forge, endpoint: &str) -> Result<T> {
    forge.client.json(&["api", "--hostname", &forge.project.host, endpoint], "")
}

fn send(forge: &Forge, method: &str, endpoint: &str, fields: &Value) -> Result<MergeRequest> {
    let request = ["api", "--hostname", &forge.project.host, "--method", method];
    let content = ["--header", "Content-Type: application/json", "--input", "-", endpoint];
    forge.client.json(&[request, content].concat(), &fields.to_string())
}

pub(super) fn endpoint(project: &HostedProject) -> String {
    format!("projects/{}", encode(&project.path))
}

fn requests(project: &HostedProject) -> String {
    format!("{}/merge_requests", endpoint(project))
}
