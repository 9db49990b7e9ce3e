//! The rules of discovery and error analysis, and what workers are told of the project.

use std::os::unix::fs::symlink;

use git_okstra::internals::Phase;

use super::{Case, DIAGNOSIS, DISCOVERY};
use crate::support::sandbox::write;

/// The writer's first answer is the good one after `edit`. It must come back with `problem`.
fn is_sent_back(case: &Case, phase: Phase, edit: &str, problem: &str) {
    let (writer, before) = (format!("ann.writer.{phase}"), case.calls_to("writer"));
    case.script(
        &writer,
        &format!("if [ $N = {} ]; then written | sed '{edit}'; else written; fi", before + 1),
    );
    case.only(phase, &["--fresh"]).ok();
    assert_eq!(case.calls_to("writer"), before + 2, "{edit}");
    let repair = case.prompt(&writer, before + 2);
    assert!(repair.rsplit_once("## problems").unwrap().1.contains(problem), "{repair}");
}

#[test]
fn discovery_is_held_to_its_rules() {
    let case = Case::with_roster(&["ann"]);
    for (edit, problem) in [
        (
            r#"s/"quote":"empty name"/"quote":"blank name"/"#,
            "the quote of EB-001 is not in the brief",
        ),
        (r#"s/"nextPhase":"error-analysis"/"nextPhase":"implementation"/"#, "nextPhase"),
    ] {
        is_sent_back(&case, DISCOVERY, edit, problem);
    }
}

#[test]
fn error_analysis_is_held_to_its_rules() {
    let case = Case::with_roster(&["ann"]).specified();
    for (edit, problem) in [
        (r#"s/"findings":[^]]*],//; s/# Greets the name/# Hails/"#, "RC-1 needs `findings`"),
        ("s/implementation-option-selection/error-analysis/", "needs something new"),
    ] {
        is_sent_back(&case, DIAGNOSIS, edit, problem);
    }
}

#[test]
fn a_drafted_id_gets_the_spelling_that_plans_use() {
    let case = Case::new();
    case.script(&format!("all.writer.{DISCOVERY}"), "written | sed s/EB-001/eb-1/g");
    let case = case.planned();
    assert_eq!(case.status("greet")["requirements"][0]["id"], "EB-001");
}

#[test]
fn discovery_must_define_each_term_that_the_brief_asks_about() {
    let case = Case::with_roster(&["ann"]);
    case.rebrief("Refuse an empty name\n\n## Open Questions\n\n- terminology: what is a name?\n")
        .ok();
    let term = r#"s/"nextPhase"/"terms":[{"term":"name","definition":"The first argument"}],&/"#;
    case.script(
        "all.writer",
        &format!("if [ $N = 1 ]; then written; else written | sed '{term}'; fi"),
    );
    case.only(DISCOVERY, &[]).ok();
    assert_eq!(case.calls_to("writer"), 2);
}

#[test]
fn an_error_analysis_that_needs_a_fact_runs_again_with_it() {
    let case = Case::new();
    case.script(&format!("all.writer.{DISCOVERY}"), r#"written "$(discovery)""#);
    case.script(
        &format!("all.writer.{DIAGNOSIS}"),
        r#"if [ $N = 1 ]; then
          written "$(report | sed s/implementation-option-selection/error-analysis/)" "$(question next-phase 'Which shell?')"
        else written; fi"#,
    );
    case.go(&[]).exits(3).says("Which shell?");
    case.okstra(&["answer", "C-001", "The Almquist one"]).ok();
    case.go(&[]).exits(3).says("needs-direction");
    assert!(case.prompt(&format!("bob.analyser.{DIAGNOSIS}"), 2).contains("The Almquist one"));
    assert_eq!(case.calls_to(&DISCOVERY.to_string()), 5);
}

#[test]
fn the_glossary_and_decision_records_reach_analysers_but_not_through_a_link() {
    let case = Case::new();
    write(case.repo.join(".okstra/glossary.md"), "GLOSSARY-TEXT");
    write(case.repo.join(".okstra/decisions/0001-posix.md"), "DECISION-TEXT");
    symlink(case.file("private/a.md", "PRIVATE"), case.repo.join(".okstra/decisions/0002-a.md"))
        .unwrap();
    case.only(DISCOVERY, &[]).ok();
    let prompt = |role: &str, nth| case.prompt(&format!("ann.{role}.{DISCOVERY}"), nth);
    for text in ["GLOSSARY-TEXT", "DECISION-TEXT"] {
        assert_eq!(
            ["analyser", "examiner", "writer"].map(|role| prompt(role, 1).contains(text)),
            [true, false, true]
        );
    }
    case.sh(&case.repo, "rm -r .okstra/decisions; ln -s ../../private .okstra/decisions").ok();
    case.only(DISCOVERY, &[]).ok();
    assert!(!(prompt("analyser", 1) + &prompt("analyser", 2)).contains("PRIVATE"));
}

#[test]
fn a_phase_does_not_run_before_what_it_builds_on() {
    let case = Case::new();
    for phase in [DIAGNOSIS, Phase::OptionSelection, Phase::Planning, Phase::Implementation] {
        case.only(phase, &[]).exits(3).says("cannot run yet");
    }
    assert_eq!(case.calls().len(), 0);
}

#[test]
fn what_discovery_settled_and_assumed_reaches_the_planner_without_an_error_analysis() {
    let case = Case::new();
    let edit = r#"s/"nextPhase":"error-analysis"/"terms":[{"term":"name","definition":"TERM-TEXT"}],"nextPhase":"implementation-option-selection"/"#;
    let script =
        format!("written \"$(discovery | sed '{edit}')\" \"$(question nothing 'Blank too?')\"");
    case.script(&format!("all.writer.{DISCOVERY}"), &script);
    let prompt = case.planned().prompt("ann.writer.implementation-planning", 1);
    for told in ["TERM-TEXT", "bob as analyser saw", r#""assumed":"Refuse it.""#] {
        assert!(prompt.contains(told), "{told}");
    }
}
