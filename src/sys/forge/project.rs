//! The hosted project that a remote's URL names. Credentials are dropped on reading.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use super::{OfferedBranch, Service};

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
        let (scheme, authority, path) = match remote_url.trim().split_once("://") {
            Some((scheme, rest)) => {
                rest.split_once('/').map(|(host, path)| (scheme, host, path))?
            }
            None => remote_url.trim().split_once(':').map(|(host, path)| ("ssh", host, path))?,
        };
        let address = authority.rsplit('@').next()?.to_lowercase();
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
            "http" | "https" => (host, format!("{scheme}://{address}")),
            "ssh" | "git" | "git+ssh" => (web_host(host), format!("https://{}", web_host(host))),
            _ => return None,
        };
        Some(Self { host: host.to_owned(), path: path.to_owned(), site })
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

    pub(super) fn of_issue(url: &str) -> Option<(Service, Self, u64)> {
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

/// The public hosts have second names for SSH, and people add aliases such as `github.com-work`.
fn web_host(ssh_host: &str) -> &str {
    let is_alias = |public: &&str| {
        let name = public.trim_end_matches(".com");
        let alias = ssh_host.strip_prefix(public).or(ssh_host.strip_prefix(name));
        alias.is_some_and(|rest| !rest.contains('.')) || ssh_host.ends_with(&format!(".{public}"))
    };
    ["github.com", "gitlab.com"].into_iter().find(is_alias).unwrap_or(ssh_host)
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
            let project = HostedProject::parse(url).unwrap();
            assert_eq!(project.url(), "https://github.com/acme/shop", "{url}");
        }
        for url in
            ["../a/b.git", "/a/b:c/d", "file:///a/b/c", "https://me:pa/ss@host/a/b", "ext::a b/c"]
        {
            assert_eq!(HostedProject::parse(url), None, "{url}");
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
