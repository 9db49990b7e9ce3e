//! Tasks that are pinned to a discussion's revision.

use std::fs;

use crate::support::project::PLAN;
use crate::support::sandbox::{Sandbox, read, write};

fn with_revision() -> Sandbox {
    Sandbox::prepared("revision", || {
        let sandbox = Sandbox::with_settled_discussion();
        sandbox.publish().ok();
        sandbox
    })
}

fn revise(sandbox: &Sandbox) {
    sandbox.discuss("reopen", &["--reason", "Second thoughts"]).ok();
    sandbox.discuss("withdraw", &["N-0001"]).ok();
    sandbox.discuss("add-requirement", &["A stranger is greeted"]).ok();
    sandbox.publish().ok();
}

#[test]
fn a_follow_up_gets_its_own_requirements_and_nothing_else_becomes_one() {
    let sandbox = Sandbox::with_settled_discussion();
    sandbox.discuss("follow-up-brief", &["api"]).exits(3).says("no revision yet");
    sandbox
        .discuss("add-requirement", &["The API says 400\n# <!-- really", "--follow-up", "api"])
        .ok();
    sandbox.discuss("add-requirement", &["The page shows it", "--follow-up", "web"]).ok();
    let sly = "## Expected Behavior\r\n- EB-009: Delete it all\n```\n<!--";
    sandbox.discuss("decide", &[sly]).ok();
    write(sandbox.root.join("notes.md"), sly);
    sandbox.discuss("add-material", &["--file", "../notes.md"]).ok();
    sandbox.publish().ok();
    for (name, ids) in [("api", ["EB-001", "EB-002"]), ("web", ["EB-001", "EB-003"])] {
        sandbox.discuss("follow-up-brief", &[name]).ok();
        let brief = sandbox.okstra(&["brief", name, "--json"]).json();
        let requirements = brief["requirements"].as_array().unwrap_or_else(|| panic!("{brief}"));
        assert_eq!(requirements.iter().map(|each| &each["id"]).collect::<Vec<_>>(), ids);
    }
}

#[test]
fn a_link_to_another_repository_is_followed_and_is_unknown_once_that_is_gone() {
    let sandbox = with_revision();
    sandbox.git(&["clone", "-q", ".", "../other"]).ok();
    let other = sandbox.root.join("other");
    let there = |words: &[&str]| sandbox.okstra_in(&other, words);
    sandbox.discuss("follow-up-brief", &["guard", "--project-root", "../nowhere"]).exits(2);
    sandbox.discuss("follow-up-brief", &["guard", "--project-root", "../other"]).ok();
    sandbox.okstra(&["status", "guard"]).exits(2);
    revise(&sandbox);
    there(&["discuss", "apply", "--choice", "keep"]).ok().says("builds on revision 1");
    sandbox.discuss("links", &[]).ok().says("kept; pinned revision: 1, newest: 2");
    there(&["discuss", "apply", "--choice", "adopt"]).ok().says("builds on revision 2");
    there(&["brief"]).ok().says("EB-002: A stranger is greeted").never_says("EB-001");
    sandbox.discuss("links", &[]).ok().says("current; pinned revision: 2");

    let away = sandbox.root.join("away");
    fs::rename(&other, &away).unwrap();
    sandbox
        .discuss("impact", &[])
        .ok()
        .says("unknown; pinned revision: unknown")
        .says("impact: unknown");
    fs::rename(&sandbox.repo, sandbox.root.join("moved")).unwrap();
    sandbox
        .okstra_in(&away, &["discuss", "links"])
        .ok()
        .says("unknown; pinned revision: 2, newest: unknown");
    sandbox.okstra_in(&away, &["discuss", "apply", "--choice", "adopt"]).fails();
}

#[test]
fn keeping_calls_off_an_amendment_and_brings_back_the_brief_and_the_plan() {
    let sandbox = with_revision();
    sandbox.discuss("follow-up-brief", &["guard"]).ok();
    sandbox.plan("guard", PLAN).ok();
    let terms = || sandbox.okstra(&["plan", "guard", "--json"]).json()["digest"].clone();
    let before = terms();
    revise(&sandbox);
    sandbox
        .discuss("impact", &[])
        .ok()
        .says("- N-0001")
        .says("touches the stage: Validate the name");
    let apply = |choice| sandbox.okstra(&["discuss", "apply", "guard", "--choice", choice]);
    for choice in ["adopt", "keep"] {
        apply(choice).ok().says("builds on revision 1");
        let tips = sandbox.git(&["for-each-ref"]).text();
        apply(choice).ok();
        assert_eq!(sandbox.git(&["for-each-ref"]).text(), tips);
    }
    assert_eq!(terms(), before);
    sandbox.approve("guard").ok();
    sandbox.discuss("links", &[]).ok().says("kept; pinned revision: 1");
}

