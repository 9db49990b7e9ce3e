//! The error for a worker that gave no answer: the cause, and the commands to try next.

use itertools::Itertools;

use super::{Ask, Run, interrupted};
use crate::agent::provider::{Fault, FaultKind};
use crate::error::{Error, Explain, Silence, refused};
use crate::hint::{Flag, Hint};
use crate::model::roster::worker::{Role, Worker};
use crate::model::text::shell_word;

impl Run<'_> {
    /// The seat's last call ended in `fault`. It went to `stand_in`, if a fallback took it.
    pub(super) fn failure(&self, ask: &Ask, stand_in: Option<&Worker>, fault: Fault) -> Error {
        let Ask { seat, role, .. } = *ask;
        let who = stand_in.map(|worker| format!("{worker}, the fallback of ")).unwrap_or_default();
        let message = format!("{who}{} ({role}) failed: {}", seat.name, fault.message);
        let (error, halts) = match fault.kind {
            FaultKind::Interrupted => return interrupted(),
            FaultKind::Login | FaultKind::Quota | FaultKind::Model | FaultKind::Outdated => {
                (refused!(message), true)
            }
            FaultKind::Passing | FaultKind::Timeout | FaultKind::Other => {
                (Silence(message).into(), false)
            }
        };
        let fix = fault.fix.map(Hint::from).or_else(|| match fault.kind {
            FaultKind::Timeout => Some(self.more_time_hint()),
            FaultKind::Model => Some(self.other_model_hint(ask, stand_in.is_some())),
            _ => None,
        });
        let error = error.with_hints(fix).hint(self.other_roster_hint(ask));
        if halts {
            self.session.meter.halt(&error);
        }
        error
    }

    pub(super) fn other_roster_hint(&self, ask: &Ask) -> Hint {
        let run = self.task.run_again(self.phase);
        let named = self.workers_as_named();
        let others = named.iter().filter(|worker| worker.provider != ask.seat.worker.provider);
        let others = others.map(word).collect_vec();
        match (ask.role, others.first()) {
            (Role::Critic, _) => run.raw("--critic=false").lead("or go on without a critic"),
            (Role::Executor, other) => {
                let other = other.map_or("manual", String::as_str);
                run.flag(Flag::Executor).raw(other).lead("or name another executor")
            }
            (Role::Writer, other) => {
                let other = other.map_or("<provider>", String::as_str);
                run.flag(Flag::ReportWriterProvider).raw(other).lead("or name another writer")
            }
            (_, Some(_)) => {
                run.flag(Flag::Workers).raw(others.join(",")).lead("or go on with fewer")
            }
            (_, None) => run.flag(Flag::Workers).raw("<providers>").lead("or name another roster"),
        }
    }

    fn more_time_hint(&self) -> Hint {
        let longer = humantime::format_duration(self.session.timeout.saturating_mul(2)).to_string();
        let run = self.task.run_again(self.phase);
        run.with(Flag::Timeout, &longer).lead("allow more time")
    }

    /// For a rejected model that is not its provider's usual one.
    fn other_model_hint(&self, ask: &Ask, by_fallback: bool) -> Hint {
        let (run, rejected) = (self.task.run_again(self.phase), &ask.seat.worker);
        let other = Worker { model: Some("MODEL".to_owned()), ..rejected.clone() };
        let command = match ask.role {
            _ if by_fallback => {
                let key = format!("okstra.provider.{}.fallback", rejected.provider);
                Hint::shell(format!("git config {} PROVIDER:MODEL", shell_word(&key)))
            }
            Role::Writer => run.with(Flag::ReportWriterModel, "MODEL"),
            Role::Executor => run.with(Flag::Executor, other),
            _ => {
                let pairs = self.session.roster.workers.iter().zip(self.workers_as_named());
                let mut words =
                    pairs.map(|(it, named)| word(if it == rejected { &other } else { &named }));
                run.flag(Flag::Workers).raw(words.join(","))
            }
        };
        command.lead("name another model")
    }

    /// The roster as the person named it, so that a hint neither drops a model nor pins a default.
    fn workers_as_named(&self) -> Vec<Worker> {
        let usual = || self.session.workspace.settings.workers.clone();
        self.task.setup().workers.or_else(usual).unwrap_or_else(|| {
            let found = self.session.roster.workers.iter();
            found.map(|worker| Worker { model: None, ..worker.clone() }).collect()
        })
    }
}

fn word(worker: &Worker) -> String {
    shell_word(&worker.to_string()).into_owned()
}
