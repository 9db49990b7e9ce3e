//! Issues and pull requests, through `gh` and `glab`. What they return is other people's text.

mod client;
mod comments;
mod github;
mod gitlab;
mod issue;
mod project;
mod reviews;
mod ssh;
mod standing;
mod template;
mod threads;

use std::path::Path;

use self::client::Client;
use crate::error::{Context, Result};
use crate::model::text::excerpt;
pub use comments::{Comment, Voice};
pub use issue::read_issue;
pub use project::HostedProject;
pub use reviews::{LineComment, Offer};
use serde::de::DeserializeOwned;
use serde_json::Value;
pub use template::pull_request_template;

/// The lower of the two hosts' limits, in characters.
const MAX_TITLE: usize = 240;
const MAX_BODY: usize = 65_000;

/// A hosted project, and the installed program that speaks to its host.
#[derive(Debug, Clone)]
pub struct Forge {
    pub project: HostedProject,
    client: Client,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Service {
    GitHub,
    GitLab,
}

/// The branch that a pull request offers.
#[derive(Debug, Clone, Copy)]
pub struct OfferedBranch<'a> {
    pub branch: &'a str,
    /// Where the branch was pushed, if that is not the forge's own project.
    pub fork: Option<&'a HostedProject>,
}

/// What a pull request is to say.
#[derive(Debug, Clone, Copy)]
pub struct Wording<'a> {
    pub title: &'a str,
    pub body: &'a str,
    pub base: &'a str,
    pub head: OfferedBranch<'a>,
    /// Counts only when it is opened: after that, people mark it ready.
    pub draft: bool,
}

/// It is read under the names that `gh` prints.
#[derive(Debug, Clone, Default, PartialEq, Eq, serde::Deserialize)]
#[serde(default)]
pub struct PullRequest {
    pub number: u64,
    pub url: String,
    pub title: String,
    pub body: String,
    #[serde(rename = "baseRefName")]
    pub base: String,
    #[serde(rename = "isDraft")]
    pub draft: bool,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Published {
    pub url: String,
    pub outcome: Publication,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Publication {
    Opened,
    Updated,
    Unchanged,
}

impl Forge {
    /// `None` unless `remote_url` names a host that an installed `gh` or `glab` serves.
    /// The program runs in `directory`.
    pub fn for_remote(directory: &Path, remote_url: &str) -> Option<Self> {
        let project = HostedProject::parse(remote_url)?;
        let client = |kind| Client { kind, directory: directory.to_owned() };
        let client = match project.kind() {
            Some(kind) => Some(client(kind)).filter(Client::is_installed),
            None => [Service::GitHub, Service::GitLab].map(client).into_iter().find(|client| {
                client.run(&["auth", "status", "--hostname", &project.host], "").is_ok()
            }),
        };
        Some(Self { project, client: client? })
    }

    pub fn kind(&self) -> Service {
        self.client.kind
    }

    /// The open pull request for that branch.
    pub fn find(&self, head: OfferedBranch) -> Result<Option<PullRequest>> {
        let head = self.normal(head);
        match self.kind() {
            Service::GitHub => github::find(self, head),
            Service::GitLab => gitlab::find(self, head),
        }
    }

    /// Opens the pull request, or brings the open one up to date. Repeating it changes nothing.
    pub fn publish(&self, proposal: Wording) -> Result<Published> {
        let (title, body) = (excerpt(proposal.title, MAX_TITLE), within_limit(proposal.body));
        let head = self.normal(proposal.head);
        let proposal = Wording { title: &title, body: &body, head, ..proposal };
        let open = self.find(head)?;
        match self.kind() {
            Service::GitHub => github::publish(self, proposal, open),
            Service::GitLab => gitlab::publish(self, proposal, open),
        }
    }

    fn normal<'a>(&self, head: OfferedBranch<'a>) -> OfferedBranch<'a> {
        OfferedBranch { fork: head.fork.filter(|fork| !fork.is(&self.project)), ..head }
    }

    /// One call of the host's REST interface.
    fn get<T: DeserializeOwned>(&self, endpoint: &str) -> Result<T> {
        self.client.json(&["api", "--hostname", &self.project.host, endpoint], "")
    }

    fn send<T: DeserializeOwned>(&self, method: &str, endpoint: &str, body: &Value) -> Result<T> {
        let request = ["api", "--hostname", &self.project.host, "--method", method];
        let content = ["--header", "Content-Type: application/json", "--input", "-", endpoint];
        self.client.json(&[request, content].concat(), &body.to_string())
    }

    /// A paginated answer is one JSON array after another.
    fn pages<T: DeserializeOwned>(&self, endpoint: &str) -> Result<Vec<T>> {
        let arguments = ["api", "--hostname", &self.project.host, "--paginate", endpoint];
        let output = self.client.run(&arguments, "")?;
        let pages = serde_json::Deserializer::from_str(&output).into_iter::<Vec<T>>();
        let pages: Result<Vec<_>, _> = pages.collect();
        Ok(pages.with_context(|| self.client.unreadable())?.into_iter().flatten().collect())
    }
}

impl PullRequest {
    /// Hosts trim a text, and a browser saves it with CRLF.
    fn says(&self, title: &str, body: &str, base: &str) -> bool {
        self.title == title && self.base == base && self.body.trim().lines().eq(body.trim().lines())
    }
}

fn within_limit(body: &str) -> String {
    match body.char_indices().nth(MAX_BODY) {
        None => body.to_owned(),
        Some((end, _)) => format!(
            "{}\n\n**Cut here, at the host's limit.** `git okstra report` has the rest.\n",
            &body[..end]
        ),
    }
}
