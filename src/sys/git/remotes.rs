//! What this clone knows of its remotes, without asking them.

use super::{Git, Repo, remembered};
use crate::error::{Explain, Result, bad_input};
use crate::model::id::ObjectId;
use crate::model::id::refs::{HEADS, tracking_prefix};

/// Taken for the default branch, in this order, where a remote's `HEAD` is not recorded.
pub(super) const USUAL_DEFAULTS: [&str; 3] = ["main", "master", "trunk"];

impl Repo {
    /// The default branch of the home remote, else of this repository.
    pub fn trunk(&self) -> Result<Option<String>> {
        let head = if self.raw().is_bare() { "HEAD" } else { "" };
        let there =
            self.remotes().home()?.and_then(|remote| self.remotes().default_branch(&remote));
        Ok(there.or_else(|| self.default_under(head, HEADS)))
    }

    pub(super) fn default_under(&self, head: &str, prefix: &str) -> Option<String> {
        let raw = self.raw();
        let head = raw.find_reference(head).ok();
        let recorded =
            head.as_ref().and_then(|head| head.symbolic_target().ok()??.strip_prefix(prefix));
        let exists = |branch: &&str| raw.refname_to_id(&format!("{prefix}{branch}")).is_ok();
        recorded.into_iter().chain(USUAL_DEFAULTS).find(exists).map(str::to_owned)
    }

    /// The refs under `prefix`, named without it.
    pub fn branches_under(&self, prefix: &str) -> Result<Vec<(String, ObjectId)>> {
        let references = self.references(prefix)?.into_iter();
        Ok(references.map(|(name, tip)| (name[prefix.len()..].to_owned(), tip)).collect())
    }
}

part! {
    /// The remotes: their names, addresses and branches, fetches and pushes.
    Repo::remotes() -> Remotes { repo }
}

impl Remotes<'_> {
    pub(super) fn git(&self, arguments: &[&str]) -> Git {
        self.repo.git().args(arguments)
    }

    pub fn names(&self) -> Result<Vec<String>> {
        let names = self.repo.raw().remotes()?;
        Ok(names.iter_bytes().map(|name| String::from_utf8_lossy(name).into_owned()).collect())
    }

    /// `origin`, else the first remote.
    pub fn home(&self) -> Result<Option<String>> {
        Ok(self.names()?.into_iter().min_by_key(|name| name != "origin"))
    }

    /// The remote that `branch` is taken from: the one that `gh` or `glab` has as its default, else
    /// the one that it tracks, `upstream`, `origin` or the only one.
    pub fn source(&self, branch: Option<&str>) -> Result<Option<String>> {
        let tracked = branch.and_then(|branch| self.setting(&format!("branch.{branch}.remote")));
        let config = self.repo.git().config()?;
        let chosen = config.settings().filter(|it| it.value == "base").find_map(|it| {
            let (name, field) = it.key.strip_prefix("remote.")?.rsplit_once('.')?;
            ["gh-resolved", "glab-resolved"].contains(&field).then(|| name.to_owned())
        });
        self.first_of([chosen, tracked, Some("upstream".into()), Some("origin".into())])
    }

    /// The remote that new branches go to. In a fork that is `origin`, whatever `target` tracks.
    pub fn for_pushes(&self, target: Option<&str>) -> Result<Option<String>> {
        let preferred = [self.setting("remote.pushDefault"), Some("origin".into())];
        self.first_of(preferred.into_iter().chain([self.source(target)?]))
    }

    pub fn require(&self, name: &str) -> Result<()> {
        if self.names()?.iter().any(|remote| remote == name) {
            return Ok(());
        }
        Err(bad_input!("there is no remote {name}").hint("git remote -v"))
    }

    /// Whether git can take `word` for a remote: a name, a URL, a short form of one, or a path.
    pub fn is_address(&self, word: &str) -> bool {
        let url = self.git(&["ls-remote", "--get-url", "--", word]).text();
        let exists = |end| self.repo.directory().join(format!("{word}{end}")).exists();
        url.is_ok_and(|url| url != word)
            || word.contains(':')
            || word.starts_with(['/', '.', '~'])
            || ["", ".git", ".bundle"].into_iter().any(exists)
    }

    /// The remote's address after `insteadOf`, then as it is written. Either may name the host.
    pub fn urls(&self, remote: &str) -> Vec<String> {
        let rewritten = self.rewritten(&["remote", "get-url", "--", remote]);
        rewritten.into_iter().chain(self.setting(&format!("remote.{remote}.url"))).collect()
    }

    /// Likewise, the address that its pushes go to.
    pub fn push_urls(&self, remote: &str) -> Vec<String> {
        let rewritten = self.rewritten(&["remote", "get-url", "--push", "--", remote]);
        let written = |key| self.setting(&format!("remote.{remote}.{key}"));
        rewritten.into_iter().chain(written("pushurl").or_else(|| written("url"))).collect()
    }

    /// The address that git prints. It follows from the config alone.
    fn rewritten(&self, query: &[&str]) -> Option<String> {
        let (git, config) = (self.git(query), self.repo.git().config().ok()?);
        let question = git.identity() + config.version().as_str();
        let url = remembered(question, &[], |_| git.text().map(Vec::from)).ok()?;
        Some(String::from_utf8_lossy(&url).into_owned())
    }

    fn first_of(&self, names: impl IntoIterator<Item = Option<String>>) -> Result<Option<String>> {
        let remotes = self.names()?;
        let only = remotes.first().filter(|_| remotes.len() == 1).cloned();
        Ok(names.into_iter().flatten().find(|name| remotes.contains(name)).or(only))
    }

    fn setting(&self, key: &str) -> Option<String> {
        self.repo.git().config().ok()?.get(key).map(str::to_owned)
    }

    /// The remote's default branch. Only `clone` and `remote set-head` record it in every git
    /// version, so failing that it is the first of the usual names that the remote has.
    pub fn default_branch(&self, remote: &str) -> Option<String> {
        let prefix = tracking_prefix(remote);
        self.repo.default_under(&format!("{prefix}HEAD"), &prefix)
    }

    /// The remote that has this name, or else this URL.
    pub fn find(&self, name_or_url: &str) -> Result<Option<String>> {
        let remotes = self.names()?;
        let raw = self.repo.raw();
        let has_url = |name: &&String| {
            raw.find_remote(name).is_ok_and(|remote| {
                let mut urls = remote.pushurl_bytes().into_iter().chain([remote.url_bytes()]);
                urls.any(|url| self.place(&String::from_utf8_lossy(url)) == self.place(name_or_url))
            })
        };
        let named = remotes.iter().find(|name| *name == name_or_url);
        Ok(named.or_else(|| remotes.iter().find(has_url)).cloned())
    }

    /// A URL in a form that is equal for its common spellings.
    fn place(&self, url: &str) -> String {
        let here = self.repo.directory();
        let local = here.join(url.trim_start_matches("file://")).canonicalize();
        let place = local.map_or_else(|_| url.to_owned(), |path| path.display().to_string());
        place.trim_end_matches('/').trim_end_matches(".git").trim_end_matches('/').to_owned()
    }
}
