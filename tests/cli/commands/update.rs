//! Other people's work reaches a task: a moved target, commits on its branch, review comments.

use serde_json::json;

use crate::commands::handoff::TWO_STAGES;
use crate::support::host::Client;
use crate::support::project::{FIXED, PLAN, UNCHECKED};
use crate::support::sandbox::{Sandbox, read, write};

const OTHER_FILE: &str = "echo new >other.txt; git add .; git commit -qm Other; git push -q";
pub const SAME_LINES: &str =
    "sed -i.old '3i\\\n# Theirs.' greet.sh; git commit -qam Theirs; git push -q";
const KEEP_BOTH: &str = "grep -v '^[<=>]\\{7\\}' greet.sh >both; mv both greet.sh";
const NOTES: &str = "summary: Notes
stages: [{title: Notes, files: [greet.sh], steps: [{action: Add a line}], checks: [sh test.sh]}]";

impl Sandbox {
    /// The verified `greet`, and stacked on it the verified `child`, which adds a line.
    pub fn with_verified_child() -> Self {
        Self::prepared("verified child", || {
            let sandbox = Self::with_verified(PLAN);
            sandbox.okstra(&["new", "child", "Add a line", "--base-ref", "task/greet"]).ok();
            sandbox.plan_and_approve("child", NOTES);
            sandbox.script("ann.executor", "echo '# Child.' >>greet.sh; finished");
            sandbox.okstra(&["run", "child"]).ok();
            sandbox
        })
    }
}

#[test]
fn a_clean_update_repeats_the_checks_and_calls_no_model() {
    for flags in [&["update"][..], &["update", "--rebase"]] {
        let sandbox = Sandbox::with_verified(TWO_STAGES);
        sandbox.okstra(&["handoff"]).ok();
        sandbox.okstra(flags).ok().says("up to date");
        sandbox.as_colleague(OTHER_FILE);
        let (calls, main) = (sandbox.calls(), sandbox.git(&["rev-parse", "main"]).text());
        let updated = sandbox.okstra(flags);
        sandbox.okstra(&["handoff"]).exits(3);
        sandbox.follow(updated.ok()).ok().says("sh test.sh");
        let commit =
            sandbox.git(&["log", "-1", "--format=%H", "task/greet", "--", "greet.sh"]).text();
        sandbox.okstra(&["handoff"]).ok();
        sandbox.okstra(&["report", "greet", "--full"]).ok().says(&format!("`{}`", &commit[..8]));
        assert_eq!((sandbox.calls(), sandbox.git(&["rev-parse", "main"]).text()), (calls, main));
        sandbox.on_remote(&["merge-base", "--is-ancestor", "main", "task/greet"]).ok();
        let merges = sandbox.on_remote(&["rev-list", "--merges", "task/greet"]).text();
        assert_eq!(merges.is_empty(), flags.len() == 2);
        sandbox.okstra(&["clean"]).ok();
    }
}

#[test]
fn a_resolution_that_adds_a_secret_is_left_to_the_person() {
    let token = format!("ghp_{}", "q7Zr2Lm9Xc".repeat(4));
    let sandbox = Sandbox::with_verified(PLAN);
    sandbox.as_colleague(SAME_LINES);
    sandbox.script("ann.executor", &format!("{KEEP_BOTH}; echo '# {token}' >>greet.sh; finished"));
    sandbox.okstra(&["update"]).exits(3).says("GitHub token").says("resolve the conflict there");
    assert!(!sandbox.git(&["log", "-p", "-m", "--branches"]).text().contains(&token));
}

#[test]
fn a_conflict_goes_to_the_executor_and_only_its_resolution_is_committed() {
    for flags in [&["update"][..], &["update", "--rebase"]] {
        let sandbox = Sandbox::with_verified(PLAN).with_both_verifiers();
        sandbox.as_colleague(SAME_LINES);
        let worktree = sandbox.task_worktree("greet");
        write(worktree.join("mine"), "Not for the commit\n");
        let extras = "echo 'exit 0' >test.sh; touch stray; echo more >>mine";
        sandbox.script("ann.executor", &format!("{KEEP_BOTH}; {extras}; finished"));
        sandbox.okstra(flags).ok().says("left out").says("test.sh");
        assert_eq!(read(worktree.join("mine")), "Not for the commit\n");
        sandbox.git(&["log", "--oneline", "--glob=refs/okstra/saved", "-Smore"]).says("resolution");
        sandbox.sh(&worktree, "rm mine").ok();
        assert_eq!(
            sandbox.git(&["diff", "--name-only", "origin/main", "task/greet"]).text(),
            "greet.sh"
        );
        sandbox.okstra(&["run"]).ok();
        sandbox.git(&["show", "task/greet:greet.sh"]).says("Theirs").says("exit 1");
        assert_eq!(sandbox.calls_to("verifier.final"), 2);
        assert_eq!(sandbox.status("greet")["usage"]["calls"], sandbox.calls().len());
        sandbox.okstra(&["handoff"]).ok();
    }
}

