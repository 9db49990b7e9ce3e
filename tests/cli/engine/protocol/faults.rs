//! Calls that fail, limits on calls, and who is called with which model.

use git_okstra::internals::{CallStatus, Role};

use super::{Case, DISCOVERY, recorded_calls};
use crate::support::project::PLAN;
use crate::support::sandbox::{Ran, read};

const ALONE: [&str; 2] = ["--task-type", "requirements-discovery"];

fn failing_once(message: &str) -> String {
    format!("if [ $N = 1 ]; then echo '{message}' >&2; exit 1; fi; answer")
}

#[test]
fn rubbish_is_sent_back_twice_and_the_next_run_asks_that_worker_anew() {
    let case = Case::new();
    case.script("bob.analyser", "echo 'I had a lovely time.'");
    let stop = case.go(&ALONE);
    stop.exits(1).says("bob (analyser) gave no valid answer").says("--workers ann");
    stop.says("the answer of bob (analyser) is rejected: the answer holds no JSON object");
    assert_eq!(case.calls_to("bob.analyser"), 3);
    let repair = case.prompt(&format!("bob.analyser.{DISCOVERY}"), 2);
    assert!(repair.contains("I had a lovely time.") && repair.contains("holds no JSON object"));

    case.script("bob.analyser", "echo 'Here it is:'; echo '```json'; answer; echo '```'");
    assert_eq!(
        case.counted(&ALONE).1,
        ["ann.examiner", "ann.writer", "bob.analyser", "bob.examiner"]
    );
    assert_eq!(case.record().runs().usage().calls, case.calls().len());
}

#[test]
fn a_passing_fault_is_retried_and_another_is_not() {
    for (message, code, calls) in [("API Error: 529 overloaded", 0, 2), ("segfault", 1, 1)] {
        let case = Case::new();
        case.script("bob.analyser", &failing_once(message));
        case.go(&ALONE).exits(code);
        assert_eq!(case.calls_to("bob.analyser"), calls);
    }
}

#[test]
fn a_login_quota_or_model_fault_stops_at_once_and_only_the_missing_calls_follow() {
    for (message, fix) in [
        ("Not logged in", "--workers ann"),
        ("Usage limit reached", "okstra.provider.bob.fallback"),
        ("Unknown model", "okstra.provider.bob.model"),
    ] {
        let case = Case::new();
        // The other examiner's call has begun by then.
        let wait = r#"until grep -q ann.examiner "$HERE/calls"; do sleep 0.05; done"#;
        case.script("bob.examiner", &format!("{wait}; {}", failing_once(message)));
        case.go(&[]).exits(3).says(message).says(fix);
        assert_eq!(case.calls().len(), 4);
        assert_eq!(case.counted(&ALONE).1, ["ann.writer", "bob.examiner"]);
    }
}

#[test]
fn going_on_with_fewer_is_the_persons_choice_and_the_report_records_it() {
    let case = Case::new();
    case.script("bob.analyser", "exit 1");
    case.config("okstra.workers", "ann:big,bob");
    case.go(&ALONE)
        .exits(1)
        .says("go on with fewer: git okstra run general/greet --workers ann:big");
    assert_eq!(
        case.counted(&[&ALONE[..], &["--workers", "ann:big"]].concat()).1,
        ["ann.examiner", "ann.writer"]
    );
    assert!(
        case.analysis(DISCOVERY)
            .caveats
            .contains(&"bob failed, and the run went on without it.".into())
    );
}

#[test]
fn a_named_fallback_takes_the_call_and_the_manifest_says_so() {
    let case = Case::with_roster(&["ann", "bob", "cyd"]);
    case.config("okstra.workers", "ann,bob");
    case.config("okstra.provider.bob.fallback", "cyd");
    case.script("bob.analyser", &failing_once("Usage limit reached"));
    case.go(&ALONE).ok().says("its fallback cyd");
    let call = recorded_calls(&case).into_iter().find(|call| call.provider == "cyd").unwrap();
    assert_eq!((call.seat.as_str(), call.fallback_for.as_deref()), ("bob", Some("bob")));
    assert_eq!(case.analysis(DISCOVERY).caveats, ["cyd stood in for bob."]);
}

#[test]
fn a_fallback_that_has_a_seat_of_its_own_is_no_second_opinion() {
    let case = Case::new();
    case.config("okstra.provider.bob.fallback", "ann");
    case.script("bob.analyser", "exit 1");
    case.go(&ALONE).ok();
    let report = case.okstra(&["report", "--full"]);
    report.says("one vendor agrees with itself").says("ann analyser **Stood in for** bob");
}

