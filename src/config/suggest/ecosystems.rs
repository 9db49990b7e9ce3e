//! The checks and the setup that each language's files call for in one folder.

use std::path::PathBuf;

use itertools::Itertools;

use super::folder::Folder;
use super::scripts::{only_passes_on, script_only_reports, target_only_reports};

/// Beyond this many packages, one script of the workspace serves better than a check for each.
const MOST_MEMBERS: usize = 12;

/// Each label, and the scripts that may stand for it, best first.
const SCRIPTS: [(&str, &[&str]); 4] = [
    ("format", &["format:check", "fmt:check"]),
    ("lint", &["lint:check", "lint"]),
    ("typecheck", &["typecheck", "type-check", "check-types"]),
    ("test", &["test:ci", "test"]),
];

/// Each lock file, its package manager, and how that installs without changing it.
const NODE_LOCKS: [(&str, &str, &str); 6] = [
    ("pnpm-lock.yaml", "pnpm", "install --frozen-lockfile"),
    ("yarn.lock", "yarn", "install --frozen-lockfile"),
    ("bun.lock", "bun", "install --frozen-lockfile"),
    ("bun.lockb", "bun", "install --frozen-lockfile"),
    ("package-lock.json", "npm", "ci"),
    ("npm-shrinkwrap.json", "npm", "ci"),
];

