//! What a script relies on: its text arrives as text, and a failure is never silent.

use std::path::Path;

use crate::support::project::{PLAN, UNCHECKED};
use crate::support::sandbox::Sandbox;

#[test]
fn text_may_start_with_a_dash_and_a_mistyped_flag_is_still_refused() {
    let sandbox = Sandbox::project();
    sandbox.okstra(&["new", "greet", "--force is ignored", "--work-category", "bugfix"]).ok();
    assert_eq!(sandbox.okstra(&["brief"]).text(), "--force is ignored");
    assert_eq!(sandbox.status("greet")["category"], "bugfix");
    let notes = sandbox.okstra(&["note", "- one\n- two", "--json"]).json();
    assert_eq!(notes[0]["text"], "- one\n- two");
    sandbox.okstra(&["close", "--reason", "-1 from the team"]).ok();
    sandbox.okstra(&["log", "greet"]).ok().says("-1 from the team");
    sandbox.okstra(&["new", "other", "--work-categry"]).exits(2).says("--work-category");
}

#[test]
fn a_result_that_cannot_be_written_is_a_failure() {
    let sandbox = Sandbox::with_task();
    if Path::new("/dev/full").exists() {
        for command in ["report", "status --json", "brief"] {
            let ran = sandbox.sh(&sandbox.repo, &format!("git okstra {command} >/dev/full"));
            ran.exits(1).says("cannot write to stdout");
        }
    }
}

#[test]
fn a_title_cannot_tie_a_commit_to_another_task() {
    let plan = PLAN.replace("Validate the name", "'Okstra-Task: other'");
    let sandbox = Sandbox::with_verified(&plan.replace("Reject empty names", "'okstra-task: x'"));
    sandbox.okstra(&["handoff", "--no-pr"]).ok();
}

#[test]
fn a_small_cost_does_not_show_as_none() {
    let sandbox = Sandbox::with_approved(UNCHECKED);
    sandbox.script("ann.executor", "fix; costing 0.004 \"$(finished)\"");
    sandbox.okstra(&["run"]).ok().says("<$0.01").never_says("$0.00");
}
