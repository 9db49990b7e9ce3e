use serde_json::{Value, json};

use super::Written;
use super::discovery::Discovery;
use super::error_analysis::ErrorAnalysis;
use crate::model::brief::{Brief, Requirement};
use crate::model::builder::stored;
use crate::model::finding::Analysis;

const REQUEST: &str = "An empty name must be refused";

fn accounting() -> Value {
    json!([{"requirement": "EB-001", "status": "addressed", "detail": "In greet.sh"}])
}

fn evidence(status: &str) -> Value {
    json!([{"path": "greet.sh", "line": 2, "quote": "# Greets", "status": status}])
}

/// `good` has no problem, and has the named one after each change of the value at a JSON pointer.
fn each_breaks_a_rule(
    good: &Value,
    problems: impl Fn(Value) -> Vec<String>,
    changes: &[(&str, Value, &str)],
) {
    assert_eq!(problems(good.clone()), [""; 0]);
    for (pointer, value, problem) in changes {
        let mut changed = good.clone();
        *changed.pointer_mut(pointer).unwrap() = value.clone();
        let found = problems(changed);
        assert!(found.iter().any(|it| it.contains(problem)), "{problem} is not in {found:?}");
    }
}

#[test]
fn discovery_drafts_requirements_from_the_brief_and_accounts_for_each() {
    let drafts = json!([{"id": "EB-001", "text": "It is refused", "quote": "empty name"}]);
    let good = json!({"category": "bugfix", "requirements": drafts, "accounting": accounting(),
        "nextPhase": "error-analysis"});
    each_breaks_a_rule(
        &good,
        |report| stored::<Discovery>(report).complete(&Brief::default(), REQUEST),
        &[
            (
                "/requirements/0/quote",
                json!("blank name"),
                "the quote of EB-001 is not in the brief",
            ),
            ("/accounting/0/requirement", json!("EB-002"), "`accounting` leaves out EB-001"),
            ("/requirements", json!([]), "must draft them"),
        ],
    );
}

#[test]
fn a_writer_asks_at_most_eight_questions_each_with_its_recommendation() {
    let question = json!({"kind": "decision", "blocks": "nothing", "text": "Q", "recommended": "R",
        "reason": "S", "alternatives": ["A"]});
    each_breaks_a_rule(
        &json!({"summary": "Done.", "report": null, "questions": vec![&question; 8]}),
        |answer| stored::<Written<()>>(answer).problems(None, &[]),
        &[
            ("/questions", json!(vec![&question; 9]), "more than 8 questions"),
            ("/questions/0/recommended", json!(""), "a recommended answer"),
        ],
    );
}

#[test]
fn an_error_analysis_rests_on_the_brief_and_the_findings_and_leads_somewhere() {
    let finding = json!({"id": "ann:F-001", "label": "K-1a", "authors": ["ann"], "merged": [],
        "claim": "Unchecked", "evidence": evidence("verified"), "votes": [], "class": "full-consensus"});
    let analysis = Analysis { findings: vec![stored(finding)], ..Analysis::default() };
    let requirements = [Requirement { id: "EB-001".to_owned(), text: "It is refused".to_owned() }];
    let cause = |findings: &[&str], status| {
        json!({"id": "RC-1", "findings": findings, "claim": "Unchecked", "evidence": evidence(status),
            "checkedAgainst": "The callers", "confidence": "high", "howToDisprove": "Run it",
            "downstreamOf": []})
    };
    let good = json!({"symptom": "empty name", "causes": [cause(&["K-1a"], "verified")],
        "accounting": accounting(), "nextPhase": "implementation-option-selection"});
    let problems = |report| {
        let mut report = stored::<ErrorAnalysis>(report);
        let found = report.diagnosis.complete(REQUEST, &requirements, &analysis);
        [found, report.problems(&[])].concat()
    };
    each_breaks_a_rule(
        &good,
        problems,
        &[
            ("/symptom", json!("It crashes"), "`symptom` is not in the brief"),
            ("/causes/0/downstreamOf", json!(["RC-7"]), "RC-7, which is no cause"),
            ("/causes/0/downstreamOf", json!(["RC-1"]), "form a cycle"),
            ("/accounting/0/detail", json!(" "), "no detail for EB-001"),
            ("/causes/0/findings", json!(["K-01a"]), "which is not in `findings`"),
            ("/causes/0", cause(&[], "not-found"), "RC-1 needs `findings`"),
            ("/nextPhase", json!("error-analysis"), "needs something new"),
        ],
    );
}
