//! Reads an issue as a brief.

use std::path::Path;

use super::{Client, Forge, HostedProject, Issue, Service, gitlab};
use crate::error::{Explain, Result, bad_input};

/// An issue as a brief: its title, its text and its address. `reference` is a URL, or a number
/// in the project at `remote_url`.
pub fn read_issue(directory: &Path, reference: &str, remote_url: Option<&str>) -> Result<String> {
    let reference = reference.trim();
    let client = |kind| Client { kind, directory: directory.to_owned() };
    let on_gitlab = |project: HostedProject, number: u64| {
        let endpoint = format!("{}/issues/{number}", gitlab::endpoint(&project));
        Forge { project, client: client(Service::GitLab) }.get(&endpoint)
    };
    let on_github = |issue: &str| {
        client(Service::GitHub).json(&["issue", "view", issue, "--json", "title,body,url"], "")
    };
    let serving = || Forge::for_remote(directory, remote_url?).map(|forge| forge.kind());
    let is_on_gitlab = |it: &HostedProject| it.kind().or_else(serving) == Some(Service::GitLab);
    let issue =
        match (reference.trim_start_matches('#').parse(), HostedProject::of_issue(reference)) {
            (Ok(number), _) => match remote_url.and_then(HostedProject::parse).filter(is_on_gitlab)
            {
                Some(project) => on_gitlab(project, number),
                // In a fork, `gh` knows best whose issues are meant.
                None => on_github(&number.to_string()),
            },
            (_, Some((Service::GitLab, project, number))) => on_gitlab(project, number),
            (_, Some((_, project, number))) => {
                on_github(&format!("{}/issues/{number}", project.url()))
            }
            (_, None) => Err(bad_input!("{reference:?} names no issue")
                .hint("give its number or its address, such as: --issue 42")),
        };
    issue.map(Issue::brief)
}
