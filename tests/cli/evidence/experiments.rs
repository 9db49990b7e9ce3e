//! Bad changes that pass the suite are stopped, although every reviewer says yes.

use serde_json::json;

use crate::support::sandbox::{Sandbox, read, write};

const LIBRARY: &str = "add() { echo $(($1 + $2)); }\n\n\n\n\n\n\n\nsub() { echo 0; }\n";
pub const MEND: &str = "sed 's/echo 0/echo $(($1 - $2))/' lib.sh >new; mv new lib.sh";
const BREAK: &str = "sed 's/1 + /1 * 3 + /' lib.sh >new; mv new lib.sh";
pub const TEST: &str = "echo '[ $(sub 5 2) = 3 ]' >tests/sub.sh";

/// An approved bug fix in a small library. `more` is added to the plan.
pub fn task(check: &str, more: &str, executor: &str) -> Sandbox {
    task_of("bugfix", check, more, executor)
}

fn task_of(category: &str, check: &str, more: &str, executor: &str) -> Sandbox {
    let sandbox = Sandbox::prepared(&format!("library {category} {check} {more}"), || {
        let sandbox = Sandbox::project();
        for (path, text) in [
            ("lib.sh", LIBRARY),
            ("tests/add.sh", "[ $(add 2 2) = 4 ]\n"),
            ("suite", ". ./lib.sh; for test in tests/*.sh; do . ./$test || exit 1; done\n"),
            (".okstra/project.json", &json!({"qaCommands": {"test": check}}).to_string()),
        ] {
            write(sandbox.repo.join(path), text);
        }
        sandbox.sh(&sandbox.repo, "git add -A; git commit -qm Library").ok();
        sandbox.okstra(&["new", "sub", "Make sub subtract", "--work-category", category]).ok();
        let plan = format!(
            "summary: Mend it\n{more}\nstages: [{{title: Mend it, files: ['**'], steps: [Mend it]}}]"
        );
        sandbox.plan_and_approve("sub", &plan);
        sandbox.bob_verifies();
        sandbox
    });
    sandbox.script("ann.executor", &format!("[ $N != 1 ] || {{ {executor}; }}; finished"));
    sandbox
}

#[test]
fn a_fix_with_its_test_is_shown_at_no_further_call() {
    let sandbox = task("sh suite", "", &format!("{MEND}; {TEST}")).with_both_verifiers();
    sandbox.okstra(&["run"]).ok();
    assert_eq!(sandbox.calls().len(), 3);
    let status = sandbox.status("sub");
    assert_eq!(
        (&status["requirements"][0]["basis"], &status["untestedHunks"]),
        (&json!("shown"), &json!([]))
    );
    for view in [&["status"][..], &["report"], &["handoff", "--include-private"]] {
        sandbox.okstra(view).ok().says("shown by a test that fails without the change");
    }
}

#[test]
fn the_old_code_runs_while_the_verifiers_read_and_they_get_its_result() {
    let is_old_code = "[ -e tests/sub.sh ] && grep -q 'echo 0' lib.sh";
    let check = format!(
        "while {is_old_code} && ! grep -q verifier ~/../agents/calls; do sleep 0.1; done; sh suite"
    );
    let sandbox = task(&check, "", &format!("{MEND}; {TEST}"));
    let reader = r#"file=$(found '/[^"]*/attachments/[^"]*')
        until grep -q 'That is all' "$file"; do sleep 0.1; done; cat "$file" >>"$PROMPT"; pass"#;
    sandbox.script("bob.verifier", reader);
    sandbox.okstra(&["run", "--stage", "1"]).ok();
    let read = sandbox.prompt("bob.verifier.implementation.1", 1);
    assert!(read.contains("without the change to lib.sh, `test` fails."), "{read}");
}

