//! One exchange with a remote: fetch, validate, merge, push, and again after a lost race.

use std::cell::OnceCell;
use std::collections::BTreeSet;
use std::fs::File;
use std::time::Duration;

use backon::{BackoffBuilder, ExponentialBuilder};

use super::private::{Disclosure, Privacy, Private};
use super::{Synced, Unsynced, namesake, outrun};
use crate::agent::dispatch::interrupted;
use crate::error::{Context, Error, Explain, Result, SavedError, bad_input};
use crate::gate::caller::refuse_worker;
use crate::hint::{Hint, Verb};
use crate::model::id::{ObjectId, TaskName};
use crate::model::text::secret;
use crate::store::{Chain, KEEP, NOTES, RemoteRefs, Store, Union};
use crate::sys::git::PushFailed;
use crate::sys::process::interrupt;
use crate::workspace::Workspace;

/// A race is lost only when another clone wins it, so this is how many may push at one moment.
const RACES: u64 = 32;
const PAUSES: ExponentialBuilder = ExponentialBuilder::new()
    .with_min_delay(Duration::from_millis(10))
    .with_factor(1.25)
    .with_max_delay(Duration::from_millis(200))
    .with_jitter()
    .without_max_times();
/// How often a push is repeated that met a ref's lock, but no winner.
const LOCKED_TRIES: u64 = 3;

/// Keeps a push's command line within every system's limit.
const TASKS_IN_A_PUSH: usize = 40;

pub(super) struct Exchange<'a> {
    workspace: &'a Workspace,
    pub remote: String,
    pub published: RemoteRefs,
    /// Those with a problem, which are neither merged nor pushed.
    left_out: BTreeSet<Chain>,
    pub synced: Synced,
    pub consent: Disclosure,
    branch_tips: OnceCell<Result<Vec<ObjectId>, SavedError>>,
    _turn: File,
}

/// What a push of one chain would send.
struct Parcel {
    chain: Chain,
    refspecs: Vec<String>,
    records: usize,
    commits: usize,
    held_back: Vec<Private>,
}

impl<'a> Exchange<'a> {
    /// Fetches, and takes in all that is valid.
    pub fn open(workspace: &'a Workspace, remote: Option<&str>) -> Result<Self> {
        refuse_worker("a worker may not sync")?;
        let remote = remote.map(str::to_owned).or(workspace.repo.remotes().home()?);
        let remote = remote.ok_or_else(|| {
            bad_input!("this repository has no remote").hint("git remote add origin <url>")
        })?;
        let mut exchange = Self {
            workspace,
            synced: Synced { remote: secret::mask(&remote).into_owned(), ..Synced::default() },
            remote,
            published: RemoteRefs::default(),
            left_out: BTreeSet::new(),
            consent: Disclosure::None,
            branch_tips: OnceCell::new(),
            _turn: workspace.store.local.wait_for("sync")?,
        };
        exchange.receive()?;
        Ok(exchange)
    }

    /// Returns whether the remote has changed since the last look.
    fn receive(&mut self) -> Result<bool> {
        let published = self.workspace.store.fetch(&self.remote).map_err(|error| {
            error
                .context(format!("cannot reach {}", self.synced.remote))
                .hint("git remote --verbose")
        })?;
        for (chain, theirs) in published.chains() {
            if !self.left_out.contains(&chain)
                && self.published.get(&chain.reference()) != Some(theirs)
                && let Err(error) = self.take_in(&chain, theirs)
            {
                self.leave_out(&chain, error);
            }
        }
        if let Some(notes) = published.get(NOTES)
            && let Err(error) = self.workspace.store.notes().merge(notes)
        {
            self.synced.notices.push(format!("The remote's notes are left out: {error:#}"));
        }
        Ok(std::mem::replace(&mut self.published, published) != self.published)
    }

