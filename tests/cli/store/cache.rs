//! The local cache saves work, and never changes an answer.

use std::fs;
use std::thread::{scope, sleep};
use std::time::Duration;

use serde_json::Value;

use crate::support::project::{FIXED, PLAN, REQUEST, UNCHECKED};
use crate::support::sandbox::{Ran, Sandbox, read, write};

impl Sandbox {
    /// The first task's state, after checking the listing against one that is made afresh.
    #[track_caller]
    fn listed_state(&self) -> Value {
        let list = || self.okstra(&["list", "--all", "--json"]).json();
        let cached = list();
        assert_eq!(cached, list());
        fs::remove_dir_all(self.repo.join(".git/okstra/cache")).unwrap();
        assert_eq!(cached, list());
        cached[0]["state"].clone()
    }

    /// Commits outside any task until the cache vouches for the refs as they are.
    fn settle_cache(&self) {
        let table = self.repo.join(".git/okstra/cache/branches");
        fs::remove_file(&table).ok();
        for _ in 0..100 {
            self.git(&["commit", "-q", "--allow-empty", "-m", "Other work"]).ok();
            if table.exists() {
                return;
            }
            sleep(Duration::from_millis(50));
        }
        panic!("the cache never got a stamp");
    }
}

#[test]
fn a_listing_follows_records_branches_targets_and_the_project_file() {
    let sandbox = Sandbox::with_task();
    assert_eq!(sandbox.listed_state(), "ready");
    sandbox.plan("greet", UNCHECKED).ok();
    assert_eq!(sandbox.listed_state(), "needs-approval");
    write(sandbox.repo.join(".okstra/project.json"), r#"{"dbPaths": ["greet.sh"]}"#);
    assert_eq!(sandbox.listed_state(), "blocked");
    fs::remove_dir_all(sandbox.repo.join(".okstra")).unwrap();
    sandbox.approve("greet").ok();
    assert_eq!(sandbox.listed_state(), "ready");
    sandbox.commit(&sandbox.repo, "other.txt", "").ok();
    assert_eq!(sandbox.listed_state(), "ready");
    sandbox.okstra(&["run"]).ok();
    assert_eq!(sandbox.listed_state(), "verified");

    let worktree = sandbox.task_worktree("greet");
    sandbox.commit(&worktree, "greet.sh", &format!("{FIXED}# More.\n")).ok();
    assert_eq!(sandbox.listed_state(), "ready");
    sandbox.git_in(&worktree, &["reset", "--hard", "HEAD~"]).ok();
    assert_eq!(sandbox.listed_state(), "verified");
    sandbox.sh(&sandbox.repo, "git merge --squash task/greet; git commit -m Squashed").ok();
    assert_eq!(sandbox.listed_state(), "merged");
    sandbox.commit(&sandbox.repo, "later.txt", "").ok();
    assert_eq!(sandbox.listed_state(), "merged");
    sandbox.git(&["reset", "--hard", "HEAD~2"]).ok();
    assert_eq!(sandbox.listed_state(), "verified");
}

#[test]
fn a_lock_shows_as_running_though_no_ref_has_moved() {
    let sandbox = Sandbox::with_task();
    assert_eq!(sandbox.listed_state(), "ready");
    let path = sandbox.repo.join(".git/okstra/locks/tasks/general/greet/task");
    write(&path, "Ada");
    let lock = fs::File::open(path).unwrap();
    lock.lock().unwrap();
    assert_eq!(sandbox.listed_state(), "running");
    lock.unlock().unwrap();
    assert_eq!(sandbox.listed_state(), "ready");
}

#[test]
fn the_commit_hook_sees_a_task_that_plain_git_brought_in_after_the_cache_was_made() {
    let sandbox = Sandbox::with_task();
    sandbox.okstra(&["new", "late", REQUEST]).ok();
    let reference = "refs/okstra/tasks/general/late";
    let tip = sandbox.git(&["rev-parse", reference]).text();
    sandbox.git(&["checkout", "-qB", "task/late"]).ok();
    for afterwards in ["true", "git pack-refs --all"] {
        sandbox.git(&["update-ref", "-d", reference]).ok();
        sandbox.settle_cache();
        sandbox.sh(&sandbox.repo, &format!("git update-ref {reference} {tip}; {afterwards}")).ok();
        for _ in 0..2 {
            sleep(Duration::from_millis(60));
            sandbox.commit(&sandbox.repo, "greet.sh", afterwards).fails().says("no approved plan");
        }
    }
}

#[test]
fn a_cache_that_is_cut_short_garbled_or_unwritable_changes_nothing() {
    let sandbox = Sandbox::with_task();
    let cache = sandbox.repo.join(".git/okstra/cache");
    sandbox.settle_cache();
    sandbox.git(&["checkout", "-qB", "task/greet"]).ok();
    let expected = sandbox.okstra(&["list", "--json"]).json();
    let header = read(cache.join("branches")).lines().next().unwrap().to_owned() + "\n";
    let check = || {
        sandbox.git(&["commit", "--allow-empty", "-m", "Early"]).fails().says("no approved plan");
        assert_eq!(sandbox.okstra(&["list", "--json"]).json(), expected);
    };
    for content in [header.as_bytes(), b"\xff\0{"] {
        fs::read_dir(&cache).unwrap().for_each(|file| write(file.unwrap().path(), content));
        check();
    }
    fs::remove_dir_all(&cache).unwrap();
    write(&cache, "a file, where the folder should be");
    check();
}

#[test]
fn nothing_is_cached_while_a_push_is_in_quarantine() {
    let sandbox = Sandbox::with_task();
    let cache = sandbox.repo.join(".git/okstra/cache");
    fs::remove_dir_all(&cache).ok();
    let mut command = sandbox.command(&sandbox.repo, "git-okstra");
    Ran::of(command.env("GIT_QUARANTINE_PATH", "incoming").arg("list")).ok().says("greet");
    assert!(!cache.exists());
}

#[test]
fn readers_and_writers_at_once_each_see_their_own_task() {
    let sandbox = &Sandbox::project();
    scope(|scope| {
        for number in 0..6 {
            scope.spawn(move || {
                let name = format!("t{number}");
                sandbox.okstra(&["new", &name, REQUEST]).ok();
                sandbox
                    .okstra(&["list", "--long"])
                    .ok()
                    .says(&format!("task/{name}"))
                    .never_says("unreadable");
            });
        }
    });
    assert_eq!(sandbox.listed_state(), "ready");
    assert_eq!(sandbox.okstra(&["list", "--json"]).json().as_array().unwrap().len(), 6);
}

#[test]
fn a_cached_approval_falls_once_the_project_requires_signatures() {
    let sandbox = Sandbox::with_approved(PLAN);
    assert_eq!(sandbox.listed_state(), "ready");
    sandbox.commit(&sandbox.repo, ".okstra/project.json", r#"{"requireSignature": true}"#).ok();
    assert_eq!(sandbox.listed_state(), "needs-approval");
    sandbox.okstra(&["log", "--errors"]).ok().says("approved the plan").says("lacks the signature");
}
