//! Keeps private files, and changes that are not the executor's, out of the tool's commit.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use fs_err as fs;
use itertools::Itertools;

use crate::agent::dispatch::Run;
use crate::error::Result;
use crate::model::id::ObjectId;
use crate::model::text::secret;
use crate::model::verdict::attempt::Problem;
use crate::model::verdict::leak::{self, Leak};
use crate::worktree::{Maker, Worktree, ignored, included, user_checkout};

/// An included file above this size is compared only with files of the same size.
const MAX_SETTINGS_BYTES: u64 = 64 << 10;
/// So is an ignored file that has this many nearer the top of the checkout.
const MOST_SETTINGS_FILES: usize = 500;
/// A shorter file may equal an ignored one by chance.
const MIN_COPY_BYTES: u64 = 8;

/// A private file's name, place and size.
type Original<'a> = (&'a PathBuf, PathBuf, u64);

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
        self.copies_of(self.originals(), new)
    }

    fn copies_of<'o>(
        &self,
        originals: impl Iterator<Item = Original<'o>>,
        new: &[PathBuf],
    ) -> Result<Vec<PathBuf>> {
        let originals = originals.into_group_map_by(|(_, _, size)| *size);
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
        let entries = self.run.session.workspace.additions(from, tree)?;
        let paths = entries.iter().map(|(entry, _)| entry.path.clone()).collect_vec();
        // Without the sandbox, an executor can read the files that no worktree is given too.
        let checkout = user_checkout(repo);
        let names = checkout.as_deref().map(ignored).transpose()?.unwrap_or_default();
        let others =
            names.iter().filter(|name| !self.included.contains(*name)).filter_map(|name| {
                let file = checkout.as_ref()?.join(name);
                size(&file).filter(|size| *size >= MIN_COPY_BYTES).map(|size| (name, file, size))
            });
        let ignored_copies = self.copies_of(others.clone(), &paths)?;
        let originals = others.take(MOST_SETTINGS_FILES).chain(self.originals());
        let mut settings = Vec::new();
        for (name, file, _) in originals.filter(|(_, _, size)| *size <= MAX_SETTINGS_BYTES) {
            settings.extend(fs::read_to_string(&file).map(|text| (name, file, text)));
        }
        let (copies, mut problems) = (self.copies(&paths)?, Vec::new());
        for (entry, added) in &entries {
            let path = &entry.path;
            let lines = added.lines().map(str::trim).collect();
            let mut found = copies.contains(path).then(|| (1, "copy of an included file".into()));
            if ignored_copies.contains(path) {
                found = Some((1, "copy of an ignored file".into()));
            }
            for (name, file, text) in &settings {
                if leak::repeats(&lines, text) && !self.is_public(file)? {
                    let kind = if self.included.contains(*name) { "included" } else { "ignored" };
                    found = Some((1, format!("copy of the {kind} file {}", name.display())));
                }
            }
            let mut found = found.or_else(|| leak::first_secret(added));
            let mut path = path.to_string_lossy().into_owned();
            if entry.modes[0] == 0
                && let Some(secret) = secret::find(&path)
            {
                found = Some((1, format!("{} in the file's name", secret.kind)));
                path = secret::mask(&path).into_owned();
            }
            let leak = found.map(|(line, cause)| Leak { path, line, cause });
            problems
                .extend(leak.filter(|it| !self.run.task.delivery().is_check_waived(&it.label())));
        }
        Ok(problems.into_iter().map(Problem::Secret).collect())
    }

    /// Each included file's name, place and size: the user's, and the worktree's own copy.
    fn originals(&self) -> impl Iterator<Item = Original<'_>> {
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
