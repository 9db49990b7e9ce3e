//! Where one task stands: what `status`, `list` and the other summaries show, and their JSON.

use chrono::{DateTime, Utc};
use itertools::Itertools;
use serde::{Deserialize, Serialize};
use strum::Display;

use super::hosted::Hosted;
use super::outline::Outline;
use super::{Facts, StageState, State, next, stage_states};
use crate::error::{Error, Explain};
use crate::hint::{Hint, Verb};
use crate::model::brief::{Category, Priority, Requirement};
use crate::model::finding::citation::Citation;
use crate::model::id::{Digest, ObjectId, StageNumber, TaskName};
use crate::model::phase::{Phase, Route};
use crate::model::question::Blocks;
use crate::model::record::ledger::At;
use crate::model::record::manifest::Usage;
use crate::model::record::{Awaited, Channel, Waiver};
use crate::model::task::{Asked, Proposed, QuestionState, StageProgress, Task};
use crate::model::text::one_line;
use crate::model::verdict::Outcome;
use crate::model::verdict::experiment::{Basis, Hunk};

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Overview {
    pub key: String,
    pub name: TaskName,
    /// The folder of its clone, when several are listed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub clone: Option<String>,
    pub title: String,
    pub category: Option<Category>,
    pub priority: Priority,
    pub route: Option<Route>,
    pub phase: Option<Phase>,
    pub state: State,
    /// The first of `hints`.
    pub next: String,
    pub reason: String,
    pub hints: Vec<String>,
    /// The source of `next` and `hints`. It is emptied when they are written out.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub ways_on: Vec<Hint>,
    pub branch: Option<String>,
    pub target: Option<String>,
    /// Set if the task only reviews this work.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reviewed: Option<String>,
    pub head: Option<ObjectId>,
    /// Commits, against the target branch.
    pub ahead: Option<usize>,
    pub behind: Option<usize>,
    pub gate: Gate,
    pub worktree: Option<String>,
    /// Unset if git could not say.
    pub dirty: Option<bool>,
    /// The task's own and its stages', also of stages that the plan no longer has.
    pub worktrees: Vec<ListedWorktree>,
    pub requirements: Vec<RequirementOverview>,
    /// Hunks of the verified change that can be undone with no check failing.
    pub untested_hunks: Vec<Hunk>,
    /// Those that there was no time to undo.
    pub untried_hunks: Vec<Hunk>,
    pub plan: Option<PlanOverview>,
    pub stages: Vec<StageOverview>,
    /// On the task branch's present content.
    pub verdict: Option<Outcome>,
    pub notices: Vec<String>,
    pub questions: Vec<QuestionOverview>,
    pub directions: Vec<ListedDirection>,
    pub waivers: Vec<WaiverOverview>,
    pub follow_ups: Vec<ListedFollowUp>,
    pub usage: Usage,
    pub parent: Option<TaskName>,
    /// The tasks that must be finished before it runs.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub after: Vec<Awaited>,
    pub pull_request: Option<String>,
    /// How that stands on its host, if the command has asked.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub hosted: Option<Hosted>,
    pub created: Option<DateTime<Utc>>,
    pub updated: Option<DateTime<Utc>>,
    /// Unset for an unreadable task.
    #[serde(skip)]
    pub outline: Option<Outline>,
}

