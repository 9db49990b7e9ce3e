//! How a pull request stands on its host, and what a handed-off task needs in view of that.

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::{Next, State};
use crate::hint::{Flag, Verb};
use crate::model::phase::Phase;
use crate::model::record::rework::Source;
use crate::model::task::Task;
use crate::model::text::{count, listing, one_line};

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Hosted {
    pub url: String,
    pub state: HostedState,
    /// The commit that the checks are of.
    pub head: String,
    pub conflicts: bool,
    pub changes_requested: bool,
    pub open_threads: usize,
    pub checks: Vec<HostedCheck>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum HostedState {
    #[default]
    Open,
    Merged,
    Closed,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct HostedCheck {
    pub name: String,
    pub result: CheckOutcome,
    pub url: String,
    /// What the host shows beside it.
    #[serde(skip)]
    pub summary: String,
    /// Where the host's interface has its log, if it does.
    #[serde(skip)]
    pub log: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum CheckOutcome {
    Passed,
    Failed,
    Pending,
}

impl HostedCheck {
    /// Some CI services give every run the same address, so the pushed commit tells them apart.
    pub fn source(&self, task: &Task) -> Source {
        let pushed = task.delivery().last_handoff(None).map(|last| last.value.head.short());
        let run = one_line(&format!("{} {}", pushed.unwrap_or_default(), self.url));
        Source::Check { name: one_line(&self.name), run }
    }
}

impl Hosted {
    pub fn checks_that(&self, result: CheckOutcome) -> Vec<&HostedCheck> {
        self.checks.iter().filter(|check| check.result == result).collect()
    }

    /// Whether it asks for something that the executor has not seen.
    pub fn is_fixable(&self, task: &Task) -> bool {
        let is_new = |check: &&HostedCheck| !task.reworks().has_taken_in(&check.source(task));
        let has_failed = self.checks_that(CheckOutcome::Failed).iter().any(is_new);
        self.state == HostedState::Open
            && (self.changes_requested || self.open_threads > 0 || has_failed)
    }

    pub fn next(&self, task: &Task) -> Next {
        let stop =
            |state, reason: String, hints| Next::stop(state, Phase::ReleaseHandoff, reason, hints);
        let (url, target) = (&self.url, task.target().unwrap_or("its target"));
        let failed = self.checks_that(CheckOutcome::Failed);
        let names = listing(failed.iter().map(|check| &check.name));
        let fixable = [
            (!failed.is_empty())
                .then(|| format!("{} failed: {names}", count(failed.len(), "check"))),
            self.changes_requested.then(|| "a reviewer asks for changes".to_owned()),
            (self.open_threads > 0).then(|| count(self.open_threads, "open review thread")),
        ];
        let mut troubles = fixable.into_iter().flatten().collect_vec();
        let mut hints = match failed.first() {
            _ if self.is_fixable(task) => {
                vec![task.to(Verb::Fix).flag(Flag::FromPr)]
            }
            // The executor has seen this failure, and changed nothing.
            Some(check) => vec![
                task.to(Verb::Fix).arg("<what to change>"),
                format!("or have the check run again: {}", one_line(&check.url)).into(),
            ],
            None => Vec::new(),
        };
        if self.conflicts {
            troubles.insert(0, format!("it conflicts with {target}"));
            let later = hints.into_iter().next().map(|fix| fix.lead("then"));
            hints = [task.to(Verb::Update)].into_iter().chain(later).collect();
        }
        match self.state {
            HostedState::Merged => {
                let hints = vec![task.to(Verb::Clean)];
                stop(State::Merged, format!("its pull request is merged: {url}"), hints)
            }
            HostedState::Closed => {
                let again = task.to(Verb::Handoff).lead("or open another");
                let reason = format!("its pull request was closed without a merge: {url}");
                stop(State::NeedsWork, reason, vec![task.to(Verb::Close), again])
            }
            HostedState::Open if troubles.is_empty() => {
                let pending = self.checks_that(CheckOutcome::Pending).len();
                let checks = match (self.checks.len(), pending) {
                    (0, _) => "no check has reported".to_owned(),
                    (all, 0) => format!("{} passed", count(all, "check")),
                    (all, _) => format!("{pending} of {} not finished", count(all, "check")),
                };
                let wait = task.to(Verb::Wait).flag_if(Flag::Merged, pending == 0);
                stop(
                    State::HandedOff,
                    format!("it waits to be merged: {url}\n{checks}"),
                    vec![wait],
                )
            }
            HostedState::Open => {
                let reason = format!("its pull request needs you: {url}\n{}", troubles.join("\n"));
                stop(State::NeedsWork, reason, hints)
            }
        }
    }
}