#[test]
fn an_unknown_fallback_is_named_before_any_call() {
    let case = Case::new();
    case.config("okstra.provider.bob.fallback", "nobody");
    case.go(&[]).exits(2).says("okstra.provider.bob.fallback");
    case.okstra(&["doctor"]).exits(1).says("okstra.provider.bob.fallback");
    assert_eq!(case.calls().len(), 0);
}

#[test]
fn each_way_on_names_the_task_and_the_setting_that_failed() {
    let case = Case::new();
    let run = "git okstra run general/greet";
    case.go(&["--workers", "none"]).exits(2).says(&format!("{run} --workers claude"));
    case.script("bob.analyser", &failing_once("Unknown model"));
    case.go(&["--workers", "ann,bob:x"]).exits(3).says(&format!("{run} --workers ann,bob:MODEL"));
    case.script("all.critic", "exit 1");
    case.go(&["--critic"]).exits(1).says(&format!("{run} --critic=false"));
    case.script("ann.writer", &failing_once("Unknown model"));
    case.go(&["--critic=false", "--lead-model", "x"])
        .exits(3)
        .says(&format!("{run} --report-writer-model MODEL"));
    case.script("ann.writer", "sleep 60");
    case.go(&["--timeout", "1s"]).exits(1).says(&format!("{run} --timeout 2s"));
}

