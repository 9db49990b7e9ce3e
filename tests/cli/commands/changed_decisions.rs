//! Decisions that are changed or taken back after work has been done on them.

use crate::commands::handoff::TWO_STAGES;
use crate::support::project::{PLAN, UNCHECKED};
use crate::support::sandbox::Sandbox;

const NOTES: &str =
    "  - {title: Write the notes, files: [notes.md], steps: [{action: Write}], checks: ['true']}\n";

fn objects(sandbox: &Sandbox) {
    let fail = r#"echo "{\"verdict\":\"fail\",\"findings\":[$(finding 'It is slow')]}""#;
    sandbox.script("bob.verifier", fail);
}

#[test]
fn a_verdict_that_needed_a_revoked_waiver_does_not_come_back_with_the_approval() {
    let failing = Sandbox::with_approved(&PLAN.replace("sh test.sh", "sh test.sh, exit 1"));
    let faulted = Sandbox::with_approved(PLAN);
    objects(&faulted);
    for (sandbox, excuse) in [(failing, ["--check", "exit 1"]), (faulted, ["--finding", "F-001"])] {
        sandbox.okstra(&["run", "--fix-cycle", "0"]).exits(3);
        sandbox.okstra(&["waive", excuse[0], excuse[1], "--reason", "Known"]).ok();
        sandbox.okstra(&["run"]).ok();
        sandbox.okstra(&["revoke"]).ok();
        sandbox.approve("greet").ok();

        sandbox.okstra(&["handoff", "--no-pr"]).exits(3);
        sandbox.git(&["push", "origin", "task/greet"]).fails().says("gate is closed");
        sandbox.okstra(&["run"]).exits(3);
        assert_eq!(sandbox.status("greet")["verdict"], "blocked");
    }
}

#[test]
fn a_waived_stage_that_has_landed_leaves_the_other_stages_to_do() {
    let sandbox = Sandbox::with_first_stage_done();
    sandbox.okstra(&["waive", "--stage", "1", "--reason", "Urgent"]).ok();
    sandbox.okstra(&["handoff", "--stage", "1", "--no-pr"]).ok();
    sandbox.sh(&sandbox.repo, "git merge --squash task/greet-s1 && git commit -m One").ok();
    sandbox.okstra(&["update"]).ok();

    assert_eq!(sandbox.status("greet")["state"], "ready");
    sandbox.okstra(&["handoff", "--no-pr"]).exits(3);
    sandbox.okstra(&["run"]).ok().says("it is accepted");
    assert_eq!(sandbox.git(&["show", "task/greet:notes.md"]).text(), "2");
}

#[test]
fn a_stage_that_takes_anothers_number_does_not_take_its_work() {
    let sandbox = Sandbox::with_approved(PLAN);
    objects(&sandbox);
    sandbox.okstra(&["run", "--fix-cycle", "0"]).exits(3);
    let earlier = sandbox.git(&["rev-parse", "task/greet-s1"]).text();

    sandbox.plan_and_approve("greet", &PLAN.replace("stages:\n", &format!("stages:\n{NOTES}")));
    sandbox.script("bob.verifier", "pass");
    let work = "if [ $OKSTRA_STAGE = 1 ]; then echo new >notes.md; else fix; fi; finished";
    sandbox.script("ann.executor", work);
    sandbox.okstra(&["run"]).ok().says("its earlier commits stay on task/greet-s1");
    assert_eq!(sandbox.git(&["rev-parse", "task/greet-s1"]).text(), earlier);
}

#[test]
fn a_plan_that_changes_a_stage_which_another_clone_finished_is_not_approved() {
    let sandbox = Sandbox::with_approved(PLAN);
    let (first, other) = (sandbox.first_member(), sandbox.member("other"));
    first.sync().ok();
    other.sync().ok();
    first.okstra("run").ok();
    other.plan("greet", &PLAN.replace("Refuse an empty name", "Greet a stranger"));
    other.approve("greet", "").ok();
    other.sync().ok();
    first.sync().ok();

    assert_eq!(first.status("greet")["plan"]["approved"], false);
    first.okstra("run").exits(3).says("another clone").says("Refuse an empty name");
    first.approve("greet", "").exits(3);
    first.plan("greet", &format!("{PLAN}{NOTES}"));
    first.approve("greet", "").ok();
    sandbox.executor_writes_notes();
    first.okstra("run").ok();
    assert_eq!(sandbox.calls_to("executor"), 2);
}

#[test]
fn a_condition_that_comes_again_says_what_settles_it() {
    let sandbox = Sandbox::with_approved(UNCHECKED);
    let condition = r#"{"condition":"QA signs","evidenceNeeded":"Their mail"}"#;
    sandbox.script(
        "bob.verifier",
        &format!(r#"echo '{{"verdict":"pass","conditions":[{condition}]}}'"#),
    );
    sandbox.okstra(&["run"]).exits(3).never_says("did not settle");
    sandbox.okstra(&["answer", "CA-001", "They signed on Monday"]).ok();
    sandbox.okstra(&["run"]).exits(3).says("CA-001 did not settle").says("okstra revise");
    sandbox.okstra(&["answer", "CA-002", "Yes"]).ok();
    sandbox.okstra(&["run"]).ok();
}

#[test]
fn what_agents_made_of_a_brief_that_another_clone_replaced_is_made_again() {
    for (route, phase) in [("--quick", "implementation-planning"), ("", "requirements-discovery")] {
        let sandbox = Sandbox::with_task();
        let (first, other) = (sandbox.first_member(), sandbox.member("other"));
        first.sync().ok();
        other.sync().ok();
        other.sh("echo 'Greet a stranger' | git okstra brief --from -").ok();
        other.sync().ok();
        first.okstra(&format!("run {route}")).exits(3);
        first.sync().ok();
        let status = first.status("greet");
        assert_eq!([&status["state"], &status["phase"]], ["ready", phase]);
    }
}

#[test]
fn a_task_whose_stages_have_all_landed_on_their_own_is_merged() {
    let sandbox = Sandbox::with_approved(TWO_STAGES);
    sandbox.executor_writes_notes();
    let first = sandbox.first_member();
    for (stage, merge) in [(1, "--squash"), (2, "--no-ff --no-commit")] {
        first.okstra(&format!("run --stage {stage}")).ok();
        first.okstra(&format!("run --stage {stage} --task-type final-verification")).ok();
        first.okstra(&format!("handoff --stage {stage} --no-pr")).ok();
        assert_eq!(first.okstra("list --json").json()[0]["state"], "ready");
        first.sh(&format!("git merge {merge} task/greet-s{stage} && git commit -m Stage")).ok();
    }
    assert_eq!(first.okstra("list --all --json").json()[0]["state"], "merged");
    first.okstra("clean --merged").ok();
    assert_eq!(first.sh("git branch --list 'task/*'").text(), "");
    assert_eq!(first.state("greet"), "merged");
}
