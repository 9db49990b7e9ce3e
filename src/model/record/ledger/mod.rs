//! A set of records in a fixed order, with the records that each one's writer had seen.
//!
//! The order depends on the set alone, so two clones that hold the same records agree.

pub(crate) mod trust;

use std::collections::{BTreeMap, HashMap, HashSet};
use std::ops::Deref;
use std::sync::Arc;

use self::trust::Weight;
use super::{Event, Record};
use crate::error::{Result, anyhow};
use crate::model::id::Digest;

#[derive(Debug, Clone, PartialEq)]
pub struct Entry {
    /// The digest of the record's stored bytes.
    pub id: Digest,
    pub record: Record,
}

#[derive(Debug, Clone, Default)]
pub struct Ledger {
    /// Each record comes after all that its writer had seen.
    entries: Arc<[Arc<Entry>]>,
    /// For each entry, the positions of the records that it names as seen.
    seen: Arc<[Vec<usize>]>,
    /// The records that lack a signature which the project requires, with what they would weigh.
    unsigned: HashMap<Digest, Weight>,
}

/// A part of a record, with the record and its place in the order.
#[derive(Debug)]
pub struct At<'a, T: ?Sized> {
    pub position: usize,
    pub entry: &'a Entry,
    pub value: &'a T,
}

impl<T: ?Sized> Clone for At<'_, T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T: ?Sized> Copy for At<'_, T> {}

impl<T: ?Sized> Deref for At<'_, T> {
    type Target = T;

    fn deref(&self) -> &T {
        self.value
    }
}

impl<'a, T: ?Sized> At<'a, T> {
    pub fn with<U: ?Sized>(self, value: &'a U) -> At<'a, U> {
        At { position: self.position, entry: self.entry, value }
    }
}

/// The events of a ledger that fit a pattern, oldest first: `events!(ledger, Event::X(x) => x)`.
macro_rules! events {
    ($ledger:expr, $pattern:pat $(if $guard:expr)? => $value:expr) => {
        $ledger.events().filter_map(move |at| match at.value {
            $pattern $(if $guard)? => Some(at.with($value)),
            _ => None,
        })
    };
}
pub(crate) use events;

impl Ledger {
    pub fn new(entries: Vec<Arc<Entry>>) -> Result<Self> {
        let depths = depths(&links(&entries)?);
        let mut ordered: Vec<_> = depths.into_iter().zip(entries).collect();
        ordered.sort_by(|(left, a), (right, b)| (left, &a.id).cmp(&(right, &b.id)));
        let entries: Vec<_> = ordered.into_iter().map(|(_, entry)| entry).collect();
        Ok(Self {
            seen: links(&entries)?.into(),
            entries: entries.into(),
            unsigned: HashMap::new(),
        })
    }

    /// A ledger of `entries`. Records that are void in this ledger stay void in the new one.
    pub fn with_entries(&self, entries: Vec<Arc<Entry>>) -> Result<Self> {
        Ok(Self { unsigned: self.unsigned.clone(), ..Self::new(entries)? })
    }

    /// Voids every decision that is not among `signed`.
    #[must_use]
    pub fn signed_only(mut self, signed: &HashSet<Digest>) -> Self {
        let others = self.events().filter(|event| !signed.contains(&event.entry.id));
        let weighed = others.map(|event| (event.entry.id.clone(), Weight::of(&event, &self)));
        let unsigned: Vec<_> = weighed.filter(|(_, weight)| *weight != Weight::None).collect();
        self.unsigned.extend(unsigned);
        self
    }

    /// Whether a verdict may rest on the record: it is signed, or need not be.
    pub fn is_vouched(&self, entry: &Entry) -> bool {
        !self.unsigned.contains_key(&entry.id)
    }

    /// Whether the record is a decision that lacks a required signature.
    pub fn is_void(&self, entry: &Entry) -> bool {
        matches!(self.unsigned.get(&entry.id), Some(Weight::Decision(_)))
    }

