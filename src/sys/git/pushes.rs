//! Turns a hook's input or a range into the push gate's input: what is new, and what is protected.

use super::Repo;
use super::remotes::USUAL_DEFAULTS;
use crate::error::{Explain, Result, bad_input, refused};
use crate::hint::Verb;
use crate::input::protection::Protection;
use crate::model::gate::{
    History, Push, RefLine, Update, is_exempt, parse_pre_push, parse_pre_receive,
};
use crate::model::id::ObjectId;
use crate::model::id::refs::{HEADS, branch_of, tracking_prefix, tracking_ref};
use crate::model::scope::PROJECT_FILE;

/// The branches of one repository that is pushed to, as far as they are known here.
#[derive(Default)]
struct PushTarget {
    branches: Vec<(String, ObjectId)>,
    default: Option<String>,
    /// As the default branch has it.
    protection: Protection,
}

impl PushTarget {
    fn default_tip(&self) -> Option<&ObjectId> {
        let default = self.default.as_ref()?;
        self.branches.iter().find(|(name, _)| name == default).map(|(_, tip)| tip)
    }

    fn is_default(&self, branch: &str) -> bool {
        self.default.as_ref().map_or(USUAL_DEFAULTS.contains(&branch), |name| name == branch)
    }

    fn landed(&self) -> impl Iterator<Item = ObjectId> {
        let is_trunk =
            |name| self.default.as_deref() == Some(name) || self.protection.protects(name);
        self.branches.iter().filter(move |(name, _)| is_trunk(name)).map(|(_, tip)| tip.clone())
    }
}

part! {
    /// Describes a push for the gate.
    Repo::pushes() -> Pushes { repo }
}

