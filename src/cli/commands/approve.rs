use std::io::{IsTerminal, stdout};

use crate::app::approve::{approve, executor_notice, require_named, terms, widening};
use crate::cli::arguments::{Outcome, SecretArgument, TaskArgument};
use crate::cli::{prompts, terminal};
use crate::domain::error::{Error, Result};
use crate::domain::plan::StageNumber;
use crate::domain::text::shell_word;
use crate::view::terms::for_approval;

/// Read the plan and every command that it will run, and approve them
#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    task: TaskArgument,
    /// Approve without being asked, if the plan has this digest; a prefix will do
    #[arg(long)]
    digest: Option<String>,
    /// Let a stage touch this path too
    #[arg(long, value_name = "PATH")]
    scope: Vec<String>,
    /// The stage to widen [default: the last]
    #[arg(long, value_name = "N", requires = "scope")]
    stage: Option<StageNumber>,
    /// Let the commands of an approval from another clone run on this machine
    #[arg(long, conflicts_with = "scope")]
    commands: bool,
    #[command(flatten)]
    secret: SecretArgument,
    #[command(flatten)]
    outcome: Outcome,
}

pub fn run(arguments: Arguments) -> Result<()> {
    let decider = arguments.secret.decider()?;
    let (workspace, task) = arguments.task.open()?;
    let standing = task
        .approval()
        .filter(|approval| arguments.commands && task.is_true(&approval.terms))
        .map(|approval| approval.terms.clone());
    if arguments.commands && standing.is_none() {
        return Err(Error::refused(format!("{} has no standing approval", task.name))
            .hint(task.command("approve")));
    }
    let more = widening(&task, arguments.stage, &arguments.scope)?;
    let present = standing.clone().map_or_else(|| terms(&workspace, &task, &[]), Ok)?;
    let shown = standing.map_or_else(|| terms(&workspace, &task, &more), Ok)?;
    // Paths that are typed on this command line need no digest of their own.
    if let Some(digest) = &arguments.digest {
        require_named(&task, &present, digest).or_else(|_| require_named(&task, &shown, digest))?;
    }
    let text = for_approval(&task, &shown, executor_notice(&workspace, &task).as_deref());
    // Whoever is asked must see the plan, also while stdout goes elsewhere.
    match arguments.digest.is_none() && workspace.terminal && !stdout().is_terminal() {
        true => terminal::note(text),
        false => arguments.outcome.tell(text),
    }
    if arguments.digest.is_none() {
        let mut again = format!("{} --digest {}", task.command("approve"), present.digest.short());
        again.extend(more.iter().map(|(_, path)| format!(" --scope {}", shell_word(path))));
        again.extend(arguments.stage.map(|stage| format!(" --stage {stage}")));
        again.extend(arguments.commands.then_some(" --commands"));
        again.extend(decider.allow_secret.then_some(" --allow-secret"));
        if !workspace.terminal {
            arguments.outcome.show(&workspace, &task)?;
            return Err(Error::refused(
                "without a terminal, an approval must name the digest of what it approves",
            )
            .hint(again));
        }
        if !prompts::confirm("Approve this plan and its commands?", false)? {
            return Err(Error::refused("the plan is not approved")
                .hint(format!("{} '<what to change>'", task.command("revise"))));
        }
    }
    let task = if arguments.commands {
        workspace.store.local.mark_read(&shown.digest).map(|()| task)?
    } else {
        approve(&workspace, &task, &shown, &more, decider)?
    };
    arguments.outcome.tell(format!("Approved {}", shown.digest.short()));
    arguments.outcome.show_next(&workspace, &task)
}
