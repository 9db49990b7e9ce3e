//! What happened to tasks: `log`, `show`, `diff`, `blame`, `usage` and the summaries.

use serde_json::{Value, json};

use crate::support::project::{FIXED, PLAN, REQUEST, UNCHECKED};
use crate::support::sandbox::{Sandbox, write};

const TWO_STAGES: &str = "summary: Two things
stages:
  - {title: Guard, covers: [EB-001], files: [greet.sh], steps: [{action: Guard}], checks: [sh test.sh]}
  - {title: Sign off, covers: [EB-002], dependsOn: [1], files: [greet.sh], steps: [{action: Sign}], checks: [sh test.sh]}
";

fn verified_in_two_stages() -> Sandbox {
    Sandbox::prepared("verified and signed off", || {
        let sandbox = Sandbox::project();
        let brief = "# Greet\n\n## Expected Behavior\n- Empty names fail\n- The script is signed\n";
        sandbox.okstra(&["new", "greet", brief]).ok();
        sandbox.plan_and_approve("greet", TWO_STAGES);
        sandbox.bob_verifies();
        let executor = r##"if [ "$OKSTRA_STAGE" = 1 ]; then fix; else echo '# Signed.' >>greet.sh; fi; finished"##;
        sandbox.script("all.executor", executor);
        sandbox.okstra(&["run"]).ok();
        sandbox
    })
}

#[test]
fn a_failed_check_is_in_the_log_and_its_hint_shows_the_output() {
    let sandbox = Sandbox::with_approved(PLAN);
    sandbox.okstra(&["log", "--errors"]).ok().says("Nothing has failed");
    sandbox.script(
        "all.executor",
        r##"if [ "$N" = 1 ]; then echo '# No.' >>greet.sh; else fix; fi; finished"##,
    );
    sandbox.okstra(&["run"]).ok();

    let log = sandbox.okstra(&["log", "--json"]).json();
    let approval = log.as_array().unwrap().iter().find(|it| it["kind"] == "approved").unwrap();
    assert_eq!(
        json!([approval["by"], approval["channel"]]),
        json!(["Test <test@example.com>", "relayed"])
    );
    let errors = sandbox.okstra(&["log", "--errors"]);
    errors.ok().says("failed").never_says("approved");
    let hint = errors.stdout.lines().find(|line| line.contains("okstra show")).unwrap();
    sandbox.sh(&sandbox.repo, hint).ok().says("an empty name was greeted");
}

#[test]
fn show_leads_from_the_runs_to_a_manifest_and_to_a_calls_files() {
    let sandbox = Sandbox::with_approved(PLAN);
    sandbox.okstra(&["show"]).ok().says("no run yet");
    sandbox.script("all.executor", r"printf 'thinking \033[2J' >&2; fix; finished");
    sandbox.okstra(&["run"]).ok();
    let manifest = sandbox.okstra(&["show", "1", "--json"]).json();
    assert_eq!(json!([manifest["phase"], manifest["stage"]]), json!(["implementation", 1]));
    let call = manifest["workers"][0]["id"].as_str().unwrap();
    sandbox.okstra(&["show", "greet"]).ok().says(call).says("check-");
    sandbox.okstra(&["show", "greet", "2"]).ok().says("final-verification").says("check-");

    let prompt = sandbox.prompt("ann.executor.implementation.1", 1);
    assert_eq!(sandbox.okstra(&["show", call, "--prompt"]).text(), prompt.trim());
    assert_eq!(
        sandbox.okstra(&["show", &call[..12], "--answer"]).json()["summary"],
        "Refuse an empty name."
    );
    sandbox.okstra(&["show", call]).ok().says("thinking").never_says("\x1b");
    sandbox.okstra(&["show", "99"]).exits(2).says("no finished run 99");
    sandbox.okstra(&["show", "greet", "../../clone.json"]).exits(2);
    std::fs::remove_dir_all(sandbox.repo.join(".git/okstra/tasks")).unwrap();
    sandbox.okstra(&["show", call]).exits(1).says("stay where they were made");
}

#[test]
fn diff_shows_a_task_or_one_stage_as_a_patch_that_applies() {
    let sandbox = verified_in_two_stages();
    sandbox.commit(&sandbox.repo, "other.txt", "other\n").ok();
    sandbox.okstra(&["diff"]).ok().says("+# Signed.").says("+[ -n").never_says("other.txt");
    sandbox.okstra(&["diff", "--stage", "2"]).ok().says("+# Signed.").never_says("+[ -n");
    assert_eq!(sandbox.okstra(&["diff", "--stat"]).text(), "+2  -0  greet.sh");
    sandbox.sh(&sandbox.repo, "git okstra diff | git apply --check").ok();
    sandbox.okstra(&["diff", "--stage", "3"]).exits(2).says("it has 2 stages");
}

