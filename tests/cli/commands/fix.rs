//! `fix` and `run --redo`: work goes back to the executor under the approval that stands.

use crate::commands::handoff::TWO_STAGES;
use crate::support::project::{FIXED, PLAN, UNCHECKED};
use crate::support::sandbox::Sandbox;

impl Sandbox {
    fn on_branch(&self, path: &str) -> String {
        self.git(&["show", &format!("task/greet:{path}")]).ok().stdout.clone()
    }

    /// The roles that were called after the first `known` calls.
    fn roles_since(&self, known: usize) -> Vec<String> {
        let calls = self.calls().into_iter().skip(known);
        let mut roles: Vec<_> =
            calls.map(|call| call.split('.').take(2).collect::<Vec<_>>().join(".")).collect();
        roles.sort();
        roles
    }
}

#[test]
fn a_remark_costs_one_executor_call_and_one_review_and_may_touch_any_approved_file() {
    let sandbox = Sandbox::with_verified(TWO_STAGES).with_both_verifiers();
    sandbox.okstra(&["handoff", "--no-pr"]).ok();
    let (plan, known) = (sandbox.status("greet")["plan"].clone(), sandbox.calls().len());
    let before = sandbox.git(&["rev-parse", "task/greet"]).text();
    sandbox.script("ann.executor", "echo '# Why.' >>greet.sh; echo why >>notes.md; finished");

    sandbox.okstra(&["fix", "Say why in both files"]).ok().says("verified").says("handoff");
    assert_eq!(sandbox.roles_since(known), ["ann.executor", "ann.verifier", "bob.verifier"]);
    for call in ["ann.executor.implementation.2", "bob.verifier.implementation.2"] {
        assert!(sandbox.prompt(call, 2).contains("Say why in both files"), "{call}");
    }
    assert_eq!(sandbox.status("greet")["plan"], plan);
    assert_eq!(sandbox.on_branch("greet.sh"), format!("{FIXED}# Why.\n"));
    let added = sandbox.git(&["log", "--format=%s", &format!("{before}..task/greet")]).text();
    assert_eq!(added, "Say why in both files");
    sandbox.okstra(&["handoff", "--no-pr"]).ok().says("Pushed");

    sandbox
        .as_colleague("git merge -q --squash origin/task/greet; git commit -qm All; git push -q");
    sandbox.okstra(&["fix", "One more thing"]).exits(3).says("is over");
    sandbox.okstra(&["clean", "--merged"]).ok();
    assert_eq!(sandbox.git(&["branch", "--format=%(refname:short)"]).text(), "main");
    sandbox.assert_sound();
}

#[test]
fn a_fix_that_only_takes_work_out_reaches_the_branch_and_a_broken_one_does_not() {
    let sandbox = Sandbox::with_approved(&PLAN.replace("[greet.sh]", "[greet.sh, notes.md]"));
    sandbox.okstra(&["fix", "Too early"]).exits(3).says("nothing to fix");
    sandbox.script("ann.executor", "fix; echo 1 >notes.md; finished");
    sandbox.okstra(&["run", "--stage", "1"]).ok();
    sandbox.script("ann.executor", "rm notes.md; finished");
    sandbox.okstra(&["fix", "Drop the notes"]).ok();
    assert_eq!(sandbox.git(&["diff", "--name-only", "main", "task/greet"]).text(), "greet.sh");

    sandbox.script("ann.executor", "echo 'exit 0' >greet.sh; finished");
    sandbox.okstra(&["fix", "Make it shorter"]).exits(3).says("blocked");
    sandbox.okstra(&["handoff"]).exits(3);
    assert_eq!(sandbox.on_branch("greet.sh"), FIXED);
    sandbox.script("ann.executor", "fix; echo '# Short.' >>greet.sh; finished");
    sandbox.okstra(&["fix", "Keep the guard", "--detach"]).ok();
    sandbox.okstra(&["wait"]).ok().says("verified");
    assert!(sandbox.on_branch("greet.sh").ends_with("# Short.\n"));
    sandbox.okstra(&["fix", "gret"]).exits(2).says("did you mean");
    sandbox.okstra(&["fix", "greet"]).exits(3).says("no finding");
}

#[test]
fn it_asks_only_for_files_that_are_not_approved() {
    let sandbox = Sandbox::with_verified(UNCHECKED);
    let asks = r#"echo '{"summary":"The notes belong in a file.","needsScope":["notes.md"]}'"#;
    sandbox.script(
        "ann.executor",
        &format!("if [ $N = 2 ]; then {asks}; else echo 1 >notes.md; finished; fi"),
    );
    let mut terminal = sandbox.on_terminal(&["fix", "Write notes"]);
    terminal.sees("notes.md").sees("May it change them?").types(&["y", "\r"]);
    terminal.sees("verified").exits(0);
    assert_eq!(sandbox.on_branch("notes.md"), "1\n");
}

