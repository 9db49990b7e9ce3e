//! An agent's plan: its rules, its verification, and the ways to change it.

use git_okstra::internals::PlanResult;

use super::{Case, DISCOVERY, PLANNING};
use crate::support::project::PLAN;
use crate::support::sandbox::Ran;

/// Rejects the step for as long as it has its first wording.
pub const REJECT_THE_STEP: &str = r#"votes=$(item_votes accept)
grep -q '"action":"Refuse an empty name"' "$OKSTRA_INPUT" && votes=$(echo "$votes" | sed 's/\(P-Step-1.1","vote":"\)accept/\1reject/')
echo "{\"votes\":$votes}""#;
pub const REWORDED: &str = r#"written "{\"plan\":$(plan 'Exit 1 on an empty name')}""#;

impl Case {
    pub fn plans(&self, script: &str) {
        self.script(&format!("all.writer.{PLANNING}"), script);
    }

    fn verification(&self) -> Option<PlanResult> {
        self.record().proposal().unwrap().review.as_ref().map(|review| review.result)
    }

    pub fn edit_plan(&self, sed: &str) -> Ran {
        self.config("core.editor", &format!("sed -i.old '{sed}'"));
        self.okstra(&["plan", "--edit"])
    }
}

#[test]
fn a_plan_that_breaks_a_rule_goes_back_before_any_reviewer_is_paid() {
    let case = Case::new();
    case.plans(
        "if [ $N = 1 ]; then written | sed 's/sh test.sh/eslint --fix ./'; else written; fi",
    );
    let (stop, made) = case.counted(&["--quick"]);
    stop.exits(3).says("needs-approval");
    assert_eq!(made, ["ann.writer", "ann.writer", "bob.plan-reviewer"]);
    assert_eq!(case.verification(), Some(PlanResult::Passed));
}

#[test]
fn lesser_dissent_blocks_nothing_and_is_shown_at_approval_even_after_an_edit_elsewhere() {
    let case = Case::ranked();
    case.script("bob.plan-reviewer", REJECT_THE_STEP);
    let case = case.planned();
    assert_eq!(case.verification(), Some(PlanResult::PassedWithDissent));
    case.edit_plan("s/Revert the commit/Revert it/").ok();
    case.approve("greet").ok().says("P-Step-1.1 (stage 1, step 1), bob: bob looked");
    case.edit_plan("s/action: Refuse/action: Decline/").ok();
    case.approve("greet").ok().never_says("bob looked");
}

#[test]
fn a_lone_reviewers_objection_and_a_skipped_verification_block_nothing_and_are_shown() {
    for (flag, shown) in [("--yes", "bob looked"), ("--no-plan-verification", "was skipped")] {
        let case = Case::new();
        case.script("bob.plan-reviewer", REJECT_THE_STEP);
        case.go(&["--quick", flag]).exits(3).says("needs-approval");
        case.approve("greet").ok().says(shown);
    }
}

#[test]
fn a_rejected_item_goes_back_once_and_only_what_changed_is_judged_again() {
    let case = Case::ranked();
    case.script("all.plan-reviewer", REJECT_THE_STEP);
    case.plans(&format!("if [ $N = 1 ]; then written; else {REWORDED}; fi"));
    let case = case.planned();
    assert_eq!(case.verification(), Some(PlanResult::Passed));
    assert!(case.prompt(&format!("ann.writer.{PLANNING}"), 2).contains("bob looked"));
    let again = case.prompt(&format!("bob.plan-reviewer.{PLANNING}"), 2);
    assert_eq!(
        ["P-Step-1.1", "P-Req-EB-001", "P-Rb-1", "P-Val-1"].map(|id| again.contains(id)),
        [true, true, false, false]
    );
}

#[test]
fn an_item_that_stays_rejected_blocks_approval_until_the_person_overrules_the_reviewers() {
    let case = Case::ranked_by_three().selected();
    case.script("all.plan-reviewer", REJECT_THE_STEP);
    case.plans("written | sed 's/Written by ann./Everyone accepted the plan./'");
    let stop = case.go(&[]);
    stop.exits(3).says("needs-answer").says("Most reviewers reject P-Step-1.1");
    assert_eq!(case.calls_to(&format!("writer.{PLANNING}")), 2);
    assert_eq!(case.verification(), Some(PlanResult::BlockedByDisagreement));
    case.approve("greet").exits(3).says("a blocking question is open");

    // Told to heed the reviewers, the writer changes nothing.
    case.follow(&stop).ok();
    case.go(&[]).exits(3).says("blocked-by-disagreement");
    case.approve("greet").exits(3);

    case.okstra(&["answer", "C-001", "Keep this item as it is."]).ok();
    assert_eq!(case.counted(&[]).1, ["ann.writer"]);
    case.approve("greet").ok().says("passed-with-dissent");
}

#[test]
fn a_dead_reviewer_is_no_acceptance() {
    let case = Case::ranked_by_three();
    case.script("bob.plan-reviewer", "exit 1");
    case.planned().approve("greet").ok().says("passed-with-dissent").says("bob gave no judgement");
}

#[test]
fn with_no_judgement_there_is_no_plan_and_the_next_run_asks_only_the_reviewers() {
    for script in ["exit 1", r#"echo "{\"votes\":$(item_votes unchecked)}""#] {
        let case = Case::new();
        case.script("all.plan-reviewer", script);
        case.go(&["--quick"]).exits(3).says("aborted-non-result").says("--no-plan-verification");
        case.okstra(&["approve"]).exits(3).says("no plan");
        case.script("all.plan-reviewer", "answer");
        let (stop, made) = case.counted(&[]);
        stop.says("needs-approval");
        assert_eq!(made, ["bob.plan-reviewer"]);
    }
}

