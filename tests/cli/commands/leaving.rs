//! Abandoning a task, and taking the tool out of a repository.

use std::path::Path;

use crate::support::project::{FIXED, PLAN, REQUEST};
use crate::support::sandbox::{Sandbox, read, write};
use crate::support::terminal::ENTER;

const PURGE: [&str; 4] = ["hooks", "uninstall", "--purge", "--yes"];

impl Sandbox {
    fn ref_names(&self, prefix: &str) -> String {
        self.git(&["for-each-ref", "--format=%(refname)", prefix]).text()
    }

    /// Whether some ref has a file with this line, after git has dropped all that it may.
    fn keeps(&self, line: &str) -> bool {
        let search = format!(
            "git reflog expire --expire=now --all && git gc -q --prune=now &&
            git grep -l '{line}' $(git rev-list --all) || true"
        );
        !self.sh(&self.repo, &search).text().is_empty()
    }
}

/// A stage in which a person has a commit, an edit and an ignored file.
fn with_persons_work() -> Sandbox {
    let sandbox = Sandbox::with_approved(PLAN);
    write(sandbox.repo.join(".git/info/exclude"), "*.db\n");
    let stage = sandbox.stage_worktree("greet", 1);
    sandbox.commit(&stage, "greet.sh", "# committed by hand\n").ok();
    write(stage.join("notes.txt"), "never committed\n");
    write(stage.join("data.db"), "ignored");
    sandbox
}

fn assert_nothing_is_lost(sandbox: &Sandbox) {
    assert_eq!(sandbox.git(&["worktree", "list"]).text().lines().count(), 1);
    assert!(sandbox.keeps("committed by hand") && sandbox.keeps("never committed"));
    assert_eq!(read(sandbox.repo.join(".git/okstra-kept/general/greet/files/data.db")), "ignored");
}

#[test]
fn close_with_clean_leaves_no_branch_or_worktree_and_loses_nothing() {
    let sandbox = with_persons_work();
    sandbox.okstra(&["close", "--clean"]).ok().says("to get it back");
    assert_eq!(sandbox.status("greet")["state"], "closed");
    assert_eq!(sandbox.ref_names("refs/heads"), "refs/heads/main");
    assert_nothing_is_lost(&sandbox);
}

#[test]
fn a_purge_shows_what_it_removes_and_keeps_a_persons_work() {
    let sandbox = with_persons_work();
    let (stage, before) = (sandbox.stage_worktree("greet", 1), sandbox.ref_names("refs"));
    sandbox.okstra(&PURGE[..3]).exits(3).says("uncommitted work is saved").says("task/greet-s1");
    sandbox.on_terminal(&PURGE[..3]).sees("Remove all this?").types(&[ENTER]).exits(3);
    sandbox.okstra_in(&stage, &PURGE).exits(3).says("you are in a worktree");
    sandbox.git(&["worktree", "lock", stage.to_str().unwrap()]).ok();
    sandbox.okstra(&PURGE).exits(3).says("is locked");
    assert!(before.lines().all(|name| sandbox.ref_names("refs").contains(name)));

    sandbox.git(&["worktree", "unlock", stage.to_str().unwrap()]).ok();
    sandbox.okstra(&PURGE).ok();
    assert_nothing_is_lost(&sandbox);
}

#[test]
fn a_purge_leaves_one_file_from_which_the_records_come_back() {
    let sandbox = Sandbox::with_approved(PLAN);
    sandbox.okstra(&["run"]).ok();
    let root = sandbox.task_worktree("greet").ancestors().nth(3).map(Path::to_owned).unwrap();
    sandbox.git(&["merge", "-q", "--ff-only", "task/greet"]).ok();
    std::os::unix::fs::symlink(&sandbox.repo, root.join("neighbour")).unwrap();
    sandbox.okstra(&["man", "--install"]).ok();
    let purged = sandbox.okstra(&PURGE);
    purged.ok();

    assert_eq!(sandbox.ref_names("refs"), "refs/heads/main\nrefs/remotes/origin/main");
    let traces = "for it in .git/*okstra* .git/okstra-kept/* ../share/man/man1/*; do
        [ ! -e $it ] || echo $it; done; grep -rl okstra .git/hooks .git/config || true";
    assert_eq!(sandbox.sh(&sandbox.repo, traces).text().lines().count(), 2, "{purged:?}");
    assert!(!root.exists());

    let restore = purged.stdout.lines().find_map(|line| line.trim().strip_prefix("$ "));
    sandbox.sh(&sandbox.repo, restore.unwrap()).ok();
    sandbox.okstra(&["brief", "greet"]).ok().says(REQUEST);
}

#[test]
fn a_purge_saves_work_that_only_the_records_still_held() {
    let sandbox = Sandbox::with_approved(PLAN);
    sandbox.okstra(&["run"]).ok();
    let delete = "git worktree list --porcelain | sed -n '2,$s/^worktree //p' |
        while read -r it; do git worktree remove --force \"$it\"; done
        git branch -D task/greet task/greet-s1";
    sandbox.sh(&sandbox.repo, delete).ok();
    sandbox.okstra(&PURGE).ok();
    let saved = sandbox.ref_names("refs/okstra");
    assert_eq!(sandbox.git(&["show", &format!("{saved}:greet.sh")]).stdout, FIXED);
}

#[test]
fn records_come_after_every_commit_of_the_project_in_the_log() {
    let sandbox = Sandbox::with_approved(PLAN);
    sandbox.okstra(&["run"]).ok();
    let real = sandbox.git(&["rev-list", "--branches"]).text();
    for order in ["--date-order", "--topo-order", "--full-history"] {
        let all = sandbox.git(&["rev-list", "--all", order]).text();
        assert!(all.starts_with(&real) && all.len() > real.len(), "{order}");
    }
    sandbox.assert_sound();
}
