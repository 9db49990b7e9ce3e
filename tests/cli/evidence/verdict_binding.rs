//! A verdict is for one base and tree, and for a head that holds every finished stage.

use crate::commands::handoff::TWO_STAGES;
use crate::commands::update::SAME_LINES;
use crate::support::project::{PLAN, UNCHECKED};
use crate::support::sandbox::Sandbox;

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
fn a_new_merge_makes_the_verdict_due_although_base_and_files_are_the_same() {
    let sandbox = Sandbox::with_verified(PLAN);
    sandbox.sh(&sandbox.repo, "git switch -qc side; git commit -q --allow-empty -m Side").ok();
    sandbox.sh(&sandbox.task_worktree("greet"), "git merge -q --no-edit side").ok();
    let calls = sandbox.calls();
    sandbox.follow(sandbox.okstra(&["handoff"]).exits(3)).ok();
    sandbox.okstra(&["handoff"]).ok();
    assert_eq!(sandbox.calls(), calls);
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

#[test]
fn a_stage_that_was_reverted_or_amended_away_needs_a_persons_yes() {
    let plan = TWO_STAGES.replace("test -f notes.md", "'true'");
    let sandbox = Sandbox::with_verified(&plan);
    let worktree = sandbox.task_worktree("greet");
    let verified = sandbox.git(&["rev-parse", "task/greet"]).text();
    for undo in [
        "git revert --no-edit task/greet-s2",
        "git rm -q notes.md; git commit -q --amend --no-edit",
    ] {
        sandbox.sh(&worktree, &format!("git reset -q --hard {verified}; {undo}")).ok();
        sandbox.okstra(&["run"]).exits(3).says("undoes the work of stage 2 in notes.md");
        sandbox.okstra(&["handoff"]).exits(3);
        sandbox.git(&["push", "origin", "task/greet:main"]).fails();
    }
    let asked = sandbox.okstra(&["run"]);
    let id = asked
        .stderr
        .split("answer general/greet ")
        .nth(1)
        .unwrap()
        .split_whitespace()
        .next()
        .unwrap();
    sandbox.okstra(&["answer", "greet", id, "yes"]).ok();
    sandbox.okstra(&["run"]).ok();
    sandbox.okstra(&["handoff"]).ok();
}

#[test]
fn a_later_stage_may_take_out_what_an_earlier_one_added() {
    let sandbox = Sandbox::with_approved(
        "summary: Scaffold
stages:
  - {title: Add, files: [scaffold], steps: [{action: Add it}], checks: ['true']}
  - {title: Fix, dependsOn: [1], files: [scaffold, greet.sh], steps: [{action: Fix}], checks: [sh test.sh]}",
    );
    let work =
        "if [ $OKSTRA_STAGE = 1 ]; then echo x >scaffold; else rm scaffold; fix; fi; finished";
    sandbox.script("ann.executor", work);
    sandbox.okstra(&["run"]).ok().says("verified");
}

#[test]
fn a_resolution_that_keeps_one_side_is_reviewed_beside_the_targets_change_and_needs_a_yes() {
    for flag in ["--", "--rebase"] {
        let sandbox = Sandbox::with_verified(UNCHECKED);
        sandbox.as_colleague(SAME_LINES);
        sandbox.script("ann.executor", "git show task/greet-s1:greet.sh >greet.sh; finished");
        sandbox.okstra(&["update", flag]).ok();
        sandbox.git(&["push", "--force", "origin", "task/greet:main"]).fails();
        sandbox.okstra(&["run"]).exits(3).says("undoes the changes of main").says("greet.sh");
        let prompt = sandbox.prompt("bob.verifier.final-verification", 1);
        assert!(prompt.contains("targetChanges") && prompt.contains("+# Theirs."), "{prompt}");
        sandbox.okstra(&["handoff"]).exits(3);
    }
}

#[test]
fn a_colleagues_commit_that_a_merge_drops_is_not_undone_unasked() {
    let sandbox = Sandbox::with_verified(UNCHECKED);
    sandbox.okstra(&["handoff"]).ok();
    sandbox.as_colleague(&format!("git switch -q task/greet; {SAME_LINES}"));
    sandbox.git(&["fetch", "-q"]).ok();
    sandbox
        .sh(
            &sandbox.task_worktree("greet"),
            "git merge --no-ff --no-edit -s ours origin/task/greet",
        )
        .ok();
    sandbox.okstra(&["run"]).exits(3).says("undoes the work of");
    sandbox.okstra(&["handoff"]).exits(3);
    sandbox.on_remote(&["show", "task/greet:greet.sh"]).says("Theirs");
}
