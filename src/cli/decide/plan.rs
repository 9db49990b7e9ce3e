use std::path::PathBuf;

use serde_json::json;

use crate::cli::arguments::{ResultFormat, SecretArgument, TaskArgument};
use crate::cli::terminal::{self, editor};
use crate::commands::decide::approve;
use crate::commands::decide::plan::set;
use crate::error::{Explain, Result, refused};
use crate::hint::{Flag, Verb};
use crate::input::file;
use crate::input::plan::to_yaml;
use crate::model::phase::Route;
use crate::model::task::Task;
use crate::model::text::count;
use crate::workspace::Workspace;

const BLANK: &str = "summary: \nstages:\n  - title: \n    files: []\n    steps:\n      - action: \n    checks: []\nrollback: Revert the commit.\n";

/// Show the plan, edit it, or bring your own
#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    task: TaskArgument,
    /// Read the plan from a YAML or JSON file or a tasks.md, or with `-` from stdin
    #[arg(long, value_name = "FILE", group = "how")]
    from: Option<PathBuf>,
    /// Open the plan in your editor
    #[arg(long, group = "how")]
    edit: bool,
    /// Print the plan alone, in the form that --from reads
    #[arg(long, group = "how")]
    yaml: bool,
    /// Print JSON; after a change, the task as `status --json` does
    #[arg(long, conflicts_with = "yaml")]
    json: bool,
    #[command(flatten)]
    secret: SecretArgument,
}

pub fn run(arguments: Arguments) -> Result<()> {
    let (workspace, task) = arguments.task.open_planned()?;
    let outcome = ResultFormat { json: arguments.json };
    let task = if let Some(path) = &arguments.from {
        set(&workspace, &task, &file::read(path)?, Route::OwnPlan, arguments.secret.decider()?)?
    } else if arguments.edit {
        let decider = arguments.secret.decider()?;
        let (text, route) = task
            .proposal()
            .map_or((BLANK.to_owned(), Route::OwnPlan), |old| (to_yaml(&old.plan), old.route));
        let retry = task.to(Verb::Plan).flag(Flag::From);
        editor::edit(&workspace, "plan.yaml", text.as_bytes(), retry, |edited| {
            set(&workspace, &task, edited, route, decider)
        })?
    } else {
        return show(&workspace, &task, &arguments);
    };
    let stages = count(task.stages().len(), "stage");
    outcome.end(&workspace, &task, format!("The plan of {} has {stages}", task.name))
}

fn show(workspace: &Workspace, task: &Task, arguments: &Arguments) -> Result<()> {
    let Some((proposal, terms)) =
        task.proposal().zip(task.terms(workspace.commands_for(task), &[]))
    else {
        return Err(refused!("{} has no plan yet", task.name)
            .hint(task.to(Verb::Run))
            .hint(task.to(Verb::Plan).flag(Flag::Edit).lead("or write your own")));
    };
    if arguments.json {
        let mut shown = serde_json::to_value(&proposal.plan)?;
        shown["digest"] = json!(terms.digest);
        shown["approved"] = json!(task.approval().is_some());
        shown["requirements"] = json!(terms.requirements);
        shown["commands"] = json!(terms.commands);
        shown["widened"] = json!(terms.widened);
        shown["verification"] = json!(proposal.review.as_ref().map(|review| review.result));
        shown["dissent"] = json!(proposal.dissent);
        return terminal::json(&shown);
    }
    if arguments.yaml {
        terminal::out(to_yaml(&proposal.plan));
    } else {
        terminal::page(approve::text(workspace, task, &terms));
    }
    Ok(())
}
