//! How a pull request stands: its checks, its reviews, conflicts and the merge.

use serde::Deserialize;
use serde_json::Value;

use super::{Forge, Service, github, gitlab};
use crate::error::Result;
use crate::model::next::hosted::{CheckOutcome, Hosted, HostedCheck, HostedState};

/// `gh pr checks --json` would need gh 2.50.
const GITHUB_FIELDS: &str = "url state headRefOid mergeable \
    latestOpinionatedReviews(last: 100) { nodes { state } } \
    reviewThreads(last: 100) { nodes { isResolved } }";
const GITHUB_CHECK: &str = "__typename \
    ... on CheckRun { databaseId name conclusion detailsUrl summary checkSuite { app { slug } } } \
    ... on StatusContext { context state targetUrl description }";

/// A check run, or a commit's status.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct GitHubCheck {
    #[serde(alias = "context")]
    name: String,
    #[serde(alias = "state")]
    conclusion: Option<String>,
    #[serde(alias = "targetUrl")]
    details_url: Option<String>,
    #[serde(alias = "description")]
    summary: Option<String>,
    database_id: Option<u64>,
    #[serde(default)]
    check_suite: Value,
}

#[derive(Deserialize)]
struct Job {
    id: u64,
    name: String,
    status: String,
    allow_failure: bool,
    web_url: String,
}

impl Forge {
    /// On GitLab, `open_threads` is only an upper limit.
    pub fn standing(&self, number: u64) -> Result<Hosted> {
        match self.kind() {
            Service::GitHub => self.standing_on_github(number),
            Service::GitLab => self.standing_on_gitlab(number),
        }
    }

    /// Up to its last error, since what follows is the runner's tidying up. `None` if the host has none.
    pub fn log(&self, check: &HostedCheck) -> Result<Option<String>> {
        let Some(endpoint) = &check.log else { return Ok(None) };
        let get = |flags: &[&str]| {
            self.client
                .run(&[&["api", "--hostname", &self.project.host, endpoint], flags].concat(), "")
        };
        // A new gh prints no coloured log without this flag, and an old one does not know it.
        let log =
            get(&[]).or_else(|error| get(&["--allow-escape-sequences"]).map_err(|_| error))?;
        let lines: Vec<_> = log.lines().map(without_time).collect();
        let last_error = lines.iter().rposition(|line| line.starts_with("##[error]"));
        Ok(Some(lines[..last_error.map_or(lines.len(), |last| last + 1)].join("\n")))
    }

    fn standing_on_github(&self, number: u64) -> Result<Hosted> {
        let found: Value = github::pull_request(self, number, GITHUB_FIELDS)?;
        let having = |list: &str, field: &str, value: Value| {
            found[list]["nodes"]
                .as_array()
                .into_iter()
                .flatten()
                .filter(|it| it[field] == value)
                .count()
        };
        let around = "commits(last: 1) { nodes { commit { statusCheckRollup { @ } } } }";
        let place = (around, "/commits/nodes/0/commit/statusCheckRollup");
        let checks: Vec<GitHubCheck> =
            github::all_at(self, number, place, "contexts", GITHUB_CHECK)?;
        let check = |it: GitHubCheck| HostedCheck {
            result: match it.conclusion.as_deref() {
                Some("SUCCESS" | "NEUTRAL" | "SKIPPED") => CheckOutcome::Passed,
                None | Some("PENDING" | "EXPECTED") => CheckOutcome::Pending,
                Some(_) => CheckOutcome::Failed,
            },
            log: (it.database_id.filter(|_| it.check_suite["app"]["slug"] == "github-actions"))
                .map(|job| format!("repos/{}/actions/jobs/{job}/logs", self.project.path)),
            name: it.name,
            url: it.details_url.unwrap_or_default(),
            summary: it.summary.unwrap_or_default(),
        };
        Ok(Hosted {
            url: text(&found["url"]),
            head: text(&found["headRefOid"]),
            state: state(&found["state"]),
            conflicts: found["mergeable"] == "CONFLICTING",
            changes_requested: having(
                "latestOpinionatedReviews",
                "state",
                "CHANGES_REQUESTED".into(),
            ) > 0,
            open_threads: having("reviewThreads", "isResolved", false.into()),
            checks: checks.into_iter().map(check).collect(),
        })
    }

    fn standing_on_gitlab(&self, number: u64) -> Result<Hosted> {
        let found: Value = self.get(&gitlab::request(self, number))?;
        let pipeline = &found["head_pipeline"];
        let result = |status: &str| match status {
            "success" | "skipped" => CheckOutcome::Passed,
            "failed" | "canceled" => CheckOutcome::Failed,
            _ => CheckOutcome::Pending,
        };
        let mut checks = Vec::new();
        if let Some(status) = pipeline["status"].as_str() {
            // The pipeline of a fork's branch is the fork's.
            let project = format!("projects/{}", pipeline["project_id"]);
            let jobs: Vec<Job> =
                self.pages(&format!("{project}/pipelines/{}/jobs", pipeline["id"]))?;
            let counted =
                jobs.into_iter().filter(|job| !job.allow_failure && job.status != "skipped");
            checks.extend(counted.map(|Job { id, name, status, web_url, .. }| HostedCheck {
                name,
                result: result(&status),
                url: web_url,
                summary: String::new(),
                log: Some(format!("{project}/jobs/{id}/trace")),
            }));
            // No job shows a faulty CI file, or a pipeline that this one has started.
            if !checks.iter().any(|check| check.result == result(status)) {
                let (url, summary) = (text(&pipeline["web_url"]), text(&pipeline["yaml_errors"]));
                let (name, result) = ("pipeline".to_owned(), result(status));
                checks.push(HostedCheck { name, result, url, summary, log: None });
            }
        }
        Ok(Hosted {
            url: text(&found["web_url"]),
            head: text(&found["sha"]),
            state: state(&found["state"]),
            conflicts: found["has_conflicts"] == true,
            changes_requested: found["detailed_merge_status"] == "requested_changes",
            open_threads: usize::deserialize(&found["user_notes_count"]).unwrap_or(0),
            checks,
        })
    }
}

fn text(value: &Value) -> String {
    value.as_str().unwrap_or_default().to_owned()
}

fn state(value: &Value) -> HostedState {
    match text(value).to_lowercase().as_str() {
        "merged" => HostedState::Merged,
        "closed" => HostedState::Closed,
        _ => HostedState::Open,
    }
}

/// Runners put the time before each line of a log.
fn without_time(line: &str) -> &str {
    let is_time = |word: &str| chrono::DateTime::parse_from_rfc3339(word).is_ok();
    line.split_once(' ').filter(|(first, _)| is_time(first)).map_or(line, |(_, rest)| rest)
}