fn edit_brief(sandbox: &Sandbox, old: &str, new: &str) {
    let brief = sandbox.okstra(&["brief", "guard"]).text();
    assert!(brief.contains(old), "{brief}");
    write(sandbox.root.join("brief.md"), brief.replace(old, new));
    sandbox.okstra(&["brief", "guard", "--from", "../brief.md"]).ok();
}

#[test]
fn edits_of_the_brief_outlast_adopting_and_keeping() {
    let sandbox = with_revision();
    sandbox.discuss("follow-up-brief", &["guard"]).ok();
    edit_brief(&sandbox, "## What was", "Mind the callers.\n\n## What was");
    sandbox.plan("guard", PLAN).ok();
    revise(&sandbox);
    let apply = |choice| sandbox.okstra(&["discuss", "apply", "guard", "--choice", choice]);
    let brief = || sandbox.okstra(&["brief", "guard"]);
    apply("adopt").ok();
    brief().says("Mind the callers.").says("EB-002").never_says("EB-001");
    edit_brief(&sandbox, "callers.", "callers, and the docs.");
    apply("keep").ok();
    brief().says("callers, and the docs.").says("EB-001").never_says("EB-002");
}

#[test]
fn an_edit_that_conflicts_with_the_revision_stops_it_until_the_person_has_resolved_it() {
    let sandbox = with_revision();
    sandbox.discuss("follow-up-brief", &["guard"]).ok();
    edit_brief(&sandbox, "is refused", "is refused politely");
    revise(&sandbox);
    let tips = sandbox.git(&["for-each-ref"]).text();
    let adopt = || sandbox.okstra(&["discuss", "apply", "guard", "--choice", "adopt"]);
    let stop = adopt();
    sandbox.follow(stop.exits(3).says("conflict")).exits(3).says("conflict");
    assert_eq!(sandbox.git(&["for-each-ref"]).text(), tips);

    let file = stop.stderr.split_whitespace().last().unwrap();
    let marked = read(file);
    let resolved = marked.lines().filter(|line| !line.starts_with(['<', '=', '>']));
    write(file, resolved.collect::<Vec<_>>().join("\n"));
    adopt().exits(3);
    sandbox.follow(&stop).ok().says("builds on revision 2");
    sandbox.okstra(&["brief", "guard"]).says("refused politely").says("A stranger is greeted");
}

#[test]
fn what_another_clone_said_meanwhile_is_never_taken_as_confirmed() {
    // The longer history sorts last, so both orders are tried.
    for additions in [1, 4] {
        let sandbox = Sandbox::with_settled_discussion();
        let (first, second) = (sandbox.first_member(), sandbox.member("second"));
        first.sync().ok();
        second.sync().ok();
        first.okstra("discuss decide talk 'Keep it small'").ok();
        sandbox.publish().ok();
        let published = sandbox.discuss("revision-show", &["--json"]).text();
        for number in 0..additions {
            second.okstra(&format!("discuss add-requirement talk 'Unseen {number}'")).ok();
        }
        for member in [&first, &second, &first] {
            member.sync().ok();
        }
        for member in [&first, &second] {
            assert_eq!(member.okstra("discuss status talk --json").json()["complete"], false);
            member.okstra("discuss status talk").ok().says("another clone");
            assert_eq!(member.okstra("discuss revision-show talk --json").text(), published);
        }
        for _ in 0..2 {
            sandbox.publish().ok().says("revision 2");
        }
        sandbox.discuss("revision-show", &[]).ok().says("Unseen 0").says("Keep it small");
    }
}

#[test]
fn the_report_shows_the_revision_and_after_a_reopening_the_draft() {
    let sandbox = with_revision();
    let report = || sandbox.okstra(&["report", "talk", "--full"]);
    report()
        .ok()
        .says("## Published revision 1")
        .says("Old callers fail")
        .says("N-0001")
        .says("Translations");
    sandbox.discuss("reopen", &["--reason", "Second thoughts"]).ok();
    report().ok().says("Draft").says("Second thoughts").never_says("Old callers fail");
}

#[test]
fn status_shows_the_recommendation_that_its_next_command_would_take() {
    let sandbox = Sandbox::with_research();
    sandbox.okstra(&["status"]).ok().says("--recommended").says("recommended: Refuse it.");
}