#[derive(Default)]
pub struct Subproject {
    pub folder: PathBuf,
    /// It tells its labels from those of another language in the same folder.
    pub tool: &'static str,
    pub manifest: &'static str,
    /// By which other projects depend on it.
    pub name: Option<String>,
    /// The folder of the workspace that it is a member of.
    pub workspace: Option<PathBuf>,
    /// Labels and commands, to be run in its folder. So is `setup`.
    pub checks: Vec<(&'static str, String)>,
    pub setup: Option<String>,
}

/// `all` are the checkout's folders that hold a project.
pub fn projects_in(all: &[Folder], folder: &Folder) -> Vec<Subproject> {
    let found = [cargo(folder), node(all, folder), python(folder), go(folder)];
    let mut found = found.into_iter().flatten().collect_vec();
    found.extend(make(all, folder, &found));
    found.into_iter().map(|it| Subproject { folder: folder.path.clone(), ..it }).collect()
}

fn cargo(folder: &Folder) -> Option<Subproject> {
    let is_workspace = |folder: &Folder| folder.toml("Cargo.toml")["workspace"].is_object();
    // The workspace's own checks cover its members.
    if !folder.has("Cargo.toml")
        || !is_workspace(folder) && folder.above().any(|it| is_workspace(&it))
    {
        return None;
    }
    let all = if is_workspace(folder) { " --workspace" } else { "" };
    let mut checks = Vec::new();
    if folder.has("rustfmt.toml") || folder.has(".rustfmt.toml") {
        checks.push(("format", "cargo fmt --all --check".to_owned()));
    }
    if folder.has("clippy.toml") || folder.has(".clippy.toml") {
        checks.push(("lint", format!("cargo clippy{all} --all-targets -- -D warnings")));
    }
    checks.push(("test", format!("cargo test{all}")));
    Some(Subproject { tool: "cargo", manifest: "Cargo.toml", checks, ..Subproject::default() })
}

fn node(all: &[Folder], folder: &Folder) -> Option<Subproject> {
    let package = Some(folder.package()).filter(|package| package.is_object())?;
    let lock_in = |folder: &Folder| NODE_LOCKS.into_iter().find(|(lock, ..)| folder.has(lock));
    let is_workspace = |folder: &Folder| {
        folder.has("pnpm-workspace.yaml") || !folder.package()["workspaces"].is_null()
    };
    let workspace = folder.above().find(is_workspace).filter(|_| lock_in(folder).is_none());
    let (tool, install) = match lock_in(workspace.as_ref().unwrap_or(folder)) {
        Some((_, "yarn", _)) if folder.has(".yarnrc.yml") => ("yarn", "install --immutable"),
        Some((_, tool, install)) => (tool, install),
        None => ("npm", "install --no-package-lock"),
    };
    let script_of = |folder: &Folder, names: &[&'static str]| {
        let name = *names.iter().find(|name| script_only_reports(all, folder, name))?;
        // The members' own checks do the same, and each runs only for a change that concerns it.
        let members = all.iter().filter(|it| it.path.starts_with(&folder.path)).count() - 1;
        let is_left_to_members = is_workspace(folder)
            && members <= MOST_MEMBERS
            && only_passes_on(folder.package()["scripts"][name].as_str()?, name);
        (!is_left_to_members).then_some(name)
    };
    let checks = SCRIPTS.into_iter().filter_map(|(label, names)| {
        let name = script_of(folder, names)?;
        let is_covered = workspace.iter().any(|it| script_of(it, names).is_some());
        (!is_covered).then(|| (label, format!("{tool} run {name}")))
    });
    let has_needs = is_workspace(folder)
        || ["dependencies", "devDependencies"].iter().any(|key| !package[key].is_null());
    Some(Subproject {
        tool,
        manifest: "package.json",
        name: package["name"].as_str().map(str::to_owned),
        checks: checks.collect(),
        setup: (has_needs && workspace.is_none()).then(|| format!("{tool} {install}")),
        workspace: workspace.map(|it| it.path),
        ..Subproject::default()
    })
}

fn python(folder: &Folder) -> Option<Subproject> {
    let files =
        ["pyproject.toml", "setup.cfg", "tox.ini", "requirements.txt", "requirements-dev.txt"];
    let (settings, project) =
        (files.map(|it| folder.text(it)).join("\n"), folder.toml("pyproject.toml"));
    let is_workspace =
        |it: &Folder| it.toml("pyproject.toml")["tool"]["uv"]["workspace"].is_object();
    let is_member = folder.has("pyproject.toml") && !folder.has("uv.lock");
    let workspace = folder.above().find(is_workspace).filter(|_| is_member);
    let (runner, setup) = match workspace.as_ref().unwrap_or(folder).has("uv.lock") {
        true if workspace.is_some() => ("uv run --frozen ", None),
        true if is_workspace(folder) => {
            ("uv run --frozen ", Some("uv sync --frozen --all-packages"))
        }
        true => ("uv run --frozen ", Some("uv sync --frozen")),
        // Poetry would install the worktree into the environment that the user has active.
        false if folder.has("poetry.lock") => {
            ("env -u VIRTUAL_ENV poetry run ", Some("env -u VIRTUAL_ENV poetry install"))
        }
        false => ("python3 -m ", None),
    };
    let (tools, mut checks) = (&project["tool"], Vec::new());
    if tools["ruff"].is_object() || folder.has("ruff.toml") || folder.has(".ruff.toml") {
        checks.push(("lint", format!("{runner}ruff check --no-fix")));
    }
    let ini = ["mypy.ini", ".mypy.ini"].map(|name| folder.text(name) + "\n").concat() + &settings;
    let in_toml = || Some(tools["mypy"].as_object()?.keys().map(String::as_str).collect());
    if let Some(keys) = ini_keys(&ini, "[mypy]").or_else(in_toml) {
        // A path would override the project's own choice, which often leaves the tests out.
        let has_choice = keys.iter().any(|key| ["files", "packages", "modules"].contains(key));
        let path = if has_choice { "" } else { " ." };
        checks.push(("typecheck", format!("{runner}mypy{path}")));
    }
    if settings.contains("pytest") || folder.has("pytest.ini") || folder.has("conftest.py") {
        checks.push(("test", format!("{runner}pytest")));
    }
    (project.is_object() || !checks.is_empty()).then(|| Subproject {
        tool: "python",
        manifest: "pyproject.toml",
        name: project["project"]["name"].as_str().map(str::to_owned),
        workspace: workspace.map(|it| it.path),
        checks,
        setup: setup.map(str::to_owned),
        ..Subproject::default()
    })
}

/// `./...` stops at the next module, so each has its own checks.
fn go(folder: &Folder) -> Option<Subproject> {
    folder.has("go.mod").then(|| Subproject {
        tool: "go",
        manifest: "go.mod",
        workspace: folder.above().find(|it| it.has("go.work")).map(|it| it.path),
        checks: vec![("lint", "go vet ./...".into()), ("test", "go test ./...".into())],
        ..Subproject::default()
    })
}

/// A Makefile mostly wraps the tools above, so it only fills gaps. So does one below another.
fn make(all: &[Folder], folder: &Folder, others: &[Subproject]) -> Option<Subproject> {
    if !folder.has("Makefile") || folder.above().any(|it| it.has("Makefile")) {
        return None;
    }
    let is_gap = |label| !others.iter().flat_map(|it| &it.checks).any(|(taken, _)| *taken == label);
    let targets = [("lint", "lint"), ("test", "test"), ("test", "check")].into_iter();
    let checks =
        targets.filter(|(label, it)| is_gap(*label) && target_only_reports(all, folder, it));
    let checks =
        checks.unique_by(|(label, _)| *label).map(|(label, it)| (label, format!("make {it}")));
    let checks = checks.collect();
    Some(Subproject { tool: "make", manifest: "Makefile", checks, ..Subproject::default() })
}

/// The keys of the first section of an INI text that has this header.
fn ini_keys<'a>(text: &'a str, header: &str) -> Option<Vec<&'a str>> {
    let mut lines = text.lines().skip_while(|line| line.trim() != header);
    lines.next()?;
    let body = lines.take_while(|line| !line.starts_with('['));
    Some(body.filter_map(|line| Some(line.split_once('=')?.0.trim())).collect())
}
