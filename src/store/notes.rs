//! Notes on task commits. `Repository::note` and `git notes add` lose concurrent writes, so
//! the notes commit is built here and stored by compare-and-swap.

use super::Store;
use crate::domain::error::Result;
use crate::domain::id::ObjectId;

const NOTES: &str = "refs/notes/okstra";

impl Store {
    /// Sets the note of each commit.
    pub fn set_notes(&self, notes: &[(ObjectId, String)]) -> Result<()> {
        if notes.is_empty() {
            return Ok(());
        }
        let _turn = self.lock_refs()?;
        loop {
            let tip = self.repo.reference(NOTES)?;
            let mut additions = Vec::new();
            for (commit, text) in notes {
                additions.push((self.note_path(tip.as_ref(), commit)?, text.as_bytes()));
            }
            let commit = self.commit_on(tip.as_ref(), &additions, "Add notes")?;
            if self.swap(NOTES, tip.as_ref(), &commit)? {
                return Ok(());
            }
        }
    }

    /// Where the note is, at whichever depth git has fanned the tree out to, or where it will go.
    fn note_path(&self, tip: Option<&ObjectId>, commit: &ObjectId) -> Result<String> {
        let id = commit.as_str();
        let fanned = format!("{}/{}", &id[..2], &id[2..]);
        let Some(tip) = tip else { return Ok(fanned) };
        let raw = self.repo.raw();
        let tree = raw.find_commit(self.repo.oid(tip)?)?.tree()?;
        let others = [id.to_owned(), format!("{}/{}/{}", &id[..2], &id[2..4], &id[4..])];
        Ok(others.into_iter().find(|path| tree.get_path(path.as_ref()).is_ok()).unwrap_or(fanned))
    }
}
