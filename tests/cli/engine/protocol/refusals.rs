//! A refused `run` records nothing, and no project check leaves an approval unnoticed.

use serde_json::json;

use super::Case;
use crate::support::project::PLAN;
use crate::support::sandbox::{Sandbox, write};

const PROJECT: &str = ".okstra/project.json";

#[test]
fn a_run_that_is_refused_records_none_of_its_flags() {
    let case = Case::new();
    case.plan("greet", PLAN).ok();
    for (flags, cause) in [
        (&["--approve", "--stage", "9"][..], "stage 9"),
        (&["--approve", "--workers", "nobody"], "nobody"),
        (&["--approve", "--workers", "nobody", "--detach"], "nobody"),
        (&["--qa-waiver", "sh test.sh", "--qa-waiver", "unknown"], "no check `unknown`"),
        (&["--qa-waiver", "sh test.sh", "--stage", "1"], "waits for your approval"),
    ] {
        case.refused(|| case.go(flags)).says(cause);
    }
}

#[test]
fn a_directive_for_a_finished_stage_is_refused() {
    let case = Case(Sandbox::with_verified(PLAN));
    for flags in [&["--stage", "1", "--fresh"][..], &["--directive", "Shout"]] {
        case.refused(|| case.go(flags)).says("is finished").says("okstra revise");
    }
}

#[test]
fn a_checkout_without_the_project_file_approves_the_projects_checks() {
    let project = json!({"qaCommands": {"lint": "sh -n greet.sh"}});
    let case = Case(Sandbox::with_project_file(project, PLAN));
    case.sh(&case.repo, &format!("git switch -qc old; git rm -q {PROJECT}; git commit -qm Old"))
        .ok();
    case.okstra(&["new", "second", "Greet twice", "--base-ref", "main"]).ok();
    case.plan("second", PLAN).ok();
    for task in ["greet", "second"] {
        case.okstra(&["revoke", task]).ok();
        case.approve(task).ok().says("lint: $ sh -n greet.sh");
    }
}

#[test]
fn a_dropped_check_needs_the_digest_and_stays_on_view() {
    let project = json!({"qaCommands": {"lint": "sh -n greet.sh"}});
    let case = Case(Sandbox::with_project_file(project, PLAN));
    let approved = case.record().approval().unwrap().terms.digest.clone();
    write(case.repo.join(PROJECT), "{}");
    case.okstra(&["status"]).ok().says(&format!("approved, digest {}", approved.short()));

    let refusal = case.refused(|| case.go(&["--approve"]));
    let shown = case.follow(refusal.says("would drop the project's check `lint`"));
    case.follow(shown.exits(3).says("Project checks that this approval drops")).ok();
    case.go(&["--approve"]).ok();
    for command in [&["status"][..], &["handoff", "--include-private"]] {
        case.okstra(command).ok().says("approved without the project check `lint`");
    }
}

#[test]
fn a_wider_scope_is_shown_and_approved_under_one_digest() {
    let case = Case(Sandbox::with_approved(PLAN));
    let stop = case.okstra(&["approve", "--scope", "README.md"]);
    let digest = stop.stdout.trim_end().rsplit(' ').next().unwrap();
    case.follow(stop.says(&format!("--digest {digest}"))).ok().says(&format!("Approved {digest}"));
}
