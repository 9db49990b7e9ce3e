//! Commits and merges through git, so that the user's hooks and signing apply.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::path::PathBuf;
use std::process::Output;

use super::index::stage;
use super::notes::Note;
use super::{REFLOG_MARK, Worktree};
use crate::domain::error::{Error, Result};
use crate::domain::id::ObjectId;
use crate::files::if_present;
use crate::git::Git;

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Committed {
    Made(ObjectId),
    /// What a hook said, or what in the worktree cannot be committed.
    Refused(String),
    /// What a hook said against the message.
    MessageRefused(String),
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Merged {
    Clean(ObjectId),
    /// The merge is left in progress.
    Conflict(Vec<PathBuf>),
}

impl Worktree {
    /// Commits all changes less by-products, or concludes a merge. With nothing to commit or
    /// amend, it returns `HEAD`.
    pub fn commit_all(&self, message: &str, amend: bool) -> Result<Committed> {
        let mut changes = self.status()?;
        changes.retain(|change| !(change.byproduct && change.at_head.is_none()));
        if let Err(refusal) = self.refuse_foreign(&changes) {
            return Ok(Committed::Refused(refusal.message));
        }
        let merging = self.is_merging();
        if !amend && !merging && changes.iter().all(|change| change.byproduct) {
            return Ok(Committed::Made(self.head()?));
        }
        stage(|| self.git(), &changes)?;
        // Git writes this file only once `pre-commit` has passed.
        let draft = self.draft();
        if_present(fs::remove_file(&draft))?;
        let output = self.run_with_hooks(
            self.committing(message).args((amend && !merging).then_some("--amend")),
        )?;
        match output.status.code() {
            Some(0) => Ok(Committed::Made(self.head()?)),
            // Git's own faults end with 128.
            Some(1) if draft.exists() => Ok(Committed::MessageRefused(said(&output))),
            Some(1) => Ok(Committed::Refused(said(&output))),
            _ => Err(self.failure("commit", &output)),
        }
    }

    /// `message` as the user's hooks would leave it in a commit, or what one said against it.
    pub fn pass_message_hooks(&self, message: &str) -> Result<Result<String, String>> {
        let draft = self.draft();
        fs::write(&draft, format!("{message}\n"))?;
        for (hook, source) in [("prepare-commit-msg", Some("message")), ("commit-msg", None)] {
            let git = self.git().args(["hook", "run", "--ignore-missing", hook, "--"]);
            let output = self.run_with_hooks(git.arg(&draft).args(source))?;
            if !output.status.success() {
                return Ok(Err(said(&output)));
            }
        }
        Ok(Ok(String::from_utf8_lossy(&fs::read(draft)?).trim().to_owned()))
    }

    pub fn fast_forward(&self, commit: &ObjectId) -> Result<()> {
        if self.head()? == *commit {
            return Ok(());
        }
        let output = self.run_merge(commit, &["--ff-only"])?;
        if !output.status.success() {
            self.turn_back(commit)?;
            return Err(self.failure("fast-forward", &output));
        }
        Ok(())
    }

    /// Fast-forwards where it can. A hook may edit the message of a clean merge but not refuse
    /// it: the merge adds no content, and nobody is there to reword it.
    pub fn merge(&self, commit: &ObjectId, message: &str) -> Result<Merged> {
        if let Some(paths) = self.conflicts()? {
            let merge_head = fs::read_to_string(self.admin_dir().join("MERGE_HEAD"));
            if merge_head.is_ok_and(|merge_head| merge_head.trim() == commit.as_str()) {
                return Ok(Merged::Conflict(paths));
            }
            return Err(Error::refused(format!("{} is in a merge or rebase", self.path.display()))
                .hint(format!("finish or abort it; see: {}", self.command("status"))));
        }
        let mut output =
            self.run_merge(commit, &["--ff", "--no-edit", "--no-log", "-m", message])?;
        match self.conflicts()? {
            Some(paths) if !paths.is_empty() => {
                return self.release().map(|()| Merged::Conflict(paths));
            }
            Some(_) => output = self.run_with_hooks(self.committing(message).arg("--no-verify"))?,
            None => {}
        }
        if !output.status.success() {
            // Git has staged the result by the time that it finds it cannot sign.
            if self.is_merging() || said(&output).contains("failed to write commit object") {
                self.git().args(["reset", "-q", "--merge"]).run()?;
            }
            self.turn_back(commit)?;
            return Err(self.failure("merge", &output));
        }
        self.release()?;
        Ok(Merged::Clean(self.head()?))
    }

    /// The unmerged paths, while a merge or rebase is in progress.
    pub fn conflicts(&self) -> Result<Option<Vec<PathBuf>>> {
        if !self.is_combining() {
            return Ok(None);
        }
        let unmerged = self.status()?.into_iter().filter(|change| change.unmerged);
        Ok(Some(unmerged.map(|change| change.path).collect()))
    }

    /// A line of `=` alone does not count, since it also underlines headings.
    pub fn has_conflict_markers(&self, paths: &[PathBuf]) -> Result<bool> {
        for file in paths.iter().map(|path| self.path.join(path)) {
            if !file.symlink_metadata().is_ok_and(|file| file.is_file()) {
                continue;
            }
            for line in BufReader::new(File::open(file)?).split(b'\n') {
                if is_conflict_marker(&line?) {
                    return Ok(true);
                }
            }
        }
        Ok(false)
    }

    pub(super) fn is_combining(&self) -> bool {
        self.is_merging() || self.is_rebasing()
    }

    pub(super) fn is_rebasing(&self) -> bool {
        ["rebase-merge", "rebase-apply"].iter().any(|state| self.admin_dir().join(state).exists())
    }

    fn is_merging(&self) -> bool {
        self.admin_dir().join("MERGE_HEAD").exists()
    }

    /// Where hooks look for a commit's message, also those that pass over their argument.
    fn draft(&self) -> PathBuf {
        self.admin_dir().join("COMMIT_EDITMSG")
    }

    /// Behind a slow hook, a killed run's commit would otherwise land in the middle of the next.
    pub(super) fn committing(&self, message: &str) -> Git {
        self.git()
            .ending_with_us()
            .env(REFLOG_MARK.0, REFLOG_MARK.1)
            .args(["-c", "rerere.enabled=false", "commit", "-q", "--allow-empty"])
            .args(["--cleanup=whitespace", "--file=-"])
            .input(message)
    }

    /// Takes back what git wrote of `commit` before it failed, as it does on a full disk. If this
    /// fails too, the worktree stays in transit and is mended when it is next used.
    pub(super) fn turn_back(&self, commit: &ObjectId) -> Result<()> {
        let Some(home) = self.notes.text(Note::InTransit)? else { return Ok(()) };
        self.check_out(&home)?;
        let arriving = self.entries_between(&self.head()?, commit)?;
        let arriving: HashSet<_> = arriving.iter().map(|(path, _)| path).collect();
        let mut written = self.changes()?.untracked;
        written.retain(|path| arriving.contains(path));
        self.discard(&written)?;
        self.release()
    }

    /// After a failure, a worktree that was clean is still in transit. One with work in it never is.
    fn run_merge(&self, commit: &ObjectId, flags: &[&str]) -> Result<Output> {
        let _busy = self.occupy()?;
        self.make_way_for(commit)?;
        let had_work = !self.changes()?.is_empty();
        let mut git = self.git();
        if let Some(branch) = self.branch()?.filter(|branch| !branch.contains('=')) {
            git = git.args(["-c", &format!("branch.{branch}.mergeOptions=")]);
        }
        self.notes.write(Note::InTransit, self.head_target()?)?;
        let git = git
            .args(["-c", "rerere.enabled=false", "-c", "merge.directoryRenames=false"])
            .args(["merge", "-q", "--strategy=ort", "--no-autostash", "--no-verify-signatures"])
            .arg("--cleanup=whitespace")
            .args(flags)
            .arg(commit.as_str());
        let output = self.run_with_hooks(git)?;
        if output.status.code().is_none() {
            return Err(Error::failed("git merge was interrupted"));
        }
        if output.status.success() {
            self.update_submodules()?;
        }
        if output.status.success() || had_work {
            self.release()?;
        }
        Ok(output)
    }

    /// A by-product gives way to a file that `commit` tracks, as an ignored file would.
    pub(super) fn make_way_for(&self, commit: &ObjectId) -> Result<()> {
        if self.byproducts()?.is_empty() {
            return Ok(());
        }
        let arriving = self.entries_between(&self.head()?, commit)?;
        let arriving: HashSet<_> = arriving.iter().map(|(path, _)| path).collect();
        let status = self.status()?;
        let mut in_the_way = status.iter().filter(|c| c.byproduct && arriving.contains(&c.path));
        in_the_way.try_for_each(|change| self.delete_file(&change.path))
    }

    pub(super) fn failure(&self, doing: &str, output: &Output) -> Error {
        let place = self.path.display();
        let error = Error::failed(format!("cannot {doing} in {place}: {}", said(output)));
        let has_identity = |role| self.git().args(["var", role]).succeeds().unwrap_or(true);

        if !has_identity("GIT_AUTHOR_IDENT") || !has_identity("GIT_COMMITTER_IDENT") {
            error
                .hint("tell git your name: git config --global user.name 'Your Name'")
                .hint("and your address: git config --global user.email you@example.com")
        } else if self.git().signs_commits() {
            error.hint(format!(
                "commits are signed here, so unlock your key and try it: {}",
                self.command("commit-tree -S -m test 'HEAD^{tree}'")
            ))
        } else {
            error.hint(format!("see the worktree: {}", self.command("status")))
        }
    }
}

fn said(output: &Output) -> String {
    String::from_utf8_lossy(&[&output.stdout[..], &output.stderr].concat()).trim().to_owned()
}

fn is_conflict_marker(line: &[u8]) -> bool {
    let Some(sign @ (b'<' | b'>')) = line.first() else { return false };
    let length = line.iter().take_while(|byte| *byte == sign).count();
    length >= 7 && line.get(length) == Some(&b' ')
}