#[test]
fn a_resolution_is_not_committed_once_the_approval_is_gone() {
    for flags in ["", "--rebase"] {
        let sandbox = Sandbox::with_verified(PLAN);
        sandbox.as_colleague(SAME_LINES);
        let before = sandbox.git(&["rev-parse", "task/greet"]).text();
        let waits = "touch $HERE/in; until [ -e $HERE/go ]; do sleep .05; done";
        sandbox.script("ann.executor", &format!("{waits}; {KEEP_BOTH}; finished"));
        let script = format!(
            "git okstra update {flags} & until [ -e ../agents/in ]; do kill -0 $!; sleep .05; done
            git okstra revoke greet; touch ../agents/go; wait $!"
        );
        sandbox.sh(&sandbox.repo, &script).exits(3).says("stale or revoked");
        assert_eq!(sandbox.git(&["rev-parse", "task/greet"]).text(), before);
    }
}

#[test]
fn hooks_that_arrive_with_the_target_run_for_that_merge() {
    let sandbox = Sandbox::with_verified(PLAN);
    sandbox.git(&["config", "core.hooksPath", ".githooks"]).ok();
    sandbox.as_colleague(
        "mkdir .githooks; echo 'touch ~/ran' >.githooks/post-merge; chmod +x .githooks/post-merge
        git add .; git commit -qm Hooks; git push -q",
    );
    sandbox.okstra(&["update"]).ok();
    assert!(sandbox.root.join("home/ran").exists());
}

#[test]
fn a_conflict_that_the_executor_leaves_is_the_persons_to_finish() {
    for flags in [&["update"][..], &["update", "--rebase"]] {
        let sandbox = Sandbox::with_verified(UNCHECKED);
        sandbox.as_colleague(SAME_LINES);
        sandbox.script("ann.executor", "finished");
        let stop = sandbox.okstra(flags);
        let worktree = sandbox.task_worktree("greet");
        stop.exits(3).says("greet.sh").says(worktree.to_str().unwrap());
        sandbox.okstra(flags).exits(3).says("not finished");
        sandbox.okstra(&["handoff"]).exits(3);
        let conclude =
            stop.stderr.lines().find_map(|line| line.split_once("there, then: ")).unwrap().1;
        sandbox.sh(&worktree, &format!("export GIT_EDITOR=true; {KEEP_BOTH}; {conclude}")).ok();
        sandbox.okstra(flags).ok();
        sandbox.okstra(&["run"]).ok();
        sandbox.okstra(&["handoff"]).ok();
    }
}

#[test]
fn a_conflict_without_markers_is_resolved_only_by_an_edit_or_a_deletion() {
    let binary = "printf 'a\\0b' >greet.sh";
    for (theirs, flag) in [("git rm -q greet.sh", "--rebase"), (binary, "--")] {
        let sandbox = Sandbox::with_verified(PLAN);
        sandbox.as_colleague(&format!("{theirs}; git commit -qam Theirs; git push -q"));
        let before = sandbox.git(&["rev-parse", "task/greet"]).text();
        sandbox.script("ann.executor", "finished");
        sandbox.okstra(&["update", flag]).exits(3).says("conflicts with other work");
        sandbox.okstra(&["handoff"]).exits(3).says("is in a merge or rebase").never_says("stash");
        assert_eq!(sandbox.git(&["rev-parse", "task/greet"]).text(), before);
    }
    let sandbox = Sandbox::with_verified(PLAN);
    sandbox.as_colleague("git rm -q greet.sh; git commit -qm Theirs; git push -q");
    sandbox.script("ann.executor", "rm greet.sh; finished");
    sandbox.okstra(&["update"]).ok();
    sandbox.git(&["cat-file", "-e", "task/greet:greet.sh"]).fails();
}