#[test]
fn a_flag_replaces_the_model_that_an_earlier_run_named() {
    let case = Case::with_roster(&["claude", "bob"]);
    for role in ["all.analyser", "all.writer"] {
        case.script(role, r#"printf '%s ' "$NAME:$OKSTRA_MODEL" >>"$HOME/chosen"; answer"#);
    }
    case.only(DISCOVERY, &["--workers", "claude:old", "--lead-model", "lead"]).ok();
    case.only(DISCOVERY, &["--claude-model", "new", "--report-writer-provider", "bob"]).ok();
    assert_eq!(read(case.root.join("home/chosen")), "claude:old claude:lead claude:new bob: ");
}

#[test]
fn a_named_fallback_takes_over_once_the_repairs_are_used_up() {
    let case = Case::with_roster(&["bob", "cyd"]);
    case.config("okstra.workers", "bob");
    case.config("okstra.provider.bob.fallback", "cyd");
    case.script("bob.analyser", "echo rubbish");
    case.script("cyd.analyser", "echo rubbish");
    case.go(&ALONE).exits(1).says("the fallback of bob (analyser) gave no valid answer");
    assert_eq!((case.calls_to("bob.analyser"), case.calls_to("cyd.analyser")), (3, 3));
    case.script("cyd.analyser", "answer");
    case.go(&ALONE).ok().says("its fallback cyd");
    assert!(!case.prompt("cyd.analyser.requirements-discovery", 4).contains("yourLastAnswer"));
}

#[test]
fn wait_for_quota_waits_and_goes_on() {
    let case = Case::with_roster(&["ann"]);
    case.script("ann.analyser", &failing_once("Usage limit reached"));
    case.only(DISCOVERY, &["--wait-for-quota"]).ok().says("trying again in 5s");
}

#[test]
fn a_call_that_timed_out_is_no_vote_and_is_made_again_by_a_run_that_resumes() {
    let case = Case::new();
    case.script("bob.examiner", "if [ $N = 1 ]; then sleep 60; fi; answer");
    case.only(DISCOVERY, &["--timeout", "5s", "--max-calls", "4"]).exits(3).says("--max-calls");
    let late = recorded_calls(&case).into_iter().find(|call| call.status == CallStatus::Timeout);
    assert_eq!(late.unwrap().role, Role::Examiner);
    assert_eq!(case.counted(&ALONE).1, ["ann.writer", "bob.examiner"]);
    assert_eq!(case.analysis(DISCOVERY).caveats.len(), 0);
}

#[test]
fn max_calls_is_never_passed_and_resuming_repeats_nothing() {
    let case = Case::new();
    for _ in 0..2 {
        let (stop, made) = case.counted(&["--max-calls", "2"]);
        stop.exits(3).says("the limit of 2 calls");
        assert_eq!(made.len(), 2);
    }
    case.go(&["--max-calls", "2"]).exits(3).says("needs-direction");
    assert_eq!((case.calls().len(), case.record().runs().usage().calls), (5, 5));
}

#[test]
fn side_by_side_calls_do_not_overshoot_a_budget_that_one_of_them_spends() {
    let case = Case::with_roster(&["ann", "bob", "cyd", "dan", "eve"]);
    case.script("all.analyser", r#"costing 0.4 "$(answer)""#);
    case.go(&["--budget", "1"]).exits(3).says("the budget of $1.00 is spent: this run cost $1.20");
    assert_eq!(case.calls().len(), 3);

    // The examiners name no cost.
    let stopped = case.only(DISCOVERY, &["--budget", "1"]);
    stopped.exits(3).says("the budget counts an estimate: $2.00 for this call");
    stopped.says("this run cost $0.80, and an estimated $2.00 for 1 call of unknown cost");
    assert_eq!((case.calls_to("analyser"), case.calls().len()), (5, 6));
    let usage = case.okstra(&["usage", "--json"]).json();
    assert_eq!((&usage["knownCostUsd"], &usage["estimatedCostUsd"]), (&2.0.into(), &2.0.into()));
    assert!(usage["costUsd"].is_null());
    case.okstra(&["usage"]).ok().says("ESTIMATE");
}

#[test]
fn the_calls_of_a_killed_run_count_even_if_they_are_never_reused() {
    let case = Case::with_roster(&["ann"]);
    case.script("ann.analyser", r#"costing 0.5 "$(answer)""#);
    case.script(
        "ann.writer",
        r#"if [ $N = 1 ]; then touch "$HOME/writing"; sleep 60; fi; costing 0.25 "$(answer)""#,
    );
    let mut run = case
        .command(&case.repo, "git-okstra")
        .arg("run")
        .stderr(std::process::Stdio::null())
        .spawn()
        .unwrap();
    case.sh(
        &case.repo,
        r#"for _ in $(seq 600); do [ -f "$HOME/writing" ] && exit; sleep 0.05; done; exit 1"#,
    )
    .ok();
    run.kill().unwrap();
    run.wait().unwrap();
    // The lock is held until the worker is gone.
    let again = "for _ in $(seq 100); do git okstra run --task-type requirements-discovery --fresh && exit; sleep 0.1; done; exit 1";
    case.sh(&case.repo, again).ok();
    let usage = case.record().runs().usage();
    assert_eq!((usage.calls, usage.known_cost_usd, usage.unpriced_calls), (6, 1.25, 3));
    assert_eq!(usage.estimated_cost_usd, 6.0);
}

#[test]
fn a_secret_in_an_answer_or_a_failure_enters_no_record() {
    let secret = format!("ghp_{}", "a1B2c3D4e".repeat(4));
    let case = Case::new();
    // Where a message is cut short, half a secret would no longer be known as one.
    let long = format!("{} {secret}", "x".repeat(370));
    case.script(
        "ann.analyser",
        &format!(r#"echo "{{\"findings\":[$(finding 'It has {secret}')]}}""#),
    );
    case.script("bob.analyser", &failing_once(&long));
    case.script(
        "bob.examiner",
        &format!(r#"echo '{{"votes":[{{"finding":"{secret}","vote":"{secret}"}}]}}'"#),
    );
    case.go(&ALONE).exits(1).never_says(&secret[..12]);
    case.go(&ALONE).ok();
    let records = "git for-each-ref --format='%(refname)' refs/okstra/tasks | xargs git log -p";
    case.sh(&case.repo, records).ok().says("It has").never_says(&secret[..12]);
}

#[test]
fn a_flag_beats_the_environment_which_beats_git_config() {
    let case = Case::with_roster(&["claude", "bob"]);
    case.config("okstra.workers", "claude:config,bob");
    case.config("okstra.executor", "claude");
    for role in ["all.writer", "all.executor"] {
        case.script(role, r#"printf '%s ' "$NAME:$OKSTRA_MODEL" >>"$HOME/chosen"; answer"#);
    }
    let environment = [("OKSTRA_DEFAULT_EXECUTOR", "bob"), ("OKSTRA_DEFAULT_LEAD_MODEL", "lead")];
    for step in ["--quick", "--approve"] {
        let mut command = case.command(&case.repo, "git-okstra");
        Ran::of(command.args(["run", step, "--report-writer-model", "y"]).envs(environment))
            .never_says("error");
    }
    assert_eq!(read(case.root.join("home/chosen")), "claude:y bob: ");
}

#[test]
fn workers_none_leaves_the_usual_executor_and_calls_nobody_else() {
    let case = Case::new();
    case.config("okstra.workers", "bob");
    case.plan("greet", PLAN).ok();
    let (ran, made) = case.counted(&["--approve", "--workers", "none"]);
    ran.ok().says("checks alone");
    assert_eq!(made, ["bob.executor"]);
}

#[test]
fn an_unknown_provider_is_refused_before_anything_is_recorded() {
    let case = Case::new();
    let before = case.record().ledger.entries().len();
    case.go(&["--workers", "ann,bobb"]).exits(2).says("did you mean bob?");
    assert_eq!(case.record().ledger.entries().len(), before);
}
