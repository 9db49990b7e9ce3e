//! Fills a task's roster: the task's own choice, else the person's settings, else what is installed.

use itertools::Itertools;

use crate::config::Settings;
use crate::domain::error::Result;
use crate::domain::roster::Roster;
use crate::domain::setup::{Executor, Setup};
use crate::domain::worker::Worker;
use crate::provider::{Provider, default_roster};

/// Every worker in it is a known provider, with its model settled.
pub fn roster(setup: &Setup, settings: &Settings) -> Result<Roster> {
    let named = setup.workers.as_ref().or(settings.workers.as_ref());
    let unreviewed = named.is_some_and(Vec::is_empty);
    let workers = named.cloned().unwrap_or_else(|| default_roster(settings));
    let candidates = if unreviewed { default_roster(settings) } else { workers.clone() };
    let lead = candidates.into_iter().find_or_first(|worker| worker.provider == "claude");
    let settle = |worker: Worker| -> Result<Worker> {
        let provider = Provider::named(&worker.provider, settings)?;
        let in_roster = workers
            .iter()
            .find(|other| other.provider == worker.provider)
            .and_then(|other| other.model.clone());
        let model = worker.model.or(setup.models.get(&worker.provider).cloned());
        let model = model.or(in_roster.filter(|_| {
            !workers.contains(&Worker { model: None, provider: worker.provider.clone() })
        }));
        Ok(Worker {
            provider: provider.name().to_owned(),
            model: model.or(provider.default_model().map(str::to_owned)),
        })
    };
    let configured = settings.executor.as_deref().map(str::parse).transpose()?;
    let executor = match setup.executor.clone().or(configured).or(lead.clone().map(Executor::Agent))
    {
        Some(Executor::Agent(worker)) => Some(Executor::Agent(settle(worker)?)),
        manual => manual,
    };
    let writer = setup.writer.clone().or(settings.writer.clone()).or(lead).map(|writer| {
        let chosen = setup
            .writer_model
            .clone()
            .or(setup.writer.as_ref().and_then(|named| named.model.clone()));
        settle(Worker {
            model: chosen.or(settings.writer_model.clone()).or(writer.model),
            ..writer
        })
    });
    Ok(Roster {
        workers: workers.iter().cloned().map(settle).try_collect()?,
        executor,
        writer: writer.transpose()?,
        unreviewed,
    })
}
