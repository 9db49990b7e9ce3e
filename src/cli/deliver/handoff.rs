use crate::cli::arguments::TaskArgument;
use crate::cli::terminal::screen::Format;
use crate::cli::terminal::{self, prompts};
use crate::commands::deliver::handoff::{Delivered, HandoffOptions, hand_off};
use crate::error::{Result, refused};
use crate::model::id::StageNumber;
use crate::sys::forge::Publication;

/// Push a verified task through the gate, and open its pull request
#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    task: TaskArgument,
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
    #[command(flatten)]
    format: Format,
}

pub fn run(arguments: Arguments) -> Result<()> {
    let Arguments { task, stage, remote, base, draft, squash, no_pr, format } = arguments;
    let (workspace, task) = task.open()?;
    let request = HandoffOptions { stage, remote, base, draft, squash, no_pull_request: no_pr };
    let mut warned = None;
    let delivered = hand_off(&workspace, &task, &request, |warning| {
        terminal::note(warning);
        warned = Some(warning.to_owned());
        if workspace.terminal && !format.json && !prompts::confirm("Push all the same?", false)? {
            return Err(refused!("nothing was pushed"));
        }
        Ok(())
    })?;
    if format.json {
        return terminal::json(&delivered);
    }
    let Delivered { handoff, pushed, title, body, outcome, compare_link, notices, .. } = delivered;
    notices.iter().filter(|notice| warned.as_ref() != Some(*notice)).for_each(terminal::note);
    let (branch, commit, remote) = (handoff.branch, handoff.head.short(), handoff.remote);
    terminal::out(match pushed {
        true => format!("Pushed {branch} ({commit}) to {remote}"),
        false => format!("{remote} has {branch} ({commit}) already"),
    });
    let url = handoff.pull_request.unwrap_or_default();
    match outcome {
        Some(outcome) => terminal::out(match outcome {
            Publication::Opened => format!("Opened the pull request: {url}"),
            Publication::Updated => format!("Updated the pull request: {url}"),
            Publication::Unchanged => format!("The pull request is up to date: {url}"),
        }),
        None if no_pr => {}
        None => {
            terminal::note("No gh or glab serves this remote, so here is the pull request's text.");
            terminal::out(format!("\n# {title}\n\n{body}"));
            compare_link.iter().for_each(|link| terminal::out(format!("\nOpen it at {link}")));
        }
    }
    Ok(())
}