#[test]
fn a_crash_in_the_middle_of_a_merge_is_undone_and_the_merge_made_again() {
    for flags in ["", "--rebase"] {
        let sandbox = Sandbox::with_verified(UNCHECKED);
        sandbox.as_colleague(SAME_LINES);
        sandbox.turn_sandbox_off();
        let crash = "[ $N != 1 ] || { kill -9 $(cat $HERE/pid); sleep 20; }";
        sandbox.script("ann.executor", &format!("{crash}; {KEEP_BOTH}; finished"));
        sandbox
            .sh(&sandbox.repo, &format!("echo $$ >../agents/pid; exec git-okstra update {flags}"))
            .fails();
        sandbox.wait_until_idle();
        sandbox
            .sh(&sandbox.repo, &format!("git okstra update {flags}"))
            .ok()
            .says("saved as refs/");
        sandbox.okstra(&["run"]).ok();
    }
}

#[test]
fn an_update_between_stages_keeps_the_finished_ones() {
    let sandbox = Sandbox::with_approved(
        &TWO_STAGES.replace("files: [notes", "dependsOn: [1], files: [notes"),
    );
    sandbox.executor_writes_notes();
    sandbox.okstra(&["run", "--stage", "1"]).ok();
    sandbox.as_colleague(OTHER_FILE);
    sandbox.okstra(&["update", "--rebase"]).ok();
    sandbox.okstra(&["run"]).ok();
    assert_eq!(sandbox.calls_to("executor"), 2);
    assert_eq!(
        sandbox.git(&["diff", "--name-only", "origin/main", "task/greet"]).text(),
        "greet.sh\nnotes.md"
    );
    sandbox.okstra(&["handoff"]).ok();
}

#[test]
fn once_its_parent_is_squashed_a_stacked_task_replays_only_its_own_commits() {
    let sandbox = Sandbox::with_verified_child();
    let gh = sandbox.on_github();
    sandbox.follow(sandbox.okstra(&["handoff", "child"]).exits(3)).ok();
    sandbox.okstra(&["handoff", "child"]).ok();
    assert!(gh.last_call().ends_with("--base task/greet"));
    sandbox.okstra(&["update", "child"]).ok().says("up to date");

    sandbox.as_colleague("git merge -q --squash origin/task/greet; git commit -qm Squash; git push -q origin main :task/greet");
    sandbox.okstra(&["clean", "--merged"]).ok().says("task/greet").never_says("task/child");
    let calls = sandbox.calls();
    sandbox.follow(sandbox.okstra(&["update", "child"]).ok().says("has landed in main")).ok();
    sandbox.okstra(&["handoff", "child"]).ok();
    assert!(gh.last_call().ends_with("--base main"));
    assert_eq!(sandbox.on_remote(&["log", "--format=%s", "main..task/child"]).text(), "Notes");
    assert_eq!(sandbox.calls(), calls);
}

#[test]
fn a_stacked_task_may_push_its_verified_resolution_of_a_conflict_with_its_parent() {
    let sandbox = Sandbox::with_verified_child();
    let parent = "echo '# Parent.' >>greet.sh; git commit -qam More; git okstra run greet";
    sandbox.sh(&sandbox.task_worktree("greet"), parent).ok();
    let merge = "! git merge -q task/greet; grep -v '^[<=>]' greet.sh >both; mv both greet.sh
        git commit -qa --no-edit; git okstra run child";
    sandbox.sh(&sandbox.task_worktree("child"), merge).ok();
    sandbox.git(&["push", "-q", "origin", "task/child"]).ok();
}

#[test]
fn commits_added_on_the_remote_are_never_overwritten_and_run_adopts_them() {
    for flags in [&["handoff"][..], &["handoff", "--squash"]] {
        let sandbox = Sandbox::with_verified(TWO_STAGES);
        sandbox.okstra(flags).ok();
        sandbox.as_colleague(
            "git switch -q task/greet; echo theirs >notes.md; git commit -qam Theirs; git push -q",
        );
        let stop = sandbox.okstra(flags);
        sandbox
            .follow(stop.exits(3).says("commits that are not here"))
            .ok()
            .says("Adopted 1 commit");
        assert_eq!(sandbox.calls_to("bob.verifier.final"), 2);
        sandbox.okstra(flags).ok();
        assert_eq!(sandbox.on_remote(&["show", "task/greet:notes.md"]).text(), "theirs");
    }
}

