//! The local cache: tables of what was worked out from the records, a JSON row on each line.
//!
//! A row names the tip that it came from, or its table has a stamp, and the reader checks that.
//! A table is replaced in one step, and may be lost or unwritable at any time: that costs time,
//! and changes no answer.

use std::os::unix::fs::MetadataExt;
use std::sync::LazyLock;

use fs_err as fs;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::Store;
use crate::error::Result;
use crate::model::id::Digest;
use crate::model::task::Task;
use crate::sys::files::if_present;
use crate::sys::threads::in_parts;

/// The rules that made a row are those of one binary, so no version has to be raised by hand.
static BUILD: LazyLock<Option<String>> = LazyLock::new(|| {
    let binary = fs::metadata(std::env::current_exe().ok()?).ok()?;
    let (size, seconds, nanos) = (binary.size(), binary.mtime(), binary.mtime_nsec());
    Some(format!("{}-{size}-{seconds}.{nanos}", env!("CARGO_PKG_VERSION")))
});

#[derive(Default)]
pub struct CachedRows {
    /// What its writer said of the table as a whole.
    pub stamp: Option<Digest>,
    text: String,
}

/// The trusted signers when a task was read. If they change, the cached row is invalid.
#[derive(Default, Serialize, Deserialize)]
pub struct Trust(Option<String>, Option<Digest>);

impl Store {
    pub fn clear_caches(&self) -> Result<()> {
        Ok(if_present(fs::remove_dir_all(self.local.path("cache"))).map(drop)?)
    }
}

part! {
    /// The cached tables.
    Store::cache() -> Cache { store }
}

impl Cache<'_> {
    pub fn trust(&self, task: &Task) -> Trust {
        let target = task.origin().target.clone();
        let signers = self.signers_key(target.as_deref()).unwrap_or_default();
        Trust(target, signers)
    }

    pub fn holds(&self, Trust(target, signers): &Trust) -> bool {
        self.signers_key(target.as_deref()).is_ok_and(|now| now == *signers)
    }

    fn signers_key(&self, target: Option<&str>) -> Result<Option<Digest>> {
        Ok(self.store.signers(target)?.map(|signers| signers.key()))
    }

    /// Empty if it is missing, cut short, or another binary's.
    pub fn read(&self, name: &str) -> CachedRows {
        let Some(build) = BUILD.as_deref() else { return CachedRows::default() };
        let text =
            fs::read_to_string(self.store.local.path("cache").join(name)).unwrap_or_default();
        let (header, rows) = text.split_once('\n').unwrap_or_default();
        match serde_json::from_str::<(&str, usize, Option<Digest>)>(header) {
            Ok((by, length, stamp)) if by == build && length == rows.len() => {
                CachedRows { stamp, text }
            }
            _ => CachedRows::default(),
        }
    }

    pub fn write<T: Serialize + Sync>(
        &self,
        name: &str,
        stamp: Option<&Digest>,
        rows: impl IntoIterator<Item = T>,
    ) {
        // The objects of a push in quarantine may yet be thrown away.
        if std::env::var_os("GIT_QUARANTINE_PATH").is_some() || !self.store.incoming.is_empty() {
            return;
        }
        let line = |row: &T| Some(serde_json::to_string(row).ok()? + "\n");
        let lines = in_parts(&Vec::from_iter(rows), |part| part.iter().map(line).collect());
        let Some(lines) = lines.into_iter().collect::<Option<Vec<_>>>() else { return };
        let rows = lines.concat();
        let text = format!("{}\n{rows}", serde_json::json!([*BUILD, rows.len(), stamp]));
        self.store.local.jot(format!("cache/{name}"), text.as_bytes()).ok();
    }
}

impl CachedRows {
    pub fn rows<T: DeserializeOwned + Send>(&self) -> impl Iterator<Item = T> {
        let lines = Vec::from_iter(self.text.lines().skip(1));
        let parsed = |part: &[&str]| {
            part.iter().flat_map(|it| serde_json::from_slice(it.as_bytes())).collect()
        };
        in_parts(&lines, parsed).into_iter()
    }

    /// Parses only the rows whose JSON holds `text`.
    pub fn rows_with<T: DeserializeOwned>(&self, text: &str) -> impl Iterator<Item = T> {
        // One search of the whole is far quicker than one for each line, and mostly finds nothing.
        let searched = if self.text.contains(text) { self.text.as_str() } else { "" };
        let lines = searched.lines().skip(1).filter(move |line| line.contains(text));
        lines.filter_map(|line| serde_json::from_slice(line.as_bytes()).ok())
    }
}
