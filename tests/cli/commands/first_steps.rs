//! `demo`, `init`, `doctor` and `new`: what a newcomer meets first, and what bad input gets.

use std::fs;

use serde_json::{Value, json};

use crate::support::project::{PLAN, REQUEST};
use crate::support::sandbox::{Sandbox, read, write};
use crate::sys::forge::stand_ins::StandIn;

fn project_file(sandbox: &Sandbox) -> Value {
    serde_json::from_str(&read(sandbox.repo.join(".okstra/project.json"))).unwrap()
}

fn okstra_refs(sandbox: &Sandbox) -> String {
    sandbox.git(&["for-each-ref", "refs/okstra", "refs/heads"]).text()
}

#[test]
fn the_demo_fixes_a_bug_and_stays_inside_its_folder() {
    let sandbox = Sandbox::empty();
    let demo = sandbox.okstra(&["demo"]);
    demo.ok().says("scripted").says("refuted: scripted-b").says("the commit is refused");
    demo.says("the push gate is closed").says("[new branch]").says("git okstra init");

    let entries = |folder: &str| fs::read_dir(sandbox.root.join(folder)).unwrap().count();
    assert_eq!([entries("home"), entries("repo"), entries("tmp")], [1, 0, 1]);
    let (_, ending) = demo.stdout.split_once("which you can delete:\n").unwrap();
    let looking = ending.lines().take_while(|line| !line.is_empty()).collect::<Vec<_>>().join("\n");
    let script = format!(
        "{}\ngit -C ../origin.git show task/timeout:session.sh",
        looking.replace(" --open", "")
    );
    sandbox.sh(&sandbox.repo, &script).ok().says("Verdict: accepted").says("SESSION_MINUTES * 60");
}

#[test]
fn init_saves_suggestions_only_when_told_and_is_safe_to_repeat() {
    let sandbox = Sandbox::new();
    sandbox.program("cargo", "true");
    write(sandbox.repo.join("Cargo.toml"), "[package]\nname = \"a\"\n");
    write(sandbox.repo.join(".gitignore"), ".env\n");
    write(sandbox.repo.join(".env"), "PORT=1\n");
    sandbox.okstra(&["init"]).ok().says("Suggested, and not saved").says("cargo test");
    assert_eq!(project_file(&sandbox), json!({"projectId": "repo"}));
    assert!(!sandbox.repo.join(".worktreeinclude").exists());

    sandbox.okstra(&["init", "--yes"]).ok();
    assert!(
        project_file(&sandbox)["qaCommands"]["test"].as_str().unwrap().starts_with("cargo test")
    );
    assert_eq!(read(sandbox.repo.join(".worktreeinclude")), "/.env\n");

    sandbox.okstra(&["init", "--qa", "test=make check a=b"]).ok();
    let saved = project_file(&sandbox);
    assert_eq!(saved["qaCommands"]["test"], "make check a=b");
    sandbox.okstra(&["init", "--yes"]).ok().says("kept .okstra/project.json");
    assert_eq!(project_file(&sandbox), saved);
}

#[test]
fn init_leaves_a_broken_project_file_as_it_is() {
    let sandbox = Sandbox::new();
    let broken = "{\n  \"qaComands\": {}\n}\n";
    write(sandbox.repo.join(".okstra/project.json"), broken);
    sandbox.okstra(&["init", "--yes"]).exits(2).says("qaComands").says("qaCommands");
    sandbox.okstra(&["doctor"]).exits(1).says("qaCommands");
    assert_eq!(read(sandbox.repo.join(".okstra/project.json")), broken);
}

#[test]
fn doctor_gives_each_failure_its_fix() {
    let sandbox = Sandbox::new();
    let sick = sandbox.okstra(&["doctor"]);
    sick.exits(1).says("no agent CLI is installed").says("fix: git okstra hooks install");

    sandbox.okstra(&["init", "--qa", "test=true"]).ok();
    sandbox.program("claude", "[ \"$1\" = --version ] && echo '2.1.358 (Claude Code)'");
    sandbox.okstra(&["doctor"]).exits(1).says("2.1.358, not logged in").says("fix: log in");

    sandbox.providers(&["ann"]);
    let well = sandbox.okstra(&["doctor", "--json"]).json();
    let detail = |name: &str| {
        well["checks"].as_array().unwrap().iter().find(|each| each["name"] == name).unwrap()["detail"].clone()
    };
    assert_eq!(detail("pre-push"), "the hook fires");
    assert!(detail("ann").as_str().unwrap().contains("confined: the executor"));
    assert_eq!(sandbox.calls().len(), 0);
}

