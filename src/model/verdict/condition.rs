//! A verdict's conditions: what a person is asked, and which answers are a yes.

use itertools::Itertools;

use super::attempt::Problem;
use super::experiment::{Experiment, Hypothesis};
use super::review::Condition;
use super::test_change::{Kind, TestChange};
use crate::model::question::{Blocks, Question, QuestionKind};
use crate::model::text::one_line;

const HOLDS: &str = "Yes, I have checked this, and it holds.";
const DOES_NOT_HOLD: &str = "No, it does not hold.";
const TESTS_MAY_GO: &str = "Yes, they may go.";
const KEEP_TESTS: &str = "No, keep the tests.";
const ACCEPT: &str = "Yes, I have checked this, and accept the change.";
const MEND_TESTS: &str = "No, have the code or its tests put right.";
const PUT_RIGHT: &str = "No, have it put right.";

/// Whether an answer is the yes that a condition offers, or a bare "yes". Nothing is read into
/// any other words.
pub fn consents(answer: &str) -> bool {
    is_one_of(answer, &["yes", "y", "네", "예", HOLDS, TESTS_MAY_GO, ACCEPT])
}

/// Whether an answer is the no that a condition offers, or a bare "no".
pub fn refuses(answer: &str) -> bool {
    is_one_of(
        answer,
        &["no", "n", "아니요", "아니오", DOES_NOT_HOLD, KEEP_TESTS, PUT_RIGHT, MEND_TESTS],
    )
}

fn is_one_of(answer: &str, choices: &[&str]) -> bool {
    let bare = |text: &str| text.trim().trim_end_matches(['.', '!']).to_lowercase();
    choices.iter().any(|choice| bare(choice) == bare(answer))
}

/// A verifier's condition, as the question that a person answers.
pub fn condition_question(condition: &Condition) -> Question {
    let needed = format!("The evidence needed: {}", condition.evidence_needed);
    let text = condition.condition.clone();
    Question {
        kind: QuestionKind::DataPoint,
        ..Question::decision(Blocks::Verdict, text, HOLDS, &needed, DOES_NOT_HOLD)
    }
    .about(&condition.evidence)
}

/// An objection that has not sent the work back is for a person to judge.
pub fn complaint_question(seat: &str, claim: &str, rebuttals: &[String]) -> Question {
    let seat = super::review::verifier_in(seat);
    let fact = format!("The verifier {seat} objected: \"{}\"", one_line(claim));
    let why =
        "The objection is neither proved nor settled, and the code was not changed to meet it.";
    all_the_same(&fact, PUT_RIGHT, &[&[why.to_owned()], rebuttals].concat().join(" "))
}

fn all_the_same(fact: &str, no: &str, reason: &str) -> Question {
    let text = format!("{fact}. Do you accept the change all the same?");
    Question::decision(Blocks::Verdict, text, no, reason, ACCEPT)
}

/// Only a person can say that `work`, which was done and then taken out of `paths`, may stay out.
pub fn undone_question(work: &str, paths: &str) -> Question {
    let reason = "A revert, an amendment or a merge that kept one side has taken that work out.";
    all_the_same(&format!("The branch undoes {work} in {paths}"), PUT_RIGHT, reason)
}

/// Passing checks mean little once an agent has removed tests, so a person is asked about that.
pub fn lost_tests_question(author: &str, changes: &[TestChange]) -> Option<Question> {
    let lost = changes.iter().filter(|change| change.kind != Kind::Changed).join("; ");
    let text = format!("{author} deleted tests. Is that what you want? {lost}");
    let reason = "A check cannot fail on a test that does not run.";
    let question = Question::decision(Blocks::Verdict, text, KEEP_TESTS, reason, TESTS_MAY_GO);
    (!lost.is_empty()).then_some(question)
}

pub fn experiment_question(experiment: &Experiment) -> Question {
    let reason = match experiment.claim {
        Hypothesis::ChangeIsNeeded => "Tests that pass without a change do not show that it works.",
        Hypothesis::FaultIsNoticed => "The tests use the new code, but do not check its results.",
        Hypothesis::TestsAssert => "A test that cannot fail shows nothing.",
        Hypothesis::NothingWeakened => "The edited tests no longer check all that they did.",
        Hypothesis::NothingSwitchedOff => {
            "The checks pass only because a test or its runner was changed."
        }
        Hypothesis::SymptomIsGone => "Either the fault is still there, or the command is wrong.",
        Hypothesis::ChecksSeeChange => "The checks would pass whatever these files held.",
    };
    let problem = Problem::Experiment(experiment.clone());
    all_the_same(&format!("An experiment found that {problem}"), MEND_TESTS, reason)
}

/// Such a condition is settled once the tool no longer finds its cause.
pub fn is_found_by_the_tool(question: &Question) -> bool {
    question.recommended == MEND_TESTS || is_about_lost_tests(question)
}

pub fn is_about_lost_tests(question: &Question) -> bool {
    question.recommended == KEEP_TESTS
}

/// The condition once more, after the person withheld their yes and the code was changed.
pub fn asked_again(question: &Question) -> Question {
    let (yes, no) = match question.offers().contains(&ACCEPT) {
        true => (ACCEPT, PUT_RIGHT),
        false => (HOLDS, DOES_NOT_HOLD),
    };
    let reason = "The code has changed since your last answer. Check that this is now settled.";
    Question {
        kind: question.kind,
        evidence: question.evidence.clone(),
        ..Question::decision(Blocks::Verdict, question.text.clone(), yes, reason, no)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_bare_yes_or_the_offered_one_consents() {
        for answer in ["yes", " Yes.\n", "YES!", "y", "네", HOLDS, TESTS_MAY_GO, ACCEPT] {
            assert!(consents(answer) && !refuses(answer), "{answer}");
        }
        let doubtful =
            ["OK, so put them back", "Yes, but not now", "yes?", "yes\nno", "예, 하지만", ""];
        for answer in doubtful {
            assert!(!consents(answer) && !refuses(answer), "{answer}");
        }
    }
}
