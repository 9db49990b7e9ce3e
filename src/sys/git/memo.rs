//! Spares a process from asking git the same thing twice.
//!
//! Starting git costs more than most of its answers. So an answer that follows from a few files,
//! such as the index, is kept in memory for as long as those files stay as they are.

use std::collections::BTreeMap;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;

use crate::error::Result;
use crate::model::id::Digest;

/// Past this many bytes, all that was kept before is forgotten.
const MOST_BYTES: usize = 24 << 20;
const TAIL_BYTES: u64 = 4096;

static ANSWERS: Mutex<BTreeMap<String, Arc<Answer>>> = Mutex::new(BTreeMap::new());

struct Answer {
    bytes: Arc<[u8]>,
    sources: Vec<(PathBuf, Option<Version>)>,
}

impl Answer {
    fn size(&self) -> usize {
        let versions = self.sources.iter().filter_map(|(_, version)| version.as_ref());
        self.bytes.len() + versions.map(|it| it.1.len()).sum::<usize>()
    }
}

/// A file's inode, size and time of change, and its last bytes.
#[derive(PartialEq)]
pub struct Version((u64, u64, i64, i64), Vec<u8>);

/// Changes when the file or folder does. Its last bytes count too, since a file system's clock is
/// coarse: they hold an index's checksum, and all of most config files.
pub fn version_of(path: &Path) -> Option<Version> {
    let stat = path.metadata().ok()?;
    let mut tail = vec![0; stat.size().min(TAIL_BYTES) as usize];
    if stat.is_file() {
        let start = stat.size().saturating_sub(TAIL_BYTES);
        std::fs::File::open(path).ok()?.read_exact_at(&mut tail, start).ok()?;
    }
    Some(Version((stat.ino(), stat.size(), stat.ctime(), stat.ctime_nsec()), tail))
}

impl Version {
    pub fn digest(&self) -> Digest {
        Digest::of([format!("{:?}", self.0).as_bytes(), &self.1].concat())
    }
}

/// What `ask` gives for `question`. It adds to `sources` any further file that its answer follows
/// from. An error is not kept.
pub fn remembered(
    question: String,
    sources: &[PathBuf],
    ask: impl FnOnce(&mut Vec<PathBuf>) -> Result<Vec<u8>>,
) -> Result<Arc<[u8]>> {
    let known = ANSWERS.lock().get(&question).cloned();
    let holds = |it: &Arc<Answer>| it.sources.iter().all(|(path, then)| version_of(path) == *then);
    if let Some(answer) = known.filter(holds) {
        return Ok(Arc::clone(&answer.bytes));
    }
    let with_version = |path: &PathBuf| (path.clone(), version_of(path));
    let (mut sources, mut further) = (Vec::from_iter(sources.iter().map(with_version)), Vec::new());
    let bytes: Arc<[u8]> = ask(&mut further)?.into();
    sources.extend(further.iter().map(with_version));
    let mut answers = ANSWERS.lock();
    answers.remove(&question);
    if answers.iter().map(|(key, it)| key.len() + it.size()).sum::<usize>() > MOST_BYTES {
        answers.clear();
    }
    answers.insert(question, Arc::new(Answer { bytes: Arc::clone(&bytes), sources }));
    Ok(bytes)
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;

    use super::*;

    #[test]
    fn an_answer_is_kept_until_a_file_that_it_follows_from_appears_or_changes() {
        let folder = tempfile::tempdir().unwrap();
        let [named, found] = ["named", "found"].map(|name| folder.path().join(name));
        let asked = Cell::new(0);
        let ask = || {
            let answer = remembered(format!("{named:?}"), std::slice::from_ref(&named), |more| {
                more.push(found.clone());
                asked.set(asked.get() + 1);
                Ok(vec![asked.get()])
            });
            answer.unwrap()[0]
        };
        assert_eq!([ask(), ask()], [1, 1]);
        for (times, file, text) in [(2, &named, "a"), (3, &named, "b"), (4, &found, "a")] {
            fs_err::write(file, text).unwrap();
            assert_eq!([ask(), ask()], [times, times]);
        }
    }
}
