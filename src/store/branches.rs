//! Which branch belongs to which task, and what else has to be asked of all tasks at once.

use std::collections::HashMap;
use std::os::unix::fs::MetadataExt;

use chrono::{DateTime, TimeDelta, Utc};
use fs_err as fs;
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::cache::Trust;
use super::{Chain, Store, TASKS};
use crate::error::Result;
use crate::model::gate::TaskBranch;
use crate::model::id::{Digest, ObjectId, TaskName};
use crate::model::record::ledger::events;
use crate::model::record::{Event, Waived, Waiver};
use crate::sys::files::if_present;

const SUMMARIES: &str = "tasks";
/// The least that the commit hooks need of the summaries.
const OWNERS: &str = "branches";

/// A branch and its task. An unreadable task is listed with no branch.
type Owned = (Option<String>, TaskName);

/// What follows from one tip.
#[derive(Serialize, Deserialize)]
struct Summary {
    name: TaskName,
    tip: ObjectId,
    trust: Trust,
    /// Unset for an unreadable task. That is tried each time, since a fetch may mend it.
    base: Option<ObjectId>,
    branches: Vec<String>,
    /// The base and head of each change that has had a verdict or a waiver, newest first.
    judged: Vec<(ObjectId, ObjectId)>,
    waives_commits: bool,
}

impl Summary {
    fn owned(self) -> impl Iterator<Item = Owned> {
        let branches = self.branches.into_iter().map(Some).pad_using(1, |_| None);
        branches.map(move |branch| (branch, self.name.clone()))
    }
}

part! {
    /// Finds tasks by branch, id or commit without reading each one.
    Store::index() -> Index { store }
}

impl Index<'_> {
    /// Every task branch and stage branch. An unreadable task has none.
    pub fn branch_owners(&self) -> Result<Vec<TaskBranch>> {
        let mut owners = Vec::new();
        for Summary { name, base, branches, .. } in self.summaries()? {
            let Some(base) = base else { continue };
            let owned = |branch| TaskBranch { task: name.clone(), branch, base: base.clone() };
            owners.extend(branches.into_iter().map(owned));
        }
        Ok(owners)
    }

    /// Every ordinary commit asks this, so while no task's ref has moved, none is read.
    pub fn owner_of_branch(&self, branch: &str) -> Result<Option<TaskName>> {
        // Taken before the refs are read, so that a change in between shows next time.
        let (stamp, table) = (self.refs_stamp(), self.store.cache().read(OWNERS));
        let is_mended = |(_, name): Owned| self.store.load(&name).is_ok();
        let is_current =
            stamp.is_some() && stamp == table.stamp && !table.rows_with("[null,").any(is_mended);
        let rows: Vec<Owned> = if is_current {
            table.rows_with(&serde_json::to_string(branch)?).collect()
        } else {
            self.summaries()?.into_iter().flat_map(Summary::owned).collect()
        };
        if !is_current && stamp.is_some() && !rows.is_empty() {
            self.store.cache().write(OWNERS, stamp.as_ref(), &rows);
        }
        Ok(rows.into_iter().find(|(own, _)| own.as_deref() == Some(branch)).map(|(_, name)| name))
    }

    /// The tasks that have this id, in whichever group. No other task's ref is read.
    pub fn tasks_with_id(&self, id: &str) -> Result<Vec<TaskName>> {
        let found = self.store.repo.references_matching(&format!("{TASKS}*/{id}"))?.into_iter();
        Ok(found.filter_map(|(reference, _)| Chain::at(&reference)?.into_task()).collect())
    }

    /// The readable tasks in which a single commit was ever waived.
    pub fn tips_waiving_commits(&self) -> Result<Vec<(TaskName, ObjectId)>> {
        let rows = self.summaries()?.into_iter();
        let waiving = rows.filter(|row| row.waives_commits);
        Ok(waiving.map(|row| (row.name, row.tip)).collect())
    }

    /// The task, base and head of each change that has had a verdict or a waiver.
    pub fn judged_changes(&self) -> Result<Vec<(TaskName, ObjectId, ObjectId)>> {
        let of_task = |Summary { name, judged, .. }| {
            judged.into_iter().map(move |(base, head)| (name.clone(), base, head))
        };
        Ok(self.summaries()?.into_iter().flat_map(of_task).collect())
    }

    fn summaries(&self) -> Result<Vec<Summary>> {
        let table = self.store.cache().read(SUMMARIES);
        let mut known: HashMap<_, _> =
            table.rows::<Summary>().map(|row| (row.name.clone(), row)).collect();
        let mut changed = false;
        let mut rows = Vec::new();
        for (name, tip) in self.store.tips()? {
            let holds = |row: &Summary| row.tip == tip && self.store.cache().holds(&row.trust);
            let old = known.remove(&name).filter(holds);
            let is_new = old.is_none();
            rows.push(old.filter(|row| row.base.is_some()).unwrap_or_else(|| {
                let row = self.summarise(name, tip);
                changed |= is_new || row.base.is_some();
                row
            }));
        }
        if changed || !known.is_empty() {
            self.store.cache().write(SUMMARIES, None, &rows);
        }
        Ok(rows)
    }

    fn summarise(&self, name: TaskName, tip: ObjectId) -> Summary {
        let Ok(task) = self.store.load_at(&name, &tip) else {
            let (trust, base, branches, judged, waives_commits) = Default::default();
            return Summary { name, tip, trust, base, branches, judged, waives_commits };
        };
        let judged = task.ledger.events().rev().filter_map(|event| match event.value {
            Event::Verdict(verdict) => Some((verdict.base.clone(), verdict.head.clone())),
            Event::Waived(Waiver { subject: Waived::Content { base, head, .. }, .. }) => {
                Some((base.clone(), head.clone()))
            }
            _ => None,
        });
        let mut waivers = events!(task.ledger, Event::Waived(waiver) => waiver);
        Summary {
            name,
            tip,
            trust: self.store.cache().trust(&task),
            base: Some(task.delivery().last_known_base().clone()),
            branches: task.branches().map(str::to_owned).collect(),
            judged: judged.unique().collect(),
            waives_commits: waivers.any(|waiver| matches!(waiver.subject, Waived::Commit { .. })),
        }
    }

    /// Differs once any task's ref has been written: git renames each new value into place,
    /// which changes the time of the folder or file that holds it. Unset while a write is so
    /// recent that a second one could get the same time.
    fn refs_stamp(&self) -> Option<Digest> {
        let (root, now) = (self.store.repo.common_dir(), Utc::now());
        let mut paths =
            ["packed-refs", "reftable/tables.list", TASKS].map(|it| root.join(it)).to_vec();
        for group in fs::read_dir(root.join(TASKS)).into_iter().flatten() {
            paths.push(group.ok()?.path());
        }
        let mut marks = Vec::new();
        for path in paths {
            let Some(file) = if_present(fs::metadata(&path)).ok()? else { continue };
            let nanos = u32::try_from(file.ctime_nsec()).ok()?;
            let tick = TimeDelta::milliseconds(if nanos == 0 { 2000 } else { 50 });
            if now - DateTime::from_timestamp(file.ctime(), nanos)? < tick {
                return None;
            }
            marks.push((file.ino(), file.size(), file.ctime(), nanos));
        }
        Some(Digest::of_value(&marks))
    }
}
