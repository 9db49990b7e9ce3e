//! What `init` proposes from the files of a checkout. Nothing is run, and nothing is saved.

mod ecosystems;
mod folder;
mod scripts;
#[cfg(test)]
mod tests;

use std::path::{Path, PathBuf};

use itertools::Itertools;

use self::ecosystems::{Subproject, projects_in};
use self::folder::Folder;
use crate::model::reach::reachable;
use crate::model::scope::is_manifest_or_lock;
use crate::model::scope::mentions::{is_build_file, upward_paths};
use crate::sys::files::entries;
use crate::sys::git::Git;

/// The programs that a manifest or lock file calls for, so that suggesting them is no guess.
const PROJECT_TOOLS: [&str; 8] = ["cargo", "go", "npm", "pnpm", "yarn", "bun", "uv", "poetry"];

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Suggestions {
    /// Each label is used once.
    pub checks: Vec<SuggestedCheck>,
    pub setup: Vec<String>,
    /// Lines for `.worktreeinclude`.
    pub worktree_include: Vec<String>,
    pub commit_message: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct SuggestedCheck {
    pub label: String,
    pub command: String,
    /// Empty for a project at the root, which any change may concern.
    pub paths: Vec<String>,
}

pub fn for_checkout(root: &Path) -> Suggestions {
    let folders = Folder::with_projects(root);
    let in_folder = |folder| projects_in(&folders, folder).into_iter().map(move |it| (folder, it));
    let projects = folders.iter().flat_map(in_folder).collect_vec();
    let mut found = Suggestions {
        worktree_include: ignored_settings(root),
        commit_message: is_conventional(root, &folders[0]).then(|| "{type}: {subject}".to_owned()),
        ..Suggestions::default()
    };
    for (index, (folder, project)) in projects.iter().enumerate() {
        let has_checks = projects.iter().any(|(_, other)| {
            other.tool == project.tool
                && other.folder.starts_with(&folder.path)
                && !other.checks.is_empty()
        });
        let setup = project.setup.iter().filter(|_| folder.is_root() || has_checks);
        found.setup.extend(setup.map(|command| folder.command(command)));
        for (kind, command) in &project.checks {
            let is_free = |label: &String| found.checks.iter().all(|it| it.label != *label);
            let label = labels(project, kind).find(is_free).expect("the numbers never end");
            let paths = concerns(root, &projects, index);
            found.checks.push(SuggestedCheck { label, command: folder.command(command), paths });
        }
    }
    found
}

/// The package manager or compiler that `command` starts with, if this machine lacks it.
pub fn missing_tool(command: &str) -> Option<&'static str> {
    let own = if command.starts_with("cd ") { command.split_once(" && ")?.1 } else { command };
    let program = own.trim_start_matches("env -u VIRTUAL_ENV ").split_whitespace().next()?;
    PROJECT_TOOLS.into_iter().find(|tool| *tool == program && which::which(tool).is_err())
}

/// Shortest first, such as `web-test` and then `apps-web-test`.
fn labels(project: &Subproject, kind: &str) -> impl Iterator<Item = String> {
    let whole = project.folder.to_string_lossy();
    let name = whole.rsplit('/').next().unwrap_or_default();
    let label = |start: &str| {
        let words = start.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
        words.chain([kind]).join("-")
    };
    let longest = label(&format!("{whole} {}", project.tool));
    // `db-test` has a meaning of its own.
    let short = [label(name), label(&whole)].into_iter().filter(|it| it != "db-test");
    short.chain([longest.clone()]).chain((2..).map(move |number| format!("{longest}-{number}")))
}

/// The paths whose change concerns a project: its folder, those of the projects that it uses, the
/// files that its settings name, and the manifests and lock files of its workspace.
fn concerns(root: &Path, projects: &[(&Folder, Subproject)], index: usize) -> Vec<String> {
    let files_in = |folder: &Path| {
        let names = entries(root.join(folder)).flat_map(|it| Some(folder.join(it.file_name()?)));
        names.sorted().collect_vec()
    };
    let named_by = |project: &Subproject| -> Vec<PathBuf> {
        let files = files_in(&project.folder).into_iter().filter(|file| is_build_file(file));
        let text = |file: &Path| fs_err::read_to_string(root.join(file)).unwrap_or_default();
        let paths = files.flat_map(|file| upward_paths(&file, &text(&file)));
        paths.filter(|path| !path.starts_with("..") && root.join(path).exists()).collect()
    };
    let used_by = |&index: &usize| {
        let (folder, project) = &projects[index];
        let (manifest, named) = (folder.text(project.manifest), named_by(project));
        let is_name_part = |c: char| c.is_alphanumeric() || "@/._-".contains(c);
        let uses = |(_, other): &(&Folder, Subproject)| {
            // The modules of a Go workspace import each other without a word in `go.mod`.
            let is_named = other.tool == "go"
                || manifest
                    .split(|c| !is_name_part(c))
                    .any(|word| other.name.as_deref() == Some(word));
            named.contains(&other.folder)
                || is_named
                    && other.tool == project.tool
                    && other.workspace.is_some()
                    && other.workspace == project.workspace
        };
        projects.iter().positions(uses).collect_vec()
    };
    let used =
        reachable([index], used_by).into_iter().map(|index| &projects[index].1).collect_vec();
    let shared = projects[index].1.workspace.iter().flat_map(|folder| files_in(folder));
    let shared = shared.filter(|file| is_manifest_or_lock(file));
    let folders = used.iter().map(|it| &it.folder).collect_vec();
    let files = used.iter().flat_map(|it| named_by(it)).chain(shared);
    let files =
        files.filter(|file| !folders.iter().any(|folder| file.starts_with(folder))).collect_vec();
    if folders.iter().copied().chain(&files).any(|path| path.as_os_str().is_empty()) {
        return Vec::new();
    }
    let folders = folders.iter().map(|folder| format!("/{}/", folder.display()));
    folders.chain(files.iter().map(|file| format!("/{}", file.display()))).unique().collect()
}

/// Untracked files that a program reads its local settings from.
fn ignored_settings(root: &Path) -> Vec<String> {
    let listing = ["ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"];
    let paths = Git::at(root).args(listing).paths().unwrap_or_default();
    let is_wanted = |path: &&str| {
        let name = path.rsplit('/').next().unwrap_or_default();
        // Agents work in the worktrees, and have no business with live credentials.
        let is_live = ["prod", "staging", "live"].iter().any(|word| name.contains(word));
        (name == ".env" || name.starts_with(".env.")) && !is_live
    };
    let wanted = paths.iter().filter_map(|path| path.to_str()).filter(is_wanted);
    wanted.map(|path| format!("/{path}")).collect()
}

fn is_conventional(root: &Path, folder: &Folder) -> bool {
    let names = root.read_dir().into_iter().flatten().flatten().map(|entry| entry.file_name());
    names.into_iter().any(|name| name.to_string_lossy().contains("commitlint"))
        || folder.text("package.json").contains("commitlint")
        || folder.text(".pre-commit-config.yaml").contains("conventional-pre-commit")
}
