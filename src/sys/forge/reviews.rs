//! What a reviewer needs of a pull request: its head and its text, and a way to comment on it.

use serde::Deserialize;
use serde_json::{Value, json};

use super::{Forge, Service, gitlab, within_limit};
use crate::error::{Context, Result, bail};
use crate::model::id::ObjectId;
use crate::sys::git::is_valid_branch_name;

/// A pull request as it stands.
#[derive(Debug, Clone)]
pub struct Offer {
    pub number: u64,
    pub url: String,
    pub title: String,
    pub body: String,
    pub base: String,
    pub head: ObjectId,
    /// The ref under which the host keeps `head`, also if it comes from a fork.
    pub reference: String,
    /// GitLab's names for the commits of the diff.
    diff_refs: Value,
}

pub struct LineComment {
    pub path: String,
    pub line: usize,
    /// Set for an unchanged line: its number before the change.
    pub old_line: Option<usize>,
    pub body: String,
}

/// A comment or a review, as either host gives it.
#[derive(Deserialize)]
struct Words {
    #[serde(alias = "author")]
    user: Option<Account>,
    body: Option<String>,
}

#[derive(Deserialize)]
struct Account {
    #[serde(alias = "username")]
    login: String,
    #[serde(default)]
    r#type: String,
}

impl Forge {
    pub fn offer(&self, number: u64) -> Result<Offer> {
        let found: Value = self
            .get(&self.pull_request(number))
            .with_context(|| format!("cannot read pull request {number}"))?;
        let (fields, folder) = match self.kind() {
            Service::GitHub => (["/html_url", "/body", "/base/ref", "/head/sha"], "pull"),
            Service::GitLab => {
                (["/web_url", "/description", "/target_branch", "/sha"], "merge-requests")
            }
        };
        let text =
            |field| found.pointer(field).and_then(Value::as_str).unwrap_or_default().to_owned();
        let [url, body, base, head] = fields.map(text);
        let (Ok(head), true) = (head.parse(), is_valid_branch_name(&base)) else {
            bail!("the host names no commit or no target for pull request {number}");
        };
        let (title, reference) = (text("/title"), format!("refs/{folder}/{number}/head"));
        let diff_refs = found["diff_refs"].clone();
        Ok(Offer { number, url, title, body, base, head, reference, diff_refs })
    }

    /// All that the logged-in account has written on the pull request. Other people's words do not
    /// count, or an author could keep a finding from being posted.
    pub fn own_words(&self, offer: &Offer) -> Result<String> {
        let own = self.pull_request(offer.number);
        let (lists, me) = match self.kind() {
            // An app's token, such as that of a workflow, may not ask whose it is.
            Service::GitHub => (&["comments", "reviews"][..], self.get::<Account>("user").ok()),
            Service::GitLab => (&["notes"][..], Some(self.get::<Account>("user")?)),
        };
        let is_ours = |user: &Account| match &me {
            Some(me) => me.login == user.login,
            None => user.r#type == "Bot",
        };
        let mut said = String::new();
        for list in lists {
            let all = self.pages::<Words>(&format!("{own}/{list}"))?.into_iter();
            said.extend(
                all.filter(|it| it.user.as_ref().is_some_and(is_ours)).flat_map(|it| it.body),
            );
        }
        Ok(said)
    }

    /// A comment that the host refuses is passed over: [`Self::own_words`] tells which were taken.
    pub fn comment_on_lines(&self, offer: &Offer, comments: &[LineComment]) -> Result<()> {
        let mut said = String::new();
        if self.kind() == Service::GitHub {
            // One review makes one notification, but a single line that is refused fails all of it.
            if self.review(offer, "Findings of `git okstra review`.", comments).is_ok()
                || comments.len() == 1
            {
                return Ok(());
            }
            said = self.own_words(offer)?;
        }
        for comment in comments.iter().filter(|comment| !said.contains(&comment.body)) {
            let sent = match self.kind() {
                Service::GitHub => self.review(
                    offer,
                    "A finding of `git okstra review`.",
                    std::slice::from_ref(comment),
                ),
                Service::GitLab => self.discuss(offer, comment),
            };
            sent.ok();
        }
        Ok(())
    }

    pub fn comment_on_whole(&self, offer: &Offer, body: &str) -> Result<()> {
        match self.kind() {
            Service::GitHub => self.review(offer, &within_limit(body), &[]),
            Service::GitLab => self.add(offer, "notes", &json!({"body": within_limit(body)})),
        }
    }

    fn review(&self, offer: &Offer, body: &str, comments: &[LineComment]) -> Result<()> {
        let placed = comments.iter().map(|LineComment { path, line, body, .. }| {
            json!({"path": path, "line": line, "side": "RIGHT", "body": body})
        });
        let placed = Vec::from_iter(placed);
        let review =
            json!({"commit_id": offer.head, "event": "COMMENT", "body": body, "comments": placed});
        self.add(offer, "reviews", &review)
    }

    fn discuss(&self, offer: &Offer, comment: &LineComment) -> Result<()> {
        let LineComment { path, line, old_line, body } = comment;
        let mut position =
            json!({"position_type": "text", "old_path": path, "new_path": path, "new_line": line});
        for commit in ["base_sha", "start_sha", "head_sha"] {
            position[commit] = offer.diff_refs[commit].clone();
        }
        if let Some(old_line) = old_line {
            position["old_line"] = json!(old_line);
        }
        self.add(offer, "discussions", &json!({"body": body, "position": position}))
    }

    fn pull_request(&self, number: u64) -> String {
        match self.kind() {
            Service::GitHub => format!("repos/{}/pulls/{number}", self.project.path),
            Service::GitLab => {
                format!("{}/merge_requests/{number}", gitlab::endpoint(&self.project))
            }
        }
    }

    fn add(&self, offer: &Offer, list: &str, fields: &Value) -> Result<()> {
        let endpoint = format!("{}/{list}", self.pull_request(offer.number));
        self.send::<Value>("POST", &endpoint, fields).map(drop)
    }
}
