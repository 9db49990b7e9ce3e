//! The push gate over real records: before a push, in CI and on a server.

use serde_json::json;

use crate::support::project::{FIXED, PLAN};
use crate::support::sandbox::{Sandbox, read, write};
use crate::support::team::{GREET, PARTS, unchecked_parts};

#[test]
fn a_waiver_covers_the_present_content_only_and_a_revocation_takes_it_back() {
    let sandbox = Sandbox::project();
    let ann = sandbox.first_member();
    let worktree = ann.unverified_greet();
    let push = "git push --dry-run origin task/greet";
    ann.sh(push).fails().says("git okstra run general/greet");
    ann.okstra("waive --reason Urgent").ok();
    ann.sh(push).ok();
    sandbox.commit(&worktree, "greet.sh", &format!("{FIXED}# More\n")).ok();
    ann.sh(push).fails().says("covers 1 commit");
    ann.okstra("waive --commit task/greet --reason Comment").ok();
    assert_eq!(ann.sh("git for-each-ref refs/okstra/waivers").text(), "");
    ann.sh(push).ok();
    ann.okstra("revoke").ok();
    ann.sh(push).fails().says("covers 2 commits");
}

#[test]
fn a_waiver_of_no_task_can_be_revoked_and_falls_to_a_revocation_it_did_not_know() {
    let sandbox = Sandbox::project();
    sandbox.set_policy(json!({"protectedBranches": ["main"]}));
    sandbox.guard_remote();
    let (ann, bea) = (sandbox.first_member(), sandbox.member("bea"));
    sandbox.commit(&ann.path, "notes", "Typo\n").ok();
    ann.sh("git push origin main:typo").ok();
    bea.sh("git pull -q origin typo").ok();
    ann.okstra("revoke --commit HEAD").exits(2).says("is not waived");
    let waive = "git okstra waive --commit HEAD --reason Typo";
    ann.sh(&format!("{waive}; git okstra revoke --commit HEAD; git okstra sync")).ok();
    ann.sh("git push origin main").fails().says("waive --commit");

    bea.sh(&format!("{waive}; git okstra sync")).ok();
    bea.sh("git push --no-verify origin main").fails().says("remote:").says("protected");
    bea.sh(&format!("{waive}; git okstra sync; git push origin main")).ok();

    ann.sh("git okstra new greet Greet; git commit --allow-empty -m Other").ok();
    ann.okstra("waive greet --commit HEAD --reason Typo").ok();
    ann.okstra("revoke --commit HEAD").exits(3).says("next: git okstra revoke");
}

#[test]
fn a_commit_of_no_task_reaches_a_protected_branch_by_a_waiver_that_syncs() {
    let sandbox = Sandbox::project();
    sandbox.set_policy(json!({"protectedBranches": ["main"]}));
    sandbox.guard_remote();
    let (ann, bea) = (sandbox.first_member(), sandbox.member("bea"));
    for (member, branch) in [(&ann, "ann"), (&bea, "bea")] {
        sandbox.commit(&member.path, branch, "Typo\n").ok();
        member.sh(&format!("git push origin main:{branch}")).ok();
        member.sh("git push origin main").fails().says("waive --commit");
        member.okstra("waive --commit HEAD --reason Typo").ok();
    }
    ann.sh("git push origin main").fails().says("remote:").says("protected");
    bea.sync().ok();
    ann.sync().ok().says("waived commits: received 1").says("waived commits: sent 1");
    ann.sh("git pull -q --no-rebase --no-edit origin bea; git push origin main").ok();

    ann.okstra("new greet Greet").ok();
    sandbox.commit(&ann.path, "other", "Typo\n").ok();
    ann.sh(
        "git okstra waive greet --commit HEAD --reason Typo; git okstra sync; git push origin main",
    )
    .ok();
}

#[test]
fn a_revision_voids_a_verdict_unless_its_work_has_landed() {
    let sandbox = Sandbox::with_verified(PLAN);
    let ann = sandbox.first_member();
    ann.sh("git push origin task/greet:landed").ok();
    ann.plan(
        "greet",
        &format!("{PLAN}  - {{title: Tell, files: [README.md], steps: [{{action: Tell}}]}}\n"),
    );
    ann.sh("git push origin task/greet:main").fails().says("no verdict or waiver covers");
    ann.sh("git switch -qc backport; git cherry-pick -x task/greet").ok();
    ann.sh("git push origin backport").fails();
    ann.sh("git push --no-verify origin task/greet:main; git push origin backport").ok();
}

