//! A finding that no test proves is cross-examined before it costs a fix cycle.

use crate::support::project::UNCHECKED;
use crate::support::sandbox::Sandbox;

const REFUTES: &str = r#"echo "{\"votes\":$(votes disagree)}""#;
const INSISTS: &str = r#"echo "{\"votes\":$(votes agree)}""#;
const STAGE: &str = "implementation.1";

/// `finder` objects in its first review and passes every later one. It answers its examiners
/// with `reply`.
fn objects(sandbox: &Sandbox, finder: &str, reply: &str) {
    let objection = r#"echo "{\"verdict\":\"fail\",\"findings\":[$(finding 'It is rude' "$CITATION,$INVENTED")]}""#;
    let script = format!(
        "if grep -q toExamine $OKSTRA_INPUT; then {reply}; elif [ $N = 1 ]; then {objection}; else pass; fi"
    );
    sandbox.script(finder, &script);
    sandbox.script("ann.executor", "fix; echo \"# Try $N\" >>greet.sh; finished");
}

fn with_roster(names: &[&str]) -> Sandbox {
    let sandbox = Sandbox::with_approved(UNCHECKED);
    sandbox.providers(names);
    sandbox
}

#[test]
fn a_false_finding_costs_no_fix_cycle_and_is_left_to_the_person_with_any_roster() {
    for (roster, examiners) in
        [(&["ann"][..], 1), (&["ann", "bob"], 1), (&["ann", "bob", "cyd"], 2)]
    {
        let (sandbox, finder) = (with_roster(roster), roster[roster.len() - 1]);
        objects(&sandbox, &format!("{finder}.verifier"), INSISTS);
        sandbox.script("all.examiner", REFUTES);
        sandbox.okstra(&["run"]).exits(3).says("It is rude").says("(greet.sh:2): ann looked");
        assert_eq!(sandbox.status("greet")["verdict"], "conditional-accept");
        sandbox.git(&["push", "origin", "task/greet"]).fails();
        sandbox.okstra(&["answer", "CA-001", "yes"]).ok();
        sandbox.okstra(&["run"]).ok();
        assert_eq!((sandbox.calls_to("executor"), sandbox.calls_to("examiner")), (1, examiners));
        let paper = sandbox.prompt(&format!("ann.examiner.{STAGE}"), 1);
        assert!(paper.contains(r#""inventedQuotes":[{"path":"greet.sh","quote":"this line is"#));
    }
}

#[test]
fn a_finding_that_its_finder_refutes_too_is_dropped() {
    let sandbox = with_roster(&["ann", "bob"]);
    objects(&sandbox, "bob.verifier", REFUTES);
    sandbox.script("all.examiner", REFUTES);
    sandbox.okstra(&["run"]).ok().says("its verifier withdrew it: It is rude");
    assert_eq!(sandbox.calls_to("executor"), 1);
}

#[test]
fn a_true_finding_survives_an_invented_quote_and_an_examiner_that_fails() {
    let invents = format!("CITATION=$INVENTED; {REFUTES}");
    for (ann, calls) in [
        (&*invents, 2),
        ("exit 1", 1),
        // A custom provider that knows only how to verify.
        ("pass", 3),
    ] {
        let sandbox = with_roster(&["ann", "bob"]);
        objects(&sandbox, "bob.verifier", "exit 1");
        sandbox.script("ann.examiner", ann);
        sandbox.okstra(&["run", "--stage", "1"]).ok();
        assert_eq!((sandbox.calls_to("executor"), sandbox.calls_to("ann.examiner")), (2, calls));
        let again = sandbox.prompt(&format!("bob.verifier.{STAGE}"), 2);
        assert!(again.contains("It is rude") && again.contains(r#""outcome":"sent back""#));
    }
}

#[test]
fn the_finders_failing_test_outranks_the_votes_against_it() {
    let sandbox = with_roster(&["ann", "bob"]);
    let proves = r#"echo "{\"votes\":$(votes agree | sed "s/\"vote\"/\"test\":\"grep -q 'Try 2' greet.sh\",&/")}""#;
    objects(&sandbox, "bob.verifier", proves);
    sandbox.script("all.examiner", REFUTES);
    sandbox.okstra(&["run"]).ok();
    assert_eq!(sandbox.calls_to("executor"), 2);
}

#[test]
fn the_critics_blocker_faces_the_verifiers() {
    let sandbox = with_roster(&["ann", "bob"]);
    objects(&sandbox, "bob.critic", "exit 1");
    sandbox.script("all.examiner", REFUTES);
    sandbox.okstra(&["run", "--critic"]).exits(3).says("critic objected").says("bob disagrees");
    assert_eq!(sandbox.status("greet")["verdict"], "conditional-accept");
}
