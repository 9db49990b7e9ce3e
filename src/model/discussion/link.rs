//! A follow-up task's link to its discussion. It moves only when the person moves it.

use serde::Serialize;
use strum::Display;

use crate::model::id::Digest;
use crate::model::record::Event;
use crate::model::record::discussion::{Edition, Pin, Step};
use crate::model::task::Task;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Link {
    pub pin: Pin,
    /// The revision that approving an amended plan would adopt.
    pub pending: Option<Edition>,
    /// The position of the record by which the amendment began.
    pub amending_since: Option<usize>,
    kept: Option<Digest>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum LinkState {
    Current,
    /// There is a newer revision, and the person has not chosen yet.
    Behind,
    Kept,
    AmendmentPending,
    /// One end of the link cannot be read.
    Unknown,
}

impl Link {
    pub fn of(task: &Task) -> Option<Self> {
        let (mut link, mut amended) = (None::<Self>, false);
        let pinned = |pin| Some(Self { pin, pending: None, amending_since: None, kept: None });
        for event in task.ledger.events() {
            match (event.value, &mut link) {
                (Event::Discussion(turn), link) => match (&turn.step, link) {
                    (Step::Pinned(pin), link) => *link = pinned(pin.clone()),
                    (Step::Amending(pin), Some(link)) => {
                        (link.pending, amended) = (Some(pin.revision.clone()), false);
                        link.amending_since.get_or_insert(event.position);
                    }
                    (Step::Kept { revision }, Some(link)) => {
                        (link.pending, link.amending_since) = (None, None);
                        link.kept = Some(revision.clone());
                    }
                    _ => {}
                },
                (Event::PlanSet(_), _) => amended = true,
                (Event::Approved(_), Some(Self { pin, pending: Some(revision), .. }))
                    if amended =>
                {
                    link = pinned(Pin { revision: revision.clone(), ..pin.clone() });
                }
                _ => {}
            }
        }
        link
    }

    pub fn state(&self, newest: Option<&Edition>) -> LinkState {
        match newest {
            None => LinkState::Unknown,
            Some(newest) if self.pending.as_ref() == Some(newest) => LinkState::AmendmentPending,
            Some(newest) if *newest == self.pin.revision => LinkState::Current,
            Some(newest)
                if self.pending.is_none() && self.kept.as_ref() == Some(&newest.digest) =>
            {
                LinkState::Kept
            }
            Some(_) => LinkState::Behind,
        }
    }
}
