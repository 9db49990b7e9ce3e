//! `clean` removes what is safe to remove, and loses nothing.

use crate::commands::handoff::TWO_STAGES;
use crate::support::project::{FIXED, PLAN, UNCHECKED};
use crate::support::sandbox::{Sandbox, read, write};

fn branches(sandbox: &Sandbox) -> String {
    sandbox.git(&["for-each-ref", "--format=%(refname:short)", "refs/heads/task"]).text()
}

#[test]
fn a_merged_task_is_cleaned_and_stays_merged_however_it_landed() {
    let later = "echo later >greet.sh; git commit -qam Later; git push -q";
    for landing in [
        "git merge -q --no-ff --no-edit origin/task/greet",
        "git merge -q --squash origin/task/greet; git commit -qm Squash",
        "git commit -q --allow-empty -m Other; git cherry-pick $(git rev-list --no-merges --reverse ..origin/task/greet)",
    ] {
        let sandbox = Sandbox::with_verified(TWO_STAGES);
        sandbox.okstra(&["handoff"]).ok();
        sandbox.okstra(&["clean", "--merged"]).ok().says("nothing to clean");
        sandbox.as_colleague(&format!("{landing}; {later} origin main :task/greet"));
        sandbox.git(&["update-ref", "-d", "refs/remotes/origin/task/greet"]).ok();
        sandbox.okstra(&["clean", "--merged"]).ok().says("Removed the branch task/greet\n");
        assert_eq!(branches(&sandbox), "");
        assert_eq!(sandbox.git(&["worktree", "list"]).text().lines().count(), 1);
        sandbox.git(&["gc", "-q", "--prune=now"]).ok();
        assert_eq!(sandbox.status("greet")["state"], "merged");
        sandbox.okstra(&["clean", "greet"]).ok().says("nothing to clean");
    }
}

#[test]
fn a_waived_task_stays_merged_without_its_branch() {
    let sandbox = Sandbox::with_approved(PLAN);
    sandbox.commit(&sandbox.task_worktree("greet"), "greet.sh", FIXED).ok();
    sandbox.okstra(&["waive", "--reason", "Seen"]).ok();
    sandbox.git(&["merge", "-q", "task/greet"]).ok();
    sandbox.okstra(&["clean", "greet"]).ok();
    assert_eq!(sandbox.status("greet")["state"], "merged");
}

#[test]
fn unpushed_work_is_kept_and_pushed_work_may_go() {
    let sandbox = Sandbox::with_verified(TWO_STAGES);
    sandbox.okstra(&["clean"]).exits(3).says("neither merged nor pushed");
    assert_eq!(branches(&sandbox), "task/greet");
    sandbox.okstra(&["handoff", "--squash"]).ok();
    let inside = sandbox.okstra_in(&sandbox.task_worktree("greet"), &["clean"]);
    sandbox.follow(inside.exits(3).says("you are in")).ok();
    assert_eq!(branches(&sandbox), "");
    assert_eq!(read(sandbox.task_worktree("greet").join("greet.sh")), FIXED);
}

#[test]
fn a_commit_that_only_a_worktrees_reflog_holds_is_saved() {
    let sandbox = Sandbox::with_verified(PLAN);
    let aside = "git checkout -q --detach; git commit -q --no-verify --allow-empty -m Aside
        git checkout -q task/greet";
    sandbox.sh(&sandbox.task_worktree("greet"), aside).ok();
    sandbox.okstra(&["clean", "greet", "--force"]).ok();
    sandbox.git(&["log", "--format=%s", "--glob=refs/okstra/saved"]).ok().says("Aside");
}

#[test]
fn an_edit_and_a_detached_commit_are_kept_and_force_says_how_to_get_them_back() {
    let sandbox = Sandbox::with_approved(TWO_STAGES);
    let (edited, detached) =
        (sandbox.stage_worktree("greet", 1), sandbox.stage_worktree("greet", 2));
    write(edited.join("greet.sh"), "mine\n");
    write(edited.join("new.txt"), "new\n");
    sandbox.git_in(&detached, &["switch", "-q", "--detach"]).ok();
    sandbox.commit(&detached, "notes.md", "only here\n").ok();
    sandbox.okstra(&["clean"]).exits(3).says("uncommitted changes").says("on no branch");
    assert!(edited.exists() && detached.exists());

    let forced = sandbox.okstra(&["clean", "--force", "--json"]).json();
    assert!(!edited.exists() && !detached.exists());
    sandbox.git(&["gc", "-q", "--prune=now"]).ok();
    for saved in forced[0]["saved"].as_array().unwrap() {
        sandbox.sh(&sandbox.repo, saved["restore"].as_str().unwrap()).ok();
    }
    assert_eq!(read(edited.join("greet.sh")) + &read(edited.join("new.txt")), "mine\nnew\n");
    assert_eq!(read(detached.join("notes.md")), "only here\n");
}

#[test]
fn an_edit_inside_a_submodule_is_kept_even_by_force() {
    let sandbox = Sandbox::project();
    sandbox
        .sh(
            &sandbox.repo,
            "git clone -q . ../lib; git submodule -q add \"$PWD/../lib\" lib; git commit -qm Lib",
        )
        .ok();
    sandbox.okstra(&["new", "greet", "Refuse it"]).ok();
    let worktree = sandbox.task_worktree("greet");
    write(worktree.join("lib/greet.sh"), "mine\n");
    sandbox.okstra(&["clean", "--force"]).exits(3).says("submodule");
    sandbox.git_in(&worktree.join("lib"), &["checkout", "-q", "."]).ok();
    sandbox.okstra(&["clean"]).ok();
    assert!(!worktree.exists());
}

#[test]
fn a_branch_in_the_users_own_checkout_stays() {
    let sandbox = Sandbox::with_task();
    sandbox.git(&["switch", "-q", "task/greet"]).ok();
    sandbox.okstra(&["clean", "--force"]).exits(3).says("checked out");
    assert_eq!(branches(&sandbox), "task/greet");
}

#[test]
fn what_force_cannot_remove_names_its_own_way_on() {
    let sandbox = Sandbox::with_task();
    sandbox.sh(&sandbox.repo, "git worktree lock \"$(git okstra path)\"").ok();
    sandbox.okstra(&["clean"]).exits(3).says("git worktree unlock").never_says("--force");
}

#[test]
fn what_setup_and_the_executor_made_goes_and_all_other_data_is_kept_and_named() {
    let project = serde_json::json!({"setup": ["mkdir -p deps.x; touch deps.x/lib seed.x"]});
    let sandbox = Sandbox::with_project_file(project, UNCHECKED);
    write(sandbox.repo.join(".git/info/exclude"), "*.x\n");
    sandbox.script("ann.executor", "fix; touch build.x; finished");
    sandbox.okstra(&["run"]).ok();
    sandbox.okstra(&["handoff", "--include-private"]).ok();
    let listed = sandbox.git(&["worktree", "list", "--porcelain"]).text();
    let stage = listed.lines().find(|line| line.contains("/work-1-")).unwrap();
    let data = "printf 'a\\0b' >dev.x; echo rows >seed.x; mkdir drafts.x; touch drafts.x/one";
    sandbox.sh(stage.strip_prefix("worktree ").unwrap().as_ref(), data).ok();
    sandbox.okstra(&["clean"]).ok().says(": dev.x, drafts.x, seed.x\n");
    let kept = sandbox.repo.join(".git/okstra-kept/general/greet");
    assert_eq!(
        sandbox.sh(&kept, "ls; ls -A files; cat files/seed.x").text(),
        "files\ndev.x\ndrafts.x\nseed.x\nrows"
    );
}
