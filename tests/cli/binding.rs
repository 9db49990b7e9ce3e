//! A verdict is for one base and tree, and for a head that holds every finished stage.

use crate::handoff::TWO_STAGES;
use crate::project::PLAN;
use crate::sandbox::Sandbox;

const HOTFIX: &str = "echo fix >security.txt; git add .; git commit -qm Hotfix; git push -q";

#[test]
fn a_merge_that_drops_the_targets_changes_keeps_neither_verdict_nor_waiver() {
    let sandbox = Sandbox::with_verified(PLAN);
    sandbox.okstra(&["waive", "--reason", "Fine"]).ok();
    sandbox.as_colleague(HOTFIX);
    let worktree = sandbox.task_worktree("greet");
    sandbox.git(&["fetch", "-q"]).ok();
    sandbox.sh(&worktree, "git merge -s ours --no-edit origin/main").ok();
    assert_eq!(sandbox.status("greet")["state"], "ready");
    sandbox.git(&["push", "origin", "task/greet:main"]).fails();
    sandbox.okstra(&["run"]).exits(3).says("security.txt");
    sandbox.okstra(&["handoff"]).exits(3);
    sandbox.on_remote(&["cat-file", "-e", "main:security.txt"]).ok();

    sandbox.sh(&worktree, "git reset -q --hard HEAD~").ok();
    sandbox.okstra(&["run"]).ok();
    sandbox.okstra(&["handoff"]).ok();
}

#[test]
fn every_gate_refuses_a_blocked_tree_until_it_is_waived() {
    let sandbox = Sandbox::with_verified(PLAN);
    sandbox.as_colleague("echo 'exit 1' >test.sh; git commit -qam Break; git push -q");
    sandbox.okstra(&["update"]).ok();
    sandbox.okstra(&["run"]).exits(3);
    sandbox.okstra(&["gate", "origin/main..task/greet"]).fails().says("does not accept");
    sandbox.git(&["push", "origin", "task/greet:main"]).fails().says("does not accept");
    let incoming = "echo $(git rev-parse origin/main task/greet) refs/heads/main | git okstra hook pre-receive";
    sandbox.sh(&sandbox.repo, incoming).fails().says("does not accept");
    sandbox.okstra(&["waive", "--reason", "The target is broken"]).ok();
    sandbox.git(&["push", "origin", "task/greet:main"]).ok();
}

#[test]
fn a_stage_that_a_reset_dropped_is_merged_again_and_a_squashed_one_is_not() {
    let sandbox = Sandbox::with_verified(TWO_STAGES);
    let worktree = sandbox.task_worktree("greet");
    sandbox.sh(&worktree, "git reset -q --hard task/greet-s1").ok();
    sandbox.okstra(&["handoff"]).exits(3);
    sandbox.okstra(&["run"]).ok();
    sandbox.git(&["cat-file", "-e", "task/greet:notes.md"]).ok();

    let squash = "git reset -q --soft main; echo '# Mine' >>greet.sh; git commit -qam All";
    sandbox.sh(&worktree, squash).ok();
    sandbox.okstra(&["run"]).ok();
    assert_eq!(sandbox.git(&["rev-list", "--count", "main..task/greet"]).text(), "1");
}

#[test]
fn a_hand_off_replaces_an_amended_branch_but_never_drops_what_was_pushed() {
    let sandbox = Sandbox::with_verified(TWO_STAGES);
    let worktree = sandbox.task_worktree("greet");
    let verify = |script: &str| {
        sandbox.sh(&worktree, script).ok();
        sandbox.okstra(&["run"]).ok();
        sandbox.okstra(&["handoff"])
    };
    verify("echo '# Typpo' >>greet.sh; git commit -qam Mine").ok();
    verify("sed -i.old s/Typpo/Typo/ greet.sh; rm *.old; git commit -qa --amend -m Mine").ok();
    let stop = verify("git reset -q --hard HEAD~");
    stop.exits(3).says("no longer has, in greet.sh");
    sandbox.on_remote(&["show", "task/greet:greet.sh"]).says("# Typo");
    sandbox.follow(&stop).ok();
    sandbox.okstra(&["handoff"]).ok();
}
