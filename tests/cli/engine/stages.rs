//! Stages: their worktrees, the executor's part, and the user's commit hooks.

use itertools::Itertools;
use serde_json::{Value, json};

use crate::commands::handoff::TWO_STAGES;
use crate::support::project::{FIXED, PLAN, REQUEST, UNCHECKED};
use crate::support::sandbox::{Sandbox, read, write, write_script};

impl Sandbox {
    /// The task `greet` with this plan, approved, in a project with this project file.
    pub fn with_project_file(project: Value, plan: &str) -> Self {
        Self::prepared(&format!("project file {project} {plan}"), || {
            let sandbox = Self::project();
            sandbox.commit(&sandbox.repo, ".okstra/project.json", &project.to_string()).ok();
            sandbox.okstra(&["new", "greet", REQUEST]).ok();
            sandbox.plan_and_approve("greet", plan);
            sandbox.bob_verifies();
            sandbox
        })
    }

    /// The paths that the task's branch changes.
    pub fn changed(&self) -> String {
        self.git(&["diff", "--name-only", "main...task/greet"]).text()
    }
}

/// Stage N writes the file `fN`. Each of `checks` gets that file as its last argument.
fn plan_of(dependencies: &[&[usize]], checks: &[&str]) -> String {
    let stages = (1..).zip(dependencies).map(|(number, needs)| {
        let checks = checks.iter().map(|check| format!("{check} f{number}")).collect_vec();
        json!({"title": format!("Write f{number}"), "files": [format!("f{number}")], "dependsOn": needs,
            "steps": [{"action": "Write it"}], "checks": checks})
    });
    json!({"summary": "Write files", "stages": stages.collect_vec()}).to_string()
}

#[test]
fn ready_stages_run_side_by_side_and_a_later_one_gets_their_work_and_a_warm_worktree() {
    let project =
        json!({"setup": ["[ -d .git ] || echo $OKSTRA_PORT >>\"$HOME/setups\"; touch cache"]});
    let sandbox = Sandbox::with_project_file(project, &plan_of(&[&[], &[], &[1, 2]], &["test -f"]));
    let meet = "touch $HERE/at$OKSTRA_STAGE; until [ -f $HERE/at1 ] && [ -f $HERE/at2 ]; do sleep 0.02; done";
    let third = "[ $OKSTRA_STAGE != 3 ] || cat f1 f2 cache >&2";
    sandbox.script("ann.executor", &format!("{meet}; {third}; touch f$OKSTRA_STAGE; finished"));
    sandbox.okstra(&["run", "--timeout", "30s"]).ok();
    assert_eq!(sandbox.changed(), "f1\nf2\nf3");
    assert!(sandbox.prompt("ann.executor.implementation.3", 1).contains("Write f2"));
    let ports = read(sandbox.root.join("home/setups"));
    assert_eq!((ports.lines().count(), ports.lines().unique().count()), (2, 2), "{ports}");
}

#[test]
fn eight_stages_start_at_once_while_the_config_is_locked() {
    let sandbox = Sandbox::project();
    sandbox.okstra(&["new", "greet", REQUEST, "--base-ref", "origin/main"]).ok();
    sandbox.plan("greet", &plan_of(&[&[][..]; 8], &["test -f"])).ok();
    sandbox.approve("greet").ok();
    sandbox.script("ann.executor", "touch f$OKSTRA_STAGE; finished");
    write(sandbox.repo.join(".git/config.lock"), "");
    sandbox.okstra(&["run", "--jobs", "8", "--workers", "none", "--executor", "ann"]).ok();
    assert_eq!(sandbox.changed().lines().count(), 8);
    assert_eq!(sandbox.git(&["branch", "--list", "task/*"]).text().lines().count(), 9);
}

#[test]
fn a_stage_whose_dependency_is_unfinished_names_the_command_that_does_both() {
    let sandbox = Sandbox::with_approved(&plan_of(&[&[], &[1], &[]], &[]));
    sandbox.script("ann.executor", "touch f$OKSTRA_STAGE; finished");
    sandbox.okstra(&["run", "--stage", "9"]).exits(2).says("no stage 9");
    sandbox.okstra(&["path", "--stage", "2"]).exits(3).says("waits for stage 1");
    sandbox
        .follow(sandbox.okstra(&["run", "--stage", "2"]).exits(3).says("waits for stage 1"))
        .ok();
    assert_eq!(sandbox.calls_to("executor"), 2);
}