    /// Void ones too.
    pub fn entries(&self) -> &[Arc<Entry>] {
        &self.entries
    }

    /// Those that count.
    pub fn events(&self) -> impl DoubleEndedIterator<Item = At<'_, Event>> {
        let entries = self.entries.iter().enumerate().filter(|(_, entry)| !self.is_void(entry));
        entries.map(|(position, entry)| At { position, entry, value: &entry.record.event })
    }

    pub fn events_after(&self, position: usize) -> impl Iterator<Item = At<'_, Event>> {
        self.events().skip_while(move |it| it.position <= position)
    }

    /// The records that no other has seen: what a new record names as seen.
    pub fn heads(&self) -> Vec<Digest> {
        let seen: HashSet<_> = self.seen.iter().flatten().collect();
        let heads = self.entries.iter().enumerate().filter(|(at, _)| !seen.contains(at));
        heads.map(|(_, entry)| entry.id.clone()).collect()
    }

    /// The records that `earlier` lacks, or `None` if any of its records is missing here.
    pub fn added_since(&self, earlier: &Self) -> Option<Vec<&Entry>> {
        let known: HashSet<_> = earlier.entries.iter().map(|entry| &entry.id).collect();
        let mut added: Vec<_> = self.entries.iter().map(Arc::as_ref).collect();
        added.retain(|entry| !known.contains(&entry.id));
        (added.len() + known.len() == self.entries.len()).then_some(added)
    }

    /// For each position, whether the writer of the record at `position` knew of it.
    pub fn known_to(&self, position: usize) -> Vec<bool> {
        let mut known = vec![false; self.entries.len()];
        known[position] = true;
        for later in (0..=position).rev() {
            if known[later] {
                self.seen[later].iter().for_each(|&earlier| known[earlier] = true);
            }
        }
        known
    }

    /// Whether the record at `position` was written in knowledge of every event that `matters`.
    pub fn follows_all(&self, position: usize, matters: impl Fn(&Event) -> bool) -> bool {
        let known = self.known_to(position);
        self.events().all(|event| known[event.position] || !matters(&event))
    }

    /// Of decisions on one matter, those that no other was made in knowledge of: the last one,
    /// or several if they were made apart. Newest first.
    pub fn unsuperseded<'a, T>(
        &self,
        decisions: impl DoubleEndedIterator<Item = At<'a, T>>,
    ) -> Vec<At<'a, T>> {
        let mut superseded = vec![false; self.entries.len()];
        let mut latest = Vec::new();
        for decision in decisions.rev() {
            if !superseded[decision.position] {
                let known = self.known_to(decision.position);
                superseded.iter_mut().zip(known).for_each(|(it, known)| *it |= known);
                latest.push(decision);
            }
        }
        latest
    }
}

fn links(entries: &[Arc<Entry>]) -> Result<Vec<Vec<usize>>> {
    let positions: BTreeMap<_, _> =
        entries.iter().enumerate().map(|(at, entry)| (&entry.id, at)).collect();
    let position = |seen: &Digest| {
        let missing = || anyhow!("the record {} is missing", seen.short());
        positions.get(seen).copied().ok_or_else(missing)
    };
    entries.iter().map(|entry| entry.record.seen.iter().map(position).collect()).collect()
}

/// The length of the longest chain of seen records below each. Names are digests, so no cycle exists.
fn depths(links: &[Vec<usize>]) -> Vec<usize> {
    let mut depths = vec![0; links.len()];
    let mut pending: Vec<usize> = (0..links.len()).collect();
    while let Some(&top) = pending.last() {
        let waiting = pending.len();
        pending.extend(links[top].iter().filter(|&&seen| depths[seen] == 0));
        if pending.len() == waiting {
            depths[top] = 1 + links[top].iter().map(|&seen| depths[seen]).max().unwrap_or(0);
            pending.pop();
        }
    }
    depths
}
