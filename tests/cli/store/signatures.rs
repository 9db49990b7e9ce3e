//! Projects that require signatures.

use serde_json::json;

use crate::support::project::{FIXED, PLAN};
use crate::support::sandbox::Sandbox;
use crate::support::team::{GREET, Member};

impl Member<'_> {
    /// Gives this clone a new signing key, and returns its line for a list of signers.
    fn make_key(&self) -> String {
        self.sh("ssh-keygen -q -t ed25519 -N '' -C '' -f $PWD.key
            git config gpg.format ssh; git config user.signingKey $PWD.key
            echo someone@example.com $(cat $PWD.key.pub)")
            .text()
    }

    fn assert_every_gate_refuses(&self) {
        self.sh("git push origin task/greet").fails().says("gate is closed");
        self.okstra("gate origin/main..task/greet").exits(3);
        self.okstra("handoff greet --no-pr").exits(3);
        self.sync().ok();
        self.sh("git push --no-verify origin task/greet").fails().says("gate is closed");
    }
}

/// Only the first clone's key is allowed. The list is saved as an editor on Windows would.
fn signed_project(required: bool) -> Sandbox {
    Sandbox::prepared(&format!("signatures required: {required}"), || {
        let sandbox = Sandbox::project();
        let signer = sandbox.first_member().make_key();
        crate::support::sandbox::write(
            sandbox.repo.join(".okstra/allowed_signers"),
            format!("\u{feff}{signer}\r\n"),
        );
        sandbox.set_policy(json!({"requireSignature": required}));
        sandbox.guard_remote();
        sandbox
    })
}

/// The task `greet`, with an approval and a verdict that the allowed key signed.
fn signed_task() -> Sandbox {
    Sandbox::prepared("signed task", || {
        let sandbox = signed_project(true);
        sandbox.first_member().verify_greet();
        sandbox
    })
}

#[test]
fn anyone_plans_and_builds_but_only_an_allowed_key_decides() {
    let sandbox = signed_project(true);
    let (ann, bea) = (sandbox.first_member(), sandbox.member("bea"));
    bea.start("greet", PLAN);
    let before = bea.tip(GREET);
    bea.approve("greet", "")
        .exits(3)
        .says("requires a signature on an approval")
        .says("signingKey");
    bea.okstra("waive --commit HEAD --reason Mine").exits(3).says("signature on a waiver");
    assert_eq!(bea.tip(GREET), before);
    bea.sync().ok();
    ann.sync().ok();
    ann.approve("greet", "").ok();
    ann.sync().ok();

    let cal = sandbox.member("cal");
    cal.sh("git okstra sync; git okstra run --stage 1").ok();
    cal.okstra("run").exits(3).says("signature on a verdict");
    cal.make_key();
    cal.okstra("run --workers none").exits(3).says("your key is not in");
    cal.sync().ok();

    let unsigned_reviews = sandbox.calls_to("verifier");
    ann.sh("git okstra sync; git okstra run; git okstra sync").ok().says("verified");
    assert_eq!(sandbox.calls_to("verifier"), 2 * unsigned_reviews);
    bea.sync().ok();
    assert_eq!(bea.state("greet"), "verified");
    bea.okstra("handoff --no-pr").ok();
    bea.okstra("gate origin/main..origin/task/greet").ok();
}

#[test]
fn an_unsigned_or_wrongly_signed_decision_counts_nowhere() {
    let sandbox = signed_task();
    let ann = sandbox.first_member();
    let [approval, mut verdict] = ["approved", "verdict"].map(|kind| ann.event(GREET, kind));
    let worktree = sandbox.task_worktree("greet");
    sandbox.commit(&worktree, "greet.sh", &format!("{FIXED}# More\n")).ok();
    let [base, head, tree] = ["main", "task/greet", "task/greet^{tree}"].map(|name| ann.tip(name));

    (verdict["verdict"]["head"], verdict["verdict"]["tree"]) = (json!(head), json!(tree));
    let copied = ann.write_event(verdict);
    let signature = ann.sh(&format!(
        "git show {GREET}:$(git ls-tree -r --name-only {GREET} signatures | head -1)"
    ));
    let digest = git_okstra::internals::Digest::of(&signature.stdout);
    let path = format!("signatures/{copied:.1}/{copied}-{digest}");
    ann.write_file(GREET, &path, &signature.stdout);
    for subject in [
        json!({"content": {"base": base, "head": head, "tree": tree}}),
        json!({"commit": {"commit": head}}),
    ] {
        ann.write_event(
            json!({"waived": {"subject": subject, "reason": "x", "channel": "terminal"}}),
        );
    }
    ann.write_event(json!({"rebased": {"base": head, "head": head, "target": "elsewhere"}}));
    assert_eq!(ann.state("greet"), "ready");
    ann.assert_every_gate_refuses();
    ann.okstra("fsck --repair").ok().says("4 decisions that no allowed key signed");

    ann.okstra("revoke").ok();
    ann.write_event(approval);
    assert_eq!(ann.state("greet"), "needs-approval");
    sandbox.commit(&worktree, "greet.sh", FIXED).fails().says("approv");
}