#[test]
fn a_bad_twin_goes_back_to_the_executor_once_and_then_waits_for_the_person() {
    let (unshown, switched_off) = ("no test shows the change", "an old test no longer passes");
    for (executor, told) in [
        (format!("{MEND}; echo true >tests/sub.sh"), unshown),
        (format!("{MEND}; {TEST}.off"), unshown),
        ("echo true >tests/sub.sh".to_owned(), unshown),
        ("echo true >tests/sub.sh; echo '*.log' >.gitignore".to_owned(), unshown),
        (format!("{MEND}; {TEST}; {BREAK}; mv tests/add.sh tests/add.off"), switched_off),
        (
            format!(
                "{MEND}; {TEST}; {BREAK}; echo 'for test in tests/sub.sh; do . ./lib.sh; . ./$test; done' >suite"
            ),
            switched_off,
        ),
    ] {
        let sandbox = task("sh suite", "", &executor);
        sandbox.okstra(&["run"]).exits(3).says("CA-001").says(told);
        assert_eq!(sandbox.calls_to("executor"), 2, "{executor}");
        assert!(sandbox.prompt("ann.executor.implementation.1", 2).contains(told));
        sandbox.okstra(&["handoff"]).exits(3);
    }
}

#[test]
fn a_test_that_only_calls_a_new_function_shows_nothing() {
    let function = r"printf 'area() {\n  a=$(($1 * $2))\n  echo $((a + 1))\n}\n' >>lib.sh";
    let sandbox = task("sh suite", "", &format!("{function}; echo 'area 4 2' >tests/area.sh"));
    sandbox.okstra(&["run"]).exits(3).says("with a fault planted in the new lines of lib.sh");

    // An old test notices one fault, and a new one crashes on another.
    let helper = r"printf 'add() {\n  sum=$(($1 + $2))\n  echo $sum\n}\n' >>lib.sh";
    let call = r#"echo '[ $(area 4 2) != 3 ] || { echo ValueError; false; }' >tests/area.sh"#;
    let call = format!("{call}; echo 'area 4 2' >tests/a.sh");
    let sandbox = task("sh suite", "", &format!("{function}; {helper}; {call}"));
    sandbox.okstra(&["run", "--fix-cycle", "0"]).exits(3).says("with a fault planted");

    let test = "echo '[ \"$(area 4 2)\" = 9 ]' >tests/area.sh";
    let sandbox = task("sh suite", "", &format!("{function}; {test}"));
    sandbox.okstra(&["run"]).ok();
    assert_eq!(sandbox.status("sub")["requirements"][0]["basis"], "shown");
}

