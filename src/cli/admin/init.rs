use itertools::Itertools;
use serde_json::json;

use crate::agent::provider::default_roster;
use crate::cli::arguments::{parsed, workspace};
use crate::cli::terminal::screen::Format;
use crate::cli::terminal::{self, prompts};
use crate::commands::admin::ci;
use crate::commands::admin::init::{init, suggestions};
use crate::commands::admin::setting::Setting;
use crate::error::{Result, bad_input};
use crate::gate::caller::refuse_worker;
use crate::workspace::Workspace;

/// Write the project file and install the hooks; safe to repeat
#[derive(clap::Args)]
pub struct Arguments {
    /// Set a check that every change must pass, such as test='cargo test'
    #[arg(long, value_name = "LABEL=COMMAND", value_parser = parsed(parse_check))]
    qa: Vec<Setting>,
    /// The first part of each task's key [default: the folder's name]
    #[arg(long, value_name = "ID")]
    project_id: Option<String>,
    /// Write a GitHub Actions workflow that applies the push gate, and share the records
    #[arg(long)]
    ci: bool,
    /// Try and save what the project's files suggest, and agree to its commands, without asking
    #[arg(long, short)]
    yes: bool,
    #[command(flatten)]
    format: Format,
}

pub fn run(arguments: Arguments) -> Result<()> {
    let workspace = workspace()?;
    let mut suggested = suggestions(&workspace);
    suggested
        .retain(|setting| arguments.qa.is_empty() || !matches!(setting, Setting::Check { .. }));
    let mut settings = match &suggested[..] {
        _ if arguments.yes => std::mem::take(&mut suggested),
        [_, ..] if workspace.terminal => prompts::choose_any(
            "Save these? (space toggles, enter confirms)",
            std::mem::take(&mut suggested),
        )?,
        _ => Vec::new(),
    };
    let mut own = arguments.qa;
    let is_guided = workspace.terminal && !arguments.yes && workspace.project.project_id.is_none();
    let has_check = !workspace.project.qa_commands.is_empty()
        || settings.iter().any(|setting| matches!(setting, Setting::Check { .. }));
    if is_guided && !has_check && own.is_empty() {
        let command = prompts::line("Which command runs your tests? (empty for none)")?;
        own.extend(command.map(|command| Setting::check("test", &command)));
    }
    // A project's `setup` may repeat a bare `init`, for the hooks.
    let has_flags = arguments.yes || arguments.project_id.is_some() || arguments.ci;
    if !settings.is_empty() || !own.is_empty() || has_flags {
        refuse_worker("a worker may not change the project's settings")?;
    }
    if arguments.yes {
        workspace.agree_to(&workspace.project.commands())?;
    } else if workspace.terminal {
        prompts::offer_commands(&workspace, &workspace.project.commands())?;
    }
    let (id, tell) = (arguments.project_id.as_deref(), |line: String| terminal::note(line));
    let mut done = init(&workspace, id, (&mut settings, &own), &tell)?;
    settings.extend(own);
    if arguments.ci {
        done.extend(ci::set_up(&workspace)?);
    }
    if arguments.format.json {
        let listed = |all: &[Setting]| all.iter().map(Setting::to_string).collect_vec();
        let (saved, suggested) = (listed(&settings), listed(&suggested));
        return terminal::json(&json!({"saved": saved, "done": done, "suggested": suggested}));
    }
    settings.iter().map(|setting| format!("saved {setting}")).chain(done).for_each(terminal::page);
    if !suggested.is_empty() {
        terminal::note("Suggested, and not saved (git okstra init --yes saves them):");
        suggested.iter().for_each(|setting| terminal::note(format!("  {setting}")));
    }
    let is_check = |setting: &Setting| matches!(setting, Setting::Check { .. });
    if workspace.checkout.is_some()
        && workspace.project.qa_commands.is_empty()
        && !settings.iter().chain(&suggested).any(is_check)
    {
        terminal::note(
            "No check was found that works and only reports, so only a plan's own checks will run. To add one: git okstra init --qa test='<command>'",
        );
    }
    if is_guided {
        super::man::offer()?;
    }
    advise(&workspace);
    Ok(())
}

fn advise(workspace: &Workspace) {
    if workspace.settings.workers.is_none() && default_roster(&workspace.settings).is_empty() {
        terminal::note(
            "No agent CLI is installed. Until one is, you can bring your own plans; see: git okstra doctor",
        );
    }
    let first_task = if workspace.terminal {
        "git okstra new"
    } else {
        "git okstra new <task> '<what you want>'"
    };
    terminal::hints(&[
        first_task.into(),
        "share the settings with your team: commit .okstra/".into(),
    ]);
}

fn parse_check(text: &str) -> Result<Setting> {
    match text.split_once('=').map(|(label, command)| (label.trim(), command.trim())) {
        Some((label, command)) if !label.is_empty() && !command.is_empty() => {
            Ok(Setting::check(label, command))
        }
        _ => Err(bad_input!("write a check as LABEL=COMMAND, such as test='cargo test'")),
    }
}