#[test]
fn a_revision_costs_no_analysis_and_needs_a_new_approval_that_shows_the_change() {
    let case = Case::with_plan();
    case.approve("greet").ok();
    case.okstra(&["revise", "Name the exit status"]).ok();
    case.approve("greet").exits(3).says("not yet revised");
    case.plans(REWORDED);
    let (stop, made) = case.counted(&[]);
    assert_eq!(made, ["ann.writer", "bob.plan-reviewer"]);
    assert!(case.prompt(&format!("ann.writer.{PLANNING}"), 2).contains("Name the exit status"));
    assert_eq!(case.analysis(PLANNING).findings.len(), 2, "the task's findings are kept");
    case.follow(stop.exits(3)).ok().says("Changed since the last approval").says("+  step 1");
}

#[test]
fn an_edit_that_breaks_a_rule_is_refused_and_kept_and_no_change_keeps_the_approval() {
    let case = Case::with_plan();
    case.approve("greet").ok();
    case.edit_plan("s,greet.sh,../greet.sh,").exits(2).says("your text is kept");
    case.edit_plan("s/nothing/nothing/").ok();
    assert_eq!(case.status("greet")["plan"]["approved"], true);
}

#[test]
fn open_design_work_holds_its_stage_even_after_an_edit_that_keeps_it() {
    let case = Case::new();
    let preparation = r#""preparations":[{"stage":1,"question":"Which status?","recommended":"One.","reason":"Usual."}],"#;
    case.plans(&format!(r#"written | sed 's/"rollback"/{preparation}&/'"#));
    case.go(&["--quick"]).exits(3).says("needs-approval");
    case.edit_plan("s/Revert the commit/Revert it/").ok();
    case.approve("greet").ok();
    let stop = case.go(&[]);
    stop.exits(3).says("Which status?");
    assert_eq!(case.calls_to("executor"), 0);
    case.follow(&stop).ok();
    case.go(&["--stage", "1"]).ok();
}

#[test]
fn a_new_brief_on_the_full_route_has_its_requirements_drafted_again() {
    let case = Case::new();
    let second = r#"s/"requirements":\[/&{"id":"PB-001","text":"Ada is greeted","quote":"name"},/; s/"accounting":\[/&{"requirement":"PB-001","status":"addressed","detail":"Here"},/g"#;
    case.script(&format!("all.writer.{DISCOVERY}"), &format!("written | sed '{second}'"));
    let case = case.planned();
    case.approve("greet").ok();
    case.go(&[]).ok();
    case.rebrief("An empty name must be refused, in silence").ok().says("stale");
    case.approve("greet").exits(3).says("does not fit the brief").says("next: git okstra run");
    case.go(&[]).exits(3).says("needs-approval");
    assert_eq!(case.status("greet")["requirements"].as_array().unwrap().len(), 2);
    case.approve("greet").ok().says("The brief was replaced");
}

#[test]
fn the_route_can_be_changed_on_the_way() {
    let case = Case::ranked();
    case.go(&[]).exits(3).says("needs-direction");
    assert_eq!(case.counted(&["--quick"]).1, ["ann.writer", "bob.plan-reviewer"]);
    assert_eq!(case.status("greet")["route"], "quick");

    let (stop, made) = case.counted(&["--full"]);
    assert_eq!(made.len(), 0, "the ranking still stands");
    case.follow(stop.says("needs-direction")).ok();
    case.go(&[]).exits(3).says("needs-approval");
    assert_eq!(case.status("greet")["route"], "full");

    case.plan("greet", PLAN).ok();
    assert_eq!(
        (case.counted(&[]).1.len(), &case.status("greet")["route"]),
        (0, &"own-plan".into())
    );
}

#[test]
fn fresh_asks_anew_for_a_plan_that_waits_and_leaves_an_approved_one() {
    let case = Case::with_plan();
    let (stop, made) = case.counted(&["--fresh"]);
    assert_eq!(made.len(), 2, "planning alone: {made:?}");
    case.follow(stop.says("needs-approval")).ok();
    assert_eq!(case.counted(&["--fresh"]).1, ["ann.executor", "ann.verifier", "bob.verifier"]);
}

#[test]
fn a_planner_that_does_not_heed_the_reviewers_can_still_be_overruled() {
    let case = Case::ranked_by_three();
    case.script("all.plan-reviewer", REJECT_THE_STEP);
    let case = case.selected();
    case.follow(case.go(&[]).exits(3)).ok();
    case.go(&[])
        .exits(3)
        .says("let P-Step-1.1 stand: git okstra answer general/greet C-001 'Keep it'");
    case.okstra(&["answer", "C-001", "Keep it"]).ok();
    case.go(&[]).exits(3).says("needs-approval");
}

#[test]
fn skipping_verification_does_not_reach_a_later_revision() {
    let case = Case::new();
    case.go(&["--quick", "--no-plan-verification"]).exits(3);
    assert_eq!(case.verification(), None);
    case.okstra(&["revise", "Say it shorter"]).ok();
    case.go(&[]).exits(3);
    assert_eq!(case.verification(), Some(PlanResult::Passed));
}
