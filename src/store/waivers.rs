//! Waivers of commits that belong to no task. They are records too, in a chain of their own.

use super::Store;
use super::chain::{Chain, WAIVERS, check_waivers};
use crate::error::{Context, Result};
use crate::model::id::ObjectId;
use crate::model::record::ledger::{Ledger, events};
use crate::model::record::{Event, Waived, Waiver};
use crate::sys::git::Signers;

impl Store {
    /// Those that count for the default branch's signers, and for `also`.
    pub fn waived_commits(&self, also: Option<&Signers>) -> Result<Vec<ObjectId>> {
        let Some(tip) = self.chain_tip(&Chain::Waivers)? else { return Ok(Vec::new()) };
        Ok(standing(&self.under(also, &tip, self.waivers_at(&tip)?)?))
    }

    /// Records the waiver of `commit` or its revocation. False if that would change nothing.
    pub fn decide_on_commit(&self, commit: &ObjectId, decision: &Event) -> Result<bool> {
        let _turn = self.lock_refs()?;
        loop {
            let old = self.chain_tip(&Chain::Waivers)?;
            let ledger = old.as_ref().map_or(Ok(Ledger::default()), |tip| self.waivers_at(tip))?;
            if standing(&ledger).contains(commit) == matches!(decision, Event::Waived(_)) {
                return Ok(false);
            }
            let (change, signers) = (decision.clone().into(), self.signers(None)?);
            let new =
                self.write(&Chain::Waivers, old.as_ref(), &ledger, change, signers.as_deref())?;
            self.waivers_at(&new)?;
            if self.swap(WAIVERS, old.as_ref(), &new)? {
                return Ok(true);
            }
        }
    }

    fn waivers_at(&self, tip: &ObjectId) -> Result<Ledger> {
        let ledger = self.ledger_at(tip).and_then(|ledger| check_waivers(&ledger).map(|()| ledger));
        let ledger = ledger.context("the waived commits are unreadable")?;
        self.under(self.signers(None)?.as_deref(), tip, ledger)
    }
}

/// A waiver that was given without knowledge of a revocation falls to it.
fn standing(ledger: &Ledger) -> Vec<ObjectId> {
    let waived = events!(
        ledger,
        Event::Waived(Waiver { subject: Waived::Commit { commit }, .. }) => commit
    );
    let standing = waived.filter(|waived| {
        ledger.follows_all(waived.position, |event| {
            matches!(event, Event::Revoked { commit: Some(commit), .. } if commit == waived.value)
        })
    });
    standing.map(|waived| waived.value.clone()).collect()
}
