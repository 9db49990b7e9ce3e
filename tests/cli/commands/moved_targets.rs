//! The target branch moves, changes or goes while a task is under way.

use serde_json::json;

use crate::commands::handoff::TWO_STAGES;
use crate::support::project::{FIXED, PLAN, REQUEST, UNCHECKED};
use crate::support::sandbox::{Sandbox, write};

/// A project whose check `lint` fails until `main` gets the file `ok`.
fn with_broken_main(plan: &str) -> Sandbox {
    Sandbox::with_project_file(json!({"qaCommands": {"lint": "test -f ok"}}), plan)
}

/// [`with_broken_main`], where a person has done the stage and that check has stopped it.
fn with_blocked_stage_of_a_person() -> Sandbox {
    Sandbox::prepared("a person's stage on a broken main", || {
        let sandbox = with_broken_main(PLAN);
        sandbox.commit(&sandbox.stage_worktree("greet", 1), "greet.sh", FIXED).ok();
        sandbox.okstra(&["run", "--executor", "manual"]).exits(3).says("fails at the base");
        sandbox
    })
}

fn own_files(sandbox: &Sandbox) -> String {
    sandbox.git(&["diff", "--name-only", "main", "task/greet"]).text()
}

#[test]
fn a_stage_that_a_broken_base_blocked_goes_on_after_an_update_with_no_further_executor() {
    let sandbox = with_broken_main(PLAN);
    sandbox.okstra(&["run"]).exits(3).says("fails at the base");
    sandbox.commit(&sandbox.repo, "other", "Not the cure\n").ok();
    sandbox.follow(sandbox.okstra(&["update"]).ok()).exits(3).says("fails at the base");
    sandbox.commit(&sandbox.repo, "ok", "").ok();
    sandbox.follow(sandbox.okstra(&["update"]).ok()).ok().never_says("by hand");
    assert_eq!(sandbox.calls_to("executor"), 1);
    assert_eq!(own_files(&sandbox), "greet.sh");
    sandbox.okstra(&["handoff", "--include-private"]).ok();
}

#[test]
fn a_stage_that_builds_on_another_takes_an_update_in_and_keeps_its_fix_cycles() {
    let plan = TWO_STAGES
        .replace("the notes,", "the notes, dependsOn: [1],")
        .replace("test -f notes.md", "test -f ok && grep -q 3 notes.md");
    let sandbox = Sandbox::with_approved(&plan);
    let counts = "if [ $OKSTRA_STAGE = 1 ]; then fix; else echo $N >notes.md; fi; finished";
    sandbox.script("ann.executor", counts);
    sandbox.okstra(&["run", "--fix-cycle", "1"]).exits(3);
    sandbox.commit(&sandbox.repo, "ok", "").ok();
    sandbox.okstra(&["update"]).ok();
    sandbox.okstra(&["run", "--fix-cycle", "2"]).ok().never_says("by hand");
    assert_eq!(sandbox.calls_to("executor.implementation.2"), 3);
    assert_eq!(own_files(&sandbox), "greet.sh\nnotes.md");
    sandbox.okstra(&["handoff", "--include-private"]).ok();
}

#[test]
fn a_setup_that_failed_at_the_base_is_tried_on_the_newer_one() {
    let sandbox = Sandbox::with_project_file(json!({"setup": ["test -f ok"]}), PLAN);
    sandbox.okstra(&["run"]).exits(3).says("setup command");
    sandbox.commit(&sandbox.repo, "ok", "").ok();
    sandbox.okstra(&["update"]).ok();
    sandbox.okstra(&["run"]).ok().says("verified");
}

#[test]
fn what_a_person_takes_into_their_stage_from_the_target_is_not_their_change() {
    for take_in in ["git merge -q --no-edit main", "git rebase -q main"] {
        let sandbox = with_blocked_stage_of_a_person();
        let stage = sandbox.stage_worktree("greet", 1);
        sandbox.commit(&sandbox.repo, "ok", "").ok();
        sandbox.sh(&stage, take_in).ok();
        sandbox.okstra(&["run"]).ok().says("verified");
        assert_eq!(own_files(&sandbox), "greet.sh");
        sandbox.okstra(&["handoff", "--include-private"]).ok();
        sandbox.git(&["push", "origin", "main"]).ok();
    }
}

#[test]
fn an_update_leaves_a_persons_stage_alone_and_says_how_to_follow_it() {
    let sandbox = with_blocked_stage_of_a_person();
    let stage = sandbox.stage_worktree("greet", 1);
    sandbox.commit(&sandbox.repo, "ok", "").ok();
    sandbox.okstra(&["update"]).ok();
    let stop = sandbox.okstra(&["run"]);
    assert!(!stage.join("ok").exists());
    let (_, merge) = stop.exits(3).stderr.split_once("the newer main: ").unwrap();
    sandbox.sh(&sandbox.repo, merge.lines().next().unwrap()).ok();
    sandbox.okstra(&["run"]).ok().says("verified");
}

#[test]
fn a_stages_own_commit_does_not_leave_its_scope_check_by_way_of_the_target() {
    let sandbox = Sandbox::with_approved(PLAN);
    let stage = sandbox.stage_worktree("greet", 1);
    sandbox.sh(&stage, "echo more >>README.md; git commit -qnam Outside").ok();
    sandbox.git(&["merge", "-q", "task/greet-s1"]).ok();
    sandbox.commit(&stage, "greet.sh", FIXED).ok();
    sandbox.okstra(&["run"]).exits(3).says("outside the approved scope: README.md");
}

