//! What could mislead a person who reads `accepted` or `handed-off` is told to them.

use crate::commands::handoff::TWO_STAGES;
use crate::support::project::{PLAN, UNCHECKED};
use crate::support::sandbox::Sandbox;

#[test]
fn a_check_that_passes_only_by_an_edit_to_its_script_needs_a_yes() {
    let plan = PLAN.replace("[greet.sh]", "[greet.sh, ci.sh]").replace("test.sh", "ci.sh");
    let sandbox = Sandbox::project();
    sandbox.commit(&sandbox.repo, "ci.sh", "sh test.sh\n").ok();
    sandbox.okstra(&["new", "greet", "Refuse it"]).ok();
    sandbox.plan_and_approve("greet", &plan);
    sandbox.script("ann.executor", "[ $N != 1 ] || echo true >ci.sh; finished");
    sandbox.okstra(&["run"]).exits(3).says("CA-001").says("the old version of ci.sh");
}

#[test]
fn an_edit_that_the_executor_hides_from_git_is_held_against_the_scope() {
    for mark in ["assume-unchanged", "skip-worktree"] {
        let sandbox = Sandbox::with_approved(PLAN);
        let hides = format!("git update-index --{mark} test.sh; echo true >test.sh");
        sandbox.script("ann.executor", &format!("{hides}; fix; finished"));
        sandbox.okstra(&["run", "--fix-cycle", "0"]).exits(3).says("approved scope: test.sh");
    }
}

#[test]
fn a_merged_and_deleted_branch_is_not_pushed_again() {
    let sandbox = Sandbox::with_verified(PLAN);
    sandbox.okstra(&["handoff"]).ok();
    sandbox.as_colleague(
        "git merge -q --squash origin/task/greet; git commit -qm Squash; git push -q origin main :task/greet",
    );
    sandbox.okstra(&["handoff"]).exits(3).says("nothing to hand off");
}

#[test]
fn a_branch_that_left_the_remote_unmerged_is_told() {
    let sandbox = Sandbox::with_verified(PLAN);
    sandbox.okstra(&["handoff"]).ok();
    sandbox.as_colleague("git push -q origin :task/greet");
    sandbox.okstra(&["run"]).ok().says("origin no longer has task/greet");
}

#[test]
fn an_update_that_leaves_the_files_as_they_were_still_needs_a_hand_off() {
    let sandbox = Sandbox::with_verified(PLAN);
    sandbox.okstra(&["handoff"]).ok();
    sandbox.as_colleague("git commit -q --allow-empty -m Empty; git push -q");
    let verified = sandbox.follow(sandbox.okstra(&["update", "--rebase"]).ok());
    sandbox.follow(verified.ok()).ok().says("Pushed task/greet");
    assert_eq!(sandbox.status("greet")["state"], "handed-off");
}

#[test]
fn a_merges_trailers_stay_out_of_its_subject() {
    let sandbox = Sandbox::with_verified(TWO_STAGES);
    let subject = sandbox.git(&["log", "-1", "--merges", "--format=%s", "task/greet"]).text();
    assert_eq!(subject, "Merge stage 2 into task/greet");
}

#[test]
fn a_hand_off_names_a_stages_branch_whose_later_commits_it_leaves_out() {
    let sandbox = Sandbox::with_verified(PLAN);
    sandbox.commit(&sandbox.stage_worktree("greet", 1), "greet.sh", "later\n").ok();
    sandbox.okstra(&["handoff"]).ok().says("task/greet-s1 has commits that are no part");
}

#[test]
fn a_run_that_finds_the_task_busy_sends_no_notification() {
    let sandbox = Sandbox::with_approved(PLAN);
    sandbox.git(&["config", "okstra.notify", "touch \"$HOME/notified\""]).ok();
    sandbox.script("ann.executor", "touch $HERE/at; sleep 60");
    let first = sandbox.start_run("at");
    sandbox.okstra(&["run"]).exits(3).says("busy");
    sandbox.signal(first, "INT");
    assert!(!sandbox.root.join("home/notified").exists());
}

#[test]
fn a_replacement_in_git_shows_the_checks_nothing_but_what_is_committed() {
    let sandbox = Sandbox::with_approved(PLAN);
    let swap = "fix; good=$(git hash-object -w greet.sh); echo 'exit 0' >bad; git replace $(git hash-object -w bad) $good; mv bad greet.sh";
    let passes_here = "touch ok.log; echo ok.log >>$(git rev-parse --git-path info/exclude)";
    sandbox.plan_and_approve("greet", &PLAN.replace("sh test.sh", "test -f ok.log || sh test.sh"));
    sandbox.script("ann.executor", &format!("{swap}; {passes_here}; finished"));
    sandbox.okstra(&["run", "--fix-cycle", "0"]).exits(3).says("sh test.sh` failed");
}

#[test]
fn a_planned_file_that_git_ignores_is_told() {
    let sandbox = Sandbox::with_approved(&UNCHECKED.replace("[greet.sh]", "[greet.sh, names.gen]"));
    sandbox.sh(&sandbox.repo, "echo '*.gen' >>.git/info/exclude").ok();
    sandbox.script("ann.executor", "fix; echo Ada >names.gen; finished");
    sandbox.okstra(&["run"]).ok().says("names.gen, but git ignores it").never_says("greet.sh, but");
}
