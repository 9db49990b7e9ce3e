//! Gets one valid, typed answer from one seat, sending a wrong one back for repair.

use itertools::Itertools;
use schemars::JsonSchema;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::citations::Sources;
use super::roster::fallback;
use super::{Data, Run};
use crate::error::{Context, Error, Explain, Result, Silence, anyhow};
use crate::hint::Verb;
use crate::input::{lenient, schema};
use crate::model::id::{Digest, ObjectId};
use crate::model::record::manifest::{Call, CallStatus};
use crate::model::roster::Seat;
use crate::model::roster::worker::Role;
use crate::model::text::{excerpt, secret};

const REPAIRS: usize = 2;

/// An answer longer than this is not sent back with its problems.
const MAX_ECHO_BYTES: usize = 200_000;

#[derive(Clone)]
pub struct Ask<'a> {
    pub seat: &'a Seat,
    pub role: Role,
    /// The prompt's file in `prompts/`, without its ending.
    pub job: &'a str,
    pub data: Data,
    /// The commit that the worker sees, then any other that it may cite.
    pub commits: Vec<ObjectId>,
    /// Sets apart calls that are otherwise the same.
    pub attempt: usize,
}

/// An answer as it came.
pub struct Heard {
    /// Its key in the journal.
    pub key: Digest,
    pub provider: String,
    pub text: String,
}

impl<'a> Run<'a> {
    pub fn question_for<'s>(
        &self,
        seat: &'s Seat,
        role: Role,
        job: &'s str,
        data: Data,
    ) -> Ask<'s> {
        let may_build = role.has_a_copy() && self.session.workspace.settings.sandbox.enabled;
        let data = data.with("ownCopy", may_build);
        Ask { seat, role, job, data, commits: vec![self.commit.clone()], attempt: 0 }
    }

    /// `validate` returns the problems to repair, or [`Silence`] for an answer that is past repair.
    ///
    /// A [`Silence`] means that this worker gave no answer. Any other error stops the run.
    pub fn ask<T>(&self, ask: Ask, validate: impl Fn(&mut T) -> Result<Vec<String>>) -> Result<T>
    where
        T: JsonSchema + Serialize + DeserializeOwned,
    {
        self.ask_and_note(ask, validate, &mut Vec::new())
    }

    /// As [`Self::ask`], and adds every answer to `heard`, the rejected ones too.
    pub fn ask_and_note<T>(
        &self,
        ask: Ask,
        validate: impl Fn(&mut T) -> Result<Vec<String>>,
        heard: &mut Vec<Heard>,
    ) -> Result<T>
    where
        T: JsonSchema + Serialize + DeserializeOwned,
    {
        let schema = schema::strict_for::<T>(&|name| ask.data.has(name));
        let (commits, mut last) = (ask.commits.clone(), None);
        let mut judge = |text: &str| match lenient::answer::<T>(text) {
            Ok(answer) => {
                let mut value = serde_json::to_value(answer)?;
                Sources::new(self, &commits).vet(&mut value)?;
                let answer = lenient::typed(&value).map_err(|fault| anyhow!(fault.message()))?;
                super::or_silence(validate(last.insert(answer)))
            }
            Err(error) => Ok(Ok(vec![error.message()])),
        };
        self.ask_until_valid(ask, &schema, &mut judge, heard)?;
        last.context("an answer was accepted unread")
    }

    /// Returns once `judge` finds no problem with an answer.
    fn ask_until_valid(
        &self,
        mut ask: Ask,
        schema: &Value,
        judge: &mut dyn FnMut(&str) -> Result<Result<Vec<String>>>,
        heard: &mut Vec<Heard>,
    ) -> Result<()> {
        let (asked, mut rejected) = (ask.data.clone(), Vec::new());
        // How many answers had been rejected when the seat's fallback took over.
        let mut replaced_after = None;
        let failure = loop {
            let (key, finished) =
                self.answer(&ask, schema, rejected.len(), replaced_after.is_some())?;
            let by_fallback = finished.call.fallback_for.is_some();
            let (provider, text) = (finished.call.provider.clone(), finished.answer.clone());
            heard.push(Heard { key: key.clone(), provider, text });
            rejected.push(key);
            let checked = judge(&finished.answer)?;
            if checked.as_ref().is_ok_and(Vec::is_empty) {
                return Ok(());
            }
            let is_past_repair = checked.is_err();
            let problems = checked.unwrap_or_else(|error| vec![error.message()]);
            let reason = excerpt(&secret::mask(&problems.iter().join("; ")), 400);
            let show = self.task.to(Verb::Show).arg(&finished.call.id);
            let error = Some(reason.clone());
            self.calls.list(Call { status: CallStatus::Error, error, ..finished.call })?;
            let (name, role, gist) = (&ask.seat.name, ask.role, excerpt(&reason, 120));
            self.session.notify(format!("the answer of {name} ({role}) is rejected: {gist}"));
            if is_past_repair || rejected.len() - replaced_after.unwrap_or(0) > REPAIRS {
                let stand_in = fallback(&ask.seat.worker, &self.session.workspace.settings)?;
                if !by_fallback && replaced_after.is_none() && stand_in.is_some() {
                    (ask.data, replaced_after) = (asked.clone(), Some(rejected.len()));
                    continue;
                }
                let who = if by_fallback { "the fallback of " } else { "" };
                let message = format!("{who}{name} ({role}) gave no valid answer: {reason}");
                break Error::new(Silence(message))
                    .hint(show.lead("see its answer"))
                    .hint(self.other_roster_hint(&ask));
            }
            let echo = Some(finished.answer).filter(|answer| answer.len() <= MAX_ECHO_BYTES);
            ask.data = ask.data.with("yourLastAnswer", echo).with("problems", problems);
        };
        let journal = self.session.workspace.store.journal();
        rejected.iter().try_for_each(|key| journal.forget(&self.task.name, key))?;
        Err(failure)
    }
}