#[test]
fn a_place_that_cannot_hold_a_task_says_why() {
    let sandbox = Sandbox::empty();
    for command in ["init", "doctor", "list", "run", "new"] {
        sandbox.okstra(&[command]).exits(2).says("not inside a git repository").says("git init");
    }
    sandbox.git(&["init", "-q"]).ok();
    sandbox.okstra(&["init"]).ok();
    let refusal = sandbox.okstra(&["new", "a", REQUEST]);
    refusal.exits(2).says("no commits");
    sandbox.follow(&refusal).ok();
    sandbox.okstra(&["new", "a", REQUEST]).ok();
}

#[test]
fn bad_input_writes_nothing() {
    let sandbox = Sandbox::with_task();
    let before = okstra_refs(&sandbox);
    for (arguments, cause) in [
        (&["new", "GREET", "again"][..], "exists already"),
        (&["new", "a b", REQUEST], "not a task name"),
        (&["new", "a", " \n"], "is empty"),
        (&["new", "a"], "needs a request"),
        (&["new", "a", REQUEST, "--base-ref", "nowhere"], "names no commit"),
        (&["new", "a", REQUEST, "--branch", "main"], "is taken"),
        (&["new", "a", REQUEST, "--branch", "a..b"], "not a valid branch name"),
        (&["new", "a", REQUEST, "--related-tasks", "nothing"], "no task nothing"),
        (&["new", "a", "--task-brief", "missing.md"], "missing.md"),
        (&["new", "other:general:a", REQUEST], "of the project other"),
        (&["close", "other:general:greet"], "of the project other"),
        (&["run", "gret"], "did you mean general/greet"),
        (&["run", "--workers", "clade"], "claude"),
        (&["run", "--workers", "claude"], "npm install"),
        (&["run", "--weight", "beauty=2"], "reversibility"),
    ] {
        sandbox.okstra(arguments).exits(2).says(cause);
    }
    sandbox.plan("greet", &PLAN.replace("files", "fils")).exits(2).says("files");
    sandbox.plan("greet", &PLAN.replace("greet.sh", "../out")).exits(2).says("../out");
    assert_eq!(okstra_refs(&sandbox), before);
}

#[test]
fn without_an_agent_run_names_the_ways_on_and_records_nothing() {
    let sandbox = Sandbox::new();
    sandbox.okstra(&["new", "a", REQUEST]).ok();
    let before = okstra_refs(&sandbox);
    sandbox
        .okstra(&["run"])
        .exits(2)
        .says("no agent CLI is installed")
        .says("plan general/a --from");
    assert_eq!(okstra_refs(&sandbox), before);
}

#[test]
fn new_says_what_its_base_leaves_out_and_brings_along() {
    let sandbox = Sandbox::project();
    sandbox.commit(&sandbox.repo, "local.txt", "unpushed\n").ok();
    write(sandbox.repo.join("README.md"), "edited\n");
    let created = sandbox.okstra(&["new", "auth/timeout", REQUEST, "--work-category", "bugfix"]);
    created
        .ok()
        .says("fix/timeout")
        .says("for main")
        .says("1 commit that main")
        .says("uncommitted changes are left out");

    sandbox
        .okstra(&[
            "new",
            "shop/timeout",
            REQUEST,
            "--work-category",
            "bugfix",
            "--base-ref",
            "origin/main",
        ])
        .ok()
        .says("fix/timeout-2")
        .never_says("lacks");
    sandbox.okstra(&["status", "timeout"]).exits(2).says("auth/timeout, shop/timeout");
    assert_eq!(sandbox.git(&["branch", "--show-current"]).text(), "main");
    assert_eq!(read(sandbox.repo.join("README.md")), "edited\n");
}

#[test]
fn new_reads_an_issue_through_gh() {
    let sandbox = Sandbox::new();
    sandbox.git(&["remote", "add", "origin", "git@github.com:shop/app.git"]).ok();
    let gh = StandIn::gh(&sandbox.root.join("bin"));
    gh.answers("issue-view", json!({"title": "Sessions expire", "body": "After 5 minutes.", "url": "https://github.com/shop/app/issues/7"}));
    sandbox.okstra(&["new", "expiry", "--issue", "7"]).ok();
    sandbox.okstra(&["brief"]).ok().says("Sessions expire").says("After 5 minutes.");
}
