//! Scripts that settle a matter by running: symptoms, findings' tests and conformance scripts.

use crate::support::project::PLAN;
use crate::support::sandbox::{Sandbox, read};

const REFUSES_SPACE: &str = "echo spaces get a greeting; ! sh greet.sh ' '";

fn with_conformance(script: &str) -> String {
    format!("{PLAN}conformance: [{{requirement: eb-1, script: \"{script}\"}}]\n")
}

#[test]
fn a_conformance_script_must_fail_at_the_base_and_pass_for_the_verdict() {
    let sandbox = Sandbox::with_task();
    sandbox.plan("greet", &with_conformance("true")).exits(2).says("passes at the base");
    sandbox.plan("greet", &with_conformance(REFUSES_SPACE)).ok();
    sandbox.okstra(&["plan"]).ok().says(REFUSES_SPACE).says("conformance-EB-001 fails");
    sandbox.approve("greet").ok();
    let mend = r#"[ $N = 1 ] || echo '[ "$1" != " " ]' >>greet.sh"#;
    sandbox.script("ann.executor", &format!("fix; {mend}; finished"));
    sandbox.okstra(&["run"]).ok().says("the check `conformance-EB-001` failed");
    assert_eq!(sandbox.status("greet")["requirements"][0]["basis"], "shown");
    assert_eq!(sandbox.changed(), "greet.sh");
}

#[test]
fn a_finding_whose_test_fails_blocks_until_it_passes_whatever_the_verifiers_say() {
    let sandbox = Sandbox::with_approved(PLAN);
    let finding = |test: &str| serde_json::json!({"claim": "A space is greeted", "severity": "minor", "test": test});
    let answer = serde_json::json!({"verdict": "pass", "findings": [finding(REFUSES_SPACE), finding("true")]});
    sandbox.script(
        "bob.verifier",
        &format!("if [ $N = 1 ]; then cat <<'END'\n{answer}\nEND\nelse pass; fi"),
    );
    let mend = r#"[ $N != 3 ] || echo '[ "$1" != " " ]' >>greet.sh"#;
    sandbox.script("ann.executor", &format!("fix; echo \"# Try $N\" >>greet.sh; {mend}; finished"));
    sandbox
        .okstra(&["run"])
        .ok()
        .says("the check `the test of bob:F-001` failed")
        .never_says("F-002 failed");
    assert_eq!((sandbox.calls_to("executor"), sandbox.calls_to("bob.verifier")), (3, 2));
    assert!(sandbox.prompt("ann.executor.implementation.1", 2).contains("Hello,  "));
}

#[test]
fn a_symptom_is_run_before_and_after_the_change_and_its_output_can_be_cited() {
    let sandbox = Sandbox::with_task();
    let symptom = serde_json::json!(REFUSES_SPACE);
    let answer = format!("answer | sed 's/}}$//'; cat <<'END'\n, \"symptom\": {symptom}}}\nEND");
    sandbox.script("all.analyser", &answer);
    let cite = r#"CITATION="{\"path\":\"$(found 'OUTPUT/[a-z0-9-]*')\",\"line\":1,\"quote\":\"spaces get a greeting\"}""#;
    let own_cause = r#"answer | sed 's/"findings":[^]]*],//'"#;
    sandbox.script("all.writer.requirements-discovery", &format!("{cite}; {own_cause}"));
    sandbox.okstra(&["run", "--full"]).exits(3);
    assert_eq!(sandbox.calls_to("writer"), 1);
    sandbox
        .sh(&sandbox.repo, "git okstra select 1; git okstra run || git okstra run --approve")
        .exits(3)
        .says("still shows the symptom")
        .says("CA-001");
    assert_eq!(sandbox.calls_to("executor"), 2);
}

#[test]
#[cfg(target_os = "linux")]
fn a_script_that_nobody_approved_reaches_no_server() {
    let server = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let connect = format!("echo >/dev/tcp/127.0.0.1/{}", server.local_addr().unwrap().port());
    let script = format!("bash -c '{connect}'; echo $? >>~/connected; sh test.sh");
    let sandbox = Sandbox::with_approved(&with_conformance(&script));
    assert_eq!(read(sandbox.root.join("home/connected")), "1\n");
    sandbox.okstra(&["run"]).ok();
    assert!(read(sandbox.root.join("home/connected")).starts_with("1\n0\n"));
}
