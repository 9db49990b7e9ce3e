//! Keeps private files, and changes that are not the executor's, out of the tool's commit.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use fs_err as fs;
use itertools::Itertools;

use crate::agent::dispatch::Run;
use crate::error::Result;
use crate::model::id::ObjectId;
use crate::model::verdict::attempt::Problem;
use crate::model::verdict::leak::{self, Leak};
use crate::worktree::{Maker, Worktree, included, user_checkout};

/// An included file above this size is compared only with files of the same size.
const MAX_SETTINGS_BYTES: u64 = 64 << 10;

pub struct Screen<'a> {
    run: &'a Run<'a>,
    worktree: &'a Worktree,
    /// The user's checkout, if there is one, and the worktree.
    roots: Vec<PathBuf>,
    included: HashSet<PathBuf>,
}

impl<'a> Screen<'a> {
    pub fn new(run: &'a Run<'a>, worktree: &'a Worktree) -> Result<Self> {
        let checkout = user_checkout(&run.session.workspace.repo);
        let mut included = checkout.as_deref().map(included).transpose()?.unwrap_or_default();
        // The user's checkout may have lost or renamed a file since it was copied.
        included.extend(worktree.included_copies()?);
        let roots = checkout.into_iter().chain([worktree.path.clone()]).collect();
        Ok(Self { run, worktree, roots, included: included.into_iter().collect() })
    }

    /// Those of the `new` files that were there before the executor, and are not its to commit.
    /// A file that the plan has `named` becomes its work by an edit, unless it is included.
    pub fn not_the_executors(&self, new: &[PathBuf], named: &[&String]) -> Result<Vec<PathBuf>> {
        let ledger = self.worktree.authorship().inventory()?;
        let is_others = |path: &&PathBuf| {
            let is_named = named.iter().any(|name| path.as_os_str() == name.as_str());
            self.included.contains(*path)
                || match ledger.maker(path) {
                    None | Some(Maker::Executor) => false,
                    Some(Maker::Tool) => !is_named,
                    Some(Maker::Person) => {
                        !is_named || ledger.last_editor(path) == Some(Maker::Person)
                    }
                }
        };
        Ok(new.iter().filter(is_others).cloned().collect())
    }

    /// Those of `paths` that are included files, or a person's untracked ones.
    pub fn private(&self, paths: &[PathBuf]) -> Result<Vec<PathBuf>> {
        if paths.is_empty() {
            return Ok(Vec::new());
        }
        let ledger = self.worktree.authorship().inventory()?;
        let is_private = |path: &&PathBuf| {
            self.included.contains(*path) || ledger.maker(path) == Some(Maker::Person)
        };
        Ok(paths.iter().filter(is_private).cloned().collect())
    }

    /// Those of the `new` files that equal an included one, byte for byte.
    pub fn copies(&self, new: &[PathBuf]) -> Result<Vec<PathBuf>> {
        let originals = self.originals().into_group_map_by(|(_, _, size)| *size);
        let mut copies = Vec::new();
        for path in new {
            let file = self.worktree.path.join(path);
            let Some(alike) = size(&file).and_then(|size| originals.get(&size)) else { continue };
            let content = fs::read(file)?;
            if !content.trim_ascii().is_empty()
                && alike.iter().any(|(_, file, _)| fs::read(file).is_ok_and(|it| it == content))
                && !self.is_public(&self.worktree.path.join(path))?
            {
                copies.push(path.clone());
            }
        }
        Ok(copies)
    }

    /// A problem for each file in which `tree` adds something private to the commit `from`.
    pub fn leaks(&self, from: &ObjectId, tree: &ObjectId) -> Result<Vec<Problem>> {
        let repo = &self.run.session.workspace.repo;
        let paths = repo.trees().changed_paths(from, tree)?;
        let text = |tree, path: &PathBuf| -> Result<String> {
            let bytes = repo.trees().file_at(tree, &path.to_string_lossy())?.unwrap_or_default();
            Ok(String::from_utf8_lossy(&bytes).into_owned())
        };
        // A line that only moves to another file is nothing new.
        let before: Vec<String> = paths.iter().map(|path| text(from, path)).try_collect()?;
        let old: HashSet<&str> =
            before.iter().flat_map(|text| text.lines()).map(str::trim).collect();
        let mut settings = Vec::new();
        for (name, file, _) in self.originals().filter(|(_, _, size)| *size <= MAX_SETTINGS_BYTES) {
            settings.extend(fs::read_to_string(&file).map(|text| (name, file, text)));
        }
        let (copies, mut problems) = (self.copies(&paths)?, Vec::new());
        for path in &paths {
            let added = leak::added_text(&text(tree, path)?, &old);
            let lines = added.lines().map(str::trim).collect();
            let mut found = copies.contains(path).then(|| (1, "copy of an included file".into()));
            for (name, file, text) in &settings {
                if leak::repeats(&lines, text) && !self.is_public(file)? {
                    found = Some((1, format!("copy of the included file {}", name.display())));
                }
            }
            let found = found.or_else(|| leak::first_secret(&added));
            let path = path.to_string_lossy().into_owned();
            let leak = found.map(|(line, cause)| Leak { path, line, cause });
            problems
                .extend(leak.filter(|it| !self.run.task.delivery().is_check_waived(&it.label())));
        }
        Ok(problems.into_iter().map(Problem::Secret).collect())
    }

    /// Each included file's name, place and size: the user's, and the worktree's own copy.
    fn originals(&self) -> impl Iterator<Item = (&PathBuf, PathBuf, u64)> {
        self.included.iter().cartesian_product(&self.roots).filter_map(|(name, root)| {
            let file = root.join(name);
            // The worktree keeps a link only to a program or to another of its own files.
            let is_link = *root == self.worktree.path && file.is_symlink();
            size(&file).filter(|_| !is_link).map(|size| (name, file, size))
        })
    }

    /// Whether the run's commit has this content already, as it has for a `.env` that is still
    /// the project's `.env.example`.
    fn is_public(&self, file: &Path) -> Result<bool> {
        let git = || self.worktree.git();
        let id = git().args(["hash-object", "--no-filters", "--"]).arg(file).text()?;
        let tree = git().args(["ls-tree", "-r", self.run.commit.as_str()]).text()?;
        Ok(tree.contains(&format!(" blob {id}\t")))
    }
}

fn size(file: &Path) -> Option<u64> {
    file.metadata().ok().filter(|file| file.is_file()).map(|file| file.len())
}
