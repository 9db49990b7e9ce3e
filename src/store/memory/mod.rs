//! Decisions kept across projects, as Markdown files that a person may edit.

mod entry;
mod rank;
#[cfg(test)]
mod tests;

use std::cmp::Reverse;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use chrono::{SecondsFormat, Utc};
use fs_err as fs;
use itertools::Itertools;

pub use self::entry::{About, MemoryEntry};
use crate::error::{Context, Error, Explain, Result, bad_input};
use crate::hint::Verb;
use crate::input::file::{self, Input};
use crate::input::lenient::unix_text;
use crate::model::id::{Digest, fold_name};
use crate::model::text::{one_line, secret};
use crate::sys::files::{self, Mode};

pub struct Memory {
    folder: PathBuf,
}

#[derive(Debug)]
pub struct Added {
    pub entry: MemoryEntry,
    /// False if the source key had an entry already. That one stays, with a person's edits.
    pub is_new: bool,
}

#[derive(Debug, Default)]
pub struct Listing {
    pub entries: Vec<MemoryEntry>,
    /// One file that cannot be read never hides the others.
    pub unreadable: Vec<Error>,
}

impl Memory {
    /// `home` is `$OKSTRA_HOME`.
    pub fn at(home: &Path) -> Self {
        Self { folder: home.join("memory") }
    }

    pub fn add(&self, mut about: About, body: &str) -> Result<Added> {
        about.title = one_line(&about.title);
        let body = unix_text(body);
        if about.title.is_empty() || body.trim().is_empty() {
            return Err(bad_input!("a memory entry needs a title and some text"));
        }
        refuse_secrets(&about, &body)?;
        // Writers that race for one source key race for one file name, and only one can win.
        let id = match &about.source_key {
            Some(key) => Digest::of(key),
            None => Digest::of_value(&(&about, &body)),
        };
        let same_source = |entry: &MemoryEntry| {
            about.source_key.is_some() && entry.about.source_key == about.source_key
        };
        if let Some(entry) = self.list()?.entries.into_iter().find(same_source) {
            return Ok(Added { entry, is_new: false });
        }
        about.created.get_or_insert_with(|| Utc::now().to_rfc3339_opts(SecondsFormat::Secs, true));
        let body = body.trim_matches('\n').to_owned();
        let entry = MemoryEntry { id: id.short().to_owned(), about, body };
        let file = Input::from_bytes(entry.to_markdown(), "the memory entry")?;
        let path = self.path(&entry.id);
        let is_new = files::save_new(&path, &file.bytes, Mode::Private)?;
        Ok(Added { entry: self.read(&entry.id)?, is_new })
    }

    /// Newest first.
    pub fn list(&self) -> Result<Listing> {
        let (mut entries, unreadable): (Vec<_>, _) =
            self.ids()?.iter().map(|id| self.read(id)).partition_result();
        entries.sort_by(|left: &MemoryEntry, right| right.about.created.cmp(&left.about.created));
        Ok(Listing { entries, unreadable })
    }

    /// The entries that hold every word of `query`, those with it in the title or tags first.
    pub fn search(&self, query: &str) -> Result<Listing> {
        let Listing { entries, unreadable } = self.list()?;
        let entries = best_first(entries, |entry| rank::search_score(entry, query));
        Ok(Listing { entries, unreadable })
    }

    /// `id` may be cut short, as long as it names one entry.
    pub fn show(&self, id: &str) -> Result<MemoryEntry> {
        self.read(&self.resolve(id)?)
    }

    /// Takes the entry out of the memory, and returns where its file is kept from now on.
    pub fn remove(&self, id: &str) -> Result<PathBuf> {
        let id = self.resolve(id)?;
        let bin = self.folder.join("removed");
        fs::create_dir_all(&bin)?;
        let kept = bin.join(format!("{id}-{}.md", Utc::now().format("%Y%m%dT%H%M%S%.f")));
        fs::rename(self.path(&id), &kept)
            .with_context(|| format!("cannot remove the entry {id}"))?;
        Ok(kept)
    }

    /// The entries for `project` that bear on `text`, best first, each of them whole, and together
    /// at most `max_bytes` as Markdown. One that was edited to hold a likely secret is left out.
    pub fn matching(
        &self,
        project: &str,
        text: &str,
        max_bytes: usize,
    ) -> Result<Vec<MemoryEntry>> {
        let (project, words) = (fold_name(project), rank::telling_words(text));
        let mut entries = best_first(self.list()?.entries, |entry| {
            let applies =
                entry.about.project.as_deref().is_none_or(|own| fold_name(own) == project);
            applies.then(|| rank::relevance(entry, &words)).filter(|relevance| *relevance >= 2)
        });
        let mut room = max_bytes;
        entries.retain(|entry| {
            let text = entry.to_markdown();
            let fits = text.len() <= room && secret::find(&text).is_none();
            room -= if fits { text.len() } else { 0 };
            fits
        });
        Ok(entries)
    }

    pub fn path(&self, id: &str) -> PathBuf {
        self.folder.join(format!("{id}.md"))
    }

    fn read(&self, id: &str) -> Result<MemoryEntry> {
        let input = file::read(&self.path(id))?;
        MemoryEntry::parse(id, &input.text, &input.origin)
    }

    fn ids(&self) -> Result<Vec<String>> {
        let files = match self.folder.read_dir() {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
            files => files.with_context(|| format!("cannot read {}", self.folder.display()))?,
        };
        let names = files.flatten().filter_map(|file| file.file_name().into_string().ok());
        let ids = names.filter_map(|name| name.strip_suffix(".md").map(str::to_owned));
        Ok(ids.filter(|id| !id.starts_with('.')).sorted().collect())
    }

    fn resolve(&self, typed: &str) -> Result<String> {
        let mut ids = self.ids()?;
        ids.retain(|id| !typed.is_empty() && id.starts_with(typed));
        let cause = match &ids[..] {
            [first, rest @ ..] if rest.is_empty() || first == typed => return Ok(first.clone()),
            [] => format!("there is no memory entry {typed:?}"),
            _ => format!("{typed:?} names several memory entries: {}", ids.join(", ")),
        };
        Err(bad_input!(cause).hint(Verb::MemoryList.bare().lead("see them all")))
    }
}

fn refuse_secrets(about: &About, body: &str) -> Result<()> {
    let labels = [&about.kind, &about.project, &about.source_key].into_iter().flatten();
    let labels = labels.chain(&about.tags).chain([&about.title]).join("\n");
    let place = match (secret::find(&labels), secret::find(body)) {
        (Some(found), _) => {
            format!("the title, a tag or a key holds a likely secret ({})", found.kind)
        }
        (_, Some(found)) => format!("line {} holds a likely secret ({})", found.line, found.kind),
        (None, None) => return Ok(()),
    };
    Err(bad_input!("nothing was saved: {place}").hint("take it out, and add the entry again"))
}

fn best_first(
    entries: Vec<MemoryEntry>,
    score: impl Fn(&MemoryEntry) -> Option<usize>,
) -> Vec<MemoryEntry> {
    let scored = entries.into_iter().filter_map(|entry| Some((score(&entry)?, entry)));
    scored.sorted_by_key(|(score, _)| Reverse(*score)).map(|(_, entry)| entry).collect()
}
