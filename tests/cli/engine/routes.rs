//! The straight path, by each of the three routes.

use crate::support::project::{FIXED, PLAN};
use crate::support::sandbox::Sandbox;

#[test]
fn the_full_route_goes_from_a_request_to_a_push() {
    let sandbox = Sandbox::with_task();
    let stop = sandbox.okstra(&["run"]);
    stop.exits(3).says("needs-direction");
    sandbox.follow(&stop).ok();
    let stop = sandbox.okstra(&["run"]);
    stop.exits(3).says("needs-approval");
    assert_eq!(sandbox.calls_to("executor"), 0);
    sandbox.follow(&stop).ok().says("$ sh test.sh");
    sandbox.okstra(&["run"]).ok().says("verified");

    assert_eq!(sandbox.git(&["show", "task/greet:greet.sh"]).ok().stdout, FIXED);
    let log = sandbox.git(&["log", "-1", "--notes=okstra", "task/greet"]);
    log.says("Okstra-Task: repo:general:greet").says("Okstra-Stage: 1").says("Verdict: accepted");
    sandbox.git(&["push", "origin", "task/greet"]).ok();
    assert_eq!(sandbox.calls().len(), 10);
    sandbox.okstra(&["run"]).ok();
    assert_eq!(sandbox.calls().len(), 10);
    assert_eq!(sandbox.git(&["status", "--porcelain"]).text(), "");
    sandbox.git(&["fsck", "--strict"]).ok();
}

#[test]
fn the_quick_route_takes_four_calls_and_has_each_checked_by_the_other_provider() {
    let sandbox = Sandbox::with_task();
    assert_eq!(sandbox.okstra(&["run", "--quick", "--render-only", "--json"]).json()["calls"], 4);
    sandbox.okstra(&["run", "--quick"]).exits(3);
    sandbox.approve("greet").ok();
    sandbox.okstra(&["run"]).ok();
    let expected = [
        "ann.writer.implementation-planning",
        "bob.plan-reviewer.implementation-planning",
        "ann.executor.implementation.1",
        "bob.verifier.implementation.1",
    ];
    assert_eq!(sandbox.calls(), expected);
}

#[test]
fn with_no_agent_each_gate_refuses_what_comes_early_or_out_of_scope() {
    let sandbox = Sandbox::with_task();
    sandbox.plan("greet", PLAN).ok();
    sandbox.okstra(&["path", "--stage", "1"]).exits(3);
    let task_worktree = sandbox.task_worktree("greet");
    sandbox.commit(&task_worktree, "greet.sh", FIXED).fails().says("no approved plan");
    sandbox.git_in(&task_worktree, &["reset", "--hard"]).ok();

    sandbox.okstra(&["approve"]).exits(3).says("--digest");
    sandbox.approve("greet").ok();
    sandbox
        .okstra(&["run", "--executor", "manual", "--workers", "none"])
        .exits(3)
        .says("needs-work");
    let stage = sandbox.stage_worktree("greet", 1);
    sandbox.commit(&stage, "README.md", "other\n").fails().says("outside the approved scope");
    sandbox.git_in(&stage, &["reset", "--hard"]).ok();
    sandbox.commit(&stage, "greet.sh", FIXED).ok();
    sandbox.git(&["push", "origin", "task/greet-s1"]).fails();

    sandbox.okstra(&["run"]).ok().says("checks alone");
    sandbox.git(&["push", "origin", "task/greet"]).ok();
    assert_eq!(sandbox.calls().len(), 0);
}