#[test]
fn without_words_it_sends_what_the_verdict_found() {
    let sandbox = Sandbox::with_approved(UNCHECKED);
    let minor = r#"printf '{"verdict":"pass","findings":[{"claim":"It fails in silence","severity":"minor","evidence":[%s]}]}' "$CITATION""#;
    sandbox.script("bob.verifier", &format!("if [ $N = 1 ]; then {minor}; else pass; fi"));
    sandbox.okstra(&["run"]).ok();
    sandbox.script("ann.executor", "echo '# Loud.' >>greet.sh; finished");
    sandbox.okstra(&["fix"]).ok().says("greet.sh:2: It fails in silence");
    assert!(sandbox.prompt("ann.executor.implementation.1", 2).contains("It fails in silence"));
}

#[test]
fn a_finished_stage_is_done_again_within_its_own_files() {
    let not_begun = Sandbox::with_approved(TWO_STAGES);
    not_begun.okstra(&["run", "--redo", "1"]).exits(3).says("not finished");
    let sandbox = Sandbox::with_first_stage_done();
    // The executor finds nothing better, and the run goes on to stage 2.
    sandbox.okstra(&["run", "--redo", "1"]).ok().says("verified");
    assert_eq!(sandbox.calls_to("executor.implementation.1"), 2);
    assert_eq!(
        (sandbox.on_branch("greet.sh").as_str(), sandbox.on_branch("notes.md").as_str()),
        (FIXED, "2\n")
    );

    let strays = "if [ $N = 2 ]; then echo '# No.' >>greet.sh; else fix; fi";
    sandbox.script("ann.executor", &format!("echo anew >notes.md; {strays}; finished"));
    sandbox.okstra(&["run", "--redo", "2", "--directive", "Be brief"]).ok();
    assert!(
        sandbox.prompt("ann.executor.implementation.2", 3).contains("outside the approved scope")
    );
    assert_eq!(
        (sandbox.on_branch("greet.sh").as_str(), sandbox.on_branch("notes.md").as_str()),
        (FIXED, "anew\n")
    );
}

#[test]
fn a_reviews_findings_are_fixed_on_a_branch_that_the_person_takes() {
    let sandbox = Sandbox::project();
    sandbox.git(&["switch", "-qc", "mine"]).ok();
    sandbox.commit(&sandbox.repo, "greet.sh", &FIXED.replace("exit 1", "exit 0")).ok();
    let fails = r#"printf '{"verdict":"fail","findings":[{"claim":"It exits with 0","severity":"major","evidence":[%s]}]}' "$CITATION""#;
    sandbox.script(
        "all.verifier",
        &format!("if grep -q 'exit 0' greet.sh; then {fails}; else pass; fi"),
    );
    sandbox.okstra(&["review"]).exits(3);
    let before = sandbox.git(&["rev-parse", "mine"]).text();

    let mut terminal = sandbox.on_terminal(&["fix"]);
    terminal.sees("It exits with 0").sees("Approve this plan").types(&["y", "\r"]);
    terminal.sees("next: git merge --ff-only task/fix-mine").exits(0);
    assert_eq!((sandbox.calls_to("executor"), sandbox.calls_to("writer")), (1, 0));
    assert_eq!(sandbox.git(&["rev-parse", "mine"]).text(), before);
    sandbox.git(&["merge", "-q", "--ff-only", "task/fix-mine"]).ok();
    // The executor's commit counts as the user's own, or this would be refused.
    sandbox.turn_sandbox_off();
    sandbox.okstra(&["review"]).ok();
}

#[test]
fn a_persons_commit_on_the_finished_stages_branch_is_named_though_the_fix_leaves_that_branch() {
    let sandbox = Sandbox::with_verified(UNCHECKED);
    sandbox
        .commit(&sandbox.stage_worktree("greet", 1), "greet.sh", &format!("{FIXED}# Mine.\n"))
        .ok();
    sandbox.script("ann.executor", "echo '# Why.' >>greet.sh; finished");
    let notice = "task/greet-s1 has commits that are no part of the finished stage";
    sandbox.okstra(&["fix", "Say why"]).ok().says(notice);
    sandbox.okstra(&["handoff", "--no-pr"]).ok().says(notice);
    sandbox.git(&["show", "task/greet-s1:greet.sh"]).ok().says("# Mine.");
}