    fn take_in(&mut self, chain: &Chain, theirs: &ObjectId) -> Result<()> {
        let (store, remote) = (&self.workspace.store, &self.synced.remote);
        let merged = store.chains().merge(chain, theirs).map_err(|error| {
            let place =
                if store.chains().validate(chain, theirs).is_err() { remote } else { "this clone" };
            error.context(format!("the copy in {place} is unreadable")).hint(Verb::Fsck.bare())
        })?;
        match merged {
            Union::Namesake => return Err(namesake::report(self.workspace, chain, theirs, remote)),
            Union::Taken(0) => {}
            Union::Taken(records) => {
                *self.synced.received.entry(chain.to_string()).or_default() += records;
            }
        }
        if let Chain::Task(name) = chain {
            self.synced.notices.extend(outrun::give_way(self.workspace, name, theirs)?);
        }
        Ok(())
    }

    fn leave_out(&mut self, chain: &Chain, error: Error) {
        self.left_out.insert(chain.clone());
        let (reason, hints) = (error.message(), error.hints());
        self.synced.problems.push(Unsynced { task: chain.to_string(), reason, hints });
    }

    /// Sends all that is new here, or `only` one task.
    pub fn publish_new(&mut self, only: Option<&TaskName>) -> Result<()> {
        let (repo, remote) = (&self.workspace.repo, self.remote.clone());
        let mut push = |refspecs: &[String]| match refspecs {
            [] => Ok(()),
            _ => repo.remotes().push_refs(&remote, refspecs),
        };
        let mut chains = self.workspace.store.chains().all()?;
        // Records may have gone without their commits, which were private then.
        let kept = repo.references(KEEP)?.into_iter().map(|(name, _)| name);
        let unsent = kept.filter(|name| self.published.get(name).is_none());
        let lacking: BTreeSet<_> = unsent
            .filter_map(|name| name[KEEP.len()..].rsplit_once('/')?.0.parse().ok().map(Chain::Task))
            .collect();
        chains.retain(|(chain, tip)| {
            self.published.get(&chain.reference()) != Some(tip) || lacking.contains(chain)
        });
        chains.retain(|(chain, _)| only.is_none_or(|only| *chain == Chain::Task(only.clone())));
        let is_sent = |(chain, tip): &(Chain, ObjectId)| match chain {
            Chain::Task(name) if only.is_none() => {
                !self.workspace.store.load_at(name, tip).is_ok_and(|task| task.is_private_review())
            }
            _ => true,
        };
        let chains: Vec<_> = chains.into_iter().filter(is_sent).map(|(chain, _)| chain).collect();
        let again = Verb::Sync.bare().arg(&self.synced.remote);
        let again = only.into_iter().fold(again, Hint::raw);
        for batch in chains.chunks(TASKS_IN_A_PUSH) {
            let Err(error) = self.publish(batch, &mut push) else { continue };
            // A task that the remote refuses must not hold up the others.
            for chain in batch {
                let alone = match batch {
                    [_] => Err(error.saved().raise()),
                    _ => self.publish(std::slice::from_ref(chain), &mut push),
                };
                alone.unwrap_or_else(|error| self.leave_out(chain, error.hint(again.clone())));
            }
        }
        // The notes are one ref, which tells of every task.
        if only.is_none()
            && let Err(error) = self.publish_notes()
        {
            self.synced.notices.push(format!("The notes are not shared: {error:#}"));
        }
        Ok(())
    }

