//! A task's runs, and what they used.

use std::collections::HashMap;

use super::Task;
use crate::model::id::StageNumber;
use crate::model::phase::Phase;
use crate::model::record::ledger::{At, events};
use crate::model::record::manifest::{Call, Usage};
use crate::model::record::{Conclusion, Event, RunEnd, RunStart};
use crate::model::roster::worker::Role;
use crate::model::verdict::attempt::{Assessment, Attempt};

#[derive(Debug, Clone, Copy)]
pub struct RecordedRun<'a> {
    pub start: At<'a, RunStart>,
    /// Unset while it runs, or if its process died.
    pub end: Option<At<'a, RunEnd>>,
}

impl RecordedRun<'_> {
    /// Whether it went on until it had a result, good or bad.
    pub fn concluded(&self) -> bool {
        self.end.is_some_and(|end| !matches!(end.conclusion, Conclusion::Stopped { .. }))
    }
}

part! {
    /// The runs of a task, and what they used.
    Task::runs() -> Runs { task }
}

impl<'a> Runs<'a> {
    pub fn all(self) -> Vec<RecordedRun<'a>> {
        let ends: HashMap<_, _> = self.ends().map(|end| (&end.value.start, end)).collect();
        let run = |start: At<'a, _>| RecordedRun { start, end: ends.get(&start.entry.id).copied() };
        self.starts().map(run).collect()
    }

    pub fn ends(self) -> impl DoubleEndedIterator<Item = At<'a, RunEnd>> {
        events!(self.task.ledger, Event::RunFinished(end) => &**end)
    }

    pub fn attempts(self) -> impl Iterator<Item = &'a Attempt> {
        self.ends().filter_map(|end| end.value.attempt())
    }

    fn starts(self) -> impl DoubleEndedIterator<Item = At<'a, RunStart>> {
        events!(self.task.ledger, Event::RunStarted(start) => start)
    }

    pub fn last(self, phase: Phase, stage: Option<StageNumber>) -> Option<RecordedRun<'a>> {
        let start = self.starts().rfind(|start| start.phase == phase && start.stage == stage)?;
        let later = self.ends().rev().take_while(|end| end.position > start.position);
        Some(RecordedRun { start, end: later.into_iter().find(|end| end.start == start.entry.id) })
    }

    /// The newest run of `phase` that has a report.
    pub fn last_report(self, phase: Phase) -> Option<At<'a, RunEnd>> {
        self.ends().rfind(|end| end.manifest.phase == phase && end.report.is_some())
    }

    pub fn next_number(self) -> usize {
        1 + self.starts().map(|start| start.number).max().unwrap_or(0)
    }

    /// What each attempt and verdict made of its change, oldest first.
    pub fn assessments(self) -> impl DoubleEndedIterator<Item = At<'a, Assessment>> {
        self.task.ledger.events().filter_map(|event| match event.value {
            Event::Verdict(verdict) => Some(event.with(&verdict.assessment)),
            Event::RunFinished(end) => Some(event.with(&end.attempt()?.assessment)),
            _ => None,
        })
    }

    pub fn calls(self) -> impl Iterator<Item = &'a Call> {
        self.ends().flat_map(|end| &end.value.manifest.workers)
    }

    /// Whether an agent has written any of the task's code.
    pub fn has_used_executor(self) -> bool {
        self.calls().any(|call| call.role == Role::Executor)
    }

    /// How many attempts at a stage have come to a result.
    pub fn attempts_at(self, stage: StageNumber) -> usize {
        self.attempts().filter(|attempt| attempt.stage == stage).count()
    }

    pub fn usage(self) -> Usage {
        Usage::of(self.calls())
    }
}
