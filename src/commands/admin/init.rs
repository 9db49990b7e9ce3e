//! `init`: the project file and the hooks. Repeating it changes nothing.

use std::path::Path;

use fs_err as fs;
use serde_json::{Map, Value, json};

use super::setting::Setting;
use super::tryout::try_out;
use crate::config::suggest::{SuggestedCheck, Suggestions};
use crate::config::{project, suggest};
use crate::error::Result;
use crate::hooks;
use crate::model::verdict::check::{Check, ProjectCommands};
use crate::workspace::Workspace;
use crate::worktree::INCLUDE_FILE;

/// Settings suggested by the checkout's files, for each kind that the project still lacks.
pub fn suggestions(workspace: &Workspace) -> Vec<Setting> {
    let (Some(root), project) = (&workspace.checkout, &workspace.project) else {
        return Vec::new();
    };
    let Suggestions { checks, setup, worktree_include, commit_message } =
        suggest::for_checkout(root);
    let checks = checks.into_iter().filter(|_| project.qa_commands.is_empty());
    let mut settings: Vec<_> = checks
        .map(|SuggestedCheck { label, command, paths }| Setting::Check { label, command, paths })
        .collect();
    settings.extend(setup.into_iter().filter(|_| project.setup.is_empty()).map(Setting::Setup));
    let has_includes = root.join(INCLUDE_FILE).symlink_metadata().is_ok();
    settings.extend(worktree_include.into_iter().filter(|_| !has_includes).map(Setting::Include));
    settings.extend(
        commit_message.filter(|_| project.commit_message.is_none()).map(Setting::CommitMessage),
    );
    settings
}

/// Saves `settings`, installs the hooks, and says what was done. A bare repository gets the hooks alone.
pub fn init(
    workspace: &Workspace,
    project_id: Option<&str>,
    (suggested, own): (&mut Vec<Setting>, &[Setting]),
    tell: &dyn Fn(String),
) -> Result<Vec<String>> {
    let mut done = Vec::new();
    if let Some(root) = &workspace.checkout {
        let includes = write_includes(root, suggested)?;
        try_out(workspace, suggested, tell)?;
        let settings = &[&suggested[..], own].concat();
        workspace.agree_to(&commands_in(settings))?;
        let id = project_id.map_or_else(|| workspace.project_id(), str::to_owned);
        let verb = if project::edit(root, &changes(id, settings))? { "wrote" } else { "kept" };
        done.push(format!("{verb} {}", project::PATH));
        done.extend(includes);
    }
    done.extend(hooks::install(&workspace.repo, &std::env::current_exe()?)?);
    Ok(done)
}

/// For a project that has no file yet, does [`init`] with the suggested commands.
pub fn set_up_unasked(workspace: &Workspace, tell: &dyn Fn(String)) -> Result<()> {
    if workspace.checkout.is_none() || workspace.is_set_up() {
        return Ok(());
    }
    tell("Setting the project up, since it has no project file yet.".to_owned());
    let mut settings = suggestions(workspace);
    // It would show private files to agents, and no approval shows it.
    settings.retain(|setting| !matches!(setting, Setting::Include(_)));
    init(workspace, None, (&mut settings, &[]), tell)?;
    tell(format!("Wrote {}, and installed the hooks.", project::PATH));
    settings.iter().for_each(|setting| tell(format!("  {setting}")));
    Ok(())
}

fn commands_in(settings: &[Setting]) -> ProjectCommands {
    let commands = settings.iter().filter_map(|setting| match setting {
        Setting::Check { command, .. } | Setting::Setup(command) => Some(Check::plain(command)),
        _ => None,
    });
    ProjectCommands { checks: commands.collect(), ..ProjectCommands::default() }
}

fn changes(project_id: String, settings: &[Setting]) -> Value {
    let mut changes = json!({"projectId": project_id});
    let (mut checks, mut setup) = (Map::new(), Vec::new());
    for setting in settings {
        match setting {
            Setting::Check { label, command, paths } => {
                let check = if paths.is_empty() {
                    json!(command)
                } else {
                    json!({"command": command, "paths": paths})
                };
                checks.insert(label.clone(), check);
            }
            Setting::Setup(command) => setup.push(command),
            Setting::CommitMessage(template) => changes["commitMessage"] = json!(template),
            Setting::Include(_) => {}
        }
    }
    if !checks.is_empty() {
        changes["qaCommands"] = Value::Object(checks);
    }
    if !setup.is_empty() {
        changes["setup"] = json!(setup);
    }
    changes
}

fn write_includes(root: &Path, settings: &[Setting]) -> Result<Option<String>> {
    let line = |setting: &Setting| {
        if let Setting::Include(path) = setting { format!("{path}\n") } else { String::new() }
    };
    let lines: String = settings.iter().map(line).collect();
    if lines.is_empty() {
        return Ok(None);
    }
    fs::write(root.join(INCLUDE_FILE), lines)?;
    Ok(Some(format!("wrote {INCLUDE_FILE}")))
}
