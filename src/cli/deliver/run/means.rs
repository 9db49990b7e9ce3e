//! The few flags of `run` that `do` and `fix` pass on to it.

use clap::{Args, FromArgMatches};

use super::flags::Arguments;
use crate::agent::dispatch::roster;
use crate::cli::arguments::{BudgetArgument, ResultFormat, SecretArgument, parsed};
use crate::commands::deliver::run::require_agents_to_plan;
use crate::config::parse_workers;
use crate::error::Result;
use crate::model::roster::setup::{Executor, RunChoices};
use crate::model::task::Task;
use crate::workspace::Workspace;

#[derive(Args, Default)]
pub struct Means {
    /// Who plans and reviews, such as claude:sonnet,codex; or none
    #[arg(long, value_name = "A,B")]
    workers: Option<String>,
    /// Who writes the code: a provider, or manual
    #[arg(long, value_name = "NAME", value_parser = parsed(|text| text.parse::<Executor>().map(|_| text.to_owned())))]
    executor: Option<String>,
    #[command(flatten)]
    spending: BudgetArgument,
    #[command(flatten)]
    pub secret: SecretArgument,
    #[command(flatten)]
    outcome: ResultFormat,
}

impl Means {
    /// Refuses before a task is made that nobody could plan.
    pub fn require_agents(&self, workspace: &Workspace) -> Result<()> {
        let workers = self.workers.as_deref().map(parse_workers).transpose()?;
        let executor = self.executor.as_deref().map(str::parse::<Executor>).transpose()?;
        let setup = RunChoices { workers, executor, ..RunChoices::default() };
        require_agents_to_plan(workspace, &roster(&setup, &workspace.settings)?)
    }

    /// The `run` of `task` with these flags, and one more.
    pub fn for_run(&self, task: &Task, flag: Option<&str>) -> Result<Arguments> {
        let flags = [
            self.workers.as_ref().map(|workers| format!("--workers={workers}")),
            self.executor.as_ref().map(|executor| format!("--executor={executor}")),
            self.spending.budget.map(|budget| format!("--budget={budget}")),
            self.secret.allow_secret.then(|| "--allow-secret".to_owned()),
            self.outcome.json.then(|| "--json".to_owned()),
            flag.map(str::to_owned),
        ];
        let mut words = vec!["run".to_owned(), task.name.to_string()];
        words.extend(flags.into_iter().flatten());
        let matches =
            Arguments::augment_args(clap::Command::new("run")).try_get_matches_from(&words)?;
        let mut arguments = Arguments::from_arg_matches(&matches)?;
        arguments.words = Some(words);
        Ok(arguments)
    }
}
