//! Where a task's branch is pushed, and where its pull request lives.

use crate::error::{Explain, Result, bad_input};
use crate::hint::{Flag, Verb};
use crate::model::record::Ticket;
use crate::model::task::Task;
use crate::model::text::{one_line, shell_word};
use crate::sys::forge::{Forge, HostedProject, OfferedBranch};
use crate::workspace::Workspace;

pub struct Hosting {
    /// The remote that gets the branch.
    pub remote: String,
    /// The remote that has the target branch. It differs in a fork.
    pub upstream: String,
    pushed_to: Option<HostedProject>,
    project: Option<HostedProject>,
    /// Unset without a `gh` or `glab` that serves the upstream's host.
    pub forge: Option<Forge>,
    /// A notice if a remote named `upstream` is passed over, as in a plain clone of a fork.
    pub doubt: Option<String>,
}

impl Hosting {
    /// Without a `chosen` remote, it is that of the last hand-off, or the usual one.
    pub fn of(workspace: &Workspace, task: &Task, chosen: Option<&str>) -> Result<Self> {
        let repo = &workspace.repo;
        let remote = match chosen {
            Some(name) => name.to_owned(),
            None => workspace.remote_of(task)?.ok_or_else(|| {
                let error = bad_input!("it is not clear which remote is meant, or there is none");
                let again = task.to(Verb::Handoff);
                match repo.remotes().names().is_ok_and(|remotes| remotes.is_empty()) {
                    true => error.hint("git remote add origin <url>").hint(again.lead("then")),
                    false => error
                        .hint("git remote -v")
                        .hint(again.flag(Flag::Remote).raw("<name>").lead("add one, or name it")),
                }
            })?,
        };
        repo.remotes().require(&remote)?;
        let hosted =
            |urls: Vec<String>| urls.into_iter().find(|url| HostedProject::parse(url).is_some());
        let url_of = |remote: &str| hosted(repo.remotes().urls(remote));
        let project_of = |remote: &str| url_of(remote).and_then(|url| HostedProject::parse(&url));
        let pushed_to =
            hosted(repo.remotes().push_urls(&remote)).and_then(|url| HostedProject::parse(&url));
        let host = |project: Option<HostedProject>| project.map(|project| project.host);
        // A pull request cannot cross hosts, and a stacked one stays beside its parent's branch.
        let upstream = repo.remotes().source(task.target())?.filter(|upstream| {
            pushed_to.is_some()
                && host(project_of(upstream)) == host(pushed_to.clone())
                && task.progress().stacked_on().is_none()
        });
        let upstream = upstream.unwrap_or(remote.clone());
        let directory = repo.directory();
        let forge = url_of(&upstream).and_then(|url| Forge::for_remote(directory, &url));
        let (project, other) = (project_of(&upstream), project_of("upstream"));
        let may_be_fork =
            other.is_some() && other != project && host(other) == host(project.clone());
        let doubt = task.target().filter(|_| may_be_fork && task.progress().stacked_on().is_none());
        let doubt = doubt.map(shell_word).map(|target| {
            format!(
                "The pull request is for {upstream}. To make it for upstream: \
                 git fetch upstream && git branch -u upstream/{target} {target}"
            )
        });
        Ok(Self { project, remote, upstream, pushed_to, forge, doubt })
    }

    pub fn source<'a>(&'a self, branch: &'a str) -> OfferedBranch<'a> {
        OfferedBranch { branch, fork: self.pushed_to.as_ref() }
    }

    /// The line of a pull request that names its ticket. Only the `whole` task closes an issue.
    pub fn ticket_line(&self, ticket: &Ticket, whole: bool) -> String {
        match (ticket, &self.project) {
            (Ticket::Key(key), _) => format!("Ticket: {}", one_line(key)),
            (Ticket::Issue(url), project) => {
                let issue = project.as_ref().map_or(url.clone(), |it| it.reference_to(url));
                format!("{} {}", if whole { "Closes" } else { "Part of" }, one_line(&issue))
            }
        }
    }

    pub fn compare_link(&self, base: &str, branch: &str) -> Option<String> {
        Some(self.project.as_ref()?.compare_link(base, self.source(branch)))
    }
}
