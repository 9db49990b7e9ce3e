//! One folder of a checkout, and the search for those that hold a project.

use std::path::{Path, PathBuf};

use itertools::Itertools;
use serde_json::Value;

use crate::input::file;
use crate::model::text::shell_path;
use crate::sys::git::Git;

const MARKS: &str = "Cargo.toml package.json pyproject.toml setup.cfg tox.ini pytest.ini \
    requirements.txt go.mod Makefile";

/// Projects in these are somebody else's, or are there to be read or tested on.
const NOT_OURS: &str = "node_modules vendor third_party third-party external deps example examples \
    samples fixture fixtures __fixtures__ testdata test tests __tests__ template templates fuzz";

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Folder<'a> {
    root: &'a Path,
    /// From the root, for which it is empty.
    pub path: PathBuf,
}

impl<'a> Folder<'a> {
    /// The root, and then each folder with a manifest that git does not ignore, outermost first.
    pub fn with_projects(root: &'a Path) -> Vec<Self> {
        let listing = ["ls-files", "-z", "--cached", "--others", "--exclude-standard"];
        let files = Git::at(root).args(listing).paths().unwrap_or_default();
        let marks =
            files.iter().filter(|file| MARKS.split_whitespace().any(|it| file.ends_with(it)));
        let is_ours = |folder: &&Path| {
            folder.iter().all(|name| {
                name.to_str().is_some_and(|name| {
                    !name.starts_with(['.', '-']) && !NOT_OURS.split_whitespace().contains(&name)
                })
            })
        };
        let folders = marks.filter_map(|file| file.parent()).filter(is_ours).chain([Path::new("")]);
        let folders = folders.unique().sorted_by_key(|folder| (folder.iter().count(), *folder));
        folders.map(|path| Self { root, path: path.to_owned() }).collect()
    }

    pub fn is_root(&self) -> bool {
        self.path.as_os_str().is_empty()
    }

    /// The folders that hold this one, nearest first.
    pub fn above(&self) -> impl Iterator<Item = Self> {
        self.path.ancestors().skip(1).map(|path| Self { root: self.root, path: path.to_owned() })
    }

    pub fn has(&self, name: &str) -> bool {
        self.root.join(&self.path).join(name).exists()
    }

    pub fn text(&self, name: &str) -> String {
        let place = self.root.join(&self.path).join(name);
        file::read(&place).map(|input| input.text).unwrap_or_default()
    }

    pub fn toml(&self, name: &str) -> Value {
        toml::from_str(&self.text(name)).unwrap_or_default()
    }

    pub fn package(&self) -> Value {
        serde_json::from_str(&self.text("package.json")).unwrap_or_default()
    }

    /// `command` as it is run from the root.
    pub fn command(&self, command: &str) -> String {
        match self.is_root() {
            true => command.to_owned(),
            false => format!("cd {} && {command}", shell_path(&self.path)),
        }
    }
}
