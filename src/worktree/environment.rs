//! Makes commands in a worktree find its code, where the user's environment leads to another copy.
//!
//! With an editable install of the user's checkout, tests would import that, and judge code that
//! the change never touched.

use std::cell::LazyCell;
use std::env;
use std::path::{Path, PathBuf};

use fs_err as fs;
use itertools::Itertools;
use percent_encoding::percent_decode_str;
use serde_json::Value;

use super::Worktree;
use crate::error::Result;
use crate::model::text::{shell_path, shell_word};
use crate::sys::git::{Git, Repo};

const PYTHON_PATH: &str = "PYTHONPATH";
const LIBRARY_PATHS: [&str; 4] = [PYTHON_PATH, "NODE_PATH", "RUBYLIB", "PERL5LIB"];
/// Each as a variable, and as a key of cargo's config.
const CARGO_FOLDERS: [(&str, &str); 3] = [
    ("CARGO_TARGET_DIR", "target-dir"),
    ("CARGO_BUILD_TARGET_DIR", "target-dir"),
    ("CARGO_BUILD_BUILD_DIR", "build-dir"),
];

/// A folder in which commands run: a worktree, or a room.
pub struct Workplace<'a> {
    pub path: &'a Path,
    pub port: u16,
    /// The tool's own git for these files.
    pub git: Box<dyn Fn() -> Git + 'a>,
}

impl Worktree {
    pub fn place(&self) -> Workplace<'_> {
        Workplace { path: &self.path, port: self.port(), git: Box::new(|| self.git()) }
    }
}

impl Workplace<'_> {
    /// For a program that the tool starts here. `PATH` stays, so that no file that an agent wrote
    /// stands in for that program.
    pub fn own_environment(&self, repo: &Repo) -> Result<Vec<(String, String)>> {
        let searched = self.own_folders(repo, &LIBRARY_PATHS)?.into_iter().map(|(name, own)| {
            let all = own.into_iter().chain(folders_in(name));
            (name, all.map(|folder| folder.display().to_string()).join(":"))
        });
        let built = self.own_build_folders().map(|(name, own)| (name, own.display().to_string()));
        let all = searched.chain(built).chain([self.compose_name()]);
        Ok(all.map(|(name, value)| (name.to_owned(), value)).collect())
    }

    /// The same and `PATH`, as the start of a shell command. So it holds inside a wrapper, and
    /// not for the wrapper itself.
    pub fn own_exports(&self, repo: &Repo) -> Result<String> {
        let names = [&LIBRARY_PATHS[..], &["PATH"]].concat();
        let searched = self.own_folders(repo, &names)?.into_iter().map(|(name, own)| {
            let own = own.iter().map(|folder| shell_path(folder)).join(":");
            format!("export {name}={own}\"${{{name}:+:${name}}}\"; ")
        });
        let built = self.own_build_folders();
        let built = built.map(|(name, own)| format!("export {name}={}; ", shell_path(&own)));
        let (name, value) = self.compose_name();
        Ok(searched
            .chain(built)
            .chain([format!("export {name}={}; ", shell_word(&value))])
            .collect())
    }

    /// It outranks the name in a compose file or an included `.env`, which is the same everywhere.
    fn compose_name(&self) -> (&'static str, String) {
        ("COMPOSE_PROJECT_NAME", self.path.file_name().unwrap_or_default().display().to_string())
    }

    /// For each search path, this worktree's own copies of the folders that it has in a checkout.
    fn own_folders(
        &self,
        repo: &Repo,
        names: &[&'static str],
    ) -> Result<Vec<(&'static str, Vec<PathBuf>)>> {
        let checkouts = repo.checkouts().main().into_iter().chain(repo.checkouts().linked()?);
        let roots = checkouts.filter_map(|it| it.path.canonicalize().ok()).collect_vec();
        let own = |folder: PathBuf| {
            let folder = Some(folder).filter(|it| it.is_absolute())?.canonicalize().ok()?;
            let inner = roots.iter().filter_map(|root| folder.strip_prefix(root).ok());
            let own = self.path.join(inner.min_by_key(|rest| rest.as_os_str().len())?);
            own.is_dir().then(|| own.components().collect::<PathBuf>())
        };
        let found = names.iter().map(|&name| {
            let installed = if name == PYTHON_PATH { editable_installs() } else { Vec::new() };
            (name, folders_in(name).into_iter().chain(installed).filter_map(own).unique().collect())
        });
        Ok(found.filter(|(_, own): &(_, Vec<_>)| !own.is_empty()).collect())
    }

    /// In a folder that worktrees share, cargo takes one's build for another's if it is newer.
    fn own_build_folders(&self) -> impl Iterator<Item = (&'static str, PathBuf)> {
        let above = self.path.ancestors().skip(1).map(Path::to_owned).chain(env::home_dir());
        let homes = above.map(|folder| folder.join(".cargo")).chain(folders_in("CARGO_HOME"));
        let texts = homes.flat_map(|home| fs::read_to_string(home.join("config.toml")));
        let configs = texts.flat_map(|text| toml::from_str::<Value>(&text)).collect_vec();
        let is_shared = move |(name, key): &(&str, &str)| {
            let in_config = configs.iter().find_map(|config| config["build"][key].as_str());
            let folder = match env::var(name) {
                Ok(folder) => Some(folder).filter(|folder| folder.starts_with(['/', '{'])),
                Err(_) => in_config.map(str::to_owned),
            };
            folder.is_some_and(|folder| !folder.contains("{workspace"))
        };
        let is_ignored = LazyCell::new(|| {
            let ask = (self.git)().args(["check-ignore", "-q", "target/"]);
            ask.succeeds().unwrap_or(false)
        });
        let shared = CARGO_FOLDERS.into_iter().filter(is_shared);
        shared.filter(move |_| *is_ignored).map(|(name, _)| (name, self.path.join("target")))
    }
}

