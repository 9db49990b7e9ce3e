//! Option selection: the filter, the ranking, and the person's choice.

use git_okstra::internals::{Body, Ranking, RunStatus};

use super::{Case, OPTIONS, PLANNING};

impl Case {
    fn of_three() -> Self {
        Self::with_three().specified()
    }

    fn proposes(&self, who: &str, candidates: &str) {
        self.script(
            &format!("{who}.analyser.{OPTIONS}"),
            &format!(r#"list="{candidates}"; echo "{{\"candidates\":[$list]}}""#),
        );
    }

    fn judges(&self, who: &str, votes: &str, appraisals: &str) {
        let script = format!(
            r#"v=$({votes}); a=$({appraisals}); echo "{{\"votes\":$v,\"appraisals\":$a}}""#
        );
        self.script(&format!("{who}.examiner.{OPTIONS}"), &script);
    }

    fn ranking(&self) -> Ranking {
        let Body::Options(ranking) = self.report_on(OPTIONS).body else { panic!("another body") };
        ranking
    }

    fn titles(&self) -> Vec<String> {
        self.ranking().directions.into_iter().map(|each| each.candidate.title).collect()
    }

    fn why_not(&self, title: &str) -> String {
        let rejected = self.ranking().rejected;
        rejected.iter().find(|each| each.title == title).expect(title).reasons.join("; ")
    }
}

#[test]
fn each_kind_of_unfit_candidate_is_thrown_out_with_its_reason() {
    let case = Case::of_three();
    case.proposes("ann", r#"$(candidate Good ',"safetyBlocker":"None."'),$(candidate Unsafe ',"safetyBlocker":"It deletes files"'),$(candidate Unknown ',"openCriticalFact":"Is there a shell?"')"#);
    case.proposes("bob", "$(candidate Partial | sed s/addressed/deferred/),$(candidate Baseless | sed s/Greets/Hails/),$(candidate Unbuildable)");
    case.proposes("cyd", "$(candidate Gilded)");
    let gilded = r#"appraisals | sed "s/$(label_of Gilded)\"/&,\"faults\":[{\"kind\":\"unrequested\",\"detail\":\"A GUI\"}]/""#;
    case.judges("all", "votes_but Unbuildable disagree", gilded);
    case.only(OPTIONS, &[]).ok().says("One direction stands: Good");
    assert_eq!(case.calls_to("writer"), 0);
    assert_eq!(case.titles(), ["Good"]);
    for (title, reason) in [
        ("Unsafe", "safety-blocker: It deletes files"),
        ("Unknown", "open-critical-fact"),
        ("Partial", "misses-requirement: EB-001"),
        ("Baseless", "no evidence"),
        ("Unbuildable", "it cannot be built as described"),
        ("Gilded", "unrequested: A GUI"),
    ] {
        assert!(case.why_not(title).contains(reason), "{}", case.why_not(title));
    }
}

#[test]
fn a_blocker_that_the_author_of_a_twin_admits_is_not_lost_in_the_merge() {
    let case = Case::of_three();
    case.proposes("bob", r#"$(candidate Twin ',"safetyBlocker":"It deletes files"')"#);
    case.judges(
        "bob",
        r#"votes_but 'from ann' agree ",\"sameAs\":\"$(label_of Twin)\"""#,
        "appraisals",
    );
    case.only(OPTIONS, &[]).ok();
    assert_eq!(case.titles(), ["a guard from cyd"]);
    assert!(case.why_not("a guard from ann").contains("It deletes files"));
    assert_eq!(case.why_not("Twin"), "the same as ann:D-001");
}

#[test]
fn a_candidate_that_everyone_proposed_is_still_scored_by_all() {
    let case = Case::of_three();
    case.proposes("all", "$(candidate Same)");
    case.only(OPTIONS, &[]).ok();
    let [only] = &case.ranking().directions[..] else { panic!("they were not merged") };
    assert_eq!((only.total, only.appraisals.len()), (4.0, 3));
}

#[test]
fn a_fault_rules_a_candidate_out_only_if_a_seat_of_another_provider_finds_it_too() {
    let faulted = r#"appraisals | sed "s/$(label_of 'from ann')\"/&,\"faults\":[{\"kind\":\"unrequested\",\"detail\":\"A GUI\"}]/""#;
    for (seconds, left) in [("false", 2), ("[ $N = 2 ]", 1)] {
        let case = Case::new().specified();
        case.judges("bob", "votes agree", faulted);
        case.judges("ann", "votes agree", &format!("{seconds} && {faulted} || appraisals"));
        case.only(OPTIONS, &[]).exits(if left == 1 { 0 } else { 3 });
        assert_eq!((case.titles().len(), case.calls_to("examiner")), (left, 4));
    }
}

#[test]
fn an_analyser_may_have_no_candidate_and_with_none_at_all_the_run_is_blocked() {
    let none = r#"echo '{"candidates":[],"whyNone":"A name cannot be empty."}'"#;
    let case = Case::of_three();
    case.script(&format!("ann.analyser.{OPTIONS}"), none);
    case.only(OPTIONS, &[]).exits(3).says("needs-direction");
    assert_eq!((case.titles().len(), case.calls_to("ann.analyser")), (2, 1));

    case.script(&format!("all.analyser.{OPTIONS}"), none);
    let stop = case.go(&["--fresh"]);
    stop.exits(3).says("blocked").says("A name cannot be empty.");
    assert_eq!(case.last_status(), RunStatus::Blocked);
    case.okstra(&["select", "1"]).exits(3);
    case.follow(&stop).exits(3).says("needs-approval");
}

#[test]
fn weights_change_the_ranking_at_the_cost_of_one_call_and_void_a_selection() {
    let case = Case::of_three();
    case.proposes("ann", "$(candidate Fit),$(candidate Undoable)");
    case.judges(
        "all",
        "votes agree",
        r#"appraisals | sed -e "s/\($(label_of 'By Fit')[^}]*requirementFit\":\)4/\15/" -e "s/\($(label_of Undoable)[^}]*reversibility\":\)4/\15/""#,
    );
    case.only(OPTIONS, &[]).exits(3);
    assert_eq!(case.titles()[..2], ["Fit", "Undoable"]);
    assert!(case.ranking().rejected[0].reasons[0].starts_with("outranked"));
    case.okstra(&["select", "4"]).exits(2);
    case.okstra(&["select", "1", "--digest", "0123456789ab"]).exits(3).says("have changed");
    case.okstra(&["select", "1"]).ok();

    let (stop, made) = case.counted(&["--weight", "reversibility=9"]);
    stop.exits(3).says("1. Undoable");
    assert_eq!(made, ["ann.writer"]);
}

#[test]
fn a_named_direction_is_the_only_candidate_even_once_there_is_a_plan() {
    let case = Case::with_plan();
    case.proposes("ann", "$(candidate Case)");
    let (stop, made) = case.counted(&["--direction", "Use a case statement"]);
    stop.exits(3).says("needs-approval");
    assert_eq!(made, ["ann.analyser", "ann.writer", "bob.examiner", "bob.plan-reviewer"]);
    assert!(case.prompt(&format!("ann.analyser.{OPTIONS}"), 1).contains("Use a case statement"));
    assert!(!case.prompt(&format!("ann.writer.{PLANNING}"), 2).contains("## previousPlan"));
    case.approve("greet").ok();
}

#[test]
fn an_invalidated_direction_goes_back_to_the_person_and_the_next_is_never_taken_silently() {
    let case = Case::ranked().selected();
    case.script(
        &format!("all.writer.{PLANNING}"),
        r#"case $N in 1) proof=$INVENTED ;; 2) proof=$CITATION ;; *) written; exit ;; esac
        written "{\"directionInvalidated\":{\"reason\":\"There is no such hook\",\"evidence\":[$proof]}}""#,
    );
    let stop = case.go(&[]);
    stop.exits(3)
        .says("needs-direction")
        .says("There is no such hook")
        .says("select general/greet 2");
    assert_eq!(
        (case.last_status(), case.calls_to("plan-reviewer")),
        (RunStatus::DirectionInvalidated, 0)
    );
    assert_eq!(case.counted(&[]).1.len(), 0);
    case.follow(&stop).ok();
    case.go(&[]).exits(3).says("needs-approval");
}

#[test]
fn a_critics_candidate_is_voted_on_and_scored_like_the_others() {
    let case = Case::of_three();
    case.proposes("bob", "$(candidate Baseless | sed s/Greets/Hails/)");
    let flags = ["--critic", "--task-type", "implementation-option-selection"];
    let forecast = case.go(&[&flags[..], &["--render-only", "--json"]].concat()).json();
    case.go(&flags).exits(3).says("needs-direction");
    // The writer is called only because several directions stand.
    assert_eq!((forecast["calls"].as_u64(), case.calls().len()), (Some(10), 11));
    assert!(case.titles().contains(&"what everyone missed".to_owned()));
    assert!(case.ranking().directions.iter().all(|each| each.appraisals.len() == 3));
}

#[test]
fn a_candidate_is_not_lost_to_the_spelling_of_a_requirements_id() {
    let case = Case::of_three();
    case.proposes("all", "$(candidate Guard | sed s/EB-001/eb-1/)");
    case.only(OPTIONS, &[]).ok().says("stands: Guard");
}