    /// Sends `chains`, and those of their commits that are not private, in one call of `push`.
    pub fn publish(
        &mut self,
        chains: &[Chain],
        push: &mut dyn FnMut(&[String]) -> Result<()>,
    ) -> Result<()> {
        self.racing(|exchange| {
            let mut parcels = Vec::new();
            for chain in chains {
                match exchange.parcel(chain) {
                    Ok(parcel) => parcels.extend(parcel),
                    Err(error) => exchange.leave_out(chain, error.hint(Verb::Fsck.bare())),
                }
            }
            push(&Vec::from_iter(parcels.iter().flat_map(|parcel| parcel.refspecs.clone())))?;
            for Parcel { chain, records, commits, held_back, .. } in parcels {
                let (synced, name) = (&mut exchange.synced, chain.to_string());
                synced.sent.extend((records > 0).then(|| (name.clone(), records)));
                synced.sent_commits.extend((commits > 0).then(|| (name.clone(), commits)));
                synced.held_back.extend((!held_back.is_empty()).then_some((name, held_back)));
            }
            Ok(())
        })
    }

    fn publish_notes(&mut self) -> Result<()> {
        self.racing(|exchange| {
            let repo = &exchange.workspace.repo;
            match repo.reference(NOTES)?.filter(|tip| exchange.published.get(NOTES) != Some(tip)) {
                Some(tip) => {
                    repo.remotes().push_refs(&exchange.remote, &[format!("{tip}:{NOTES}")])
                }
                None => Ok(()),
            }
        })
    }

    fn racing(&mut self, mut attempt: impl FnMut(&mut Self) -> Result<()>) -> Result<()> {
        let (mut lost, mut pauses) = (0, PAUSES.build());
        loop {
            if interrupt::requested() {
                return Err(interrupted());
            }
            let Err(error) = attempt(self) else { return Ok(()) };
            if !pauses.next().is_some_and(interrupt::sleep) {
                return Err(error);
            }
            lost += 1;
            let may_be_locked =
                lost < LOCKED_TRIES && error.find::<PushFailed>().is_some_and(|push| push.is_busy);
            if lost == RACES || !(self.receive().unwrap_or(false) || may_be_locked) {
                return Err(error);
            }
        }
    }

    /// The remote is asked for its branches only if that may spare a person the question.
    fn privacy(&self, task: &TaskName) -> Result<Privacy<'a>> {
        let kept = || self.published.kept().cloned();
        let privacy = Privacy::of(self.workspace, task, kept().collect(), &self.consent)?;
        if privacy.held_back.is_empty() {
            return Ok(privacy);
        }
        let ask =
            || self.workspace.repo.remotes().branch_tips_on(&self.remote).map_err(|it| it.saved());
        let tips = self.branch_tips.get_or_init(ask).clone().map_err(SavedError::raise)?;
        Privacy::of(self.workspace, task, kept().chain(tips).collect(), &self.consent)
    }

    fn parcel(&self, chain: &Chain) -> Result<Option<Parcel>> {
        let Workspace { store, repo, .. } = self.workspace;
        let theirs = self.published.get(&chain.reference());
        let ours = store.chain_tip(chain)?.filter(|_| !self.left_out.contains(chain));
        let Some(ours) = ours else { return Ok(None) };
        let validate = |tip| store.chains().validate(chain, tip);
        let (contents, ledger) = validate(&ours).context("the copy in this clone is unreadable")?;
        let known = theirs.and_then(|theirs| validate(theirs).ok()).unwrap_or_default();
        let mut unsent = Store::keep_refs(chain, &ledger);
        unsent
            .retain(|(name, commit)| self.published.get(name).is_none() && repo.has_commit(commit));
        let (mut refs, mut held_back) = (Vec::new(), Vec::new());
        if !unsent.is_empty() {
            let privacy = self.privacy(&chain.owner())?;
            for (name, commit) in unsent {
                if privacy.may_send(&commit)? {
                    refs.push((name, commit));
                }
            }
            held_back = privacy.held_back;
        }
        let commits = refs.len();
        if Some(&ours) != theirs {
            refs.push((chain.reference(), ours));
        }
        Ok(Some(Parcel {
            chain: chain.clone(),
            refspecs: refs.iter().map(|(name, commit)| format!("{commit}:{name}")).collect(),
            records: contents.records_beyond(&known.0),
            commits,
            held_back,
        }))
    }
}