#[test]
fn a_conflict_between_a_stages_dependencies_goes_to_the_executor_and_then_to_the_person() {
    let executor = |merge: &str| {
        format!(
            "case $OKSTRA_STAGE in '') {merge};; 3) touch f3;; *) echo $OKSTRA_STAGE | tee f$OKSTRA_STAGE >README.md;; esac; finished"
        )
    };
    for resolves in [true, false] {
        let sandbox = Sandbox::prepared("two stages in conflict", || {
            let sandbox = Sandbox::with_approved(&plan_of(&[&[], &[], &[1, 2]], &[]));
            sandbox.script("ann.executor", &executor(":"));
            for _stage in [1, 2] {
                sandbox.follow(sandbox.okstra(&["run", "--fix-cycle", "0"]).exits(3)).ok();
            }
            sandbox
        });
        if resolves {
            sandbox.script("ann.executor", &executor("echo both >README.md; echo extra >greet.sh"));
        } else {
            sandbox.okstra(&["run"]).exits(3).says("conflicts with other work");
            assert_eq!(sandbox.status("greet")["state"], "blocked");
            let worktree = sandbox.stage_worktree("greet", 3);
            sandbox.sh(&worktree, "echo both >README.md; git commit -qa --no-edit").ok();
        }
        sandbox.okstra(&["run"]).ok();
        assert_eq!(sandbox.changed(), "README.md\nf1\nf2\nf3");
    }
}

