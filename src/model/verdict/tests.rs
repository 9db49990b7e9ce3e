use proptest::prelude::*;
use serde_json::{Value, json};

use super::Outcome;
use super::attempt::Assessment;
use super::review::Objection;
use crate::model::builder::{Builder, content, faulty, histories, seeded, steps, stored};
use crate::model::id::Digest;
use crate::model::next::State;

/// No problem was proved, and the verifier said `opinion`.
fn reviewed(mut opinion: Value) -> Assessment {
    opinion["seat"] = json!("bob");
    let review = json!({"base": content(0), "head": content(1), "against": Digest::of(""),
        "opinions": [opinion], "silent": []});
    Assessment { review: stored(review), ..Assessment::default() }
}

fn conditional() -> Builder {
    let conditions = json!([{"condition": "QA signs", "evidenceNeeded": "Their mail"}]);
    Builder::implemented()
        .verified(1, reviewed(json!({"verdict": "pass", "conditions": conditions})))
}

#[test]
fn an_unproved_objection_is_a_condition_that_a_second_review_does_not_settle() {
    let finding = |severity| json!([{"claim": "It is rude", "severity": severity}]);
    for (verdict, findings, state) in [
        ("fail", json!([]), State::NeedsAnswer),
        ("fail", finding("minor"), State::NeedsAnswer),
        ("pass", finding("major"), State::NeedsAnswer),
        ("pass", finding("minor"), State::Verified),
    ] {
        let opinion = json!({"verdict": verdict, "findings": findings});
        let builder = Builder::implemented().verified(1, reviewed(opinion.clone()));
        assert_eq!([builder.state(), builder.accepted(1).state()], [state; 2], "{opinion}");
    }
}

fn quote() -> Value {
    json!([{"path": "greet.sh", "line": 2, "quote": "# Greets", "status": "verified"}])
}

fn testimony(seat: &str, stance: &str) -> Value {
    json!({"seat": seat, "stance": stance, "reason": "I looked", "evidence": quote()})
}

#[test]
fn a_fail_without_a_finding_that_blocks_asks_the_person_and_says_why() {
    let minor = json!({"claim": "It is rude", "severity": "minor", "evidence": quote()});
    let withdrawn =
        json!({"votes": [testimony("ann", "disagree")], "reply": testimony("bob", "disagree")});
    let critical = json!({"claim": "It leaks", "severity": "critical", "evidence": quote(),
        "challenge": withdrawn});
    for (findings, told) in [
        (json!([]), "gave no reason"),
        (json!([minor]), "It is rude"),
        (json!([critical]), "It leaks"),
    ] {
        let assessment = reviewed(json!({"verdict": "fail", "findings": findings}));
        assert_eq!(assessment.review.as_ref().unwrap().blockers().count(), 0, "{told}");
        let task = Builder::implemented().verified(1, assessment).task();
        let [asked] = &task.questions()[..] else { panic!("not one question on {told}") };
        assert_eq!(asked.question.id, "CA-001");
        assert!(asked.question.text.contains(told), "{}", asked.question.text);
        let verdict = task.delivery().verdicts().next_back().unwrap();
        assert_eq!(verdict.value.result, Outcome::ConditionalAccept);
    }
}

#[test]
fn a_finding_still_blocks_if_as_many_examiners_agree_as_refute_it() {
    let blocks = |votes: Value| {
        let finding = json!({"claim": "It is rude", "severity": "major", "evidence": quote(),
            "challenge": {"votes": votes}});
        stored::<Objection>(finding).blocks()
    };
    assert!(blocks(json!([testimony("ann", "disagree"), testimony("cyd", "agree")])));
    assert!(!blocks(json!([testimony("ann", "disagree")])));
}

#[test]
fn a_yes_accepts_a_no_blocks_and_other_words_bring_the_condition_back() {
    for (answer, state) in
        [("Yes", State::Verified), ("No", State::Blocked), ("They signed", State::NeedsAnswer)]
    {
        let builder = conditional().answered("CA-001", answer).accepted(1);
        assert_eq!((builder.state(), builder.covers(1)), (state, answer == "Yes"), "{answer}");
    }
}

#[test]
fn a_yes_that_is_taken_back_or_contradicted_closes_the_gate() {
    let yes = |builder: Builder| builder.answered("CA-001", "yes").accepted(1);
    let no = |builder: Builder| builder.answered("CA-001", "no");
    assert!(!no(yes(conditional())).covers(1));
    assert!(!conditional().apart(yes, no).covers(1));
}

#[test]
fn the_last_word_on_a_tree_decides_and_says_nothing_of_another_tree() {
    let blocked = || Builder::implemented().accepted(1).accepted(2).verified(1, faulty());
    assert_eq!([blocked().covers(1), blocked().covers(2)], [false, true]);
    assert!(blocked().accepted(1).covers(1) && blocked().waived(1).covers(1));
    assert!(!blocked().waived(1).verified(1, faulty()).covers(1));
}

#[test]
fn approving_again_brings_verdicts_back_but_no_waiver() {
    let again = Builder::implemented().accepted(1).waived(2).decided("revoked").approved();
    assert_eq!([again.covers(1), again.covers(2)], [true, false]);
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn nothing_done_in_ignorance_of_a_blocked_verdict_releases_its_tree(steps in steps()) {
        let shared = Builder::implemented().apart(|it| it.verified(1, faulty()), |it| it.after(&steps));
        prop_assert!(!shared.covers(1) && shared.state() != State::Verified);
    }

    #[test]
    fn a_hand_off_and_the_push_gate_agree(history in histories(), number in 1..4_u8) {
        prop_assert_eq!(history.task().delivery().is_releasable(&content(number), None), history.covers(number));
    }
}
