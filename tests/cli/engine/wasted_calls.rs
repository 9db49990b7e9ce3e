//! No call is spent on what the executor cannot see or mend.

use serde_json::json;

use crate::support::project::{PLAN, REQUEST, UNCHECKED};
use crate::support::sandbox::{Sandbox, write};

#[test]
fn a_repository_that_the_executor_makes_lands_as_files_and_an_earlier_one_is_left_alone() {
    let sandbox = Sandbox::with_approved(&UNCHECKED.replace("[greet.sh]", "[greet.sh, app]"));
    sandbox.with_users_hook("post-checkout", "git init -q app/mine; echo mine >app/mine/file");
    let scaffold =
        "for it in app/new app/new/inner stray; do git init -q $it; echo hi >$it/main; done
        git -C app/new add main; git -C app/new commit -qm Start";
    sandbox.script("ann.executor", &format!("{scaffold}; fix; finished"));
    sandbox.okstra(&["run"]).ok().never_says("hook");
    assert_eq!(sandbox.changed(), "app/new/inner/main\napp/new/main\ngreet.sh");
    assert_eq!(sandbox.calls_to("executor"), 1);
    assert!(sandbox.stage_worktree("greet", 1).join("app/mine/.git").is_dir());
    sandbox
        .sh(&sandbox.repo, "git --git-dir .git/okstra-kept/*/greet/files/app/new/.git log")
        .says("Start");
}

#[test]
fn edits_inside_a_submodule_are_named_and_go_to_no_second_call() {
    let sandbox = Sandbox::project();
    let add = "git init -q ../lib; git -C ../lib commit -q --allow-empty -m Lib
        git submodule -q add ../lib lib; git commit -qm Lib";
    sandbox.sh(&sandbox.repo, add).ok();
    sandbox.okstra(&["new", "greet", REQUEST]).ok();
    sandbox.plan_and_approve("greet", &PLAN.replace("[greet.sh]", "[greet.sh, lib]"));
    sandbox.script("ann.executor", "touch lib/new; fix; finished");
    sandbox.okstra(&["run"]).exits(3).says("lies in another repository").never_says("hook");
    assert_eq!(sandbox.calls_to("executor"), 1);
}

#[test]
fn a_failure_that_repeats_stops_until_the_person_asks_for_more() {
    let sandbox = Sandbox::with_approved(PLAN);
    sandbox.script(
        "ann.executor",
        "if [ $N -le 2 ]; then echo \"# $N\" >>greet.sh; else fix; fi; finished",
    );
    sandbox.okstra(&["run"]).exits(3).says("failed twice in the same way");
    let stop = sandbox.okstra(&["run"]);
    assert_eq!(sandbox.calls_to("executor"), 2);
    sandbox.follow(&stop).ok();
}

#[test]
fn a_silent_refusal_a_rewritten_file_and_an_ignored_file_are_each_named_to_the_executor() {
    for (hook, check, cause) in [
        ("exit 7", "true", "the pre-commit hook ended with 7"),
        (":", "echo x >>README.md", "The check changed these files: README.md"),
        (":", "cat build/helper.sh", "the checks lack them: build/helper.sh"),
    ] {
        let sandbox = Sandbox::with_approved(&PLAN.replace("sh test.sh", &format!("'{check}'")));
        write(sandbox.repo.join(".git/info/exclude"), "build\n");
        sandbox.with_users_hook("pre-commit", hook);
        sandbox.script("ann.executor", "mkdir -p build; touch build/helper.sh; fix; finished");
        sandbox.okstra(&["run"]).exits(3);
        assert!(sandbox.prompt("ann.executor.implementation.1", 2).contains(cause), "{cause}");
        assert_eq!(sandbox.calls_to("executor"), 2, "{cause}");
    }
}

#[test]
fn a_workspaces_lock_file_lands_from_two_stages_and_from_a_fix_cycle() {
    let sandbox = Sandbox::project();
    for file in ["package-lock.json", "p/1/package.json", "p/2/package.json"] {
        sandbox.commit(&sandbox.repo, file, "{}\n").ok();
    }
    let stage = |number| {
        json!({"title": "Add a package", "files": [format!("p/{number}")], "dependsOn": [],
            "steps": [{"action": "Add it"}], "checks": ["grep -q right package-lock.json"]})
    };
    sandbox.okstra(&["new", "greet", REQUEST]).ok();
    sandbox.plan_and_approve(
        "greet",
        &json!({"summary": "Add", "stages": [stage(1), stage(2)]}).to_string(),
    );
    let executor = r#"case ${OKSTRA_STAGE:-merge}.$N in
        merge.*) echo both right ;;
        *.1) echo '{"a": 1}' >p/$OKSTRA_STAGE/package.json; echo wrong ;;
        *) echo $OKSTRA_STAGE right ;;
        esac >package-lock.json; finished"#;
    sandbox.script("ann.executor", executor);
    sandbox.okstra(&["run"]).ok();
    assert_eq!(sandbox.git(&["show", "task/greet:package-lock.json"]).text(), "both right");
}