#[test]
fn commits_that_a_person_rebased_the_task_onto_stay_ordinary_work() {
    let sandbox = Sandbox::with_verified(UNCHECKED);
    sandbox.commit(&sandbox.repo, "other", "Mine\n").ok();
    sandbox.git_in(&sandbox.task_worktree("greet"), &["rebase", "-q", "main"]).ok();
    sandbox.okstra(&["run"]).ok();
    sandbox.okstra(&["handoff", "--include-private"]).ok();
    sandbox.git(&["push", "origin", "main"]).ok();
}

#[test]
fn a_hand_off_for_another_base_makes_that_the_target() {
    let sandbox = Sandbox::with_verified(TWO_STAGES);
    sandbox.git(&["push", "-q", "origin", "main:release"]).ok();
    sandbox.okstra(&["handoff", "--base", "release"]).ok().says("has release as its target");
    assert_eq!(sandbox.status("greet")["state"], "handed-off");
    assert_eq!(sandbox.okstra(&["handoff", "--json"]).json()["base"], "release");
    sandbox.as_colleague(
        "git switch -q release; git merge -q --squash origin/task/greet; git commit -qm All; git push -q",
    );
    sandbox.okstra(&["clean", "--merged"]).ok().says("Removed the branch task/greet\n");
}

#[test]
fn once_its_target_is_gone_a_task_follows_the_default_branch() {
    let sandbox = Sandbox::project();
    sandbox.git(&["switch", "-qc", "topic"]).ok();
    sandbox.commit(&sandbox.repo, "topic", "Mine\n").ok();
    sandbox.okstra(&["new", "greet", REQUEST]).ok().says("for topic");
    sandbox.plan_and_approve("greet", UNCHECKED);
    sandbox.okstra(&["run"]).ok();
    let land = "git switch -q main; git merge -q --squash topic; git commit -qm Topic; git branch -D topic";
    sandbox.sh(&sandbox.repo, land).ok();
    sandbox.follow(sandbox.okstra(&["update"]).exits(3)).ok().says("now follows main");
    assert_eq!(sandbox.git(&["rev-list", "--count", "main..task/greet"]).text(), "1");
}

#[test]
fn an_update_takes_nothing_from_a_remote_that_the_target_does_not_come_from() {
    let sandbox = Sandbox::with_verified(PLAN);
    sandbox.as_colleague("touch theirs; git add .; git commit -qm Unreviewed");
    sandbox.sh(&sandbox.repo, "git remote add -f colleague ../other").ok();
    sandbox.okstra(&["update"]).ok().says("up to date");
}

#[test]
fn a_target_that_only_another_remote_has_is_followed_there() {
    let sandbox = Sandbox::project();
    sandbox.as_colleague("git switch -qc topic");
    sandbox.sh(&sandbox.repo, "git remote add -f colleague ../other").ok();
    sandbox.okstra(&["new", "greet", REQUEST, "--base-ref", "colleague/topic"]).ok();
    sandbox.sh(&sandbox.root.join("other"), "touch theirs; git add .; git commit -qm More").ok();
    sandbox.git(&["fetch", "-q", "colleague"]).ok();
    sandbox.okstra(&["update"]).ok().says("Merged topic");
}

#[test]
fn a_renamed_task_branch_is_told_at_the_hand_off_and_its_commits_come_back() {
    let sandbox = Sandbox::with_verified(UNCHECKED);
    let worktree = sandbox.task_worktree("greet");
    sandbox.git(&["branch", "-m", "task/greet", "mine"]).ok();
    write(worktree.join("greet.sh"), format!("{FIXED}# More\n"));
    sandbox.git_in(&worktree, &["commit", "-qam", "More"]).ok();
    sandbox.okstra(&["handoff"]).ok().says("its commits are left out");
    sandbox.follow(sandbox.okstra(&["update"]).exits(3).says("is not on task/greet")).ok();
    sandbox.okstra(&["run"]).ok();
    sandbox.okstra(&["handoff"]).ok();
    sandbox.on_remote(&["show", "task/greet:greet.sh"]).says("# More");
}

#[test]
fn a_task_that_an_update_leaves_with_nothing_to_add_is_merged_only_if_its_work_has_landed() {
    let sandbox = Sandbox::with_verified_child();
    let worktree = sandbox.task_worktree("child");
    sandbox.commit(&worktree, "greet.sh", FIXED).ok();
    assert_eq!(sandbox.status("child")["state"], "ready");
    sandbox.git_in(&worktree, &["reset", "-q", "--hard", "HEAD~"]).ok();

    // The child lands with its parent, and not in the parent's branch.
    sandbox.sh(&sandbox.repo, "git merge -q --no-ff --no-edit task/child; git push -q").ok();
    let updated = sandbox.okstra(&["update", "child"]);
    assert_eq!(sandbox.status("child")["state"], "merged");
    sandbox.follow(updated.ok()).ok().says("task/child");
}

#[test]
fn a_task_starts_from_and_aims_at_the_default_branch_whatever_its_name() {
    for setup in [
        "git remote add origin ../remote.git; git fetch -q origin; git remote set-head origin -a",
        "git remote add upstream ../remote.git; git fetch -q upstream; git remote set-head upstream -a",
        "git remote add upstream ../remote.git; git fetch -q upstream; git remote set-head upstream -a; git switch -qd",
        ":",
    ] {
        let sandbox = Sandbox::new();
        sandbox.git(&["switch", "-qc", "trunk"]).ok();
        sandbox.add_project();
        sandbox.sh(&sandbox.repo, &format!("git clone -q --bare . ../remote.git; {setup}")).ok();
        let head = sandbox.git(&["rev-parse", "trunk"]).text();
        sandbox.okstra(&["new", "greet", REQUEST]).ok().says(&head[..8]).says("for trunk");
        let worktree = sandbox.task_worktree("greet");
        assert_eq!(sandbox.git_in(&worktree, &["rev-parse", "HEAD"]).text(), head, "{setup}");
    }
}