#[test]
fn the_diff_of_a_task_has_the_stages_that_are_finished_so_far() {
    let sandbox = Sandbox::with_task();
    sandbox.script_three_stages();
    sandbox.okstra(&["run", "--quick"]).exits(3);
    sandbox.okstra(&["run", "--approve", "--stage", "1,2"]).ok();
    sandbox.okstra(&["diff"]).ok().says("+[ -n").says("+Empty names are refused.");
    sandbox.sh(&sandbox.repo, "git okstra diff | git apply --check").ok();
}

#[test]
fn the_diff_of_an_unfinished_stage_has_its_uncommitted_work() {
    let sandbox = Sandbox::with_approved(PLAN);
    sandbox.okstra(&["diff", "--stage", "1"]).exits(3).says("has not begun");
    let stage = sandbox.stage_worktree("greet", 1);
    write(stage.join("greet.sh"), FIXED);
    sandbox.okstra(&["diff", "--stage", "1"]).ok().says("+[ -n").says("uncommitted");
    sandbox.okstra(&["diff"]).ok().says("+[ -n").says("uncommitted");
    assert_eq!(sandbox.git_in(&stage, &["diff", "--cached"]).text(), "");
}

#[test]
fn blame_finds_the_stage_of_each_line_however_the_task_was_merged() {
    let sandbox = verified_in_two_stages();
    sandbox
        .sh(&sandbox.repo, "git branch before; git config blame.ignoreRevsFile missing; mkdir sub")
        .ok();
    let merges = [
        "git merge --no-ff --no-edit task/greet",
        "git merge --squash task/greet; git commit --no-edit",
        "git merge --squash task/greet; git commit -m 'No trailers (#12)'",
        "git cherry-pick before..task/greet",
    ];
    for merge in merges {
        sandbox.git(&["reset", "--hard", "before"]).ok();
        sandbox.commit(&sandbox.repo, "other.txt", merge).ok();
        sandbox.sh(&sandbox.repo, merge).ok();
        let spans = sandbox.okstra(&["blame", "greet.sh", "--json"]).json();
        let told = spans.as_array().unwrap().iter().map(|span| {
            json!([
                span["firstLine"],
                span["stage"],
                span["requirements"][0]["id"],
                span["verdict"]
            ])
        });
        let expected = json!([
            [1, null, null, null],
            [3, 1, "EB-001", "accepted"],
            [4, null, null, null],
            [5, 2, "EB-002", "accepted"]
        ]);
        assert_eq!(told.collect::<Value>(), expected, "{merge}");
        let line = sandbox.okstra_in(&sandbox.repo.join("sub"), &["blame", "../greet.sh:5"]);
        line.ok().says("general/greet").says("2 Sign off").says("test@example.com");
    }
    sandbox.okstra(&["blame", "greet.sh:1"]).ok().says("of no task");
    sandbox.okstra(&["blame", "greet.sh:99"]).exits(2).says("5 lines");
    sandbox.okstra(&["blame", "nowhere"]).exits(2);
}

#[test]
fn blame_gives_no_verdict_to_a_line_that_came_after_it() {
    let sandbox = verified_in_two_stages();
    let worktree = sandbox.task_worktree("greet");
    sandbox.sh(&worktree, "echo '# Late.' >>greet.sh; git commit -a --amend --no-edit; echo '# Later.' >>greet.sh").ok();
    let line = |place| sandbox.okstra_in(&worktree, &["blame", place, "--json"]).json()[0].clone();
    assert_eq!(line("greet.sh:5")["verdict"], "accepted");
    assert_eq!(
        json!([line("greet.sh:6")["task"], line("greet.sh:6")["verdict"]]),
        json!(["general/greet", null])
    );
    assert_eq!(line("greet.sh:7")["commit"], Value::Null);
}

