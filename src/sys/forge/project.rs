//! The hosted project that a remote's URL names. Credentials are dropped on reading.

use std::net::IpAddr;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use super::{OfferedBranch, Service, ssh};

const PUBLIC_HOSTS: [&str; 2] = ["github.com", "gitlab.com"];
const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.');
const RESERVED_IN_PATH: &AsciiSet = &RESERVED.remove(b'/');

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct HostedProject {
    pub host: String,
    /// `owner/name`; on GitLab there may be subgroups between.
    pub path: String,
    /// The scheme, host and port of its web pages.
    site: String,
}

impl HostedProject {
    /// `None` for a local path.
    pub fn parse(remote_url: &str) -> Option<Self> {
        Self::parse_with(remote_url, ssh::host_name)
    }

    /// `host_name` gives the machine that an SSH alias stands for.
    fn parse_with(remote_url: &str, host_name: impl Fn(&str) -> Option<String>) -> Option<Self> {
        let (scheme, authority, path) = match remote_url.trim().split_once("://") {
            Some((scheme, rest)) => {
                rest.split_once('/').map(|(host, path)| (scheme, host, path))?
            }
            None => remote_url.trim().split_once(':').map(|(host, path)| ("ssh", host, path))?,
        };
        let written = authority.rsplit('@').next()?;
        let address = written.to_lowercase();
        let host = address.split(':').next()?;
        let path = path.split(['?', '#']).next()?.trim_matches('/');
        let path = path.strip_suffix(".git").unwrap_or(path);
        // An `@` in the path is the rest of a password that holds a slash.
        if host.is_empty()
            || path.starts_with(':')
            || authority.contains('/')
            || !path.contains('/')
            || path.contains('@')
        {
            return None;
        }
        let (host, site) = match scheme {
            "http" | "https" => (host.to_owned(), format!("{scheme}://{address}")),
            "ssh" | "git" | "git+ssh" => {
                let host = web_host(host, || host_name(written.split(':').next()?));
                (host.clone(), format!("https://{host}"))
            }
            _ => return None,
        };
        Some(Self { host, path: path.to_owned(), site })
    }

    pub fn url(&self) -> String {
        format!("{}/{}", self.site, self.path)
    }

    /// The page that opens a pull request. An unknown host gets GitHub's form, which Gitea and
    /// Forgejo share.
    pub fn compare_link(&self, base: &str, head: OfferedBranch) -> String {
        let fork = head.fork.filter(|fork| !fork.is(self));
        let source = fork.unwrap_or(self).url();
        let (from, to) = (encode(head.branch), encode(base));
        if self.kind() == Some(Service::GitLab) {
            let field = |name| format!("merge_request%5B{name}_branch%5D");
            let query = format!("{}={from}&{}={to}", field("source"), field("target"));
            return format!("{source}/-/merge_requests/new?{query}");
        }
        if self.host == "bitbucket.org" {
            return format!("{source}/pull-requests/new?source={from}&dest={to}");
        }
        let owner = fork.map(|fork| format!("{}:", fork.owner())).unwrap_or_default();
        let [base, head] =
            [base, head.branch].map(|name| utf8_percent_encode(name, RESERVED_IN_PATH));
        format!("{}/compare/{base}...{owner}{head}?expand=1", self.url())
    }

    /// `None` where the host's name does not say.
    pub(super) fn kind(&self) -> Option<Service> {
        let has_label = |label| self.host.split(['.', '-']).any(|part| part == label);
        [("github", Service::GitHub), ("gitlab", Service::GitLab)]
            .into_iter()
            .find_map(|(label, kind)| has_label(label).then_some(kind))
    }

    pub(super) fn owner(&self) -> &str {
        self.path.split('/').next().unwrap_or_default()
    }

    pub(super) fn is(&self, other: &Self) -> bool {
        self.host == other.host && self.path.eq_ignore_ascii_case(&other.path)
    }

    /// How a text in this project names the issue at `url`.
    pub fn reference_to(&self, url: &str) -> String {
        match Self::of_issue(url) {
            Some((_, project, number)) if project.is(self) => format!("#{number}"),
            Some((_, other, number)) if other.host == self.host => {
                format!("{}#{number}", other.path)
            }
            _ => url.to_owned(),
        }
    }

