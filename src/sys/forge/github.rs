//! GitHub, through `gh`.

use serde::Deserialize;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::{Value, json};

use super::{Comment, Forge, OfferedBranch, Publication, Published, PullRequest, Voice, Wording};
use crate::error::{Context, Result, anyhow};

const LISTED_FIELDS: &str =
    "number,url,title,body,baseRefName,isDraft,isCrossRepository,headRepositoryOwner";
const SAID_FIELDS: &str =
    "id author { __typename login } authorAssociation body createdAt isMinimized";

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
    #[serde(rename = "__typename")]
    kind: String,
}

/// A review, or a comment of any kind, as GraphQL gives it.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Said {
    id: String,
    author: Option<User>,
    author_association: String,
    body: String,
    created_at: String,
    is_minimized: bool,
    /// Of a review.
    state: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Thread {
    id: String,
    is_resolved: bool,
    path: Option<String>,
    line: Option<u64>,
    comments: Conversation,
}

#[derive(Deserialize)]
struct Conversation {
    nodes: Vec<Said>,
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
        // `gh pr edit` asks for a field that GitHub has removed, in every gh before 2.82.1.
        let endpoint = format!("repos/{}/pulls/{}", forge.project.path, open.number);
        let fields = json!({"title": title, "body": body, "base": base});
        forge.send::<IgnoredAny>("PATCH", &endpoint, &fields)?;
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

/// Only GraphQL knows which threads are resolved.
pub(super) fn comments(forge: &Forge, number: u64) -> Result<Vec<Comment>> {
    let mut whole: Vec<Said> = all(forge, number, "comments", SAID_FIELDS)?;
    let reviews: Vec<Said> = all(forge, number, "reviews", &format!("{SAID_FIELDS} state"))?;
    // A pending review is not sent yet, and a dismissed one is withdrawn.
    let counts = |it: &Said| !matches!(it.state.as_deref(), Some("PENDING" | "DISMISSED"));
    whole.extend(reviews.into_iter().filter(counts));
    let mut comments: Vec<_> = whole.into_iter().filter_map(Said::shown).collect();
    let fields = format!(
        "id isResolved path line comments(last: 100) {{ nodes {{ {SAID_FIELDS} state }} }}"
    );
    let threads: Vec<Thread> = all(forge, number, "reviewThreads", &fields)?;
    for Thread { id, path, line, comments: said, .. } in
        threads.into_iter().filter(|thread| !thread.is_resolved)
    {
        let placed = |it| Comment { thread: Some(id.clone()), path: path.clone(), line, ..it };
        comments.extend(said.nodes.into_iter().filter(counts).filter_map(Said::shown).map(placed));
    }
    Ok(comments)
}

impl Said {
    /// `None` if a maintainer has hidden it.
    pub(super) fn shown(self) -> Option<Comment> {
        let author = self.author.unwrap_or_default();
        let voice = match self.author_association.as_str() {
            _ if author.kind == "Bot" => Voice::Bot,
            "OWNER" | "MEMBER" | "COLLABORATOR" => Voice::Member,
            _ => Voice::Outsider,
        };
        let (id, written, body) = (self.id, self.created_at, self.body);
        let comment =
            Comment { id, author: author.login, voice, written, body, ..Comment::default() };
        (!self.is_minimized).then_some(comment)
    }
}

pub(super) fn reply(forge: &Forge, thread: &str, text: &str) -> Result<()> {
    let mutation = "mutation($thread: ID!, $text: String!) { addPullRequestReviewThreadReply(\
        input: {pullRequestReviewThreadId: $thread, body: $text}) { comment { id } } }";
    graphql(forge, mutation, json!({"thread": thread, "text": text})).map(drop)
}

pub(super) fn resolve(forge: &Forge, thread: &str) -> Result<()> {
    let mutation = "mutation($thread: ID!) { resolveReviewThread(input: {threadId: $thread}) { thread { id } } }";
    graphql(forge, mutation, json!({"thread": thread})).map(drop)
}

/// These `fields` of every item in one of a pull request's lists.
fn all<T: DeserializeOwned>(
    forge: &Forge,
    number: u64,
    list: &str,
    fields: &str,
) -> Result<Vec<T>> {
    all_at(forge, number, ("@", ""), list, fields)
}

/// Likewise for a list that lies deeper: at the `@` in a selection, and at a pointer into its answer.
pub(super) fn all_at<T: DeserializeOwned>(
    forge: &Forge,
    number: u64,
    (selection, pointer): (&str, &str),
    list: &str,
    fields: &str,
) -> Result<Vec<T>> {
    let (mut items, mut after) = (Vec::new(), Value::Null);
    loop {
        let page = format!(
            "{list}(first: 100, after: {after}) {{ nodes {{ {fields} }} pageInfo {{ hasNextPage endCursor }} }}"
        );
        let found = pull_request(forge, number, &selection.replace('@', &page))?;
        let Some(page) = found.pointer(&format!("{pointer}/{list}")) else { return Ok(items) };
        let nodes = Vec::<T>::deserialize(&page["nodes"]);
        items.extend(nodes.with_context(|| forge.client.unreadable())?);
        if page["pageInfo"]["hasNextPage"] != true {
            return Ok(items);
        }
        after = page["pageInfo"]["endCursor"].clone();
    }
}

pub(super) fn pull_request(forge: &Forge, number: u64, fields: &str) -> Result<Value> {
    let query = format!(
        "query($owner: String!, $name: String!, $number: Int!) {{ \
         repository(owner: $owner, name: $name) {{ pullRequest(number: $number) {{ {fields} }} }} }}"
    );
    let (owner, name) = forge.project.path.split_once('/').unwrap_or_default();
    let data = graphql(forge, &query, json!({"owner": owner, "name": name, "number": number}))?;
    Ok(data["repository"]["pullRequest"].clone())
}

fn graphql(forge: &Forge, query: &str, variables: Value) -> Result<Value> {
    let request = json!({"query": query, "variables": variables});
    Ok(forge.send::<Value>("POST", "graphql", &request)?["data"].take())
}

fn repository(forge: &Forge) -> String {
    format!("{}/{}", forge.project.host, forge.project.path)
}