/// Whether the task branch's present content may be pushed.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Gate {
    Closed,
    Open,
    Waived,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct ListedWorktree {
    pub stage: Option<StageNumber>,
    pub path: String,
    /// What is checked out there; unset when `HEAD` is detached.
    pub branch: Option<String>,
    /// False once its folder was deleted by hand.
    pub present: bool,
    pub dirty: Option<bool>,
    /// Commits, against the task branch.
    pub ahead: Option<usize>,
    pub behind: Option<usize>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct PlanOverview {
    /// What `approve --digest` takes. Unset while the project file cannot be read.
    pub digest: Option<Digest>,
    pub approved: bool,
    /// The current approval's digest. It differs from `digest` once the commands have changed.
    pub approved_digest: Option<Digest>,
    /// Whether the project file's commands differ from the approved ones.
    pub commands_changed: Option<bool>,
    pub summary: String,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct StageOverview {
    pub number: StageNumber,
    pub title: String,
    pub state: StageState,
    pub depends_on: Vec<StageNumber>,
    pub branch: Option<String>,
    pub worktree: Option<String>,
    pub dirty: Option<bool>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct QuestionOverview {
    pub id: String,
    pub kind: String,
    pub blocks: Blocks,
    pub state: QuestionState,
    pub text: String,
    /// The lines that it is about.
    pub evidence: Vec<Citation>,
    pub recommended: String,
    pub reason: String,
    pub alternatives: Vec<String>,
    pub answer: Option<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct RequirementOverview {
    pub id: String,
    pub text: String,
    /// How the verdict knows that it is met.
    pub basis: Option<Basis>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct ListedDirection {
    pub rank: usize,
    pub title: String,
    pub selected: bool,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct ListedFollowUp {
    /// What `new --from-follow-up` takes.
    pub id: String,
    pub title: String,
    pub priority: Priority,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct WaiverOverview {
    pub subject: String,
    pub reason: String,
    pub by: String,
    pub at: DateTime<Utc>,
    pub channel: Channel,
}

impl Overview {
    /// Fills in every field that needs no access to worktrees or git history.
    pub fn of(task: &Task, facts: &Facts) -> Self {
        let next = next(task, facts);
        let (verdict, handoff) = (facts.verdict(task), task.delivery().last_handoff(None));
        let notices = verdict.iter().flat_map(|verdict| &verdict.value.assessment.notices);
        let gate = match verdict {
            _ if facts.waiver(task).is_some() => Gate::Waived,
            Some(verdict) if verdict.accepts() && task.approval().is_some() => Gate::Open,
            _ => Gate::Closed,
        };
        let with_basis = |Requirement { id, text }| {
            let evidence =
                verdict.and_then(|it| it.value.requirements.iter().find(|it| it.id == id));
            RequirementOverview { basis: evidence.and_then(|it| it.basis), id, text }
        };
        let listed = |Proposed { id, title, priority, .. }| ListedFollowUp { id, title, priority };
        Self {
            title: task.title().to_owned(),
            category: Some(task.category()),
            priority: task.priority(),
            route: task.reviewed().is_none().then(|| task.route()),
            phase: Some(next.phase),
            branch: task
                .reviewed()
                .map_or(Some(task.branch()), |it| it.branch())
                .map(str::to_owned),
            reviewed: task.reviewed().map(ToString::to_string),
            target: task.target().map(str::to_owned),
            gate,
            requirements: task.requirements().into_iter().map(with_basis).collect(),
            untested_hunks: verdict.map_or(&[][..], |it| it.value.assessment.untested()).to_vec(),
            untried_hunks: verdict.map_or(&[][..], |it| it.value.assessment.untried()).to_vec(),
            plan: plan(task, facts),
            stages: stages(task, facts),
            verdict: verdict.map(|verdict| verdict.result),
            notices: notices.cloned().chain(task.approvals().notices()).collect(),
            questions: questions(task),
            directions: directions(task),
            waivers: waivers(task),
            follow_ups: task.follow_ups().into_iter().map(listed).collect(),
            usage: task.runs().usage(),
            parent: task.origin().parent.clone(),
            after: task.awaited().to_vec(),
            pull_request: handoff.and_then(|last| last.pull_request.clone()),
            created: Some(task.origin().entry.record.at),
            updated: task.ledger.entries().iter().map(|entry| entry.record.at).max(),
            outline: Some(Outline::of(task)),
            ..Self::bare(task.key(), &task.name, next.state, next.reason, next.hints)
        }
    }

    pub fn unreadable(name: &TaskName, project: &str, error: Error) -> Self {
        let hints = error.hints().into_iter().chain([Verb::Fsck.bare()]).unique().collect();
        let mut overview =
            Self::bare(name.key(project), name, State::Unreadable, error.message(), hints);
        overview.usage.cost_usd = None;
        overview
    }

    fn bare(
        key: String,
        name: &TaskName,
        state: State,
        reason: String,
        ways_on: Vec<Hint>,
    ) -> Self {
        Self {
            key,
            name: name.clone(),
            title: String::new(),
            category: None,
            priority: Priority::Normal,
            route: None,
            phase: None,
            state,
            next: String::new(),
            reason,
            hints: Vec::new(),
            ways_on,
            branch: None,
            target: None,
            reviewed: None,
            head: None,
            ahead: None,
            behind: None,
            gate: Gate::Closed,
            worktree: None,
            dirty: Some(false),
            worktrees: Vec::new(),
            requirements: Vec::new(),
            untested_hunks: Vec::new(),
            untried_hunks: Vec::new(),
            plan: None,
            stages: Vec::new(),
            verdict: None,
            notices: Vec::new(),
            questions: Vec::new(),
            directions: Vec::new(),
            waivers: Vec::new(),
            follow_ups: Vec::new(),
            usage: Usage::default(),
            parent: None,
            after: Vec::new(),
            clone: None,
            pull_request: None,
            hosted: None,
            created: None,
            updated: None,
            outline: None,
        }
    }

    /// Takes back all that rests on the project file, which cannot be read.
    pub fn without_project(&mut self, fault: &Error) {
        if let Some(plan) = &mut self.plan {
            (plan.digest, plan.commands_changed) = (None, None);
        }
        if self.state.is_over() || matches!(self.state, State::Running | State::Unreadable) {
            return;
        }
        // Whether a plan can be approved depends on the project's checks.
        if self.phase == Some(Phase::Planning)
            && matches!(self.state, State::NeedsApproval | State::Blocked)
        {
            self.state = State::Blocked;
            self.reason = fault.message();
        }
        self.ways_on = [vec![Verb::Doctor.bare()], fault.hints()].concat();
    }

    pub fn take_in(&mut self, task: &Task, hosted: Hosted) {
        let next = hosted.next(task);
        (self.state, self.reason, self.ways_on) = (next.state, next.reason, next.hints);
        self.hosted = Some(hosted);
    }

    pub fn add_place(&mut self, place: ListedWorktree) {
        let found = (place.present.then(|| place.path.clone()), place.dirty);
        match self.stages.iter_mut().find(|stage| Some(stage.number) == place.stage) {
            Some(stage) => (stage.worktree, stage.dirty) = found,
            None if place.stage.is_none() => (self.worktree, self.dirty) = found,
            None => {}
        }
        self.worktrees.push(place);
    }

    pub fn open_questions(&self) -> impl Iterator<Item = &QuestionOverview> {
        self.questions.iter().filter(|question| question.state == QuestionState::Open)
    }

    /// A merge that only the host knows of leaves worktrees and branches to be cleaned up.
    pub fn needs_a_step(&self) -> bool {
        self.state.waits_for_person() || (self.state == State::Merged && self.hosted.is_some())
    }

    /// A question that blocks nothing waits for a person too.
    pub fn waits_for_person(&self) -> bool {
        self.needs_a_step() || (!self.state.is_over() && self.open_questions().next().is_some())
    }

    /// Sorts by priority, and then what is nearest to landing first, since that should not have to wait.
    pub fn precedence(&self) -> impl Ord + use<> {
        (self.priority, std::cmp::Reverse(self.phase), self.created)
    }

    /// Its title on one line, after a priority that is not the usual one.
    pub fn marked_title(&self) -> String {
        match self.priority {
            Priority::Normal => one_line(&self.title),
            other => format!("[{other}] {}", one_line(&self.title)),
        }
    }

    /// Its name, or among the tasks of several clones its key.
    pub fn label(&self) -> String {
        if self.clone.is_some() { one_line(&self.key) } else { self.name.short().to_owned() }
    }

    /// `hint` as it can be pasted anywhere, if several clones are listed.
    pub fn addressed(&self, hint: Hint) -> Hint {
        self.clone.iter().fold(hint, |hint, folder| hint.in_repository(folder))
    }

    pub fn stages_done(&self) -> usize {
        self.stages.iter().filter(|stage| stage.state == StageState::Done).count()
    }
}

fn plan(task: &Task, facts: &Facts) -> Option<PlanOverview> {
    let approval = task.approval();
    Some(PlanOverview {
        summary: task.proposal()?.plan.summary.clone(),
        digest: task.terms(facts.commands.clone(), &[]).map(|terms| terms.digest),
        approved: approval.is_some(),
        approved_digest: approval.map(|it| it.terms.digest.clone()),
        commands_changed: Some(approval.is_some_and(|it| it.terms.commands != facts.commands)),
    })
}

fn stages(task: &Task, facts: &Facts) -> Vec<StageOverview> {
    let overview = |(progress, state): (StageProgress, _)| StageOverview {
        number: progress.number,
        title: progress.stage.title.clone(),
        state,
        depends_on: progress.stage.depends_on.clone(),
        branch: progress.branch().map(str::to_owned),
        worktree: None,
        dirty: Some(false),
    };
    stage_states(task, facts).into_iter().map(overview).collect()
}

fn questions(task: &Task) -> Vec<QuestionOverview> {
    let overview = |asked: Asked| QuestionOverview {
        id: asked.question.id.clone(),
        kind: asked.question.kind.to_string(),
        blocks: asked.question.blocks,
        state: asked.state,
        text: asked.question.text.clone(),
        evidence: asked.question.evidence.clone(),
        recommended: asked.question.recommended.clone(),
        reason: asked.question.reason.clone(),
        alternatives: asked.question.alternatives.clone(),
        answer: asked.answer_text().map(str::to_owned),
    };
    task.questions().into_iter().map(overview).collect()
}

fn directions(task: &Task) -> Vec<ListedDirection> {
    let selected = task.pipeline().chosen_rank();
    let titles = task.pipeline().ranking().map(|ranked| ranked.titles).unwrap_or_default();
    let direction =
        |(rank, title)| ListedDirection { rank, title, selected: selected == Some(rank) };
    (1..).zip(titles.iter().cloned()).map(direction).collect()
}

fn waivers(task: &Task) -> Vec<WaiverOverview> {
    let overview = |waiver: At<Waiver>| WaiverOverview {
        subject: waiver.subject.to_string(),
        reason: waiver.reason.clone(),
        by: waiver.entry.record.by.clone(),
        at: waiver.entry.record.at,
        channel: waiver.channel,
    };
    task.delivery().waivers().into_iter().map(overview).collect()
}
