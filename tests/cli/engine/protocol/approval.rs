//! Approval, its refusals, and closing a task.

use git_okstra::internals::Channel;

use super::Case;
use crate::support::project::{PLAN, UNCHECKED};
use crate::support::sandbox::{Ran, write};

impl Case {
    fn with_own(plan: &str) -> Self {
        let case = Self::new();
        case.plan("greet", plan).ok();
        case
    }

    fn project_file(&self, fields: &str) {
        write(
            self.repo.join(".okstra/project.json"),
            format!(r#"{{"projectId":"repo",{fields}}}"#),
        );
    }
}

#[test]
fn approval_shows_all_that_will_run_and_records_who_saw_what() {
    let case = Case::with_own(&format!(
        "{PLAN}    regression: {{command: sh -x test.sh, files: [test.sh]}}\n"
    ));
    case.project_file(r#""setup":["echo ready"],"qaCommands":{"lint":"sh -n greet.sh"}"#);
    let stop = case.okstra(&["approve"]);
    stop.exits(3).says("must name the digest");
    for shown in [
        "EB-001",
        "greet.sh",
        "$ sh test.sh",
        "$ sh -x test.sh",
        "$ echo ready",
        "$ sh -n greet.sh",
        "confined: the executor",
    ] {
        stop.says(shown);
    }
    case.okstra(&["approve", "--digest", "0123456789ab"]).exits(3).says("is not that of the plan");
    case.okstra(&["approve", "--digest", ""]).fails();
    case.follow(&stop).ok();
    let task = case.record();
    let approval = task.approval().unwrap();
    assert_eq!(approval.channel, Channel::Relayed);
    assert!(approval.entry.record.by.contains("test@example.com"));
    assert_eq!(case.calls().len(), 0);
}

#[test]
fn a_changed_project_command_runs_only_through_a_new_approval_which_calls_no_model() {
    let case = Case::with_own(PLAN);
    let stale = case.okstra(&["approve"]);
    case.approve("greet").ok();
    case.project_file(r#""qaCommands":{"mark":"touch \"$HOME/ran\""}"#);
    case.follow(&stale).exits(3);
    case.go(&[]).ok();
    assert!(!case.root.join("home/ran").exists());

    let calls = case.calls().len();
    case.approve("greet").ok().says("Changed since the last approval").says("+  mark");
    case.go(&[]).ok();
    assert!(case.root.join("home/ran").exists());
    assert_eq!(case.calls().len(), calls);
}

#[test]
fn a_scope_under_the_database_paths_needs_a_db_test_or_a_waiver() {
    let case = Case::with_own(&PLAN.replace("[greet.sh]", "[greet.sh, migrations/1.sql]"));
    case.follow(case.approve("greet").exits(3).says("db-test")).ok();
    case.approve("greet").ok();
}

#[test]
fn a_new_brief_a_new_plan_and_a_revocation_each_need_a_new_approval() {
    let case = Case::with_own(PLAN);
    let changes: [&dyn Fn() -> Ran; 3] = [
        &|| case.rebrief("Refuse an empty name, please"),
        &|| case.plan("greet", &PLAN.replace("Validate", "Check")),
        &|| case.okstra(&["revoke"]),
    ];
    for change in changes {
        case.approve("greet").ok();
        change().ok();
        case.go(&["--yes"]).exits(3).says("needs-approval");
    }
    assert_eq!(case.calls().len(), 0);
    assert_eq!(case.okstra(&["brief"]).ok().stdout, "Refuse an empty name, please");
}

#[test]
fn run_approve_approves_only_a_plan_that_existed_when_it_began() {
    let case = Case::new();
    case.go(&["--quick", "--approve"]).exits(3).says("needs-approval");
    case.okstra(&["revise", "Shorter"]).ok();
    case.go(&["--approve"]).exits(3);
    case.go(&[]).exits(3).says("needs-approval");
    assert_eq!(case.calls_to("executor"), 0);
    case.go(&["--approve"]).ok().says("$ sh test.sh").says("verified");
}

#[test]
fn a_closed_task_takes_no_approval_and_no_run_until_it_is_reopened() {
    let case = Case::with_own(UNCHECKED);
    case.okstra(&["close", "--reason", "Not now"]).ok();
    case.approve("greet").exits(3).says("is closed");
    for flags in [
        &[][..],
        &["--approve"],
        &["--task-type", "requirements-discovery"],
        &["--task-type", "project-analysis"],
    ] {
        case.go(&[&["greet"], flags].concat()).exits(3).says("reopen");
    }
    case.plan("greet", PLAN).exits(3).says("reopen");
    for verb in ["select", "revise"] {
        case.okstra(&[verb, "greet", "1"]).exits(3).says("reopen");
    }
    assert_eq!(case.calls().len(), 0);
    case.okstra(&["reopen", "greet"]).ok();
    case.go(&["--approve"]).ok();
}

#[test]
fn a_persons_words_with_a_likely_secret_are_refused() {
    let case = Case::with_own(PLAN);
    let text = format!("Use ghp_{}", "a1B2c3D4e".repeat(4));
    case.okstra(&["revise", &text]).exits(2).says("--allow-secret");
    case.rebrief(&text).exits(2).says("line 1");
    case.okstra(&["revise", &text, "--allow-secret"]).ok();
}

#[test]
fn a_project_command_with_a_likely_secret_is_recorded_only_if_the_person_says_so() {
    let case = Case::with_own(PLAN);
    let check = format!("test=TOKEN=ghp_{} true", "a1B2c3D4e".repeat(4));
    case.okstra(&["init", "--qa", &check]).ok();
    case.approve("greet").exits(2).says("the command `test`").says("--allow-secret");
    case.git(&["grep", "ghp_", "refs/okstra/tasks/general/greet"]).exits(1);
    case.follow(case.okstra(&["approve", "--allow-secret"]).exits(3)).ok();
    case.okstra(&["revoke"]).ok();
    case.approve("greet").ok();
}

#[test]
fn a_task_that_is_closed_during_its_analysis_gets_no_further_call() {
    let case = Case::with_roster(&["ann"]);
    case.script(
        "ann.analyser",
        "touch $HOME/begun; until [ -e $HOME/closed ]; do sleep 0.05; done; answer",
    );
    let script = "git okstra run & until [ -e $HOME/begun ]; do sleep 0.05; done
        git okstra close greet || :; touch $HOME/closed; wait $!";
    case.sh(&case.repo, script).exits(3).says("is closed");
    assert_eq!(case.calls().len(), 1);
}

#[test]
fn with_json_each_step_prints_the_task_and_nothing_else_whatever_its_exit_code() {
    let case = Case::new();
    let step = |words: &[&str], code, state: &str| {
        let ran = case.okstra(&[words, &["--json"]].concat());
        let shown: serde_json::Value = serde_json::from_str(&ran.exits(code).stdout).unwrap();
        assert_eq!(shown["state"], state, "{words:?}");
        shown
    };
    step(&["run"], 3, "needs-direction");
    step(&["select", "1"], 0, "ready");
    step(&["run"], 3, "needs-approval");
    let shown = step(&["approve"], 3, "needs-approval");
    step(&["approve", "--digest", shown["plan"]["digest"].as_str().unwrap()], 0, "ready");
    assert_eq!(step(&["run"], 0, "verified"), step(&["status"], 0, "verified"));
    step(&["wait"], 0, "verified");
    step(&["close"], 0, "closed");
    step(&["new", "other", "Anything"], 0, "ready");
    step(
        &["plan", "--from", &case.file("plan.yaml", crate::support::project::PLAN)],
        0,
        "needs-approval",
    );
}

#[test]
fn a_database_folder_counts_with_or_without_its_slash() {
    for folder in ["migrations", "db/migrations", "db/migrations/"] {
        let case = Case::with_own(&PLAN.replace("greet.sh", folder));
        case.approve("greet").exits(3).says("db-test");
    }
}
