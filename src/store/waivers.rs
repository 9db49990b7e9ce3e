//! Waivers of commits that belong to no task. They are records too, in a chain of their own.

use super::Store;
use super::book::{Book, WAIVERS, check_waivers};
use crate::domain::error::{Context, Result};
use crate::domain::id::ObjectId;
use crate::domain::ledger::{Ledger, events};
use crate::domain::record::{Event, Waived, Waiver};
use crate::git::Signers;

impl Store {
    /// Those that count for the default branch's signers, and for `also`.
    pub fn waived_commits(&self, also: Option<&Signers>) -> Result<Vec<ObjectId>> {
        let Some(tip) = self.book_tip(&Book::Waivers)? else { return Ok(Vec::new()) };
        let ledger = self.under(also, &tip, self.waivers_at(&tip)?)?;
        let commits = events!(
            ledger,
            Event::Waived(Waiver { subject: Waived::Commit { commit }, .. }) => commit
        );
        Ok(commits.map(|commit| commit.value.clone()).collect())
    }

    /// `waiver` names a commit.
    pub fn add_waiver(&self, waiver: &Waiver) -> Result<()> {
        let _turn = self.lock_refs()?;
        loop {
            let old = self.book_tip(&Book::Waivers)?;
            let ledger = old.as_ref().map_or(Ok(Ledger::default()), |tip| self.waivers_at(tip))?;
            if events!(ledger, Event::Waived(old) => old).any(|old| old.subject == waiver.subject) {
                return Ok(());
            }
            let (change, signers) = (Event::Waived(waiver.clone()).into(), self.signers(None)?);
            let new =
                self.write(&Book::Waivers, old.as_ref(), &ledger, change, signers.as_deref())?;
            self.waivers_at(&new)?;
            if self.swap(WAIVERS, old.as_ref(), &new)? {
                return Ok(());
            }
        }
    }

    fn waivers_at(&self, tip: &ObjectId) -> Result<Ledger> {
        let ledger = self.ledger_at(tip).and_then(|ledger| check_waivers(&ledger).map(|()| ledger));
        let ledger = ledger.context(|| "the waived commits are unreadable")?;
        self.under(self.signers(None)?.as_deref(), tip, ledger)
    }
}
