//! Tells the person what was moved out of the way in the task's worktrees, and where it is now.

use super::{Progress, Session};
use crate::worktree::Worktree;

impl Session<'_> {
    /// A notice that cannot be read now stays for the next command.
    pub fn tell_kept(&self, worktree: &Worktree) {
        for notice in worktree.take_notices().unwrap_or_default() {
            self.tell(Progress::Notice(notice));
        }
    }
}

/// Any step may have moved a worktree, and may then have failed.
impl Drop for Session<'_> {
    fn drop(&mut self) {
        let all = self.workspace.worktrees().and_then(|worktrees| worktrees.all());
        for worktree in all.iter().flatten().filter(|it| it.owner.task == self.name) {
            self.tell_kept(worktree);
        }
    }
}