#[test]
fn a_stacked_task_needs_its_parents_verdict_too() {
    let sandbox = Sandbox::project();
    let ann = sandbox.first_member();
    ann.unverified_greet();
    sandbox.script("all.executor", PARTS);
    ann.okstra("new upper Upper --base-ref task/greet").ok();
    ann.plan("upper", &unchecked_parts(&[""]));
    ann.approve("upper", "").ok();
    ann.okstra("run upper").ok();
    let refused = ann.sh("git push origin task/upper");
    refused.fails().says("task general/greet").never_says("task general/upper");
    ann.sh("git okstra waive greet --reason Read; git push origin task/upper").ok();
}

#[test]
fn ci_and_the_server_need_the_records_and_say_how_to_get_them() {
    let sandbox = Sandbox::with_verified(PLAN);
    let ann = sandbox.first_member();
    ann.sh("git push origin task/greet").ok();
    let job = sandbox.member("job");
    job.sh("git switch -q --detach origin/task/greet").ok();
    let closed = job.okstra("gate --json");
    let answer: serde_json::Value = serde_json::from_str(&closed.exits(3).stdout).unwrap();
    assert_eq!(answer["refusals"][0]["cause"], "unknown-task");
    assert_eq!(answer["refusals"][0]["next"], "git okstra sync");

    sandbox.guard_remote();
    ann.sh("git push origin task/greet:main").fails().says("no record here");
    ann.sh(&format!("git push --dry-run origin {GREET}; git okstra new bad Bad")).ok();
    ann.sh(&format!("git push --atomic origin task/greet:main {GREET}")).ok();
    ann.write_file("refs/okstra/tasks/general/bad", "format", "999\n");
    ann.sh("rm ../remote.git/hooks/pre-receive; git push origin refs/okstra/tasks/general/bad")
        .ok();
    assert_eq!(job.okstra("gate --fetch --json").json(), json!({"open": true, "refusals": []}));

    job.write_file(GREET, "format", "999\n");
    job.okstra("gate").exits(3).says("newer than this version's format");
    job.sh("git push origin HEAD:refs/heads/x").ok();
    job.okstra("gate nowhere..HEAD").exits(2);
}

#[test]
fn the_gates_fire_from_a_bare_path_and_refuse_a_tasks_push_with_the_binary_gone() {
    let sandbox = Sandbox::project();
    let ann = sandbox.first_member();
    let place = sandbox.root.join("my dir/it's 한글");
    std::fs::create_dir_all(&place).unwrap();
    std::fs::copy(env!("CARGO_BIN_EXE_git-okstra"), place.join("git-okstra")).unwrap();
    let worktree = ann.unverified_greet();
    ann.sh("rm ../bin/git-okstra; ../my*/it*/git-okstra hooks install").ok();
    sandbox.commit(&worktree, "README.md", "Other\n").fails().says("outside the approved scope");
    ann.sh("git push origin task/greet").fails().says("no verdict or waiver covers");

    std::fs::remove_dir_all(place).unwrap();
    ann.sh("git push origin task/greet:other").fails().says("git-okstra is gone");
    sandbox.commit(&ann.path, "README.md", "Mine\n").ok().says("git-okstra is gone");
    ann.sh("git push origin main").ok();
}

#[test]
fn init_ci_writes_a_workflow_whose_commands_apply_the_gate() {
    let sandbox = Sandbox::project();
    let ann = sandbox.first_member();
    ann.okstra("init --ci").ok().says("wrote .github/workflows/okstra.yml").says("set share");
    let path = sandbox.repo.join(".github/workflows/okstra.yml");
    if sandbox.allow("actionlint") {
        let matrix = include_str!("../../../docs/teams.md").split("```yaml\n").nth(1).unwrap();
        write(path.with_file_name("stages.yml"), matrix.split("```").next().unwrap());
        let review = include_str!("../../../docs/review.md").split("```yaml\n").nth(1).unwrap();
        write(path.with_file_name("review.yml"), review.split("```").next().unwrap());
        ann.sh("actionlint").ok();
    } else {
        crate::support::sandbox::left_out("actionlint is not on PATH");
    }
    let workflow = read(&path);
    write(&path, format!("{workflow}# Ours\n"));
    ann.okstra("init --ci").ok().says("kept .github");
    assert!(read(&path).ends_with("# Ours\n"));

    ann.unverified_greet();
    ann.sh("git push --no-verify origin task/greet; git okstra sync").ok();
    let (job, commands) = (sandbox.member("job"), workflow.rsplit_once("run: |").unwrap().1);
    let script = format!("BASE=main HEAD={}\n{commands}", ann.tip("task/greet"));
    // A merge queue gives the branch's full name.
    let queued = script.replacen("main", "refs/heads/main", 1);
    job.sh(&script).exits(3).says("no verdict or waiver covers");
    job.sh(&queued).exits(3).says("no verdict or waiver covers");
    ann.sh("git okstra waive --reason Read; git okstra sync").ok();
    job.sh(&script).ok();
    job.sh(&queued).ok();
    assert!(!workflow.contains("vars."), "a fork's pull request gets no variables");
}