fn folders_in(variable: &str) -> Vec<PathBuf> {
    let value = env::var_os(variable).filter(|value| !value.is_empty());
    value.iter().flat_map(env::split_paths).collect()
}

/// The folders that the user's Pythons import from in place. No Python is started to ask.
fn editable_installs() -> Vec<PathBuf> {
    let mut prefixes = folders_in("VIRTUAL_ENV");
    prefixes.extend(env::home_dir().map(|home| home.join(".local")));
    for programs in folders_in("PATH") {
        let prefix = programs.parent().unwrap_or(&programs);
        match programs.ends_with("shims") {
            true => prefixes.extend(entries(&prefix.join("versions"))),
            false => prefixes.push(prefix.to_owned()),
        }
    }
    let is_python = |folder: &PathBuf| {
        folder.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"python"))
    };
    let libraries = prefixes.iter().unique().flat_map(|prefix| entries(&prefix.join("lib")));
    let sites = libraries.filter(is_python).map(|library| library.join("site-packages"));
    let (mut named, mut projects) = (Vec::new(), Vec::new());
    for entry in sites.flat_map(|site| entries(&site)) {
        match entry.extension().and_then(|end| end.to_str()) {
            Some("pth") => {
                named.extend(fs::read_to_string(&entry).unwrap_or_default().lines().map_into());
            }
            Some("dist-info") => projects.extend(editable_project(&entry)),
            _ => {}
        }
    }
    // Setuptools may install an import hook, which names no folder in a `.pth` file.
    projects.retain(|project| !named.iter().any(|folder: &PathBuf| folder.starts_with(project)));
    named.extend(projects.into_iter().flat_map(|project| [project.join("src"), project]));
    named
}

fn editable_project(dist_info: &Path) -> Option<PathBuf> {
    let origin = fs::read(dist_info.join("direct_url.json")).ok()?;
    let origin: Value = serde_json::from_slice(&origin).ok()?;
    let path = percent_decode_str(origin["url"].as_str()?.strip_prefix("file://")?);
    (origin["dir_info"]["editable"] == true).then(|| path.decode_utf8_lossy().as_ref().into())
}

fn entries(folder: &Path) -> Vec<PathBuf> {
    crate::sys::files::entries(folder).sorted().collect()
}
