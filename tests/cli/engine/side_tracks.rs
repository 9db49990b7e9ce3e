//! The three analyses, improvement discovery, and tasks made of follow-ups.

use crate::support::sandbox::{Sandbox, write};

const SCAN: &str = "---\nscope: codebase\npriority-lenses: [correctness, tests]\nscan-scope: [greet.sh]\n---\nFind weak spots\n";

/// Shell for the scripted writer: `point TITLE [CITATION]` and `improvement CLAIM`.
const HELPERS: &str = r#"point() { printf '{"title":"%s","detail":"It prints.","evidence":[%s]}' "$1" "${2:-$CITATION}"; }
improvement() {
  printf '{"title":"Fix: %s","lens":"correctness","severity":"high","effort":"small","problem":"It is <b>wrong</b>.",' "$1"
  printf '"outcome":"An empty name is refused","findings":["%s"],"nextPhase":"error-analysis"}' "$(label_of "\"claim\":\"$1")"
}
EMPTY='"emptyLenses":[{"lens":"tests","reason":"The one test is sound."}]'
"#;

fn writes(sandbox: &Sandbox, phase: &str, shell: &str) {
    sandbox.script(&format!("all.writer.{phase}"), &format!("{HELPERS}{shell}"));
}

fn with_scan() -> Sandbox {
    let sandbox = Sandbox::project();
    write(sandbox.root.join("scan.md"), SCAN);
    sandbox.okstra(&["new", "health/scan", "--task-brief", "../scan.md"]).ok();
    sandbox
}

