//! Reads an issue as a brief.

use std::path::Path;

use super::{Client, Forge, HostedProject, Service, github, gitlab};
use crate::error::{Explain, Result, bad_input};

/// An issue as a brief: its title, its text and its address. `reference` is a URL, or a number
/// in the project at `remote_url`.
pub fn read_issue(directory: &Path, reference: &str, remote_url: Option<&str>) -> Result<String> {
    let reference = reference.trim();
    let client = |kind| Client { kind, directory: directory.to_owned() };
    let (project, number) = match reference.trim_start_matches('#').parse::<u64>() {
        Ok(number) => (remote_url.and_then(HostedProject::parse), number),
        Err(_) => match HostedProject::of_issue(reference) {
            Some((Service::GitLab, project, number)) => {
                return gitlab::issue(&Forge { project, client: client(Service::GitLab) }, number);
            }
            Some((Service::GitHub, project, number)) => {
                let url = format!("{}/issues/{number}", project.url());
                return github::issue(&client(Service::GitHub), &url);
            }
            None => {
                return Err(bad_input!("{reference:?} names no issue")
                    .hint("give its number or its address, such as: --issue 42"));
            }
        },
    };
    let serving = || Forge::for_remote(directory, remote_url?).map(|forge| forge.kind());
    match (project.as_ref().and_then(HostedProject::kind).or_else(serving), project) {
        (Some(Service::GitLab), Some(project)) => {
            gitlab::issue(&Forge { project, client: client(Service::GitLab) }, number)
        }
        // In a fork, `gh` knows best whose issues are meant.
        _ => github::issue(&client(Service::GitHub), &number.to_string()),
    }
}
