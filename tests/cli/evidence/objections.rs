//! No means no: a verifier's `fail` or a person's refusal never ends as a plain `accepted`.

use crate::support::project::{FIXED, PLAN, UNCHECKED};
use crate::support::sandbox::{Sandbox, write};
use crate::support::terminal::{DOWN, ENTER};

const UNPROVED: &str = r#"echo '{"verdict":"fail","findings":[{"claim":"It is rude"}]}'"#;
const PROVED: &str = r#"echo "{\"verdict\":\"fail\",\"findings\":[$(finding 'It is rude')]}""#;
const CONDITION: &str =
    r#"echo '{"verdict":"pass","conditions":[{"condition":"QA signs","evidenceNeeded":"Mail"}]}'"#;
const SECOND_STAGE: &str = "  - title: Write notes
    dependsOn: [1]
    files: [notes.txt]
    steps: [{action: Write them}]
";

#[test]
fn a_fail_that_sends_nothing_back_is_a_condition() {
    for (verifier, told) in [
        (format!("if [ $N = 1 ]; then {UNPROVED}; else pass; fi"), "It is rude"),
        (format!("[ $N = 1 ] || exit 1; {UNPROVED}"), "It is rude"),
        (r#"echo '{"verdict":"fail","findings":[{"evidence":7}]}'"#.to_owned(), "gave no reason"),
    ] {
        let sandbox = Sandbox::with_approved(UNCHECKED).with_both_verifiers();
        sandbox.script("ann.verifier", &verifier);
        sandbox.okstra(&["run"]).exits(3).says("CA-001").says(told);
        assert_eq!(sandbox.status("greet")["verdict"], "conditional-accept");
    }
}

#[test]
fn a_repaired_quote_sends_the_work_back() {
    let sandbox = Sandbox::with_approved(PLAN).with_both_verifiers();
    sandbox.script("bob.verifier", &format!("if [ $N = 1 ]; then {UNPROVED}; else {PROVED}; fi"));
    sandbox
        .okstra(&["run", "--fix-cycle", "0"])
        .exits(3)
        .says("bob:F-001: It is rude (greet.sh:2)");
    assert!(sandbox.prompt("bob.verifier.implementation.1", 2).contains("has no quote"));
    // Sending the verifier away does not silence it.
    sandbox.okstra(&["run", "--workers", "none"]).exits(3).says("CA-001").says("It is rude");
}

#[test]
fn a_stages_fail_reaches_the_verdict_and_the_persons_word_decides() {
    let sandbox =
        Sandbox::with_approved(&format!("{UNCHECKED}{SECOND_STAGE}")).with_both_verifiers();
    sandbox.script("ann.executor", "fix; [ $OKSTRA_STAGE = 1 ] || echo x >notes.txt; finished");
    sandbox.script(
        "bob.verifier",
        &format!("if [ \"${{OKSTRA_STAGE:-}}\" = 1 ]; then {UNPROVED}; else pass; fi"),
    );
    sandbox.follow(sandbox.okstra(&["run"]).exits(3).says("It is rude")).ok();
    sandbox.okstra(&["run"]).exits(3).says("you said no to CA-001").says("okstra revise");
    sandbox.okstra(&["answer", "CA-001", "yes"]).ok();
    sandbox.okstra(&["run"]).ok().says("A person said yes to CA-001");
    assert_eq!(sandbox.calls_to("verifier.final"), 2);
}

#[test]
fn only_a_yes_for_this_content_settles_a_condition() {
    let sandbox = Sandbox::with_approved(UNCHECKED).with_both_verifiers();
    sandbox.script("bob.verifier.implementation", CONDITION);
    sandbox.okstra(&["run"]).exits(3);
    sandbox.okstra(&["answer", "CA-001", "Yes, if they ever do"]).ok();
    // The verifiers drop the condition when they weigh these words.
    sandbox.okstra(&["run"]).exits(3).says("CA-001 did not settle");
    sandbox.okstra(&["answer", "CA-002", "Yes"]).ok();
    sandbox.okstra(&["run"]).ok();
    sandbox.script("bob.verifier", CONDITION);
    sandbox.commit(&sandbox.task_worktree("greet"), "greet.sh", &format!("{FIXED}# More\n")).ok();
    sandbox.okstra(&["run"]).exits(3).says("CA-003").says("was given for other content");
}

#[test]
fn on_a_terminal_enter_alone_confirms_no_condition() {
    let sandbox = Sandbox::with_approved(UNCHECKED);
    sandbox.script("bob.verifier", CONDITION);
    sandbox.on_terminal(&["run"]).sees("in my own words").types(&[ENTER]).exits(3);
    assert_eq!(sandbox.status("greet")["questions"][0]["state"], "open");
    let mut run = sandbox.on_terminal(&["run"]);
    run.sees("in my own words").types(&[DOWN, ENTER]).sees("verified").exits(0);
}

#[test]
fn a_yes_that_is_taken_back_closes_the_gate_again() {
    let sandbox = Sandbox::with_approved(UNCHECKED);
    sandbox.script("bob.verifier", CONDITION);
    sandbox.follow(sandbox.okstra(&["run"]).exits(3)).ok();
    sandbox.okstra(&["run"]).ok();
    sandbox.okstra(&["answer", "CA-001", "no"]).ok();
    sandbox.git(&["push", "origin", "task/greet"]).fails();
    sandbox.okstra(&["run"]).exits(3).says("you said no to CA-001");
}

#[test]
fn the_other_providers_review_is_needed_also_if_the_author_stands_in_for_it() {
    for has_fallback in [false, true] {
        let sandbox = Sandbox::with_approved(UNCHECKED).with_both_verifiers();
        if has_fallback {
            sandbox.git(&["config", "--global", "okstra.provider.bob.fallback", "ann"]).ok();
        }
        sandbox.script("bob.verifier", "[ -f $HERE/back ] || exit 1; pass");
        let stop = sandbox.okstra(&["run"]);
        stop.fails().says("ann wrote this change, and no other provider has reviewed it");
        write(sandbox.root.join("agents/back"), "");
        sandbox.follow(&stop).ok().never_says("reviewed itself");
        assert_eq!(sandbox.calls_to("executor"), 1);
    }
}

#[test]
fn a_review_by_the_author_alone_is_told_and_does_not_serve_a_larger_roster() {
    let alone = Sandbox::with_approved(UNCHECKED);
    alone.okstra(&["run", "--workers", "ann"]).ok().says("ann, reviewed itself");
    alone.okstra(&["handoff"]).ok().says("ann, reviewed itself");

    let joined = Sandbox::with_approved(UNCHECKED);
    joined.okstra(&["run", "--workers", "ann", "--stage", "1"]).ok();
    joined.okstra(&["run", "--workers", "ann,bob"]).ok().never_says("reviewed itself");
    assert_eq!(joined.calls_to("bob.verifier"), 1);
}

#[test]
fn an_answer_that_gives_a_key_two_values_is_sent_back_and_never_accepted() {
    let torn = r#"TORN=$(pass | sed 's/^{/{"verdict":"fail",/')"#;
    for say in [r#"echo "$TORN""#, r#"costing 0 "$TORN""#] {
        let sandbox = Sandbox::with_approved(UNCHECKED).with_both_verifiers();
        sandbox.script("bob.verifier", &format!("{torn}; {say}"));
        sandbox.okstra(&["run"]).fails();
        assert!(sandbox.prompt("bob.verifier.implementation.1", 2).contains("is given twice"));
        assert_ne!(sandbox.status("greet")["verdict"], "accepted");
    }
}
