//! Commits and merges through git, so that the user's hooks and signing apply.

use std::io::{BufRead, BufReader};
use std::path::PathBuf;
use std::process::Output;

use fs_err as fs;

use super::status::stage;
use super::{Look, REFLOG_MARK, Worktree};
use crate::error::{Error, Explain, Result, anyhow, refused};
use crate::model::id::ObjectId;
use crate::sys::files::delete_file;
use crate::sys::git::Git;

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Committed {
    Made(ObjectId),
    /// The hook's output, or the reason why the worktree cannot be committed.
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
        self.commit_seen(self.look()?, message, amend)
    }

    /// The same for the changes that `look` has found.
    pub fn commit_seen(&self, look: Look, message: &str, amend: bool) -> Result<Committed> {
        let mut changes = look.status;
        let merging = self.is_merging();
        changes.retain(|change| !(change.byproduct && change.at_head.is_none()));
        if let Err(refusal) = self.refuse_foreign(&changes) {
            return Ok(Committed::Refused(refusal.message()));
        }
        if !amend && !merging && changes.iter().all(|change| change.byproduct) {
            return Ok(Committed::Made(self.head()?));
        }
        stage(|| self.git(), &changes)?;
        // Git writes this file only once `pre-commit` has passed.
        let draft = self.draft();
        delete_file(&draft)?;
        let amend = (amend && !merging).then_some("--amend");
        let output = self.run_with_hooks(self.committing(message).args(amend))?;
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

    pub fn is_combining(&self) -> bool {
        self.is_merging() || self.is_rebasing()
    }

    pub fn still_combining(&self) -> Error {
        refused!("{} is in a merge or rebase", self.path.display())
            .hint(self.command("status").lead("finish or abort it; see"))
    }

    pub(super) fn is_rebasing(&self) -> bool {
        ["rebase-merge", "rebase-apply"].iter().any(|state| self.admin_dir().join(state).exists())
    }

    pub(super) fn is_merging(&self) -> bool {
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

    fn run_merge(&self, commit: &ObjectId, flags: &[&str]) -> Result<Output> {
        let _busy = self.occupy()?;
        let mut git = self.git();
        if let Some(branch) = self.branch()?.filter(|branch| !branch.contains('=')) {
            git = git.args(["-c", &format!("branch.{branch}.mergeOptions=")]);
        }
        let git = git
            .args(["-c", "rerere.enabled=false", "-c", "merge.directoryRenames=false"])
            .args(["merge", "-q", "--strategy=ort", "--no-autostash", "--no-verify-signatures"])
            .args(["--cleanup=whitespace", "--no-overwrite-ignore"])
            .args(flags)
            .arg(commit.as_str());
        let arriving = self.paths_between(&self.head()?, commit)?;
        self.travel(&self.head_target()?, commit, &arriving, git)
    }

    pub(super) fn failure(&self, doing: &str, output: &Output) -> Error {
        let place = self.path.display();
        if output.status.code().is_none() {
            return refused!("git was interrupted, and could not {doing} in {place}");
        }
        let error = anyhow!("cannot {doing} in {place}: {}", said(output));
        let has_identity = |role| self.git().args(["var", role]).succeeds().unwrap_or(true);

        if !has_identity("GIT_AUTHOR_IDENT") || !has_identity("GIT_COMMITTER_IDENT") {
            error
                .hint("tell git your name: git config --global user.name 'Your Name'")
                .hint("and your address: git config --global user.email you@example.com")
        } else if self.git().turns_on("commit.gpgSign") {
            error.hint(
                self.command("commit-tree -S -m test 'HEAD^{tree}'")
                    .lead("commits are signed here, so unlock your key and try it"),
            )
        } else {
            error.hint(self.command("status").lead("see the worktree"))
        }
    }
}

part! {
    /// Merges and rebases in a worktree, and their conflicts.
    Worktree::combining() -> Combining { worktree }
}

impl Combining<'_> {
    pub fn fast_forward(&self, commit: &ObjectId) -> Result<()> {
        if self.worktree.head()? == *commit {
            return Ok(());
        }
        let output = self.worktree.run_merge(commit, &["--ff-only"])?;
        self.undo_if_failed("fast-forward", &output)
    }

    /// Fast-forwards where it can. A hook may edit the message of a clean merge but not refuse
    /// it: the merge adds no content, and nobody is there to reword it.
    pub fn merge(&self, commit: &ObjectId, message: &str) -> Result<Merged> {
        if let Some(paths) = self.conflicts()? {
            let merge_head = fs::read_to_string(self.worktree.admin_dir().join("MERGE_HEAD"));
            if merge_head.is_ok_and(|merge_head| merge_head.trim() == commit.as_str()) {
                return Ok(Merged::Conflict(paths));
            }
            return Err(self.worktree.still_combining());
        }
        let mut output =
            self.worktree.run_merge(commit, &["--ff", "--no-edit", "--no-log", "-m", message])?;
        match self.conflicts()? {
            Some(paths) if !paths.is_empty() => {
                return self.worktree.release().map(|()| Merged::Conflict(paths));
            }
            Some(_) => {
                let commit = self.worktree.committing(message).arg("--no-verify");
                output = self.worktree.run_with_hooks(commit)?;
            }
            None => {}
        }
        self.undo_if_failed("merge", &output)?;
        self.worktree.release()?;
        Ok(Merged::Clean(self.worktree.head()?))
    }

    fn undo_if_failed(&self, doing: &str, output: &Output) -> Result<()> {
        if output.status.success() {
            return Ok(());
        }
        self.worktree.turn_back()?;
        Err(self.worktree.failure(doing, output))
    }

    /// The unmerged paths, while a merge or rebase is in progress.
    pub fn conflicts(&self) -> Result<Option<Vec<PathBuf>>> {
        if !self.worktree.is_combining() {
            return Ok(None);
        }
        let unmerged = self.worktree.status()?.into_iter().filter(|change| change.unmerged);
        Ok(Some(unmerged.map(|change| change.path).collect()))
    }

    /// A line of `=` alone does not count, since it also underlines headings.
    pub fn has_conflict_markers(&self, paths: &[PathBuf]) -> Result<bool> {
        for file in paths.iter().map(|path| self.worktree.path.join(path)) {
            if !file.symlink_metadata().is_ok_and(|file| file.is_file()) {
                continue;
            }
            for line in BufReader::new(fs::File::open(file)?).split(b'\n') {
                if is_conflict_marker(&line?) {
                    return Ok(true);
                }
            }
        }
        Ok(false)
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
