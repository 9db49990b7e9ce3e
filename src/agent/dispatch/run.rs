//! A run: one attempt at a phase or a stage, from the record of its start to its manifest.

use std::fs::File;
use std::path::PathBuf;

use super::calls::CallLog;
use super::{Activity, Progress, Session};
use crate::error::{Explain, Result, refused};
use crate::input::file::Input;
use crate::model::id::{Digest, ObjectId, StageNumber};
use crate::model::phase::Phase;
use crate::model::question::Question;
use crate::model::record::manifest::{Call, Manifest, RunStatus};
use crate::model::record::{Conclusion, Event, RunEnd, RunStart};
use crate::model::report::Report;
use crate::model::task::Task;
use crate::model::text::secret;
use crate::model::verdict::attempt::Assessment;
use crate::store::Addition;
use crate::store::local::Local;
use crate::store::locks::Lock;
use crate::sys::process::CancellationToken;
use crate::worktree::Worktree;

pub struct Run<'a> {
    pub session: &'a Session<'a>,
    /// As it was when the run began.
    pub task: Task,
    pub phase: Phase,
    pub stage: Option<StageNumber>,
    /// The commit from which it starts.
    pub commit: ObjectId,
    pub directory: PathBuf,
    /// Unset while prompts are only rendered, and in a review.
    pub(super) worktree: Option<&'a Worktree>,
    pub(super) only_renders: bool,
    pub lock: Option<&'a File>,
    /// Ends its commands early.
    pub cancel: Option<CancellationToken>,
    pub(super) calls: CallLog<'a>,
}

/// What a run is for, and where it works. The caller holds the lock.
#[derive(Clone, Copy)]
pub struct Site<'a> {
    pub phase: Phase,
    pub stage: Option<StageNumber>,
    pub worktree: &'a Worktree,
    pub lock: &'a Lock,
}

/// What a run came to.
pub struct Finish {
    pub status: RunStatus,
    pub report: Report,
    pub conclusion: Conclusion,
    pub questions: Vec<Question>,
    /// Recorded in the same step, just before the run's end.
    pub events: Vec<Event>,
}

impl Finish {
    pub fn completed(report: Report, conclusion: Conclusion, questions: Vec<Question>) -> Self {
        Self { status: RunStatus::Completed, report, conclusion, questions, events: Vec::new() }
    }
}

/// Ends a run that only renders, at its first call.
#[derive(Debug, thiserror::Error)]
#[error("the call was only rendered")]
pub(super) struct Rendered;

impl<'a> Run<'a> {
    /// A run that starts no worker and records nothing: its first calls are shown instead.
    pub fn rendering(
        session: &'a Session,
        task: Task,
        phase: Phase,
        stage: Option<StageNumber>,
        commit: ObjectId,
    ) -> Result<Self> {
        let directory = session.workspace.worktrees_root()?.join(task.name.as_str());
        Ok(Self {
            session,
            task,
            phase,
            stage,
            commit,
            directory,
            worktree: None,
            only_renders: true,
            lock: None,
            cancel: Some(session.cancellation()),
            calls: CallLog::default(),
        })
    }

