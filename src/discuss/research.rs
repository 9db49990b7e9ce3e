//! The parts of a discussion that call its participants.

use super::{Table, participants, runs};
use crate::agent::dispatch::{Limits, Observer, Session, roster};
use crate::agent::provider::Provider;
use crate::engine::phases;
use crate::error::{Error, Explain, Result, bad_input, refused};
use crate::hint::Verb;
use crate::model::discussion::{Discussion, Gap};
use crate::model::phase::Phase;
use crate::model::record::discussion::Kind;
use crate::model::roster::setup::RunChoices;
use crate::model::roster::worker::Worker;
use crate::store::locks::Slot;
use crate::sys::process::interrupt;

/// How far the calls may go, and who watches them.
#[derive(Clone, Copy)]
pub struct Allowance<'a> {
    pub limits: Limits,
    pub observer: Observer<'a>,
}

pub enum Recovery {
    Retry,
    Replace(Worker),
    Reduce,
}

impl Table<'_> {
    /// Runs a cycle, unless the last one had the same input. Returns whether it did.
    pub fn research(&mut self, calls: Allowance) -> Result<bool> {
        let discussion = self.with_subject()?;
        let head = self.workspace.head(&self.task)?;
        let is_due = discussion.failure.is_some()
            || !discussion.is_researched(&self.task)
            || discussion.draft().cycle.map(|cycle| cycle.commit) != head;
        self.consult(calls, is_due)?;
        Ok(is_due)
    }

    /// Puts a question to all, as part of a cycle, so that their answers are cross-verified.
    pub fn ask(&mut self, text: &str, calls: Allowance) -> Result<bool> {
        self.with_subject()?;
        self.add(Kind::Inquiry { to: None }, text)?;
        self.research(calls)
    }

    /// Puts a question to one participant. Returns the id of the item that holds the reply.
    pub fn address(&mut self, name: &str, text: &str, calls: Allowance) -> Result<String> {
        let discussion = self.with_subject()?;
        let to = Some(discussion.seat(name)?.name);
        // A reply that went well must not hide a cycle that failed.
        if let Some(failure) =
            discussion.failure.clone().filter(|_| discussion.unreplied().is_empty())
        {
            return Err(self.refusal(&Gap::Failure(failure)));
        }
        let id = self.add(Kind::Inquiry { to }, text)?;
        self.consult(calls, false)?;
        Ok(id)
    }

    /// Retries the failed calls, with `name` replacing their workers. Returns whether any had failed.
    pub fn recover(
        &mut self,
        recovery: &Recovery,
        name: Option<&str>,
        calls: Allowance,
    ) -> Result<bool> {
        let discussion = self.discussion()?;
        let Some(failure) = &discussion.failure else { return Ok(false) };
        let failed = match name {
            Some(name) => vec![discussion.seat(name)?.name],
            None => failure.participants.clone(),
        };
        let successor = match recovery {
            Recovery::Replace(worker) => {
                let named = Some(vec![worker.clone()]);
                let settled =
                    participants(self.workspace, self.task.setup(), named, None)?.remove(0);
                Provider::named(&settled.provider, &self.workspace.settings)?
                    .require_installed()?;
                Some(settled)
            }
            Recovery::Retry | Recovery::Reduce => None,
        };
        if !matches!(recovery, Recovery::Retry) {
            let staying: Vec<_> = (discussion.seats().into_iter())
                .filter_map(|seat| {
                    if failed.contains(&seat.name) { successor.clone() } else { Some(seat.worker) }
                })
                .collect();
            if failed.is_empty() || staying.is_empty() {
                let cause = match failed[..] {
                    [] => "no participant is at fault",
                    _ => "nobody would be left",
                };
                let hints = Gap::Failure(failure.clone()).hints(&self.task);
                return Err(bad_input!(cause).with_hints(hints));
            }
            self.seat(&staying)?;
        }
        self.consult(calls, self.discussion()?.unreplied().is_empty())?;
        Ok(true)
    }

    /// Gets the replies that are owed, and then runs a cycle if that is asked for.
    fn consult(&mut self, calls: Allowance, cycle: bool) -> Result<()> {
        let (workspace, discussion) = (self.workspace, self.discussion()?);
        let unreplied = discussion.unreplied();
        if unreplied.is_empty() && !cycle {
            return Ok(());
        }
        Discussion::open(&self.task)?;
        let workers = discussion.participants;
        for worker in &workers {
            Provider::named(&worker.provider, &workspace.settings)?.require_installed()?;
        }
        let setup = RunChoices { workers: Some(workers.clone()), ..self.task.setup() };
        let mut roster = roster(&setup, &workspace.settings)?;
        // The writer is a participant too, so that replacing one who fails is enough.
        let takes_part =
            |writer: &Worker| workers.iter().any(|each| each.provider == writer.provider);
        roster.writer = roster.writer.filter(takes_part).or(workers.first().cloned());
        interrupt::install()?;
        workspace.mend_hooks()?;
        let session =
            Session::new(workspace, self.task.name.clone(), roster, calls.limits, calls.observer)?;
        let _running =
            workspace.store.locks().take(&self.task.name, Slot::Process(std::process::id()))?;
        let mut outcome = unreplied.iter().try_for_each(|(seat, inquiry)| {
            phases::read_only(&session, Phase::Discussion, |run| runs::reply(run, seat, inquiry))
        });
        if cycle && outcome.is_ok() {
            outcome = phases::read_only(&session, Phase::Discussion, runs::research);
        }
        self.task = session.task()?;
        let ways_on =
            self.discussion()?.failure.map(|failure| Gap::Failure(failure).hints(&self.task));
        outcome.map_err(|error| {
            // `recover` takes the place of the ways on that `run` has.
            let own = error.hints().into_iter().filter(|hint| !hint.is(Verb::Run));
            error.with_hints(ways_on.into_iter().flatten().chain(own))
        })
    }

    fn with_subject(&self) -> Result<Discussion> {
        let discussion = self.discussion()?;
        match discussion.gaps().first() {
            Some(gap @ Gap::Subject) => Err(self.refusal(gap)),
            _ => Ok(discussion),
        }
    }

    fn refusal(&self, gap: &Gap) -> Error {
        refused!(gap.to_string()).with_hints(gap.hints(&self.task))
    }
}