#[test]
fn each_analysis_is_cross_verified_and_has_its_own_prompt_and_page() {
    let sandbox = Sandbox::with_task();
    sandbox.script("all.analyser", r#"echo "{\"findings\":[$(finding "$KEY saw it")]}""#);
    for (phase, report, job, heading) in [
        (
            "project-analysis",
            r#"\"components\":[$(point Greeter)]"#,
            "how this repository is built",
            "Components",
        ),
        ("feature-analysis", r#"\"flow\":[$(point Greeter)]"#, "how the feature", "Flow"),
        (
            "change-impact-analysis",
            r#"\"impacts\":[{\"place\":$(point Greeter),\"reach\":\"direct\",\"risk\":\"high\"}]"#,
            "would touch",
            "What it touches",
        ),
    ] {
        writes(&sandbox, phase, &format!(r#"written "{{{report}}}""#));
        let ran = sandbox.okstra(&["run", "greet", "--task-type", phase]);
        sandbox.follow(ran.ok()).ok().says(heading).says("Greeter").says("greet.sh:2");
        assert!(sandbox.prompt(&format!("bob.analyser.{phase}"), 1).contains(job));
        assert_eq!(sandbox.calls_to(&format!("examiner.{phase}")), 2);
        assert_eq!(sandbox.status("greet")["state"], "reported");
    }
    sandbox.okstra(&["run", "greet", "--quick"]).exits(3).says("approve");
}

#[test]
fn a_point_whose_quote_is_invented_goes_back_to_the_writer() {
    let sandbox = Sandbox::with_task();
    let shell =
        r#"[ "$N" = 1 ] && CITATION=$INVENTED; written "{\"components\":[$(point "Try $N")]}""#;
    writes(&sandbox, "project-analysis", shell);
    sandbox.okstra(&["run", "--task-type", "project-analysis"]).ok();
    assert!(sandbox.prompt("ann.writer.project-analysis", 2).contains("no citation of"));
    sandbox.okstra(&["report", "--task-type", "project-analysis"]).ok().says("Try 2");
}

#[test]
fn neither_the_failure_nor_the_questions_of_a_side_track_move_the_pipeline() {
    let sandbox = Sandbox::with_task();
    sandbox.script(
        "all.writer.requirements-discovery",
        r#"written "" "$(question next-phase 'Spaces too?')""#,
    );
    sandbox.okstra(&["run"]).exits(3);
    sandbox.okstra(&["answer", "C-001", "--recommended"]).ok();
    let standing = || {
        let status = sandbox.status("greet");
        ["state", "phase", "next", "questions"].map(|key| status[key].clone())
    };
    let before = standing();
    writes(&sandbox, "feature-analysis", "exit 1");
    let failed = sandbox.okstra(&["run", "--task-type", "feature-analysis"]);
    failed.exits(1);
    assert_eq!(standing(), before);
    writes(
        &sandbox,
        "feature-analysis",
        r#"written "{\"flow\":[$(point Greet)]}" "$(question next-phase 'Why?')""#,
    );
    sandbox.follow(&failed).ok();
    assert_eq!(sandbox.calls_to("analyser.feature-analysis"), 2);
    assert_eq!(standing(), before);
}

#[test]
fn evidence_outside_the_scope_carries_no_candidate_and_one_inside_becomes_a_task() {
    let sandbox = with_scan();
    let outside = r##"{"path":"README.md","line":1,"quote":"# Greeter"}"##;
    sandbox.script("ann.analyser", r#"echo "{\"findings\":[$(finding Inside)]}""#);
    sandbox.script(
        "bob.analyser",
        &format!(r#"O='{outside}'; echo "{{\"findings\":[$(finding Outside "$O")]}}""#),
    );
    let shell = r#"MORE=; [ "$N" = 1 ] && MORE="$(improvement Outside),"
        written "{\"candidates\":[$MORE$(improvement Inside)],$EMPTY}""#;
    writes(&sandbox, "improvement-discovery", shell);
    let ran = sandbox.okstra(&["run"]);
    ran.ok().says("I-001: Fix: Inside").never_says("I-002");
    assert!(
        sandbox
            .prompt("ann.writer.improvement-discovery", 2)
            .contains("no evidence inside the scope")
    );
    assert_eq!(sandbox.calls_to("requirements-discovery"), 0);
    sandbox.okstra(&["status", "scan"]).ok().never_says("priority-lenses");
    let report = sandbox.okstra(&["report", "scan"]);
    report
        .ok()
        .says("candidates-ready")
        .says("full-consensus")
        .says("ann:F-001")
        .says("The one test is sound.");

    sandbox.okstra(&["new", "--from-follow-up", "I-007"]).exits(2).says("health/scan:I-001");
    sandbox.okstra(&["new", "--from-follow-up", "i-001"]).ok().says("health:imp-i-001");
    sandbox.okstra(&["graph"]).ok().says("related");
    sandbox
        .okstra(&["brief", "imp-i-001"])
        .ok()
        .says("EB-001: An empty name is refused")
        .says("greet.sh:2");
    sandbox.follow(&ran).exits(2).says("exists already");

    // A later scan counts from I-001 again.
    let later = r#"written "{\"candidates\":[$(improvement Inside | sed s/Fix:/Mend:/)],$EMPTY}""#;
    writes(&sandbox, "improvement-discovery", later);
    let ran = sandbox.okstra(&["run", "scan", "--task-type", "improvement-discovery", "--fresh"]);
    sandbox.follow(ran.ok()).ok().says("health:imp-i-001-2");
    sandbox.follow(&ran).exits(2).says("imp-i-001-2 exists already");
}

#[test]
fn a_scan_without_candidates_says_why_and_a_blocked_one_needs_a_person() {
    let sandbox = with_scan();
    let shell = r#"MORE=; [ "$N" = 2 ] && MORE='{"lens":"correctness","reason":"Sound."},'
        written "{\"candidates\":[],\"emptyLenses\":[$MORE{\"lens\":\"tests\",\"reason\":\"Sound.\"}]}""#;
    writes(&sandbox, "improvement-discovery", shell);
    sandbox.okstra(&["run", "--task-type", "improvement-discovery"]).ok().says("no-candidates");
    assert!(
        sandbox
            .prompt("ann.writer.improvement-discovery", 2)
            .contains("the lens correctness has no candidate")
    );
    writes(
        &sandbox,
        "improvement-discovery",
        r#"written '{"candidates":[],"blocked":"It is generated."}'"#,
    );
    sandbox
        .okstra(&["run", "--task-type", "improvement-discovery", "--fresh"])
        .exits(3)
        .says("It is generated.");
    assert_eq!(sandbox.status("scan")["state"], "blocked");
}

#[test]
fn a_side_track_that_cannot_run_is_refused_before_any_call() {
    let sandbox = Sandbox::with_task();
    sandbox
        .okstra(&["run", "--task-type", "improvement-discovery"])
        .exits(2)
        .says("scope: codebase");
    sandbox.okstra(&["run", "--task-type", "discussion"]).exits(2).says("git okstra discuss");
    let preview =
        sandbox.okstra(&["run", "--task-type", "project-analysis", "--dry-run", "--json"]);
    assert_eq!(preview.json()["calls"], 5);
    assert_eq!(sandbox.calls().len(), 0);
}

#[test]
fn what_discovery_splits_off_becomes_a_task() {
    let sandbox = Sandbox::with_task();
    let more =
        r#""followUps":[{"id":"trim","title":"Trim names","request":"Spaces are trimmed."}],"#;
    sandbox.script("all.writer", &format!(r#"written "$(report | sed 's/^{{/{{{}/')""#, more));
    sandbox
        .okstra(&["run", "--task-type", "requirements-discovery"])
        .ok()
        .says("--from-follow-up general/greet:trim");
    sandbox.okstra(&["new", "--from-follow-up", "trim"]).ok().says("general:trim");
    sandbox.okstra(&["new", "other/name", "--from-follow-up", "greet:trim"]).ok();
    sandbox.okstra(&["brief", "other/name"]).ok().says("Spaces are trimmed.");
}

#[test]
fn a_call_that_two_phases_share_is_charged_to_the_first() {
    let sandbox = Sandbox::with_task();
    for (phase, part) in [("project-analysis", "components"), ("feature-analysis", "flow")] {
        writes(&sandbox, phase, &format!(r#"written "{{\"{part}\":[$(point Greeter)]}}""#));
        sandbox.okstra(&["run", "--task-type", phase]).ok();
    }
    assert_eq!(sandbox.calls().len(), 8);
    let report = sandbox.okstra(&["report", "--full"]);
    report.ok().says("| Project analysis | 5 |").says("| Feature analysis | 3 |");
}