impl Pushes<'_> {
    /// The push that `pre-push` was called for. `remote` is the hook's first argument.
    pub fn outgoing(&self, remote: &str, input: &[u8], by_worker: bool) -> Result<Push> {
        let lines = parse_pre_push(input)?;
        let addressed = self.repo.remotes().find(remote)?;
        let (mut destination, mut landed) = (PushTarget::default(), Vec::new());
        for name in self.repo.remotes().names()? {
            let site = self.remote_site(&name)?;
            landed.extend(site.landed());
            if addressed.as_ref() == Some(&name) {
                destination = site;
            }
        }
        let updates = lines.into_iter().map(|line| self.update(line, &destination));
        Ok(Push { updates: updates.collect::<Result<_>>()?, landed, by_worker })
    }

    /// The push that `pre-receive` was called for.
    pub fn incoming(&self, input: &[u8]) -> Result<Push> {
        let site = self.site("HEAD", HEADS)?;
        let lines = parse_pre_receive(input)?.into_iter();
        let updates = lines.map(|line| self.update(line, &site)).collect::<Result<_>>()?;
        Ok(Push { updates, landed: site.landed().collect(), by_worker: false })
    }

    /// `BASE..HEAD`, as a push of `HEAD` onto `BASE`. Either side may be left out: `HEAD` is
    /// then the checked-out commit, and `BASE` the default branch of `origin` or the only remote.
    ///
    /// Everything in the range is new, even where the default branch has it already, so that a
    /// CI job that runs after a push still judges that push.
    pub fn of_range(&self, range: Option<&str>) -> Result<Push> {
        let range = range.unwrap_or_default();
        let (base, head) =
            range.split_once("...").or(range.split_once("..")).unwrap_or((range, ""));
        let remotes = self.repo.remotes().names()?;
        let site = match self.repo.remotes().home()? {
            Some(remote) => self.remote_site(&remote)?,
            None => self.site("", HEADS)?,
        };
        let old = match base {
            "" => site.default_tip().cloned().ok_or_else(|| {
                bad_input!("the default branch is not known here")
                    .hint(Verb::Gate.bare().raw("<base>..HEAD").lead("name the range"))
            })?,
            base => self.range_end(base)?,
        };
        let tip = self.range_end(if head.is_empty() { "HEAD" } else { head })?;

        let shallow = self.repo.shallow_commits()?;
        let is_cut = |commit: &ObjectId| shallow.contains(commit);
        if !shallow.is_empty() && self.repo.commits_between(&old, &tip)?.iter().any(is_cut) {
            return Err(refused!("this shallow clone lacks part of the range")
                .hint("fetch what is missing: git fetch --unshallow"));
        }

        // A base that is given as a commit stands for the branch that is at it, or the default.
        let at_base = site.branches.iter().filter(|(_, tip)| *tip == old).map(|(name, _)| name);
        let at_base = at_base.max_by_key(|it| (site.protection.protects(it), site.is_default(it)));
        let branch =
            self.branch_named_by(base, &remotes).or(at_base.or(site.default.as_ref()).cloned());
        let protection = self.protection_at(&old)?;
        let update = Update {
            destination: if range.is_empty() { "HEAD".into() } else { range.to_owned() },
            source: None,
            tip: Some(tip.clone()),
            protected: branch.is_some_and(|branch| protection.protects(&branch)),
            published: Vec::new(),
            trunk: Some(old.clone()),
        };
        let mut landed = vec![old];
        for trunk in site.landed() {
            if !self.repo.reaches(&trunk, &tip)? {
                landed.push(trunk);
            }
        }
        Ok(Push { updates: vec![update], landed, by_worker: false })
    }

    fn range_end(&self, revision: &str) -> Result<ObjectId> {
        self.repo.resolve_commit(revision).ok_or_else(|| {
            let fetch =
                if self.repo.raw().is_shallow() { "git fetch --unshallow" } else { "git fetch" };
            bad_input!("{revision:?} names no commit in this clone")
                .hint(format!("check the name, or fetch it: {fetch}"))
        })
    }

    fn branch_named_by(&self, revision: &str, remotes: &[String]) -> Option<String> {
        let raw = self.repo.raw();
        let reference = raw.resolve_reference_from_short_name(revision).ok();
        let name = reference.as_ref().filter(|_| !revision.is_empty())?.name().ok()?;
        branch_of(name, remotes).map(str::to_owned)
    }

    fn update(&self, line: RefLine, site: &PushTarget) -> Result<Update> {
        let RefLine { source, destination, old, new } = line;
        let tip = new.map(|new| self.commit_behind(&new)).transpose()?.flatten();
        if tip.is_none() || is_exempt(&destination) {
            let (published, protected, trunk) = Default::default();
            return Ok(Update { destination, source, tip, published, protected, trunk });
        }
        // A forced push may replace commits that were never fetched.
        let old = old.and_then(|old| self.repo.resolve_commit(old.as_str()));
        let branch = destination.strip_prefix(HEADS);
        let protected = match (branch, &old) {
            (Some(branch), Some(old)) => self.protection_at(old)?.protects(branch),
            (Some(branch), None) => site.protection.protects(branch),
            (None, _) => false,
        };
        let is_trunk = protected || branch.is_some_and(|branch| site.is_default(branch));
        let trunk = old.clone().filter(|_| is_trunk);
        let mut published = Vec::from_iter(old);
        if !is_trunk {
            published.extend(site.branches.iter().map(|(_, tip)| tip.clone()));
        }
        Ok(Update { destination, source, tip, published, protected, trunk })
    }

    /// The commit that an object is or tags. A missing object is an error, not a pass.
    fn commit_behind(&self, id: &ObjectId) -> Result<Option<ObjectId>> {
        self.repo.raw().find_object(self.repo.oid(id)?, None)?;
        Ok(self.repo.resolve_commit(id.as_str()))
    }

    fn remote_site(&self, remote: &str) -> Result<PushTarget> {
        self.site(&tracking_ref(remote, "HEAD"), &tracking_prefix(remote))
    }

    fn site(&self, head: &str, prefix: &str) -> Result<PushTarget> {
        let (branches, default) =
            (self.repo.branches_under(prefix)?, self.repo.default_under(head, prefix));
        let mut site = PushTarget { branches, default, protection: Protection::default() };
        if let Some(tip) = site.default_tip() {
            site.protection = self.protection_at(tip)?;
        }
        Ok(site)
    }

    pub(super) fn protection_at(&self, commit: &ObjectId) -> Result<Protection> {
        Ok(Protection::read(&self.policy_file(commit, PROJECT_FILE)?))
    }

    /// A file in `.okstra`, which is empty if `commit` has none.
    pub(super) fn policy_file(&self, commit: &ObjectId, path: &str) -> Result<Vec<u8>> {
        Ok(self.repo.trees().file_at(commit, path)?.unwrap_or_default())
    }
}