    pub fn begin(&self, who: &str, what: &str) -> Activity<'a> {
        self.session.begin(self.stage, who, what)
    }

    /// The calls with which `work` would begin. It is broken off there, since the rest hangs on
    /// their answers.
    pub fn first_calls<T>(
        self,
        work: impl FnOnce(&Self) -> Result<T>,
    ) -> Result<Vec<super::RenderedCall>> {
        match work(&self) {
            Err(error) if error.find::<Rendered>().is_none() => Err(error),
            _ => Ok(std::mem::take(&mut self.calls.rendered.lock())),
        }
    }

    /// Records the start, does the work, and records how it ended, also if that is an error.
    pub fn record(
        session: &'a Session,
        Site { phase, stage, worktree, lock }: Site<'a>,
        commit: ObjectId,
        work: impl FnOnce(&Self) -> Result<Finish>,
    ) -> Result<Task> {
        Self::record_in(session, (phase, stage), Some(worktree), lock, commit, work)
    }

    /// The same with no worktree: each worker gets a copy of the commit that it judges.
    pub fn record_apart(
        session: &'a Session,
        phase: Phase,
        lock: &'a Lock,
        commit: ObjectId,
        work: impl FnOnce(&Self) -> Result<Finish>,
    ) -> Result<Task> {
        Self::record_in(session, (phase, None), None, lock, commit, work)
    }

    fn record_in(
        session: &'a Session,
        (phase, stage): (Phase, Option<StageNumber>),
        worktree: Option<&'a Worktree>,
        lock: &'a Lock,
        commit: ObjectId,
        work: impl FnOnce(&Self) -> Result<Finish>,
    ) -> Result<Task> {
        let calls = CallLog::resume(&session.workspace.store.local, &session.task()?, stage)?;
        let task = session.workspace.store.update(&session.name, |task| {
            let number = task.runs().next_number();
            Ok(Event::RunStarted(RunStart { number, phase, stage, head: commit.clone() }))
        })?;
        let number = task.runs().next_number() - 1;
        session.tell(Progress::RunStarted { number, phase, stage });
        let run = Self::rendering(session, task, phase, stage, commit)?;
        let directory = worktree.map_or(run.directory.clone(), |it| it.path.clone());
        let run =
            Self { directory, worktree, only_renders: false, lock: Some(&lock.file), calls, ..run };
        let mut outcome = work(&run);
        let head = worktree.and_then(|it| it.head().ok()).unwrap_or(run.commit.clone());
        let branch = worktree.and_then(|it| it.branch().ok()?);
        let task = session.workspace.store.update(&session.name, |now| {
            if outcome.is_ok() && run.is_outdated_by(now) {
                outcome = Err(refused!("the task's brief or plan was changed while {phase} ran"));
            }
            run.ending(now, &outcome, run.manifest(number, &head, branch.as_deref()))
        })?;
        if let Some(end) = task.runs().ends().next_back() {
            let (status, summary) = (end.manifest.status, end.summary.clone());
            session.tell(Progress::RunFinished { number, phase, status, summary });
        }
        outcome.map(|_| task)
    }

    fn ending(&self, now: &Task, outcome: &Result<Finish>, manifest: Manifest) -> Result<Addition> {
        let start = self.task.ledger.heads().remove(0);
        let (report, summary, questions, took_in) = Default::default();
        let conclusion = Conclusion::Reported;
        let mut end = RunEnd { start, manifest, report, summary, conclusion, questions, took_in };
        let mut change = Addition::default();
        match outcome {
            Ok(finish) => {
                let report = serde_json::to_vec(&finish.report)?;
                (end.manifest.status, end.report) = (finish.status, Some(Digest::of(&report)));
                end.summary = finish.report.summary.clone();
                end.conclusion = finish.conclusion.clone();
                end.questions = now.number_questions(finish.questions.clone());
                // Once there is a plan, an earlier phase cannot take an answer into it.
                let is_in_time =
                    self.phase >= Phase::Planning || !now.pipeline().has_current_plan();
                if finish.status == RunStatus::Completed
                    && !self.phase.is_side_track()
                    && is_in_time
                {
                    let answers = self.task.questions().into_iter().filter_map(|it| it.answer);
                    end.took_in
                        .extend(answers.filter(|it| !it.reframe).map(|it| it.entry.id.clone()));
                }
                change = Addition { events: finish.events.clone(), files: vec![report] };
            }
            Err(error) => {
                let mask = |text: &str| secret::mask(text).into_owned();
                let hints = error.hints().into_iter().map(|hint| hint.map_text(mask)).collect();
                (end.summary, end.conclusion) =
                    (mask(&error.message()), Conclusion::Stopped { hints });
            }
        }
        change.events.push(Event::RunFinished(Box::new(end)));
        Ok(change)
    }

    /// The manifest of a run that stopped; one that finished has its own status put in.
    fn manifest(&self, number: usize, head: &ObjectId, branch: Option<&str>) -> Manifest {
        let task = &self.task;
        let inputs = [
            ("brief", Some(task.brief().source.clone())),
            ("plan", task.proposal().map(|proposal| proposal.entry.id.clone())),
            ("approval", task.approval().map(|approval| approval.terms.digest.clone())),
            ("options", task.pipeline().selection().map(|selection| selection.report.clone())),
        ];
        let inputs = inputs.into_iter().filter_map(|(name, id)| Some((name.to_owned(), id?)));
        let start = task.ledger.entries().last();
        Manifest {
            task: task.key(),
            phase: self.phase,
            stage: self.stage,
            number,
            status: if self.session.is_interrupted() {
                RunStatus::Interrupted
            } else {
                RunStatus::Failed
            },
            base: task.base().clone(),
            head: head.clone(),
            worktree: self.directory.to_string_lossy().into_owned(),
            branch: branch.unwrap_or(task.work_branch()).to_owned(),
            inputs: inputs.collect(),
            settings: task.setup(),
            workers: self.calls.all(),
            started: start.map_or_else(chrono::Utc::now, |start| start.record.at),
            finished: chrono::Utc::now(),
        }
    }

    /// Whether something that the run worked from has been replaced meanwhile.
    fn is_outdated_by(&self, now: &Task) -> bool {
        let added = now.ledger.added_since(&self.task.ledger).unwrap_or_default();
        added.iter().any(|entry| match entry.record.event {
            Event::BriefSet(_) | Event::PlanSet(_) => true,
            Event::RevisionRequested { .. } | Event::DirectionSelected(_) => {
                self.phase == Phase::Planning
            }
            _ => false,
        })
    }

    /// What earlier runs in this clone found out, since the last fresh start.
    pub fn assessments_here(&self) -> Result<Vec<&Assessment>> {
        let since = self.task.progress().last_fresh_start();
        let here = self.session.workspace.store.local.clone_id()?;
        let earlier = self.task.runs().assessments().filter(|it| it.position > since);
        Ok(earlier.filter(|it| it.entry.record.clone == here).map(|it| it.value).collect())
    }

    /// For commands of this run that `cancel` may end. It makes no calls.
    pub fn cancellable(&self, cancel: CancellationToken) -> Result<Self> {
        let Self { session, task, phase, stage, commit, lock, .. } = self;
        let run = Self::rendering(session, task.clone(), *phase, *stage, commit.clone())?;
        Ok(Self { lock: *lock, cancel: Some(cancel), ..run })
    }

    pub fn is_under_approval(&self) -> bool {
        matches!(self.phase, Phase::Implementation | Phase::FinalVerification)
    }

    pub fn calls_so_far(&self) -> Vec<Call> {
        self.calls.all()
    }

    pub fn brief_text(&self) -> Result<String> {
        let bytes =
            self.session.workspace.store.file(&self.task.name, &self.task.brief().source)?;
        Ok(Input::from_bytes(bytes, "the brief")?.text)
    }

    /// What workers and checks find in their environment.
    pub fn environment(&self) -> Vec<(String, String)> {
        let stage = self.stage.map(|stage| stage.to_string()).unwrap_or_default();
        [
            ("OKSTRA_TASK", self.task.key()),
            ("OKSTRA_PHASE", self.phase.to_string()),
            ("OKSTRA_STAGE", stage),
        ]
        .map(|(name, value)| (name.to_owned(), value))
        .into()
    }

    /// `text` itself, or if it is longer than `most` bytes, where a worker can read all of it.
    pub fn inline_or_attach(&self, text: String, most: usize) -> Result<String> {
        if text.len() <= most {
            return Ok(text);
        }
        let path = self.attach(&Digest::of(&text), &text)?;
        Ok(format!(
            "Too long to show here ({} lines). All of it is in the file {}",
            text.lines().count(),
            path.display()
        ))
    }

    /// Puts `text` in a file that workers can read, in place of what was there under this `name`.
    pub fn attach(&self, name: &Digest, text: &str) -> Result<PathBuf> {
        let path = self.attachments().join(format!("{}.txt", name.short()));
        if !self.only_renders {
            self.session.workspace.store.local.jot(&path, secret::mask_own(text).as_bytes())?;
        }
        Ok(path)
    }

    pub(super) fn attachments(&self) -> PathBuf {
        self.session.workspace.store.local.path(Local::of_task(&self.task.name).join("attachments"))
    }
}
