//! Fills a task's roster: the task's own choice, else the person's settings, else what is installed.

use itertools::Itertools;

use crate::agent::provider::{Provider, default_roster};
use crate::config::Settings;
use crate::error::{Context, Result};
use crate::model::roster::Roster;
use crate::model::roster::setup::{Executor, RunChoices};
use crate::model::roster::worker::Worker;

/// Every worker in it is a known provider, with its model settled.
pub fn roster(setup: &RunChoices, settings: &Settings) -> Result<Roster> {
    let models = Models { setup, settings };
    let named = setup.workers.as_ref().or(settings.workers.as_ref());
    let unreviewed = named.is_some_and(Vec::is_empty);
    // With nobody to review, the writer and the executor still come from the usual team.
    let team = match (setup.workers.as_deref(), settings.workers.as_deref()) {
        (Some(chosen @ [_, ..]), _) => chosen.to_vec(),
        (_, Some(usual @ [_, ..])) => usual.iter().map(|it| models.overriding(it)).collect(),
        _ => default_roster(settings),
    };
    let team: Vec<_> = team.into_iter().map(|it| models.settle(it, &[])).try_collect()?;
    let lead = team.iter().find_or_first(|worker| worker.provider == "claude").cloned();

    let usual_executor = match settings.executor.as_deref().map(str::parse).transpose()? {
        Some(Executor::Agent(worker)) => Some(Executor::Agent(models.overriding(&worker))),
        other => other.or(lead.clone().map(Executor::Agent)),
    };
    let executor = match setup.executor.clone().or(usual_executor) {
        Some(Executor::Agent(worker)) => Some(Executor::Agent(models.settle(worker, &team)?)),
        manual => manual,
    };

    let usual_writer = settings.writer.as_ref().map(|it| models.overriding(it)).or(lead);
    let writer = setup.writer.clone().or(usual_writer).map(|writer| {
        let chosen = setup.writer.as_ref().and_then(|chosen| chosen.model.clone());
        let model = setup.writer_model.clone().or(chosen).or(settings.writer_model.clone());
        models.settle(Worker { model: model.or(writer.model), ..writer }, &team)
    });
    let writer = writer.transpose()?;
    let workers = if unreviewed { Vec::new() } else { team };
    let roster = Roster { task: None, workers, executor, writer, unreviewed };
    roster.everyone().try_for_each(|worker| fallback(worker, settings).map(drop))?;
    Ok(roster)
}

/// The fallback for `worker`, if the user has configured one.
pub(super) fn fallback(worker: &Worker, settings: &Settings) -> Result<Option<Worker>> {
    let own = Provider::named(&worker.provider, settings)?;
    let models = Models { setup: &RunChoices::default(), settings };
    let stand_in = own.fallback().map(|name| models.settle(name.parse()?, &[]));
    stand_in
        .transpose()
        .with_context(|| format!("git config okstra.provider.{}.fallback", own.name()))
}

/// A flag beats the environment, which beats git config.
struct Models<'a> {
    setup: &'a RunChoices,
    settings: &'a Settings,
}

impl Models<'_> {
    /// A worker from git config, whose model gives way to a flag's or the environment's.
    fn overriding(&self, worker: &Worker) -> Worker {
        let own = self.settings.providers.get(&worker.provider);
        let variable = own.filter(|it| it.model_variable.is_some()).and_then(|it| it.model.clone());
        let flag = self.setup.models.get(&worker.provider).cloned();
        Worker { model: flag.or(variable).or(worker.model.clone()), ..worker.clone() }
    }

    /// A worker that names no model gets its flag's, else that of its provider in `team`.
    fn settle(&self, worker: Worker, team: &[Worker]) -> Result<Worker> {
        let provider = Provider::named(&worker.provider, self.settings)?;
        let flag = self.setup.models.get(&worker.provider).cloned();
        let mate = team.iter().find(|mate| mate.provider == worker.provider);
        let model = worker.model.or(flag).or(mate.and_then(|mate| mate.model.clone()));
        Ok(Worker { model: model.or(provider.default_model().map(str::to_owned)), ..worker })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::sys::git::GitConfig;

    const CONFIG: &str = "okstra.workers\nclaude:config,bob\0okstra.executor\nclaude\0\
        okstra.provider.claude.command\ntrue\0okstra.provider.bob.command\ntrue\0\
        okstra.provider.cyd.command\ntrue\0";

    /// The writer and the executor.
    fn chosen(variables: &[(&str, &str)], flags: &RunChoices) -> String {
        let variables = variables.iter().chain(&[("HOME", "/home/me")]);
        let settings = Settings::parse(GitConfig::listed(CONFIG), &|name| {
            variables.clone().find(|(key, _)| *key == name).map(|(_, value)| value.into())
        });
        let roster = roster(flags, &settings.unwrap()).unwrap();
        let Some(Executor::Agent(executor)) = roster.executor else { panic!("no agent executes") };
        format!("{} {executor}", roster.writer.unwrap())
    }

    #[test]
    fn a_flag_beats_the_environment_which_beats_git_config() {
        let model = ("OKSTRA_DEFAULT_CLAUDE_MODEL", "env");
        let all =
            [model, ("OKSTRA_DEFAULT_EXECUTOR", "bob"), ("OKSTRA_DEFAULT_LEAD_MODEL", "lead")];
        let (none, mut by_provider) = (RunChoices::default(), RunChoices::default());
        by_provider.choose_model("claude", "flag");
        let by_role = RunChoices {
            executor: Some("cyd:x".parse().unwrap()),
            writer_model: Some("y".to_owned()),
            ..RunChoices::default()
        };
        assert_eq!(chosen(&[], &none), "claude:config claude:config");
        assert_eq!(chosen(&[model], &none), "claude:env claude:env");
        assert_eq!(chosen(&[model], &by_provider), "claude:flag claude:flag");
        assert_eq!(chosen(&all, &none), "claude:lead bob");
        assert_eq!(chosen(&all, &by_role), "claude:y cyd:x");
    }
}