#[test]
fn an_unsigned_plan_or_brief_only_takes_the_approval_away() {
    for kind in ["plan-set", "brief-set"] {
        let sandbox = signed_task();
        let ann = sandbox.first_member();
        ann.write_event(ann.event(GREET, kind));
        assert_eq!(ann.state("greet"), "needs-approval");
        ann.assert_every_gate_refuses();
    }
}

#[test]
fn a_task_cannot_bring_its_own_signers_or_a_target_that_has_none() {
    let sandbox = signed_project(true);
    let bea = sandbox.member("bea");
    let own = bea.make_key();
    bea.sh(&format!(
        "git switch -qc mine; echo '{own}' >.okstra/allowed_signers; git commit -qam Mine
        git push -q origin mine"
    ))
    .ok();
    bea.start("greet", PLAN);
    bea.approve("greet", "").exits(3).says("your key is not in");

    // A clone can be made to believe anything. The server and CI do not share its belief.
    bea.sh("git update-ref refs/remotes/origin/main mine").ok();
    bea.approve("greet", "").ok();
    bea.sh("git okstra run; git okstra sync").ok();
    bea.sh("git push --no-verify origin task/greet").fails().says("gate is closed");
    bea.sh("git push origin task/greet:main").fails().says("gate is closed").never_says("remote:");
    bea.okstra("gate main..task/greet").exits(3);
}

#[test]
fn a_key_that_is_taken_off_the_list_no_longer_counts() {
    let sandbox = signed_task();
    let ann = sandbox.first_member();
    ann.okstra("list").says("verified");
    ann.sh("echo >.okstra/allowed_signers; git commit -qam Leave; git push -q origin main").ok();
    assert_eq!(ann.state("greet"), "needs-approval");
    ann.okstra("list").says("needs-approval");
    ann.assert_every_gate_refuses();
}

#[test]
fn a_signed_approval_needs_no_reading_even_where_signatures_are_not_required() {
    let sandbox = signed_project(false);
    let (ann, bea, job) = (sandbox.first_member(), sandbox.member("bea"), sandbox.member("job"));
    for (member, task) in [(&ann, "signed"), (&bea, "unsigned")] {
        member.start(task, PLAN);
        member.approve(task, "").ok();
        member.sync().ok();
    }
    job.sh("git okstra sync; git okstra run signed --stage 1").ok();
    job.okstra("run unsigned --stage 1").exits(3).says("--commands");
}

#[test]
fn a_project_without_signers_starts_no_signing_program() {
    let sandbox = Sandbox::project();
    let ann = sandbox.first_member();
    ann.make_key();
    std::fs::remove_file(sandbox.root.join("bin/ssh-keygen")).unwrap();
    sandbox.program("ssh-keygen", "touch ~/signed");
    ann.verify_greet();
    ann.sh("git okstra sync; git push origin task/greet").ok();
    assert!(!sandbox.root.join("home/signed").exists());
}

#[test]
fn a_key_that_only_an_agent_holds_signs_too() {
    let sandbox = signed_project(true);
    if !(sandbox.allow("ssh-agent") && sandbox.allow("ssh-add")) {
        return crate::support::sandbox::left_out("ssh-agent is not on PATH");
    }
    let ann = sandbox.first_member();
    ann.sh(r#"git config user.signingKey "key::$(cat $PWD.key.pub)""#).ok();
    let waive = "git okstra waive --commit HEAD --reason Read";
    ann.sh(waive).exits(3).says("cannot sign");
    ann.sh(&format!("ssh-agent -a $TMPDIR/agent sh -c 'ssh-add -q $PWD.key; {waive}'")).ok();
    ann.sh("git ls-tree refs/okstra/waivers/commits").says("signatures");
}
