use std::io::{IsTerminal, stdout};

use crate::cli::arguments::{ResultFormat, SecretArgument, TaskArgument};
use crate::cli::terminal::{self, prompts};
use crate::commands::decide::Decisions;
use crate::commands::decide::approve::{self, Consent};
use crate::error::{Explain, Result, refused};
use crate::hint::{Argument, Flag, Hint, Verb};
use crate::model::id::StageNumber;
use crate::model::task::Task;
use crate::workspace::Workspace;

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
    outcome: ResultFormat,
}

pub fn run(arguments: Arguments) -> Result<()> {
    let decider = arguments.secret.decider()?;
    let (workspace, task) = arguments.task.open()?;
    let more = approve::widening(&task, arguments.stage, &arguments.scope)?;
    let shown = match arguments.commands {
        true => approve::standing(&task)?,
        false => approve::terms(&workspace, &task, &more)?,
    };
    let text = approve::text(&workspace, &task, &shown);
    if arguments.digest.is_none() {
        let again = approve::command(&task, &more)
            .push(Argument::Digest(shown.digest.short().to_owned()))
            .flag_if(Flag::Commands, arguments.commands)
            .flag_if(Flag::AllowSecret, decider.allow_secret);
        ask(&workspace, &task, &arguments.outcome, &text, again)?;
    }
    let digest = arguments.digest.as_deref().unwrap_or(shown.digest.as_str());
    let consent = Consent { more, ..Consent::to(digest) };
    let task = match arguments.commands {
        true => approve::allow_commands(&workspace, &task, digest).map(|()| task)?,
        false => Decisions::approving(consent, decider).record(&workspace, &task)?,
    };
    if arguments.digest.is_some() {
        arguments.outcome.tell(text);
    }
    arguments.outcome.end(&workspace, &task, format!("Approved {}", shown.digest.short()))
}

/// Shows `text`, and returns if the person says yes. Without a terminal, `again` says it for them.
fn ask(
    workspace: &Workspace,
    task: &Task,
    outcome: &ResultFormat,
    text: &str,
    again: Hint,
) -> Result<()> {
    // Whoever is asked must see the plan, also while stdout goes elsewhere.
    match workspace.terminal && !stdout().is_terminal() {
        true => terminal::note(text),
        false => outcome.tell(text),
    }
    if !workspace.terminal {
        outcome.show(workspace, task)?;
        let cause = "without a terminal, an approval must name the digest of what it approves";
        return Err(refused!(cause).hint(again));
    }
    if !prompts::confirm(approve::question(task), false)? {
        let revise = task.to(Verb::Revise).arg("<what to change>");
        return Err(match task.reviewed() {
            Some(reviewed) => refused!("{reviewed} is not approved").hint(task.to(Verb::Status)),
            None => refused!("the plan is not approved").hint(revise),
        });
    }
    Ok(())
}
