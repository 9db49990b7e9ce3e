//! What the planner, the plan reviewer, the executor and the verifiers are told.

use super::Case;
use super::planning::REJECT_THE_STEP;
use crate::support::project::PLAN;
use crate::support::sandbox::{Sandbox, read};

#[test]
fn each_role_gets_what_the_plan_rests_on_and_every_field_is_explained() {
    for route in ["--quick", "--full"] {
        let case = Case::new();
        case.plans(r#"written "" "$(question nothing 'What of blanks?')""#);
        case.script("all.plan-reviewer.implementation-planning", REJECT_THE_STEP);
        case.script("ann.plan-reviewer", "answer");
        case.script("ann.executor", "fix; echo \"# Try $N\" >>greet.sh; finished");
        let objects = r#"echo "{\"verdict\":\"fail\",\"findings\":[$(finding 'It is rude')]}""#;
        case.script(
            "bob.verifier",
            &format!("case $N in 1) echo Hm ;; 2) {objects} ;; *) pass ;; esac"),
        );
        let mut stop = case.go(&[route]);
        for _ in 0..2 {
            if stop.stderr.contains("[needs-") {
                case.follow(&stop).ok();
                stop = case.go(&[]);
            }
        }
        stop.ok();

        let executor = case.prompt("ann.executor.implementation.1", 2);
        let verifier = case.prompt("bob.verifier.implementation.1", 3);
        for told in ["Guard the entry.", "What of blanks?", "It is rude"] {
            assert!(executor.contains(told) && verifier.contains(told), "{route}: {told}");
        }

        for file in std::fs::read_dir(case.root.join("agents/prompts")).unwrap() {
            let path = file.unwrap().path();
            let call = path.file_name().unwrap().to_str().unwrap();
            let roles = ["writer.implementation-planning", "plan-reviewer", ".implementation.1."];
            if !roles.iter().any(|role| call.contains(role)) {
                continue;
            }
            let prompt = read(&path);
            let fields = prompt.lines().filter_map(|line| line.strip_prefix("## "));
            let unexplained: Vec<_> =
                fields.filter(|it| !prompt.contains(&format!("`{it}`"))).collect();
            assert!(unexplained.is_empty(), "{}: {unexplained:?}", path.display());
        }
    }
}

#[test]
fn a_long_lock_file_does_not_hide_the_change_from_the_verifier() {
    let sandbox = Sandbox::with_approved(&PLAN.replace("[greet.sh]", "[greet.sh, Cargo.lock]"));
    sandbox.script("ann.executor", "fix; seq 12000 | sed 's/^/version = /' >Cargo.lock; finished");
    sandbox.okstra(&["run", "--stage", "1"]).ok();
    let prompt = sandbox.prompt("bob.verifier.implementation.1", 1);
    assert!(
        prompt.contains("\"greet.sh\" +1 -0\n\"Cargo.lock\" +12000 -0 (generated)"),
        "{prompt}"
    );
    assert!(prompt.contains("+[ -n \"$1\" ] || exit 1") && prompt.len() < 10_000, "{prompt}");
    let attached = prompt.split("in the file ").nth(1).unwrap().lines().next().unwrap();
    assert!(read(attached).ends_with("+version = 12000\n"));
}
