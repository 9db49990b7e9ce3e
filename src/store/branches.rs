//! Which branch belongs to which task, and what else has to be asked of all tasks at once.

use std::collections::HashMap;
use std::fs;
use std::io::ErrorKind;
use std::os::unix::fs::MetadataExt;

use chrono::{DateTime, TimeDelta, Utc};
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::cache::{Table, Trust};
use super::{Store, TASKS};
use crate::domain::error::Result;
use crate::domain::gate::TaskBranch;
use crate::domain::id::{Digest, ObjectId, TaskName};
use crate::domain::ledger::events;
use crate::domain::record::{Event, Waived, Waiver};

const TABLE: &str = "tasks";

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

impl Store {
    /// Every task branch and stage branch. An unreadable task has none.
    pub fn branch_owners(&self) -> Result<Vec<TaskBranch>> {
        let mut owners = Vec::new();
        for Summary { name, base, branches, .. } in self.summaries(&self.cached(TABLE))? {
            let Some(base) = base else { continue };
            let owned = |branch| TaskBranch { task: name.clone(), branch, base: base.clone() };
            owners.extend(branches.into_iter().map(owned));
        }
        Ok(owners)
    }

    /// Every ordinary commit asks this, so while no task's ref has moved, none is read.
    pub fn owner_of_branch(&self, branch: &str) -> Result<Option<TaskName>> {
        let table = self.cached(TABLE);
        let is_mended = |row: Summary| self.load_at(&row.name, &row.tip).is_ok();
        let is_current = table.stamp.is_some()
            && table.stamp == self.refs_stamp()
            && !table.rows_with(r#""base":null"#).any(is_mended);
        let candidates = if is_current {
            table.rows_with(&serde_json::to_string(branch)?).collect()
        } else {
            self.summaries(&table)?
        };
        let owns = |row: &Summary| row.branches.iter().any(|own| own == branch);
        Ok(candidates.into_iter().find(owns).map(|row| row.name))
    }

    /// The readable tasks in which a single commit was ever waived.
    pub fn tips_waiving_commits(&self) -> Result<Vec<(TaskName, ObjectId)>> {
        let rows = self.summaries(&self.cached(TABLE))?.into_iter();
        let waiving = rows.filter(|row| row.waives_commits);
        Ok(waiving.map(|row| (row.name, row.tip)).collect())
    }

    /// The task, base and head of each change that has had a verdict or a waiver.
    pub fn judged_changes(&self) -> Result<Vec<(TaskName, ObjectId, ObjectId)>> {
        let of_task = |Summary { name, judged, .. }| {
            judged.into_iter().map(move |(base, head)| (name.clone(), base, head))
        };
        Ok(self.summaries(&self.cached(TABLE))?.into_iter().flat_map(of_task).collect())
    }

    fn summaries(&self, table: &Table) -> Result<Vec<Summary>> {
        // Taken before the refs are read, so that a change in between shows next time.
        let stamp = self.refs_stamp();
        let mut known: HashMap<_, _> =
            table.rows::<Summary>().map(|row| (row.name.clone(), row)).collect();
        let mut changed = stamp != table.stamp;
        let mut rows = Vec::new();
        for (name, tip) in self.tips()? {
            rows.push(
                match known.remove(&name).filter(|row| row.tip == tip && self.holds(&row.trust)) {
                    Some(row) if row.base.is_some() => row,
                    old => {
                        let row = self.summarise(name, tip);
                        changed |= old.is_none() || row.base.is_some();
                        row
                    }
                },
            );
        }
        // A repository that has never had a task gets no file.
        if (changed && !rows.is_empty()) || !known.is_empty() {
            self.cache(TABLE, stamp.as_ref(), &rows);
        }
        Ok(rows)
    }

    fn summarise(&self, name: TaskName, tip: ObjectId) -> Summary {
        let Ok(task) = self.load_at(&name, &tip) else {
            let (trust, branches, judged) = Default::default();
            return Summary {
                name,
                tip,
                trust,
                base: None,
                branches,
                judged,
                waives_commits: false,
            };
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
            trust: self.trust(&task),
            base: Some(task.base().clone()),
            branches: task.branches().map(str::to_owned).collect(),
            judged: judged.unique().collect(),
            waives_commits: waivers.any(|waiver| matches!(waiver.subject, Waived::Commit { .. })),
        }
    }

    /// Differs once any task's ref has been written: git renames each new value into place,
    /// which changes the time of the folder or file that holds it. Unset while a write is so
    /// recent that a second one could get the same time.
    fn refs_stamp(&self) -> Option<Digest> {
        let (root, now) = (self.repo.common_dir(), Utc::now());
        let mut paths =
            ["packed-refs", "reftable/tables.list", TASKS].map(|it| root.join(it)).to_vec();
        for group in fs::read_dir(root.join(TASKS)).into_iter().flatten() {
            paths.push(group.ok()?.path());
        }
        let mut marks = Vec::new();
        for path in paths {
            let file = match fs::metadata(&path) {
                Err(error) if error.kind() == ErrorKind::NotFound => continue,
                file => file.ok()?,
            };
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