    pub fn of_issue(url: &str) -> Option<(Service, Self, u64)> {
        let page = Self::parse(url).filter(|_| url.starts_with("http"))?;
        let (rest, number) = page.path.rsplit_once('/')?;
        let (kind, path) =
            match rest.strip_suffix("/-/issues").or(rest.strip_suffix("/-/work_items")) {
                Some(path) => (Service::GitLab, path),
                None => (page.kind().unwrap_or(Service::GitHub), rest.strip_suffix("/issues")?),
            };
        Some((kind, Self { path: path.to_owned(), ..page.clone() }, number.parse().ok()?))
    }
}

pub(super) fn encode(text: &str) -> String {
    utf8_percent_encode(text, RESERVED).to_string()
}

/// Where the web pages are of the host that SSH knows as `name`. A name with a dot may be the web
/// host itself, for which SSH only takes another way in, such as a gateway or a bare address.
fn web_host(name: &str, machine: impl FnOnce() -> Option<String>) -> String {
    if PUBLIC_HOSTS.contains(&name) {
        return name.to_owned();
    }
    let machine = machine().filter(|it| it != name && it.parse::<IpAddr>().is_err());
    let is_meant = |it: &String| !name.contains('.') || name.contains(it) || public(it).is_some();
    let host = machine.filter(is_meant).unwrap_or(name.to_owned());
    public(&host).map_or(host.clone(), str::to_owned)
}

/// The public hosts have second names for SSH, and people add aliases such as `github.com-work`.
fn public(ssh_host: &str) -> Option<&'static str> {
    let is_alias = |public: &&str| {
        let name = public.trim_end_matches(".com");
        let alias = ssh_host.strip_prefix(public).or(ssh_host.strip_prefix(name));
        alias.is_some_and(|rest| !rest.contains('.')) || ssh_host.ends_with(&format!(".{public}"))
    };
    PUBLIC_HOSTS.into_iter().find(is_alias)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_form_of_address_gives_the_same_project_without_credentials() {
        for url in [
            "https://me:p@ss@GitHub.com/acme/shop.git/",
            "https://github.com/acme/shop?token=secret",
            "git@github.com:acme/shop.git",
            "github-work:acme/shop",
            "ssh://git@ssh.github.com:443/acme/shop",
        ] {
            let project = HostedProject::parse_with(url, |_| None).unwrap();
            assert_eq!(project.url(), "https://github.com/acme/shop", "{url}");
        }
        for url in
            ["../a/b.git", "/a/b:c/d", "file:///a/b/c", "https://me:pa/ss@host/a/b", "ext::a b/c"]
        {
            assert_eq!(HostedProject::parse(url), None, "{url}");
        }
    }

    #[test]
    fn an_ssh_alias_leads_to_its_web_host() {
        for (name, machine, web) in [
            ("Work-GitHub", "ssh.github.com", "github.com"),
            ("github-work", "github.corp.example", "github.corp.example"),
            ("code.example-me", "code.example", "code.example"),
            ("me.work", "gitlab.com", "gitlab.com"),
            ("code.example", "gateway.example", "code.example"),
            ("code", "192.0.2.1", "code"),
        ] {
            let resolve = |asked: &str| (asked == name).then(|| machine.to_owned());
            let project = HostedProject::parse_with(&format!("git@{name}:a/b"), resolve);
            assert_eq!(project.unwrap().host, web);
        }
    }

    #[test]
    fn a_compare_link_names_the_fork_and_escapes_the_branch() {
        let link = |project: &str, fork: &str| {
            let fork = HostedProject::parse(fork);
            let head = OfferedBranch { branch: "fix/a#1", fork: fork.as_ref() };
            HostedProject::parse(project).unwrap().compare_link("main", head)
        };
        assert_eq!(
            link("git@github.com:acme/shop", "git@github.com:me/shop"),
            "https://github.com/acme/shop/compare/main...me:fix/a%231?expand=1"
        );
        assert_eq!(
            link("http://gitlab.example:8080/a/b/c.git", ""),
            "http://gitlab.example:8080/a/b/c/-/merge_requests/new\
             ?merge_request%5Bsource_branch%5D=fix%2Fa%231&merge_request%5Btarget_branch%5D=main"
        );
    }
}
