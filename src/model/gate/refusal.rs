//! Why the gate is closed, and the way on.

use std::fmt::{self, Display};

use itertools::Itertools;
use serde::Serialize;

use crate::error::{Explain, Result, refused};
use crate::hint::{Flag, Hint, Verb};
use crate::model::id::{ObjectId, TaskName};
use crate::model::text::{count, one_line};

const COMMITS_SHOWN: usize = 5;

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Refusal {
    #[serde(rename = "ref")]
    pub reference: String,
    /// Oldest first.
    pub commits: Vec<ObjectId>,
    pub task: Option<TaskName>,
    #[serde(flatten)]
    pub cause: Ground,
    /// The command that leads on.
    #[serde(skip)]
    pub next: Hint,
    #[serde(skip)]
    lead_in: &'static str,
    /// What to try if `next` cannot help, because the commit is an edited copy of verified work or
    /// because nobody has shared the records that the gate needs.
    #[serde(skip)]
    pub otherwise: Option<Hint>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[serde(tag = "cause", content = "detail", rename_all = "kebab-case")]
pub enum Ground {
    Worker,
    SavedWork,
    Unverified,
    /// A merge commit that differs from the automatic result.
    EditedMerge,
    /// A task's own branch would end at a tree that nobody verified.
    UnverifiedTip,
    /// The newest verdict on the content is blocked, or waits for a person.
    Rejected,
    /// Commits of no task, on a protected branch.
    Protected,
    UnknownTask,
    UnreadableTask(String),
    /// A shallow clone lacks commits that the answer depends on.
    ShallowHistory,
    /// The commits that a verdict names are not in this clone.
    MissingCommits,
    /// A merge needs files that this clone lacks.
    MissingObjects(String),
}

impl Refusal {
    pub fn new(
        reference: &str,
        task: Option<&TaskName>,
        commits: Vec<ObjectId>,
        cause: Ground,
    ) -> Self {
        const FETCH: &str = "fetch what is missing";
        let run = Verb::Run.on(task.map_or("", TaskName::as_str));
        let (waive, sync) = (waive_first(&commits), Verb::Sync.bare());
        let (lead_in, next) = match cause {
            Ground::Worker => ("leave the push to a person", Verb::Handoff.bare()),
            Ground::SavedWork => ("name the branches to push", "git push <remote> <branch>".into()),
            Ground::Unverified | Ground::UnverifiedTip => ("have the work verified", run),
            Ground::Rejected => ("see what stands against it", run),
            Ground::EditedMerge | Ground::Protected => ("if you have reviewed it, waive it", waive),
            Ground::UnknownTask | Ground::MissingCommits => ("fetch the team's records", sync),
            Ground::UnreadableTask(_) => ("check the records", Verb::Fsck.bare()),
            Ground::ShallowHistory => (FETCH, "git fetch --unshallow".into()),
            Ground::MissingObjects(_) => (FETCH, "git fetch --refetch --no-filter".into()),
        };
        let may_be_unshared = matches!(cause, Ground::UnknownTask | Ground::MissingCommits);
        Self {
            otherwise: may_be_unshared.then(|| waive_first(&commits)),
            reference: reference.to_owned(),
            commits,
            task: task.cloned(),
            cause,
            next,
            lead_in,
        }
    }

    pub(super) fn or_waive(self) -> Self {
        match self.cause {
            Ground::Unverified => Self { otherwise: Some(waive_first(&self.commits)), ..self },
            _ => self,
        }
    }

    fn other_way_on(&self) -> Option<Hint> {
        let lead_in = match self.cause {
            Ground::Unverified => "for a copy that differs from what was verified",
            _ => "if its author has not shared them, review the commit and waive it",
        };
        self.otherwise.clone().map(|waive| waive.lead(lead_in))
    }
}

fn waive_first(commits: &[ObjectId]) -> Hint {
    let first = commits.first().map_or("HEAD", ObjectId::short);
    Verb::Waive.bare().with(Flag::Commit, first).with(Flag::Reason, "<why>")
}

impl Display for Refusal {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let task = self.task.as_ref().map_or("", TaskName::as_str);
        let commits = count(self.commits.len(), "commit");
        let reason = match &self.cause {
            Ground::Worker => "a worker may not push".into(),
            Ground::SavedWork => "rescued work stays on this machine".into(),
            Ground::Unverified => format!("no verdict or waiver covers {commits} of task {task}"),
            Ground::EditedMerge => format!("work of task {task} was merged with unverified edits"),
            Ground::UnverifiedTip => format!("task {task}'s branch ends at an unverified tree"),
            Ground::Rejected => {
                format!("the newest verdict on this work of task {task} does not accept it")
            }
            Ground::Protected => format!("the branch is protected, and nothing covers {commits}"),
            Ground::UnknownTask => format!("there is no record here of task {task}"),
            Ground::UnreadableTask(why) => format!("task {task} cannot be read: {why}"),
            Ground::ShallowHistory => "this shallow clone lacks history that the gate needs".into(),
            Ground::MissingCommits => format!("the verified commits of task {task} are not here"),
            Ground::MissingObjects(why) => format!("this clone lacks files to compare: {why}"),
        };
        formatter.write_str(&one_line(&format!("{}: {reason}", self.reference)))?;
        if self.commits.is_empty() {
            return Ok(());
        }
        let shown = self.commits.iter().take(COMMITS_SHOWN).map(ObjectId::short).join(", ");
        let more = if self.commits.len() > COMMITS_SHOWN { ", …" } else { "" };
        write!(formatter, " ({shown}{more})")
    }
}

/// The gate's answer as an error that lists each refusal and each way on.
pub fn require_open(refusals: &[Refusal]) -> Result<()> {
    if refusals.is_empty() {
        return Ok(());
    }
    let error = refused!("the push gate is closed\n  {}", refusals.iter().join("\n  "));
    let hints = refusals.iter().map(|refusal| refusal.next.clone().lead(refusal.lead_in));
    let others = refusals.iter().filter_map(Refusal::other_way_on);
    Err(error.with_hints(hints.chain(others).unique()))
}
