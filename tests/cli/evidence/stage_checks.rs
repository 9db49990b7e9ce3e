//! The tool's own checks, the verifiers, and the verdict that follows from them.

use serde_json::json;

use crate::commands::handoff::TWO_STAGES;
use crate::support::project::{FIXED, PLAN, UNCHECKED};
use crate::support::sandbox::{Sandbox, read, write};

fn with_regression(command: &str) -> String {
    PLAN.replace("[greet.sh]", "[greet.sh, new_test.sh]")
        + &format!("    regression: {{command: {command}, files: [new_test.sh]}}\n")
}

#[test]
fn flaky_external_filtered_and_final_checks_each_do_what_they_say() {
    let checks = json!({
        "flaky": "! grep -q exit greet.sh || test -f \"$HOME/tried\" || { touch \"$HOME/tried\"; exit 1; }",
        "live": {"command": "exit 7", "external": true},
        "docs": {"command": "false", "paths": ["docs"]},
        "slow": {"command": "echo $OKSTRA_PHASE >>\"$HOME/slow\"", "when": "final"},
    });
    let sandbox =
        Sandbox::with_project_file(json!({"qaCommands": checks}), PLAN).with_both_verifiers();
    sandbox.okstra(&["run"]).ok().says("`flaky` is flaky").says("run it yourself: exit 7");
    sandbox.okstra(&["run", "--task-type", "final-verification"]).ok();
    assert_eq!(read(sandbox.root.join("home/slow")), "final-verification\n");
    assert_eq!(sandbox.calls().len(), 3);
}

#[test]
fn a_check_that_hangs_or_rewrites_files_fails() {
    for (check, told) in [
        (json!({"command": "sleep 30", "timeout": "1s"}), "timed out"),
        (json!("echo more >>README.md"), "changed tracked files"),
    ] {
        let sandbox = Sandbox::with_project_file(json!({"qaCommands": {"odd": check}}), PLAN);
        sandbox.okstra(&["run", "--mend-checks", "--fix-cycle", "0"]).exits(3).says(told);
        assert_eq!(
            sandbox.git_in(&sandbox.stage_worktree("greet", 1), &["status", "-s"]).text(),
            ""
        );
    }
}

#[test]
fn a_check_that_fails_at_the_base_too_costs_no_fix_cycle_also_in_a_stages_verdict() {
    let checks = json!({"qaCommands": {
        "lint": {"command": "false", "when": "final"},
        "old": {"command": "exit 2", "paths": ["greet.sh"]},
    }});
    // The baseline cannot tell from this pattern that the second check will apply.
    let sandbox = Sandbox::with_project_file(checks, &PLAN.replace("[greet.sh]", "['g*.sh']"));
    sandbox.follow(sandbox.okstra(&["run"]).exits(3).says("also fails at the base")).ok();
    sandbox.okstra(&["run", "--stage", "1"]).ok();
    sandbox
        .okstra(&["run", "--task-type", "final-verification", "--stage", "1"])
        .says("also fails at the base");
    assert_eq!(sandbox.calls_to("executor"), 1);
    assert_eq!(
        sandbox.git_in(&sandbox.task_worktree("greet"), &["branch", "--show-current"]).text(),
        "task/greet"
    );
}

#[test]
fn a_suite_that_the_bug_itself_breaks_can_be_sent_back_to_the_executor() {
    let sandbox =
        Sandbox::with_project_file(json!({"qaCommands": {"test": "sh test.sh"}}), UNCHECKED);
    sandbox.script(
        "ann.executor",
        "if [ $N = 1 ]; then echo '# No.' >>greet.sh; else fix; fi; finished",
    );
    sandbox.follow(sandbox.okstra(&["run"]).exits(3).says("fails at the base")).ok();
    assert_eq!(sandbox.calls_to("executor"), 2);
}

