//! GitHub, through `gh`.

use serde::Deserialize;

use super::{Comment, Forge, OfferedBranch, Publication, Published, PullRequest, Wording};
use crate::error::{Result, anyhow};

const LISTED_FIELDS: &str =
    "number,url,title,body,baseRefName,isDraft,isCrossRepository,headRepositoryOwner";

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Listed {
    #[serde(flatten)]
    request: PullRequest,
    is_cross_repository: bool,
    head_repository_owner: Option<User>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct User {
    login: String,
    r#type: String,
}

/// A review, a comment on a line, or a comment on the whole.
#[derive(Deserialize)]
struct Remark {
    user: Option<User>,
    body: Option<String>,
    path: Option<String>,
    line: Option<u64>,
    created_at: Option<String>,
    submitted_at: Option<String>,
}

pub(super) fn find(forge: &Forge, head: OfferedBranch) -> Result<Option<PullRequest>> {
    let list = ["pr", "list", "--repo", &repository(forge), "--head", head.branch];
    let filter = ["--state", "open", "--limit", "100", "--json", LISTED_FIELDS];
    let listed: Vec<Listed> = forge.client.json(&[list, filter].concat(), "")?;
    // `--head` also finds a stranger's branch of the same name.
    let ours = listed.into_iter().find(|listed| match (head.fork, &listed.head_repository_owner) {
        (None, _) => !listed.is_cross_repository,
        (Some(fork), Some(owner)) => owner.login.eq_ignore_ascii_case(fork.owner()),
        (Some(_), None) => false,
    });
    Ok(ours.map(|listed| listed.request))
}

pub(super) fn publish(
    forge: &Forge,
    proposal: Wording,
    open: Option<PullRequest>,
) -> Result<Published> {
    let Wording { title, body, base, head, draft } = proposal;
    let repository = repository(forge);
    let text = ["--repo", &repository, "--title", title, "--body-file", "-", "--base", base];
    if let Some(open) = open {
        if open.says(title, body, base) {
            return Ok(Published { url: open.url, outcome: Publication::Unchanged });
        }
        forge.client.run(&[&["pr", "edit", &open.number.to_string()], &text[..]].concat(), body)?;
        return Ok(Published { url: open.url, outcome: Publication::Updated });
    }
    let head = match head.fork {
        Some(fork) => format!("{}:{}", fork.owner(), head.branch),
        None => head.branch.to_owned(),
    };
    let mut arguments = [&["pr", "create", "--head", &head], &text[..]].concat();
    arguments.extend(draft.then_some("--draft"));
    let output = forge.client.run(&arguments, body)?;
    let url = output.lines().rfind(|line| line.starts_with("http"));
    let url = url.ok_or_else(|| anyhow!("gh printed no address for the pull request"))?;
    Ok(Published { url: url.trim().to_owned(), outcome: Publication::Opened })
}

pub(super) fn comments(forge: &Forge, number: u64) -> Result<Vec<Comment>> {
    let remarks = |kind: &str, list: &str| {
        forge.pages::<Remark>(&format!("repos/{}/{kind}/{number}/{list}", forge.project.path))
    };
    // What a bot says outside a review is a status report.
    let mut general = remarks("issues", "comments")?;
    general.retain(|remark| remark.user.as_ref().is_none_or(|user| user.r#type != "Bot"));
    let all = [remarks("pulls", "reviews")?, remarks("pulls", "comments")?, general];
    let comments = all.into_iter().flatten().filter_map(|remark| {
        Some(Comment {
            author: remark.user.unwrap_or_default().login,
            // A review that is still a draft has no time.
            written: remark.submitted_at.or(remark.created_at)?,
            path: remark.path,
            line: remark.line,
            body: remark.body?,
        })
    });
    Ok(comments.collect())
}

fn repository(forge: &Forge) -> String {
    format!("{}/{}", forge.project.host, forge.project.path)
}
