//! Arguments that several commands share.

use std::fmt::Display;
use std::str::FromStr;
use std::time::Duration;

use clap::Args;
use clap::builder::{PossibleValuesParser, TypedValueParser};

use super::terminal::{self, screen};
use crate::agent::dispatch::Limits;
use crate::commands::decide::decider::Decider;
use crate::commands::inspect::list;
use crate::config::{parse_dollars, parse_duration};
use crate::error::{Explain, Result};
use crate::model::task::Task;
use crate::workspace::Workspace;

#[derive(Args)]
pub struct TaskArgument {
    /// The task: <id>, <group>/<id> or its key [default: that of this worktree or branch, else the only open one]
    #[arg(value_name = "TASK")]
    pub task: Option<String>,
}

impl TaskArgument {
    pub fn open(&self) -> Result<(Workspace, Task)> {
        open_task(self.task.as_deref())
    }

    /// For a command that has nothing to do in a review.
    pub fn open_planned(&self) -> Result<(Workspace, Task)> {
        let workspace = workspace()?;
        workspace.planned_task(self.task.as_deref()).map(|task| (workspace, task))
    }
}

#[derive(Args, Default)]
pub struct SecretArgument {
    /// Record the text even if it looks as if it held a secret
    #[arg(long)]
    pub allow_secret: bool,
}

impl SecretArgument {
    pub fn decider(&self) -> Result<Decider> {
        Decider::new(terminal::is_interactive(), self.allow_secret)
    }
}

#[derive(Args, Default)]
pub struct BudgetArgument {
    /// Start no call once this command has spent so many dollars
    #[arg(long, value_name = "USD", value_parser = parsed(parse_dollars))]
    pub budget: Option<f64>,
}

#[derive(Args, Default)]
pub struct LimitArguments {
    #[command(flatten)]
    spending: BudgetArgument,
    /// Start no more calls than this
    #[arg(long, value_name = "N")]
    max_calls: Option<usize>,
    /// The longest that one call or check may take, such as 90s or 10m [default: 30m]
    #[arg(long, value_name = "TIME", value_parser = parsed(parse_duration))]
    timeout: Option<Duration>,
}

impl LimitArguments {
    /// `jobs` holds unless git config names a number.
    pub fn limits(&self, workspace: &Workspace, jobs: usize) -> Limits {
        let settings = &workspace.settings;
        Limits {
            jobs: settings.jobs.unwrap_or(jobs),
            budget: self.spending.budget.or(settings.budget),
            max_calls: self.max_calls,
            timeout: self.timeout.unwrap_or(settings.timeout),
            wait_for_quota: false,
        }
    }
}

pub fn workspace() -> Result<Workspace> {
    Workspace::open(terminal::is_interactive()).inspect(screen::register)
}

pub fn open_task(argument: Option<&str>) -> Result<(Workspace, Task)> {
    let workspace = workspace()?;
    let task = workspace.task(argument)?;
    Ok((workspace, task))
}

pub fn decider() -> Result<Decider> {
    Decider::new(terminal::is_interactive(), false)
}

/// For `[TASK] VALUE`, where clap gives a lone word to the first place.
pub fn task_and_value(
    first: Option<String>,
    second: Option<String>,
) -> (Option<String>, Option<String>) {
    if second.is_some() { (first, second) } else { (None, first) }
}

/// How a command that changes a task prints its result.
#[derive(Args, Clone, Copy, Default)]
pub struct ResultFormat {
    /// Print the task as `status --json` does; all else goes to stderr
    #[arg(long)]
    pub json: bool,
}

impl ResultFormat {
    pub fn tell(self, text: impl AsRef<str>) {
        if self.json { terminal::note(text) } else { terminal::page(text) }
    }

    /// The task as it stands now, if JSON is wanted.
    pub fn show(self, workspace: &Workspace, task: &Task) -> Result<()> {
        if self.json { terminal::json(&list::one(workspace, &task.name)?) } else { Ok(()) }
    }

    /// Ends a command: what it did, the task, and what that needs next.
    pub fn end(self, workspace: &Workspace, task: &Task, done: impl AsRef<str>) -> Result<()> {
        self.tell(done);
        self.show(workspace, task).and_then(|()| show_next(workspace, task))
    }

    /// Ends a decision about a commit that belongs to no task.
    pub fn end_taskless(self, decision: &serde_json::Value, done: String) -> Result<()> {
        self.tell(done);
        terminal::note("A server or a CI job sees it after: git okstra sync");
        if self.json { terminal::json(decision) } else { Ok(()) }
    }
}

/// Says what a task needs now that a command has changed it.
pub fn show_next(workspace: &Workspace, task: &Task) -> Result<()> {
    let next = workspace.next(task)?;
    let wait = next.work.and_then(|_| workspace.wait_of(&task.name, task.awaited()));
    terminal::hints(&wait.map_or(next.hints, |wait| wait.hints())[..1]);
    Ok(())
}

/// Makes one of our parsers fit for clap.
pub fn parsed<T>(
    parse: fn(&str) -> Result<T>,
) -> impl Fn(&str) -> std::result::Result<T, String> + Clone {
    move |text| parse(text).map_err(|error| error.message())
}

/// The names of an enum, which clap then lists, completes and suggests.
pub fn one_of<T>() -> impl TypedValueParser<Value = T>
where
    T: strum::VariantNames + FromStr<Err: Display> + Clone + Send + Sync + 'static,
{
    PossibleValuesParser::new(T::VARIANTS)
        .try_map(|name| name.parse::<T>().map_err(|error| error.to_string()))
}
