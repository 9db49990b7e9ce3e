//! Reads an issue, with its comments.

use std::path::Path;

use itertools::Itertools;
use serde::Deserialize;

use super::github::Said;
use super::{Client, Comment, Forge, HostedProject, Service, Voice, gitlab};
use crate::error::{Explain, Result, bad_input};
use crate::model::brief::COMMENTS_HEADING;

#[derive(Debug)]
pub struct Issue {
    title: String,
    body: String,
    pub url: String,
    pub comments: Vec<Comment>,
}

/// An issue as either host gives it.
#[derive(Deserialize)]
struct Fields {
    title: String,
    #[serde(alias = "description")]
    body: Option<String>,
    #[serde(default, alias = "web_url")]
    url: String,
    #[serde(default)]
    comments: Vec<Said>,
}

/// `reference` is a URL, or a number in the project at `remote_url`.
pub fn read_issue(directory: &Path, reference: &str, remote_url: Option<&str>) -> Result<Issue> {
    let client = |kind| Client { kind, directory: directory.to_owned() };
    let serving = || Forge::for_remote(directory, remote_url?).map(|forge| forge.kind());
    let (kind, project, number) = match reference.trim_start_matches('#').parse() {
        Ok(number) => {
            let project = remote_url.and_then(HostedProject::parse).ok_or_else(|| {
                bad_input!("no remote says which project has the issue {number}")
                    .hint("give its address: --issue <url>")
            })?;
            (project.kind().or_else(serving).unwrap_or(Service::GitHub), project, number)
        }
        Err(_) => HostedProject::of_issue(reference).ok_or_else(|| {
            bad_input!("{reference:?} names no issue")
                .hint("give its number or its address, such as: --issue 42")
                .hint("or name the command for another tracker: git config okstra.issueCommand <command>")
        })?,
    };
    let forge = Forge { project, client: client(kind) };
    let (fields, mut comments) = match kind {
        Service::GitHub => {
            let url = format!("{}/issues/{number}", forge.project.url());
            let view = ["issue", "view", &url, "--json", "title,body,url,comments"];
            let mut fields: Fields = forge.client.json(&view, "")?;
            let comments = fields.comments.drain(..).filter_map(Said::shown).collect();
            (fields, comments)
        }
        Service::GitLab => {
            let endpoint = format!("{}/issues/{number}", gitlab::endpoint(&forge.project));
            (forge.get(&endpoint)?, gitlab::notes(&forge, &endpoint)?)
        }
    };
    comments.retain(|comment| !comment.is_courtesy() && !comment.is_status_report());
    let Fields { title, body, url, .. } = fields;
    Ok(Issue { title, body: body.unwrap_or_default(), url, comments })
}

impl Issue {
    /// Comments are quoted, so that no heading or list in one is read as a part of the brief.
    pub fn brief(&self) -> String {
        let (title, url) = (format!("# {}", self.title.trim()), format!("Issue: {}", self.url));
        let said = self.comments.iter().map(|comment| match comment.voice {
            Voice::Member => comment.quoted(),
            _ => format!("From outside the project, {}", comment.quoted()),
        });
        let heading = if self.comments.is_empty() { "" } else { COMMENTS_HEADING };
        let parts = [&title, self.body.trim(), &url, heading].map(str::to_owned);
        parts.into_iter().chain(said).filter(|part| !part.is_empty()).join("\n\n") + "\n"
    }
}