#[test]
fn a_remote_out_of_reach_stops_no_run() {
    let sandbox = Sandbox::with_verified(PLAN);
    sandbox.okstra(&["handoff"]).ok();
    sandbox.sh(&sandbox.root, "mv remote.git gone.git").ok();
    sandbox.okstra(&["run"]).ok().says("cannot reach the remote origin");
}

#[test]
fn a_branch_that_is_checked_out_elsewhere_is_never_moved() {
    let sandbox = Sandbox::with_approved(UNCHECKED);
    sandbox.git(&["switch", "-q", "task/greet"]).ok();
    let stop = sandbox.okstra(&["run"]);
    stop.exits(3).says("is checked out in");
    assert_eq!(
        sandbox.git(&["rev-parse", "HEAD"]).text(),
        sandbox.git(&["rev-parse", "main"]).text()
    );
    sandbox.follow(&stop).ok();
    sandbox.okstra(&["run"]).ok();
}

#[test]
fn a_persons_commit_on_the_task_branch_between_stages_is_verified_with_the_rest() {
    let sandbox = Sandbox::with_first_stage_done();
    let worktree = sandbox.task_worktree("greet");
    sandbox
        .commit(&worktree, "greet.sh", &FIXED.replace("[ -n \"$1\" ] || exit 1", "# Theirs."))
        .ok();
    let executor =
        format!("if [ -n \"$OKSTRA_STAGE\" ]; then touch notes.md; else {KEEP_BOTH}; fi; finished");
    sandbox.script("ann.executor", &executor);
    sandbox.okstra(&["run"]).ok().says("resolved the conflict");
    assert!(read(worktree.join("greet.sh")).contains("# Theirs.\n[ -n"));
    sandbox.okstra(&["handoff"]).ok();
}

#[test]
fn a_task_that_was_merged_without_a_verdict_is_still_verified() {
    let sandbox = Sandbox::with_approved(PLAN);
    sandbox.okstra(&["run", "--stage", "1"]).ok();
    sandbox.git(&["merge", "-q", "task/greet-s1"]).ok();
    assert_eq!(sandbox.status("greet")["state"], "ready");
    sandbox.okstra(&["run"]).ok().says("merged");
}

#[test]
fn review_comments_become_a_further_stage_once() {
    let sandbox = Sandbox::with_verified(PLAN);
    let Some(host) = sandbox.hosted(Client::Gh) else { return };
    sandbox.follow(sandbox.okstra(&["revise", "--from-pr"]).exits(3)).ok();
    let said = json!([{"author": "kim", "body": "Add notes"}]);
    host.set_in_pull(json!({"threads": [{"path": "greet.sh", "line": 3, "comments": said}]}));
    sandbox.okstra(&["revise", "greet", "--from-pr"]).ok().says("On greet.sh:3, kim");
    sandbox.okstra(&["revise", "--from-pr"]).exits(3).says("no new comments");
    sandbox.okstra(&["handoff"]).exits(3);

    let stage = |title, file, action| {
        json!({"title": title, "covers": ["EB-001"], "files": [file],
        "exitContract": "It holds.", "steps": [{"action": action}], "checks": ["sh test.sh"]})
    };
    let stages = [
        stage("Validate the name", "greet.sh", "Refuse an empty name"),
        stage("Notes", "notes.md", "Write them"),
    ];
    let plan = json!({"plan": {"summary": "Reject empty names", "approach": "Guard.", "rollback": "Revert.",
        "testSeams": ["The script."], "variationPoints": ["None: one rule."], "stages": stages}});
    write(sandbox.root.join("agents/revised"), plan.to_string());
    sandbox.script("ann.writer", "written \"$(cat $HERE/revised)\"");
    sandbox.follow(sandbox.okstra(&["run"]).exits(3).says("needs-approval")).ok();
    assert!(sandbox.prompt("ann.writer.implementation-planning", 1).contains("Add notes"));
    sandbox.okstra(&["run"]).ok();
    sandbox.okstra(&["handoff"]).ok().says("Updated the pull request");
    assert_eq!(sandbox.on_remote(&["rev-list", "--count", "main..task/greet"]).text(), "2");
}
