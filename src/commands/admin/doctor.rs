//! `doctor`: whether git, the settings, the providers, the hooks and the store are in order.

use std::path::Path;

use itertools::Itertools;
use serde::Serialize;

use crate::agent::dispatch::roster;
use crate::agent::provider::{self, Provider};
use crate::config::project;
use crate::error::{Error, Explain, Result, anyhow};
use crate::hint::{Flag, Hint, Verb};
use crate::hooks;
use crate::model::next::State;
use crate::model::roster::setup::RunChoices;
use crate::model::text::count;
use crate::sys::git::{Git, Repo};
use crate::sys::sandbox;
use crate::sys::threads::side_by_side;
use crate::view::spelling;
use crate::workspace::Workspace;

const OLDEST_GIT: (u32, u32) = (2, 39);

#[derive(Debug, Serialize)]
pub struct Diagnosis {
    pub name: String,
    pub health: Health,
    pub detail: String,
    #[serde(serialize_with = "spelling::optional")]
    pub fix: Option<Hint>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Health {
    Ok,
    Warning,
    Failed,
}

/// An error only outside a repository.
pub fn examine() -> Result<Vec<Diagnosis>> {
    let repo = Repo::discover()?;
    let mut found = vec![git()];
    match Workspace::open(false) {
        Ok(workspace) => {
            found.extend([project_file(&workspace), sandbox(&workspace), worktrees(&workspace)]);
            found.extend(providers(&workspace).unwrap_or_else(|it| vec![of_error("roster", it)]));
            found.push(store(&workspace).unwrap_or_else(|error| of_error("store", error)));
        }
        Err(error) => found.push(of_error("settings", error)),
    }
    found.extend(gates(&repo).unwrap_or_else(|error| vec![of_error("hooks", error)]));
    Ok(found)
}

fn git() -> Diagnosis {
    let printed = Git::at(Path::new(".")).arg("--version").text().unwrap_or_default();
    let version: Option<(u32, u32)> =
        printed.split([' ', '.']).filter_map(|part| part.parse::<u32>().ok()).next_tuple();
    if version.is_none_or(|version| version < OLDEST_GIT) {
        return Health::Failed.of("git", printed).fix("install git 2.39 or newer");
    }
    if !Git::at(Path::new(".")).args(["var", "GIT_COMMITTER_IDENT"]).succeeds().unwrap_or(false) {
        let fix =
            "git config --global user.name '<name>' && git config --global user.email '<address>'";
        return Health::Failed
            .of("git", "git does not know who you are, so it cannot commit")
            .fix(fix);
    }
    Health::Ok.of("git", printed)
}

fn project_file(workspace: &Workspace) -> Diagnosis {
    let labels = workspace.project.qa_commands.keys().join(", ");
    if !workspace.checkout.as_ref().is_some_and(|root| root.join(project::PATH).exists()) {
        Health::Warning
            .of("project", format!("there is no {}", project::PATH))
            .fix(Verb::Init.bare())
    } else if labels.is_empty() {
        Health::Warning
            .of("project", "it has no checks, so only a plan's own will run")
            .fix(Verb::Init.bare().flag(Flag::Qa).raw("test='<command>'"))
    } else {
        Health::Ok.of("project", format!("{}, with the checks {labels}", workspace.project_id()))
    }
}

fn worktrees(workspace: &Workspace) -> Diagnosis {
    match super::obstacles::obstacles(workspace) {
        Ok(found) if found.is_empty() => Health::Ok.of("worktrees", "a fresh checkout works"),
        Ok(found) => Health::Warning.of("worktrees", found.join("; ")),
        Err(error) => of_error("worktrees", error),
    }
}

fn sandbox(workspace: &Workspace) -> Diagnosis {
    if !workspace.settings.sandbox.enabled {
        let detail = "it is off, so what agents write runs with all your rights";
        return Health::Warning.of("sandbox", detail).fix("git config okstra.sandbox.enabled true");
    }
    match sandbox::require_available() {
        Ok(()) => Health::Ok.of("sandbox", "it is on"),
        Err(error) => of_error("sandbox", error),
    }
}

/// Does `work` in a dummy worktree, with the policy that a call of the provider would have there.
fn on_trial<T>(
    workspace: &Workspace,
    provider: &Provider,
    work: impl FnOnce(Option<&sandbox::Policy>, &Path) -> Result<T>,
) -> Result<T> {
    let tree = tempfile::tempdir_in(workspace.store.local.folder("")?)?;
    let sandbox = workspace.sandbox(provider.runner(), tree.path())?;
    work(sandbox.as_ref().map(|sandbox| &sandbox.policy), tree.path())
}

/// The error names each rule that failed.
fn prove_confinement(workspace: &Workspace, provider: &Provider) -> Result<()> {
    let in_git_dir = workspace.store.local.folder("")?;
    let guarded = [in_git_dir].into_iter().chain(std::env::home_dir()).collect_vec();
    let faults = on_trial(workspace, provider, |policy, tree| {
        provider.try_confinement(policy, tree, &guarded)
    })?;
    if faults.is_empty() { Ok(()) } else { Err(anyhow!(faults.join("; "))) }
}

/// Those of the roster, and any other that is installed or configured.
fn providers(workspace: &Workspace) -> Result<Vec<Diagnosis>> {
    let settings = &workspace.settings;
    let roster = roster(&RunChoices::default(), settings)?;
    let needed = roster.everyone().map(|worker| worker.provider.as_str()).collect_vec();
    let names = provider::names(settings).into_iter();
    let all: Vec<_> = names.map(|name| Provider::named(name, settings)).try_collect()?;
    let diagnose = |provider: &Provider| {
        let name = provider.name();
        let is_needed = needed.contains(&name);
        let bad = if is_needed { Health::Failed } else { Health::Warning };
        let probe = match provider.speaks_acp() {
            true => on_trial(workspace, provider, |policy, tree| provider.greet(policy, tree)),
            false => Ok(provider.probe()),
        };
        let probe = match probe {
            Ok(probe) => probe,
            Err(error) => return Some(Diagnosis { health: bad, ..of_error(name, error) }),
        };
        let version = probe
            .version
            .unwrap_or(if provider.is_custom() { "a custom command" } else { "found" }.to_owned());
        let (health, detail) = match (probe.found, probe.logged_in) {
            (false, _) if !is_needed => return None,
            (false, _) => (bad, "not found".to_owned()),
            _ if let Some(oldest) = &probe.needs => {
                (bad, format!("{version}, but {oldest} or newer is needed"))
            }
            _ if let Some(trouble) = &probe.trouble => (bad, trouble.clone()),
            (_, Some(false)) => (bad, format!("{version}, not logged in")),
            (_, logged_in) => {
                let state =
                    if logged_in.is_some() { format!("{version}, logged in") } else { version };
                match prove_confinement(workspace, provider) {
                    Ok(()) => (Health::Ok, format!("{state}; {}", provider.confinement())),
                    Err(error) => (bad, format!("{state}; {}", error.message())),
                }
            }
        };
        Some(Diagnosis { fix: probe.fix.map(Hint::from), ..health.of(name, detail) })
    };
    let mut found = side_by_side(&all, diagnose).into_iter().flatten().collect_vec();
    found.push(match roster.seats(1) {
        Ok(_) => Health::Ok.of("roster", roster.workers.iter().join(", ")),
        Err(_) if roster.unreviewed => Health::Ok.of("roster", "none: the checks alone decide"),
        Err(error) => of_error("roster", error),
    });
    Ok(found)
}

fn gates(repo: &Repo) -> Result<Vec<Diagnosis>> {
    let place = repo.directory();
    let diagnose = |hook: hooks::HookStatus| {
        let broken = |why: &str| Health::Failed.of(hook.name, why).fix(Verb::HooksInstall.bare());
        Ok(match hook.fires.then(|| hooks::reaches_program(place, hook.name)).transpose()? {
            None => broken(hook.why),
            Some(Some(false)) => broken("the hook is there, and cannot start git-okstra"),
            Some(Some(true)) => Health::Ok.of(hook.name, "the hook fires"),
            Some(None) => Health::Ok.of(hook.name, "the hook is called by another tool's"),
        })
    };
    hooks::status(repo)?.hooks.into_iter().map(diagnose).collect()
}

fn store(workspace: &Workspace) -> Result<Diagnosis> {
    let tasks = workspace.overviews()?;
    let mut unreadable = tasks.iter().filter(|task| task.state == State::Unreadable);
    Ok(match unreadable.find_map(|task| workspace.store.load(&task.name).err()) {
        Some(error) => of_error("store", error.hint(Verb::Fsck.bare())),
        None => Health::Ok.of("store", format!("{}, all readable", count(tasks.len(), "task"))),
    })
}

impl Health {
    fn of(self, name: &str, detail: impl Into<String>) -> Diagnosis {
        Diagnosis { name: name.to_owned(), health: self, detail: detail.into(), fix: None }
    }
}

impl Diagnosis {
    fn fix(self, fix: impl Into<Hint>) -> Self {
        Self { fix: Some(fix.into()), ..self }
    }
}

fn of_error(name: &str, error: Error) -> Diagnosis {
    Diagnosis { fix: error.hints().into_iter().next(), ..Health::Failed.of(name, error.message()) }
}
