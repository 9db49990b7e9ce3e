//! The push gate over this repository's records: before a push, in CI, and on a server.

use std::collections::HashMap;
use std::sync::Arc;

use super::caller::is_worker;
use crate::error::{Explain, Result, refused};
use crate::hint::Verb;
use crate::hooks;
use crate::model::gate::{self, Known, Lookup, Push, RefLine, Refusal, TaskBranch, Tasks};
use crate::model::id::{ObjectId, TaskName};
use crate::model::task::Task;
use crate::store::{Chain, KEEP, Store, TASKS};
use crate::sys::git::{Repo, Signers};

/// `lines` is what git gives the hook on stdin.
pub fn pre_push(remote: &str, lines: &[u8]) -> Result<()> {
    let repo = Arc::new(Repo::discover()?);
    let push = repo.pushes().outgoing(remote, lines, is_worker())?;
    gate::require_open(&refusals(&repo, &Store::new(Arc::clone(&repo)), &push)?)
}

/// Applies the gate if its hook will not, and puts the hook back for the next push.
pub fn guard(remote: &str, lines: &[u8]) -> Result<()> {
    let repo = Repo::discover()?;
    if !hooks::is_push_gate_displaced(&repo)? {
        return Ok(());
    }
    let mended = hooks::ensure_live(&repo, repo.directory());
    pre_push(remote, lines).and(mended)
}

/// The gate's reasons to refuse a merge of `BASE..HEAD`.
pub fn range(range: Option<&str>) -> Result<Vec<Refusal>> {
    let repo = Arc::new(Repo::discover()?);
    refusals(&repo, &Store::new(Arc::clone(&repo)), &repo.pushes().of_range(range)?)
}

/// Judges a push by the records as they would be after it. It writes no ref.
pub fn pre_receive(lines: &[u8]) -> Result<()> {
    let repo = Arc::new(Repo::discover()?);
    let store = Store::new(Arc::clone(&repo));
    let (mut incoming, mut faults) = (HashMap::new(), Vec::new());
    for line in gate::parse_pre_receive(lines)? {
        match admit(&store, &line) {
            Ok(chain) => incoming.extend(chain.zip(line.new)),
            Err(error) => faults.push(format!("{}: {error:#}", line.destination)),
        }
    }
    if !faults.is_empty() {
        return Err(
            refused!("the records are refused\n  {}", faults.join("\n  ")).hint(Verb::Sync.bare())
        );
    }
    let push = repo.pushes().incoming(lines)?;
    gate::require_open(&refusals(&repo, &store.receiving(incoming), &push)?)
}

/// Lets records be added and nothing else. Returns the chain that `line` moves, if any.
fn admit(store: &Store, line: &RefLine) -> Result<Option<Chain>> {
    let (name, chain) = (&line.destination, Chain::at(&line.destination));
    match (&chain, &line.new) {
        (Some(_), None) => Err(refused!("records are never removed")),
        (Some(chain), Some(new)) => store.chains().check_move(chain, line.old.as_ref(), new),
        // Such a ref could stand in the way of a task's, as `fix` does for `fix/x`.
        (None, Some(_))
            if [TASKS, "refs/okstra/waivers/"].iter().any(|at| name.starts_with(at)) =>
        {
            Err(refused!("this is not the name of a task"))
        }
        (None, new) if name.starts_with(KEEP) => {
            let holds_its_commit =
                new.as_ref().is_some_and(|new| name.ends_with(&format!("/{new}")));
            holds_its_commit.then_some(()).ok_or_else(|| refused!("it must keep its commit"))
        }
        (None, _) => Ok(()),
    }
    .map(|()| chain)
}

/// A task's records choose its target branch, so the signers of the branch that is really
/// pushed to must agree as well.
pub fn refusals(repo: &Repo, store: &Store, push: &Push) -> Result<Vec<Refusal>> {
    let mut groups: Vec<(Option<Signers>, Vec<&String>)> = Vec::new();
    for update in &push.updates {
        let signers =
            update.trunk.as_ref().map(|trunk| repo.signing().signers_at(trunk)).transpose()?;
        let signers = signers.flatten().filter(|signers| signers.required);
        match groups.iter_mut().find(|(known, _)| *known == signers) {
            Some((_, destinations)) => destinations.push(&update.destination),
            None => groups.push((signers, vec![&update.destination])),
        }
    }
    let mut all = Vec::new();
    for (signers, destinations) in &groups {
        let judge = |every_waiver| -> Result<Vec<Refusal>> {
            let records = Records { store, signers: signers.as_ref(), every_waiver };
            let mut refusals = gate::judge(push, repo, &records)?;
            refusals.retain(|refusal| destinations.contains(&&refusal.reference));
            Ok(refusals)
        };
        if !judge(false)?.is_empty() {
            all.extend(judge(true)?);
        }
    }
    Ok(all)
}

struct Records<'a> {
    store: &'a Store,
    signers: Option<&'a Signers>,
    /// Any task may hold the waiver of a commit that is not its own. Finding it means asking
    /// of them all, which only a push that would be refused pays for.
    every_waiver: bool,
}

impl Records<'_> {
    fn known(&self, name: &TaskName, tip: &ObjectId) -> Result<Known> {
        let task = self.store.load_at(name, tip)?;
        let ledger = self.store.under(self.signers, tip, task.ledger)?;
        Ok(Task { ledger, ..task }.delivery().known_to_gate())
    }
}

impl Tasks for Records<'_> {
    fn branches(&self) -> Result<Vec<TaskBranch>> {
        self.store.index().branch_owners()
    }

    fn load(&self, task: &TaskName) -> Lookup {
        let tip = self.store.tip(task);
        match tip.and_then(|tip| tip.map(|tip| self.known(task, &tip)).transpose()) {
            Ok(known) => known.map_or(Lookup::Missing, Lookup::Known),
            Err(error) => Lookup::Unreadable(error.message()),
        }
    }

    /// A waiver that cannot be read opens nothing, and closes nothing else.
    fn waived_commits(&self) -> Result<Vec<ObjectId>> {
        let tips =
            self.every_waiver.then(|| self.store.index().tips_waiving_commits()).transpose()?;
        let tasks = tips.iter().flatten().filter_map(|(name, tip)| self.known(name, tip).ok());
        let of_no_task = self.store.waived_commits(self.signers).unwrap_or_default();
        Ok(tasks.flat_map(|known| known.waived_commits).chain(of_no_task).collect())
    }
}