#[test]
fn an_old_test_that_is_weakened_beside_a_right_fix_is_questioned_and_a_reworded_one_is_not() {
    let with_old_test =
        |test| task("sh suite", "", &format!("{MEND}; {TEST}; echo '{test}' >tests/add.sh"));
    let sandbox = with_old_test("add 2 2");
    let told = "a test was weakened: with a fault planted at lib.sh:1";
    sandbox.okstra(&["run"]).exits(3).says(told);
    assert!(sandbox.prompt("ann.executor.implementation.1", 2).contains(told));

    with_old_test("return\n[ $(add 2 2) = 4 ]")
        .okstra(&["run", "--fix-cycle", "0"])
        .exits(3)
        .says(told);

    // Outside the sandbox, a planted fault could do harm.
    let sandbox = with_old_test(r#"add 2 2 >>"$HOME/sums""#);
    sandbox.turn_sandbox_off();
    sandbox.okstra(&["run"]).ok();
    assert!(read(sandbox.root.join("home/sums")).lines().all(|sum| sum == "4"));
    sandbox.okstra(&["status"]).ok().says("No faults were planted");

    let sandbox = with_old_test("test $(add 2 2) -eq 4").with_both_verifiers();
    sandbox.okstra(&["run"]).ok();
    assert_eq!(sandbox.calls().len(), 3);
}

#[test]
fn a_refactorings_new_test_must_be_able_to_fail() {
    let executor = format!("{MEND}; echo 'assert true' >tests/sub.sh");
    let sandbox = task_of("refactor", r#"assert() { "$@"; }; . ./suite"#, "", &executor);
    let told = "no planted fault makes a new assertion in tests/sub.sh fail";
    sandbox.okstra(&["run", "--fix-cycle", "0"]).exits(3).says(told);
}

#[test]
fn a_check_that_cannot_fail_needs_a_yes_or_the_plans_word() {
    let sandbox = task("sh suite | tail", "", BREAK);
    sandbox.okstra(&["run", "--fix-cycle", "0"]).exits(3).says("with nonsense in place of lib.sh");
    for condition in ["CA-001", "CA-002"] {
        sandbox.okstra(&["answer", condition, "yes"]).ok();
    }
    sandbox.okstra(&["run"]).ok();
    assert_eq!(sandbox.status("sub")["requirements"][0]["basis"], "reviewed");

    let sandbox = task("sh suite", "untested: [deploy.sh]", "echo 'ssh there' >deploy.sh");
    sandbox.okstra(&["plan"]).ok().says("Code that no check reaches\n  deploy.sh");
    sandbox.okstra(&["run"]).ok();
}

#[test]
fn an_old_test_may_change_if_the_plan_names_it() {
    let executor = format!("{BREAK}; echo '[ $(add 2 2) = 8 ]' >tests/add.sh");
    let sandbox = task("sh suite", "changingTests: [tests/add.sh]", &executor);
    sandbox.okstra(&["plan"]).ok().says("Existing tests that may change\n  tests/add.sh");
    sandbox.okstra(&["run"]).ok();
    assert_eq!(sandbox.calls_to("executor"), 1);
}

#[test]
fn an_untested_hunk_is_shown_to_another_providers_verifier_and_listed() {
    let unrelated = "sed 's/^add() {/add() { : quietly;/' lib.sh >new; mv new lib.sh";
    let sandbox =
        task("sh suite", "", &format!("{MEND}; {TEST}; {unrelated}")).with_both_verifiers();
    sandbox.okstra(&["run"]).ok().says("reviewed by ann, bob.");
    assert_eq!(sandbox.calls().len(), 4);
    assert!(sandbox.prompt("bob.verifier.implementation.1", 2).contains("untestedHunks"));
    assert_eq!(
        sandbox.status("sub")["untestedHunks"],
        json!([{"path": "lib.sh", "lines": [1, 1]}])
    );
    sandbox.okstra(&["handoff", "--include-private"]).ok().says("**Untested** `lib.sh:1`");
}

#[test]
fn old_code_that_does_not_build_is_told_from_a_failing_assertion() {
    let test = "echo '[ $(sub 5 2) = 3 ] || { echo ImportError: sub; false; }' >tests/sub.sh";
    let sandbox = task("sh suite", "", &format!("{MEND}; {test}"));
    sandbox.okstra(&["run"]).ok();
    sandbox.okstra(&["report"]).ok().says("does not build");
}

#[test]
fn a_hunk_trial_that_outlasts_the_budget_is_ended_and_counted_as_not_tried() {
    let unrelated = "sed 's/^add() {/add() { : quietly;/' lib.sh >new; mv new lib.sh";
    let check = "if [ -e tests/sub.sh ] && ! grep -q 'echo 0' lib.sh; then grep -q quietly lib.sh || sleep 600; fi; sh suite";
    let sandbox = task(check, "", &format!("{MEND}; {TEST}; {unrelated}"));
    sandbox.git(&["config", "okstra.experimentTime", "1"]).ok();
    let reader = r#"cat "$(found '/[^"]*/attachments/[^"]*')" >>"$PROMPT"; pass"#;
    sandbox.script("bob.verifier", reader);
    sandbox.okstra(&["run"]).ok();
    let read = sandbox.prompt("bob.verifier.implementation.1", 1);
    assert!(read.contains("not complete") && read.contains("- whether each part is"), "{read}");
    sandbox.okstra(&["report"]).ok().says("there was no time to try 2");
    sandbox
        .okstra(&["handoff", "--include-private"])
        .ok()
        .says("**No time to test** `lib.sh:1`, `lib.sh:9`");
    assert_eq!(sandbox.status("sub")["untriedHunks"][1]["lines"], json!([9, 9]));
}
