//! Runs that outlive their caller, and the command that tells the person.

use crate::support::project::PLAN;
use crate::support::sandbox::{Sandbox, read, write};

/// The executor waits until the file `go` exists beside its script.
fn with_waiting_executor() -> Sandbox {
    let sandbox = Sandbox::with_approved(PLAN);
    sandbox.script(
        "ann.executor",
        "fix; touch \"$HERE/began\"; until [ -f \"$HERE/go\" ]; do sleep 0.05; done; finished",
    );
    sandbox
}

#[test]
fn a_detached_run_goes_on_after_its_caller_and_wait_ends_as_it_did() {
    let sandbox = with_waiting_executor();
    sandbox.okstra(&["run", "--detach"]).ok().says("git okstra wait");
    assert_eq!(sandbox.status("greet")["state"], "running");
    sandbox.okstra(&["run", "--detach"]).exits(3).says("Test <test@example.com>");
    sandbox.okstra(&["wait", "--timeout", "100ms"]).exits(1).says("still running");

    write(sandbox.root.join("agents/go"), "");
    sandbox.okstra(&["wait"]).ok().says("verified");
    assert_eq!(sandbox.calls_to("executor"), 1);
}

#[test]
fn stop_keeps_the_edits_and_the_next_run_goes_on() {
    let sandbox = with_waiting_executor();
    sandbox.okstra(&["run", "--detach"]).ok();
    sandbox
        .sh(
            &sandbox.root,
            "for i in $(seq 600); do [ -f agents/began ] && exit; sleep 0.05; done; exit 1",
        )
        .ok();
    sandbox.okstra(&["stop"]).ok().says("Stopped");
    assert_eq!(sandbox.status("greet")["state"], "interrupted");
    assert!(read(sandbox.stage_worktree("greet", 1).join("greet.sh")).contains("exit 1"));
    sandbox.okstra(&["stop"]).ok().says("not running");

    write(sandbox.root.join("agents/go"), "");
    sandbox.okstra(&["run"]).ok();
}

#[test]
fn a_detached_run_tells_of_bad_input_at_once_and_of_a_gate_through_wait() {
    let sandbox = Sandbox::with_task();
    sandbox.okstra(&["run", "--detach", "--workers", "codex"]).exits(2).says("codex");
    sandbox.okstra(&["run", "--detach", "--quick"]).ok();
    let stop = sandbox.okstra(&["wait"]);
    stop.exits(3).says("needs-approval");
    sandbox.follow(&stop).ok();
    sandbox.okstra(&["wait"]).ok().says("ready");
}

#[test]
fn notify_runs_when_a_person_is_needed_and_when_the_task_is_done() {
    let sandbox = Sandbox::with_task();
    sandbox.git(&["config", "okstra.notify", "echo \"$OKSTRA_TASK $OKSTRA_STATE\" >>../told"]).ok();
    sandbox.okstra(&["run", "--quick"]).exits(3);
    sandbox.okstra(&["run", "--approve"]).ok();
    assert_eq!(
        read(sandbox.root.join("told")),
        "repo:general:greet needs-approval\nrepo:general:greet verified\n"
    );

    sandbox.git(&["config", "okstra.notify", "false"]).ok();
    sandbox.okstra(&["run"]).ok().says("okstra.notify failed");
}

#[test]
fn a_signal_that_git_passes_on_a_second_time_still_gives_an_orderly_stop() {
    let sandbox = with_waiting_executor();
    let script = "git-okstra run & until [ -f ../agents/began ]; do sleep 0.05; done
        kill -INT $!; kill -TERM $!; wait $!";
    sandbox.sh(&sandbox.repo, script).exits(130).says("interrupted");
}
