//! Reads an issue as a brief.

use std::path::Path;

use super::{Client, Forge, Kind, Project, github, gitlab};
use crate::error::{Explain, Result, bad_input};

/// An issue as a brief: its title, its text and its address. `reference` is a URL, or a number
/// in the project at `remote_url`.
pub fn read_issue(directory: &Path, reference: &str, remote_url: Option<&str>) -> Result<String> {
    let reference = reference.trim();
    let client = |kind| Client { kind, directory: directory.to_owned() };
    let (project, number) = match reference.trim_start_matches('#').parse::<u64>() {
        Ok(number) => (remote_url.and_then(Project::parse), number),
        Err(_) => match Project::of_issue(reference) {
            Some((Kind::GitLab, project, number)) => {
                return gitlab::issue(&Forge { project, client: client(Kind::GitLab) }, number);
            }
            Some((Kind::GitHub, project, number)) => {
                let url = format!("{}/issues/{number}", project.url());
                return github::issue(&client(Kind::GitHub), &url);
            }
            None => {
                return Err(bad_input!("{reference:?} names no issue")
                    .hint("give its number or its address, such as: --issue 42"));
            }
        },
    };
    let serving = || Forge::for_remote(directory, remote_url?).map(|forge| forge.kind());
    match (project.as_ref().and_then(Project::kind).or_else(serving), project) {
        (Some(Kind::GitLab), Some(project)) => {
            gitlab::issue(&Forge { project, client: client(Kind::GitLab) }, number)
        }
        // In a fork, `gh` knows best whose issues are meant.
        _ => github::issue(&client(Kind::GitHub), &number.to_string()),
    }
}
