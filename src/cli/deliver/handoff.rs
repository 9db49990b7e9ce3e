use itertools::Itertools;
use serde_json::json;

use super::run::queue::choose;
use crate::cli::arguments::{TaskArgument, workspace};
use crate::cli::terminal::screen::Format;
use crate::cli::terminal::{self, prompts};
use crate::commands::deliver::handoff::{Delivered, HandoffOptions, hand_off};
use crate::error::{ErrorKind, Explain, Result, refused};
use crate::hint::Flag;
use crate::model::id::StageNumber;
use crate::model::next::State;
use crate::model::task::Task;
use crate::model::text::{count, listing};
use crate::sys::forge::Publication;
use crate::sys::process::interrupt;
use crate::workspace::Workspace;

/// Push a verified task through the gate, and open its pull request
#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    task: TaskArgument,
    /// Hand off all your verified tasks, each after the one that it is stacked on
    #[arg(long, conflicts_with_all = ["task", "stage", "base"])]
    all: bool,
    /// Hand off this stage's branch, with what it depends on
    #[arg(long, value_name = "N")]
    stage: Option<StageNumber>,
    /// The remote to push to [default: that of the last hand-off, else remote.pushDefault, else origin]
    #[arg(long, value_name = "REMOTE")]
    remote: Option<String>,
    /// The branch that the pull request is for [default: the task's target]
    #[arg(long, value_name = "BRANCH")]
    base: Option<String>,
    /// Open the pull request as a draft
    #[arg(long, conflicts_with = "no_pr")]
    draft: bool,
    /// Push the work as one commit; the branch here keeps its commits
    #[arg(long)]
    squash: bool,
    /// Only push
    #[arg(long)]
    no_pr: bool,
    /// Also publish unpushed commits under the work, and commits that seem to hold a secret
    #[arg(long)]
    include_private: bool,
    #[command(flatten)]
    format: Format,
}

pub fn run(arguments: Arguments) -> Result<()> {
    let Arguments { task, all, stage, remote, base, draft, squash, no_pr, include_private, format } =
        arguments;
    let request = HandoffOptions {
        stage,
        remote,
        base,
        draft,
        squash,
        no_pull_request: no_pr,
        include_private,
    };
    if all {
        return deliver_all(&workspace()?, &request, format.json);
    }
    let (workspace, task) = task.open()?;
    let delivered = deliver(&workspace, &task, &request, format.json)?;
    if format.json { terminal::json(&delivered) } else { Ok(()) }
}

/// One that fails holds up no other.
fn deliver_all(workspace: &Workspace, request: &HandoffOptions, json: bool) -> Result<()> {
    let (mut delivered, mut failed) = (Vec::new(), Vec::new());
    for task in choose(workspace, &[])? {
        if workspace.next(&task)?.state != State::Verified {
            continue;
        }
        match deliver(workspace, &task, request, json) {
            Ok(done) => {
                let mut entry = serde_json::to_value(done)?;
                entry["task"] = json!(task.name);
                delivered.push(entry);
            }
            Err(error) if interrupt::requested() => return Err(error),
            Err(error) => {
                failed.push((task.name.clone(), error.kind(), request.command(&task)));
                terminal::report(&error.context(task.name.to_string()));
            }
        }
    }
    if json {
        terminal::json(&delivered)?;
    }
    if delivered.is_empty() && failed.is_empty() {
        terminal::note("No task is verified and waiting to be handed off.");
    }
    let Some((_, _, again)) = failed.first() else { return Ok(()) };
    let kind =
        failed.iter().map(|(_, kind, _)| *kind).all_equal_value().unwrap_or(ErrorKind::Failed);
    let error = kind.error(format!("not handed off: {}", listing(failed.iter().map(|it| &it.0))));
    Err(error.hint(again.clone()))
}

/// Hands one task off, and says what was done unless `json` is to say it.
pub(super) fn deliver(
    workspace: &Workspace,
    task: &Task,
    request: &HandoffOptions,
    json: bool,
) -> Result<Delivered> {
    let mut warned = None;
    let delivered = hand_off(workspace, task, request, |warning| {
        terminal::note(warning);
        warned = Some(warning.to_owned());
        let asks = workspace.terminal && !json;
        if request.include_private || asks && prompts::confirm("Push all the same?", false)? {
            return Ok(());
        }
        let again = request.command(task).flag(Flag::IncludePrivate);
        Err(refused!("nothing was pushed").hint(again.lead("to publish that too")))
    })?;
    if json {
        return Ok(delivered);
    }
    let Delivered {
        handoff, pushed, title, body, outcome, answered, compare_link, notices, ..
    } = &delivered;
    notices.iter().filter(|notice| warned.as_ref() != Some(*notice)).for_each(terminal::note);
    let (branch, commit, remote) = (&handoff.branch, handoff.head.short(), &handoff.remote);
    terminal::out(match pushed {
        true => format!("Pushed {branch} ({commit}) to {remote}"),
        false => format!("{remote} has {branch} ({commit}) already"),
    });
    let url = handoff.pull_request.as_deref().unwrap_or_default();
    match outcome {
        Some(outcome) => terminal::out(match outcome {
            Publication::Opened => format!("Opened the pull request: {url}"),
            Publication::Updated => format!("Updated the pull request: {url}"),
            Publication::Unchanged => format!("The pull request is up to date: {url}"),
        }),
        None if request.no_pull_request => {}
        None => {
            terminal::note("No gh or glab serves this remote, so here is the pull request's text.");
            terminal::out(format!("\n# {title}\n\n{body}"));
            compare_link.iter().for_each(|link| terminal::out(format!("\nOpen it at {link}")));
        }
    }
    if *answered > 0 {
        terminal::out(format!("Answered {}", count(*answered, "review thread")));
    }
    Ok(delivered)
}