#[test]
fn a_suite_that_takes_two_stages_to_mend_can_be_left_to_the_verdict() {
    let first = "stages:\n  - {title: Say it, files: ['R*.md'], steps: [{action: Say it}]}\n";
    let plan = PLAN.replace("stages:\n", first).replace("checks: [sh test.sh]", "dependsOn: [1]");
    let check = json!({"command": "sh test.sh", "paths": ["README.md"]});
    let sandbox = Sandbox::with_project_file(json!({"qaCommands": {"test": check}}), &plan);
    let work = "if [ $OKSTRA_STAGE = 1 ]; then echo No. >>README.md; else fix; fi; finished";
    sandbox.script("ann.executor", work);
    sandbox.okstra(&["run"]).exits(3).says(r#"give it "when": "final""#);
    let project = json!({"qaCommands": {"test": {"command": "sh test.sh", "when": "final"}}});
    write(sandbox.repo.join(".okstra/project.json"), project.to_string());
    sandbox.approve("greet").ok();
    sandbox.okstra(&["run"]).ok().says("1 of 1 check passed");
    assert_eq!(sandbox.calls_to("executor"), 2);
}

#[test]
fn the_base_is_tried_with_its_own_setup() {
    let project = json!({"setup": ["cat package.json >installed || true"], "qaCommands": {"lint": "! grep bad installed"}});
    let sandbox = Sandbox::with_project_file(
        project,
        &PLAN.replace("[greet.sh]", "[greet.sh, package.json]"),
    );
    sandbox.script(
        "ann.executor",
        "fix; if [ $N = 1 ]; then echo bad; else echo good; fi >package.json; finished",
    );
    sandbox.okstra(&["run"]).ok().never_says("also fails at the base");
}

#[test]
fn a_regression_test_must_fail_without_the_fix() {
    let sandbox = Sandbox::with_approved(&with_regression("sh new_test.sh"));
    sandbox.script(
        "ann.executor",
        "fix; if [ $N = 1 ]; then echo true; else cat test.sh; fi >new_test.sh; finished",
    );
    sandbox
        .okstra(&["run", "--stage", "1"])
        .ok()
        .says("passes without the fix")
        .says("fails, as it must");
}

#[test]
fn a_persons_regression_test_is_tried_without_touching_their_worktree() {
    let sandbox = Sandbox::with_approved(&with_regression("sh new_test.sh"));
    let stage = sandbox.stage_worktree("greet", 1);
    write(stage.join("mine.txt"), "mine");
    sandbox.commit(&stage, "greet.sh", FIXED).ok();
    sandbox.commit(&stage, "new_test.sh", "true\n").ok();
    let written = || stage.join("greet.sh").metadata().unwrap().modified().unwrap();
    let before = written();
    sandbox.okstra(&["run"]).exits(3).says("passes without the fix");
    sandbox.commit(&stage, "new_test.sh", "sh test.sh\n").ok();
    sandbox.okstra(&["run"]).ok();
    assert_eq!(written(), before);
}

#[test]
fn a_change_under_db_paths_needs_a_passing_db_test() {
    let plan = PLAN.replace("[greet.sh]", "[greet.sh, db]");
    for (project, told) in [
        (json!({}), "the project has none"),
        (
            json!({"qaCommands": {"db-test": {"command": "test ! -e db", "external": true}}}),
            "`db-test` failed",
        ),
    ] {
        let sandbox = Sandbox::with_project_file(project, &plan);
        sandbox.script("ann.executor", "fix; mkdir -p db; touch db/1.sql; finished");
        sandbox.okstra(&["run", "--fix-cycle", "0"]).exits(3).says(told);
    }
}

#[test]
fn a_finding_blocks_only_with_evidence_and_weight() {
    let sandbox = Sandbox::with_approved(UNCHECKED).with_both_verifiers();
    let minor = r#"{\"claim\":\"A nit\",\"severity\":\"minor\",\"evidence\":[$CITATION]}"#;
    let findings = format!(
        r#"echo "{{\"verdict\":\"fail\",\"findings\":[$(finding 'Made up' "$INVENTED"),{minor}]}}""#
    );
    sandbox.script("bob.verifier", &findings);
    sandbox.okstra(&["run"]).exits(3).says("Made up").never_says("A nit");
    sandbox.okstra(&["answer", "CA-001", "Yes"]).ok();
    sandbox.okstra(&["run"]).ok();
    sandbox.okstra(&["handoff"]).ok().says("A nit").says("Unproved claims");
}

#[test]
fn with_no_verifiers_answer_the_stage_is_not_done_and_the_executor_is_not_called_again() {
    let sandbox = Sandbox::with_approved(UNCHECKED).with_both_verifiers();
    sandbox.script("all.verifier", "[ -f $HERE/back ] || exit 0; pass");
    let stop = sandbox.okstra(&["run"]);
    stop.fails().says("no verifier answered");
    write(sandbox.root.join("agents/back"), "");
    sandbox.follow(&stop).ok();
    assert_eq!(sandbox.calls_to("executor"), 1);
}

#[test]
fn what_passes_only_with_an_executors_ignored_file_goes_back_to_the_executor() {
    let sandbox = Sandbox::with_approved(&PLAN.replace("sh test.sh", "test -f local.env"));
    write(sandbox.repo.join(".git/info/exclude"), "local.env\n");
    sandbox.script("ann.executor", "fix; touch local.env; finished");
    sandbox.okstra(&["run"]).exits(3).says("the check `test -f local.env` failed");
    assert_eq!(sandbox.calls_to("executor"), 2);
}

#[test]
fn a_condition_waits_for_the_persons_answer_and_then_costs_no_call() {
    let sandbox = Sandbox::with_approved(TWO_STAGES).with_both_verifiers();
    sandbox.executor_writes_notes();
    let condition = r#"{"verdict":"pass","conditions":[{"condition":"Staging works","evidenceNeeded":"A log"}]}"#;
    sandbox.script("bob.verifier.final-verification", &format!("echo '{condition}'"));
    let stop = sandbox.okstra(&["run"]);
    sandbox.okstra(&["handoff"]).exits(3);
    sandbox.follow(stop.exits(3).says("CA-001")).ok();
    sandbox.okstra(&["run"]).ok();
    assert_eq!(sandbox.calls_to("final"), 2);
}

#[test]
fn with_neither_checks_nor_reviewers_there_is_no_verdict() {
    let sandbox = Sandbox::with_approved(UNCHECKED);
    sandbox
        .okstra(&["run", "--workers", "none", "--executor", "ann"])
        .exits(3)
        .says("there is no verdict");
    sandbox.okstra(&["waive", "--reason", "Checked by hand"]).ok();
    sandbox.okstra(&["handoff"]).ok();
}
