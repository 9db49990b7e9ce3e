//! Which commits may be uploaded without a person's yes.
//!
//! An upload takes a commit's whole history with it, so each commit that it would add is judged.
//! Only the tool's accepted work goes unasked, unless a hook or a person who resolved a conflict
//! has added a likely secret to it. All else is private until it is on a remote branch.

use std::collections::{BTreeMap, BTreeSet};
use std::slice::from_ref;

use itertools::Itertools;
use parking_lot::Mutex;
use serde::Serialize;

use crate::error::Result;
use crate::model::gate::{Commit, History, task_trailers};
use crate::model::id::refs::tracking_prefix;
use crate::model::id::{ObjectId, TaskName};
use crate::model::record::Conclusion;
use crate::model::task::Task;
use crate::model::text::{excerpt, secret};
use crate::model::verdict::attempt::Attempt;
use crate::sys::git::Repo;
use crate::workspace::Workspace;

/// The private commits that a person has allowed to go.
#[derive(Debug, Clone, Default)]
pub enum Disclosure {
    #[default]
    None,
    /// Those that they were shown.
    To(BTreeSet<ObjectId>),
    /// Whichever the tasks build on.
    All,
}

/// A private commit that a task builds on, so that no other clone can go on without it.
#[derive(Debug, Clone, Serialize)]
pub struct Private {
    pub commit: ObjectId,
    pub subject: String,
    /// Whether it is an agent's attempt that was not accepted.
    pub rejected: bool,
    /// Whether it would go unasked but for a likely secret. If neither holds, it is a person's.
    pub secret: bool,
}

/// Decides which of a task's commits may be uploaded to one remote.
pub(super) struct Privacy<'a> {
    workspace: &'a Workspace,
    repo: &'a Repo,
    /// The tips of the remote branches, and the commits that this remote keeps.
    public: Vec<ObjectId>,
    /// Of this task and of those that it is stacked on.
    tasks: Vec<Task>,
    accepted: Vec<Commit>,
    allowed: BTreeSet<ObjectId>,
    /// Of each commit that has been judged, whether it is private.
    judged: Mutex<BTreeMap<ObjectId, bool>>,
    pub held_back: Vec<Private>,
}

impl<'a> Privacy<'a> {
    /// `public` has the commits that the remote is known to hold.
    pub fn of(
        workspace: &'a Workspace,
        name: &TaskName,
        mut public: Vec<ObjectId>,
        consent: &Disclosure,
    ) -> Result<Self> {
        let Workspace { repo, store, .. } = workspace;
        for remote in repo.remotes().names()? {
            let branches = repo.branches_under(&tracking_prefix(&remote))?;
            public.extend(branches.into_iter().map(|(_, tip)| tip));
        }
        public.retain(|commit| repo.has_commit(commit));
        let mut tasks = vec![store.load(name)?];
        while let Some(parent) = tasks.last().and_then(|task| task.origin().parent.clone())
            && tasks.iter().all(|task| task.name != parent)
            && let Ok(parent) = store.load(&parent)
        {
            tasks.push(parent);
        }
        let finished = tasks.iter().flat_map(Task::stages).filter_map(|stage| stage.done);
        let accepted = finished
            .filter(|done| is_agents(&tasks, &done.head))
            .filter_map(|done| repo.commit(&done.head).ok())
            .collect();
        let (allowed, judged, held_back) = Default::default();
        let mut privacy =
            Self { workspace, repo, public, tasks, accepted, allowed, judged, held_back };
        for private in privacy.in_use()? {
            match consent {
                Disclosure::To(shown) if !shown.contains(&private.commit) => {
                    privacy.held_back.push(private);
                }
                Disclosure::None => privacy.held_back.push(private),
                Disclosure::To(_) | Disclosure::All => drop(privacy.allowed.insert(private.commit)),
            }
        }
        Ok(privacy)
    }

    pub fn may_send(&self, commit: &ObjectId) -> Result<bool> {
        let private = self.private_under(from_ref(commit))?;
        Ok(private.iter().all(|private| self.allowed.contains(&private.id)))
    }

    /// An attempt that another has replaced is in no use, so not even a yes sends it.
    fn in_use(&self) -> Result<Vec<Private>> {
        let task = &self.tasks[0];
        if task.is_closed() {
            return Ok(Vec::new());
        }
        let stages = task.stages();
        let attempts = stages.iter().filter_map(|stage| Some(&stage.last_attempt?.value.head));
        let tips = task.progress().foundations().into_iter().chain(attempts);
        let tips = tips.filter(|tip| self.repo.has_commit(tip)).cloned().collect_vec();
        let described = |commit: Commit| {
            let (secret, subject) = (self.is_tools_work(&commit)?, commit.message.lines().next());
            Ok(Private {
                subject: excerpt(&secret::mask(subject.unwrap_or_default()), 72),
                rejected: !secret && is_agents(&self.tasks, &commit.id),
                secret,
                commit: commit.id,
            })
        };
        self.private_under(&tips)?.into_iter().rev().map(described).collect()
    }

    fn private_under(&self, tips: &[ObjectId]) -> Result<Vec<Commit>> {
        let (mut private, mut judged) = (Vec::new(), self.judged.lock());
        for commit in self.repo.range(tips, &self.public)? {
            if !judged.contains_key(&commit.id) {
                let is_private = !self.is_tools_work(&commit)?
                    || !self.workspace.secrets_in(&self.tasks, &commit)?.is_empty();
                judged.insert(commit.id.clone(), is_private);
            }
            private.extend(judged[&commit.id].then_some(commit));
        }
        Ok(private)
    }

    /// An accepted commit, the copy that a rebase made of one, or a merge that only joins work.
    fn is_tools_work(&self, commit: &Commit) -> Result<bool> {
        if self.accepted.iter().any(|accepted| accepted.id == commit.id) {
            return Ok(true);
        }
        if commit.parents.len() > 1 {
            let owners = task_trailers(&commit.message);
            return Ok(self.tasks.iter().any(|task| owners.contains(&task.name))
                || self.repo.trees().automatic_merge(&commit.parents)?.as_ref()
                    == Some(&commit.tree));
        }
        for original in self.accepted.iter().filter(|it| it.message == commit.message) {
            if let ([from], [onto]) = (&original.parents[..], &commit.parents[..])
                && self.repo.trees().clean_merge(from, onto, &original.id)?.as_ref()
                    == Some(&commit.tree)
            {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

/// Whether the tool made `commit` from an executor's edits.
fn is_agents(tasks: &[Task], commit: &ObjectId) -> bool {
    let made = |attempt: &Attempt| attempt.own_commit && attempt.head == *commit;
    let mut ends = tasks.iter().flat_map(|task| task.runs().ends());
    ends.any(|end| matches!(&end.conclusion, Conclusion::Attempted(attempt) if made(attempt)))
}

impl std::fmt::Display for Private {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let whose = match self {
            Self { secret: true, .. } => "it seems to add a secret",
            Self { rejected: true, .. } => "an attempt that was not accepted",
            _ => "made by hand",
        };
        write!(formatter, "{} {} ({whose})", self.commit.short(), self.subject)
    }
}