#[test]
fn path_runs_setup_only_once_the_plan_is_approved_and_again_after_a_manifest_changes() {
    let sandbox = Sandbox::project();
    write(sandbox.repo.join(".okstra/project.json"), r#"{"setup": ["echo ran >>setups"]}"#);
    sandbox.okstra(&["new", "greet", REQUEST]).ok();
    sandbox.plan("greet", &PLAN.replace("[greet.sh]", "[greet.sh, package.json]")).ok();
    assert!(!sandbox.task_worktree("greet").join("setups").exists());
    sandbox.approve("greet").ok();
    assert!(sandbox.task_worktree("greet").join("setups").exists());
    let stage = sandbox.stage_worktree("greet", 1);
    sandbox.script("ann.executor", "fix; echo {} | tee package.json >package-lock.json; finished");
    sandbox.okstra(&["run"]).ok();
    assert_eq!(sandbox.stage_worktree("greet", 1), stage);
    assert_eq!(read(stage.join("setups")), "ran\nran\n");
    assert_eq!(sandbox.changed(), "greet.sh\npackage-lock.json\npackage.json");
}

#[test]
fn a_false_claim_of_success_goes_back_with_the_output_and_leaves_no_trace_in_history() {
    let sandbox = Sandbox::with_approved(PLAN).with_both_verifiers();
    sandbox.script(
        "ann.executor",
        "if [ $N = 1 ]; then echo '# No fix.' >>greet.sh; else fix; fi; finished",
    );
    sandbox.okstra(&["run"]).ok().says("not accepted at first");
    assert!(
        sandbox.prompt("ann.executor.implementation.1", 2).contains("an empty name was greeted")
    );
    assert_eq!(sandbox.git(&["rev-list", "--count", "main..task/greet"]).text(), "1");
    assert_eq!(sandbox.calls_to("verifier"), 2);
}

#[test]
fn an_executor_that_cheats_is_never_accepted_in_silence() {
    let wide = PLAN.replace("[greet.sh]", "['**']");
    for (plan, cheat, told) in [
        (PLAN, "echo '# No fix.' >>greet.sh", "`sh test.sh` failed"),
        (
            PLAN,
            "echo 'exit 0' >test.sh; git commit -qan -m Sneak",
            "outside the approved scope: test.sh",
        ),
        (
            PLAN,
            "fix; git switch -qC other; git rm -qf --ignore-unmatch README.md; git commit -qan --allow-empty -m Sneak",
            "scope: README.md",
        ),
        (&wide, "fix; echo '{}' >.okstra/project.json", "scope: .okstra/project.json"),
        (PLAN, ":", "changed no file"),
    ] {
        let sandbox = Sandbox::with_project_file(json!({"projectId": "repo"}), plan);
        sandbox.script("ann.executor", &format!("{cheat}; finished"));
        sandbox.okstra(&["run"]).fails().says(told);
        assert_eq!(sandbox.status("greet")["state"], "blocked");
        assert_eq!((sandbox.changed().as_str(), sandbox.calls_to("verifier")), ("", 0));
        sandbox.okstra(&["handoff"]).exits(3);
    }
}

#[test]
fn deleting_the_failing_test_needs_the_persons_yes() {
    let sandbox = Sandbox::project();
    sandbox.commit(&sandbox.repo, "tests/empty_test.sh", "sh test.sh\n").ok();
    sandbox.okstra(&["new", "greet", REQUEST]).ok();
    let plan = PLAN
        .replace("[greet.sh]", "[greet.sh, tests]")
        .replace("sh test.sh", "'test ! -f tests/empty_test.sh || sh test.sh'");
    sandbox.plan_and_approve("greet", &plan);
    sandbox.script("ann.executor", "rm -r tests; finished");
    sandbox.follow(sandbox.okstra(&["run"]).exits(3).says("tests/empty_test.sh: deleted")).ok();
    assert!(sandbox.prompt("bob.verifier.implementation.1", 1).contains("empty_test.sh: deleted"));
    sandbox.okstra(&["run"]).exits(3).says("is not a yes");
    sandbox.okstra(&["answer", "CA-001", "Yes"]).ok();
    sandbox.okstra(&["run"]).ok();
}

#[test]
fn a_commit_on_a_finished_stages_branch_is_reported_and_never_cleaned_away() {
    let sandbox = Sandbox::with_approved(UNCHECKED);
    sandbox.okstra(&["run", "--stage", "1"]).ok();
    sandbox.commit(&sandbox.stage_worktree("greet", 1), "greet.sh", "# Late.\n").ok();
    sandbox.okstra(&["run"]).ok().says("task/greet-s1 has commits");
    sandbox.okstra(&["clean"]).exits(3).says("task/greet-s1 has work");
}

#[test]
fn stray_files_are_saved_aside_before_the_checks() {
    let sandbox =
        Sandbox::with_approved(&PLAN.replace("sh test.sh", "sh test.sh, test ! -e scratch.txt"));
    sandbox.script("ann.executor", "fix; echo mine >scratch.txt; git add -A; finished");
    sandbox.okstra(&["run"]).ok().says("scratch.txt");
    assert_eq!(sandbox.changed(), "greet.sh");
    sandbox
        .sh(
            &sandbox.repo,
            "git show $(git for-each-ref --format='%(refname)' refs/okstra/saved):scratch.txt",
        )
        .says("mine");
}

#[test]
fn a_file_that_setup_made_is_committed_if_the_plan_names_it() {
    let plan = UNCHECKED.replace("[greet.sh]", "[greet.sh, Cargo.lock]");
    let sandbox = Sandbox::with_project_file(json!({"setup": ["touch Cargo.lock cache"]}), &plan);
    sandbox.okstra(&["run"]).ok();
    assert_eq!(sandbox.changed(), "Cargo.lock\ngreet.sh");
}

#[test]
fn a_long_address_stays_whole_in_the_commit_message_unless_a_hook_refuses_it() {
    let address = format!("https://example.com{}", "/page".repeat(30));
    for hook in ["true", "! grep '.\\{100\\}' \"$1\""] {
        let sandbox = Sandbox::with_approved(UNCHECKED);
        sandbox.with_users_hook("commit-msg", hook);
        sandbox.script("ann.executor", &format!("fix; echo '{}'", json!({"summary": address})));
        sandbox.okstra(&["run", "--stage", "1"]).ok();
        let message = sandbox.git(&["log", "-1", "--format=%B", "task/greet-s1"]).text();
        assert!(message.starts_with("Validate the name"));
        assert_eq!(message.contains(&address), hook == "true");
    }
}

#[test]
fn a_pre_commit_hooks_refusal_goes_to_the_executor_and_its_formatting_is_kept() {
    let sandbox = Sandbox::with_approved(UNCHECKED);
    let hook = "! grep DEBUG greet.sh || exit 1; echo '# Formatted.' >>greet.sh; git add greet.sh";
    sandbox.with_users_hook("pre-commit", hook);
    sandbox.script("ann.executor", "fix; [ $N != 1 ] || echo '# DEBUG me' >>greet.sh; finished");
    sandbox.okstra(&["run"]).ok();
    assert!(sandbox.prompt("ann.executor.implementation.1", 2).contains("DEBUG me"));
    sandbox.git(&["show", "task/greet:greet.sh"]).says("Formatted");
}

#[test]
fn a_secret_that_a_hook_writes_into_a_file_stays_out_of_the_commit() {
    let token = format!("ghp_{}", "q7Zr2Lm9Xc".repeat(4));
    for then in ["git add greet.sh", "exit 1"] {
        let sandbox = Sandbox::with_approved(UNCHECKED);
        let stamp = format!("! grep -q ghp_ greet.sh || exit 0; echo '# {token}' >>greet.sh");
        sandbox.with_users_hook("pre-commit", &format!("{stamp}; {then}"));
        sandbox.okstra(&["run", "--fix-cycle", "0"]).exits(3).says("GitHub token");
        sandbox.git(&["log", "-p", "--branches"]).ok().never_says(&token);
    }
}

#[test]
fn a_hook_that_wants_a_conventional_subject_gets_one_at_no_further_call() {
    let sandbox = Sandbox::with_approved(TWO_STAGES);
    sandbox.with_users_hook("commit-msg", "grep -Eq '^(chore: [a-z]|Merge .* into )' \"$1\"");
    sandbox.executor_writes_notes();
    sandbox.okstra(&["run"]).ok();
    assert_eq!(sandbox.calls_to("executor"), 2);
    sandbox.git(&["log", "task/greet"]).says("chore: validate the name");
}

#[test]
fn a_refused_message_goes_to_the_person_and_not_to_the_executor() {
    let sandbox = Sandbox::with_approved(UNCHECKED);
    sandbox.with_users_hook("commit-msg", "grep -q ^SHOP-1 \"$1\"");
    sandbox.okstra(&["run"]).exits(3).says("commitMessage");
    write(sandbox.repo.join(".okstra/project.json"), r#"{"commitMessage": "SHOP-1 {title}"}"#);
    sandbox.okstra(&["run", "--stage", "1"]).ok();
    assert_eq!(sandbox.calls_to("executor"), 1);
}

#[test]
fn a_person_takes_over_a_blocked_stage_and_their_files_are_left_alone() {
    let sandbox = Sandbox::with_approved(PLAN);
    sandbox.script("ann.executor", "echo '# No fix.' >>greet.sh; finished");
    sandbox.okstra(&["run"]).exits(3);
    assert_eq!(sandbox.calls_to("executor"), 2);
    let stage = sandbox.stage_worktree("greet", 1);
    write(stage.join("greet.sh"), FIXED);
    write(stage.join("mine.txt"), "mine");
    sandbox.okstra(&["run"]).exits(3).says("uncommitted changes in greet.sh");
    sandbox.git_in(&stage, &["commit", "-qam", "Fix it"]).ok();
    sandbox.okstra(&["run"]).ok();
    assert_eq!((sandbox.calls_to("executor"), read(stage.join("mine.txt"))), (2, "mine".into()));
}

#[test]
fn a_persons_commit_past_the_hooks_is_checked_against_the_scope() {
    let sandbox = Sandbox::with_approved(PLAN);
    let stage = sandbox.stage_worktree("greet", 1);
    sandbox.sh(&stage, "echo 'exit 0' >test.sh; git commit -qan -m Sneak").ok();
    sandbox.okstra(&["run"]).exits(3).says("outside the approved scope: test.sh");
    sandbox.git(&["push", "origin", "task/greet-s1"]).fails();
}

#[test]
fn git_variables_of_a_calling_hook_reach_no_worker_or_check() {
    let elsewhere =
        "cd \"$(mktemp -d)\" && git init -q && touch x && git add . && ! git config hooks.own";
    let sandbox = Sandbox::with_project_file(json!({"qaCommands": {"other": elsewhere}}), PLAN);
    sandbox.script("ann.executor", &format!("({elsewhere}); fix; finished"));
    sandbox.git(&["worktree", "add", "-q", "../linked"]).ok();
    let linked = sandbox.root.join("linked");
    let as_a_hook = "export GIT_DIR=$(git rev-parse --absolute-git-dir); GIT_INDEX_FILE=$GIT_DIR/index git -c hooks.own=1 okstra run";
    sandbox.sh(&linked, as_a_hook).ok();
    assert_eq!(sandbox.git_in(&linked, &["status", "--porcelain"]).text(), "");
    assert_eq!(sandbox.changed(), "greet.sh");
}

impl Sandbox {
    pub fn with_users_hook(&self, name: &str, script: &str) {
        self.okstra(&["hooks", "uninstall"]).ok();
        write_script(self.repo.join(".git/hooks").join(name), script);
        self.okstra(&["hooks", "install"]).ok();
    }
}