#[test]
fn usage_counts_each_call_once_and_never_takes_unknown_for_zero() {
    let sandbox = Sandbox::with_approved(UNCHECKED).with_both_verifiers();
    sandbox.script("all.verifier", r#"[ "$NAME" = bob ] || [ "$N" -gt 1 ] || exit 1; pass"#);
    sandbox.okstra(&["run"]).ok();
    let usage = sandbox.okstra(&["usage", "--json"]).json();
    assert_eq!(usage["calls"], sandbox.calls().len());
    assert_eq!(usage["byProvider"]["ann"]["calls"], sandbox.calls_to("ann."));
    assert_eq!(usage["byPhase"]["implementation"]["calls"], sandbox.calls_to(".implementation"));
    assert_eq!(json!([usage["costUsd"], usage["tokens"]]), json!([null, null]));
    sandbox.okstra(&["usage", "greet"]).ok().says("unknown").never_says("$0.00");
}

#[test]
fn a_recap_tells_the_story_and_a_rollup_sums_a_group() {
    let sandbox = verified_in_two_stages();
    let recap = sandbox.okstra(&["recap"]);
    recap.ok().says("Empty names fail").says("Test: approved").says("Stage 2 (Sign off) is done");
    sandbox.okstra(&["new", "more", REQUEST]).ok();
    sandbox.okstra(&["new", "auth/x", REQUEST]).ok();
    let groups = sandbox.okstra(&["rollup", "General", "--json"]).json();
    assert_eq!(groups[0]["states"], json!({"ready": 1, "verified": 1}));
    assert_eq!(
        json!([groups[0]["stagesDone"], groups[0]["costUsd"], groups[1]]),
        json!([2, null, null])
    );
    sandbox.okstra(&["rollup"]).ok().says("auth  1 task").says("general  2 tasks");
}

#[test]
fn tasks_that_share_a_file_or_a_link_go_in_different_waves() {
    let sandbox = Sandbox::with_approved(PLAN);
    for (name, files) in [("same", "'*.sh'"), ("apart", "README.md")] {
        sandbox.okstra(&["new", name, REQUEST]).ok();
        sandbox.plan(name, &PLAN.replace("greet.sh", files)).ok();
    }
    sandbox.okstra(&["new", "last", REQUEST, "--related-tasks", "same"]).ok();
    let slots = sandbox.okstra(&["schedule", "--json"]).json();
    let waves: Value =
        slots.as_array().unwrap().iter().map(|it| json!([it["name"], it["wave"]])).collect();
    let expected = [("greet", 1), ("apart", 1), ("same", 2), ("last", 3)];
    assert_eq!(waves, json!(expected.map(|(id, wave)| (format!("general/{id}"), wave))));
    sandbox
        .okstra(&["schedule"])
        .ok()
        .says("after general/greet: shares *.sh")
        .says("files are unknown");
}

#[test]
fn a_graph_links_requirements_to_commits_and_keeps_titles_as_text() {
    let sandbox = verified_in_two_stages();
    let graph = sandbox.okstra(&["graph", "--json"]).json();
    let kinds: Value =
        graph["nodes"].as_array().unwrap().iter().map(|it| it["kind"].clone()).collect();
    assert_eq!(
        kinds,
        json!(["task", "requirement", "requirement", "stage", "stage", "commit", "commit"])
    );
    sandbox.okstra(&["graph"]).ok().says("n2 --> n4").says("n3 -.->|before| n4").says("n4 --> n6");

    sandbox.okstra(&["new", "odd", r#"Say "]] --> x; 1 < 2 & \"#]).ok();
    sandbox
        .okstra(&["graph", "odd"])
        .ok()
        .says("Say #34;#93;#93; --#62; x#59; 1 #60; 2 #38; #92;\"");
    sandbox
        .okstra(&["graph", "odd", "--format", "dot"])
        .ok()
        .says(r#"Say \"]] --> x; 1 < 2 &amp; \\"];"#);
}

#[test]
fn a_note_is_kept_from_runs_and_neither_a_secret_nor_a_typo_becomes_one() {
    let sandbox = Sandbox::with_approved(UNCHECKED);
    sandbox.okstra(&["note", "Ask the zebra first"]).ok();
    sandbox.okstra(&["note", "greet", "later"]).ok();
    sandbox.okstra(&["note", "gret"]).exits(2).says("did you mean");
    let secret = format!("use ghp_{}", "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7cF0iL3oR6");
    sandbox.okstra(&["note", &secret]).exits(2).says("likely secret");
    let notes = sandbox.okstra(&["note", "greet", "--json"]).json();
    assert_eq!(
        json!([notes[0]["text"], notes[1]["text"], notes[2]]),
        json!(["Ask the zebra first", "later", null])
    );
    sandbox.okstra(&["run"]).ok();
    assert!(!sandbox.prompt("ann.executor.implementation.1", 1).contains("zebra"));
}
