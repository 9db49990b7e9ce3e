//! What `sync` keeps in the clone, and what other clones can do without it.

use serde_json::json;

use crate::commands::update::SAME_LINES;
use crate::support::project::{FIXED, PLAN, UNCHECKED};
use crate::support::sandbox::Sandbox;
use crate::support::team::{Member, PARTS, unchecked_parts};
use crate::support::terminal::ENTER;

const PRIVATE: &str = "only-in-this-clone";
const CLEAN: &str = "summary: Write a part\nstages:\n  - {title: Part, files: [part1], \
    steps: [{action: Write it}], checks: [grep -q good part1]}\n";

/// Asks git on the server, which would also show an object that no ref names.
fn is_uploaded(sandbox: &Sandbox) -> bool {
    let objects = sandbox.server().sh("git cat-file --batch-all-objects --batch");
    objects.text().contains(PRIVATE)
}

fn reads_everything(member: &Member) {
    for command in ["list", "status greet", "report greet", "log greet", "graph greet", "fsck"] {
        member.okstra(command).ok();
    }
}

#[test]
fn a_replaced_attempt_is_never_uploaded() {
    let sandbox = Sandbox::with_approved(CLEAN);
    sandbox.guard_remote();
    let (ann, bea) = (sandbox.first_member(), sandbox.member("bea"));
    let edit = format!("if [ -f part1 ]; then echo good; else echo {PRIVATE}; fi >next");
    sandbox.script("ann.executor", &format!("{edit}; mv next part1; finished"));
    ann.okstra("run").ok();
    ann.sync().ok().never_says("--include-private");
    ann.okstra("sync --include-private").ok();
    assert!(!is_uploaded(&sandbox));
    bea.sync().ok();
    reads_everything(&bea);
    assert_eq!(bea.okstra("fsck --json").json()["notices"], json!([]));
    bea.okstra("handoff greet --no-pr").ok();
}

#[test]
fn a_stage_whose_rejected_attempt_stayed_behind_begins_anew_elsewhere() {
    let sandbox = Sandbox::project();
    sandbox.set_policy(json!({"share": true}));
    let (ann, bea) = (sandbox.first_member(), sandbox.member("bea"));
    sandbox.script("ann.executor", &format!("echo {PRIVATE} >>part1; finished"));
    ann.start("greet", CLEAN);
    ann.approve("greet", "").ok();
    ann.okstra("run").exits(3).says("not accepted").says("--include-private");
    assert!(!is_uploaded(&sandbox));

    bea.sync().ok();
    reads_everything(&bea);
    bea.approve("greet", "--commands").ok();
    sandbox.script("ann.executor", "echo good >part1; finished");
    bea.okstra("run greet --fix-cycle 9").ok().says("verified");
    ann.okstra("sync --include-private").ok();
    assert!(!is_uploaded(&sandbox));
}

#[test]
fn a_verdict_on_a_commit_that_stayed_behind_does_not_stop_the_next_one_elsewhere() {
    let sandbox = Sandbox::with_approved(CLEAN);
    let (ann, bea) = (sandbox.first_member(), sandbox.member("bea"));
    sandbox.script("ann.executor", "echo good >part1; finished");
    ann.okstra("run").ok();
    let by_hand = |edit: &str| {
        format!(r#"cd "$(git okstra path greet)"; {edit}; git commit -qam Edit; git okstra run"#)
    };
    ann.sh(&by_hand(&format!("echo {PRIVATE} >part1"))).exits(3);
    ann.sh(&by_hand("git reset -q --hard HEAD~; echo fine >>part1")).ok();
    ann.okstra("sync --include-private").ok();
    assert!(!is_uploaded(&sandbox));
    bea.sync().ok();
    bea.approve("greet", "--commands").ok();
    bea.sh(&by_hand("echo more >>part1")).ok().says("verified");
}

#[test]
fn an_unpushed_commit_holds_back_all_that_builds_on_it_until_its_author_allows_it() {
    let sandbox = Sandbox::project();
    sandbox.guard_remote();
    let (ann, bea) = (sandbox.first_member(), sandbox.member("bea"));
    sandbox.commit(&sandbox.repo, "diary", PRIVATE).ok();
    ann.verify_greet();
    ann.sync().ok().says("Change diary (made by hand)").says("general/greet --include-private");
    let held = ann.okstra("sync --json").json();
    assert_eq!(held["heldBack"]["general/greet"][0]["commit"], ann.tip("main"));
    assert!(!is_uploaded(&sandbox));

    bea.sync().ok();
    reads_everything(&bea);
    for command in ["run", "path", "diff", "handoff", "update"] {
        bea.okstra(command).exits(3).says("ask Test <test@example.com> to send them");
    }
    bea.okstra("status").ok().says("git okstra sync general/greet --include-private");
    ann.okstra("sync general/greet --include-private").ok().says("sent the commits");
    bea.okstra("sync general/greet").ok();
    bea.okstra("diff").ok().says("exit 1");
}

#[test]
fn a_commit_made_by_hand_goes_once_a_branch_has_it_and_its_amended_version_never() {
    let sandbox = Sandbox::with_approved(PLAN);
    let ann = sandbox.first_member();
    let worktree = sandbox.stage_worktree("greet", 1);
    sandbox.commit(&worktree, "greet.sh", &format!("# {PRIVATE}\n")).ok();
    ann.okstra("run").exits(3);
    crate::support::sandbox::write(worktree.join("greet.sh"), FIXED);
    sandbox.git_in(&worktree, &["commit", "-qa", "--amend", "--no-edit"]).ok();
    ann.okstra("run").ok();
    ann.sync().ok().says("made by hand");
    sandbox.server().sh(&format!("git cat-file -e {}", ann.tip("task/greet"))).fails();
    ann.okstra("handoff --no-pr").ok();
    ann.sync().ok().never_says("made by hand");
    assert!(!is_uploaded(&sandbox));
}

#[test]
fn the_tools_merges_and_rebased_commits_need_no_yes() {
    let sandbox = Sandbox::project();
    let ann = sandbox.first_member();
    sandbox.script("ann.executor", PARTS);
    ann.start("greet", &unchecked_parts(&["", "", "1, 2"]));
    ann.approve("greet", "").ok();
    ann.okstra("run").ok();
    sandbox.commit(&sandbox.repo, "news", "News").ok();
    ann.sh("git push -q; git okstra update greet --rebase").ok();
    assert_eq!(ann.okstra("sync --json").json()["heldBack"], json!({}));
    sandbox.server().sh(&format!("git cat-file -e {}", ann.tip("task/greet"))).ok();
}

#[test]
fn on_a_terminal_it_shows_the_commits_and_asks_and_enter_is_a_no() {
    let sandbox = Sandbox::project();
    sandbox.commit(&sandbox.repo, "diary", PRIVATE).ok();
    sandbox.first_member().start("greet", PLAN);
    for (keys, is_yes) in [(ENTER, false), ("y\r", true)] {
        let mut terminal = sandbox.on_terminal(&["sync"]);
        terminal.sees("Change diary").sees("Upload it to origin").types(&[keys]).exits(0);
        assert_eq!(is_uploaded(&sandbox), is_yes);
    }
}

#[test]
fn a_named_task_is_sent_alone() {
    let sandbox = Sandbox::with_verified(PLAN);
    let ann = sandbox.first_member();
    ann.sh(&format!("git okstra new {PRIVATE} 'Not yet'; git okstra new origin 'Odd name'")).ok();
    ann.okstra("sync greet").ok().says("general/greet: sent");
    ann.okstra("sync origin origin").ok().says("general/origin: sent");
    ann.okstra("sync origin gret").exits(2).says("there is no task gret");
    assert!(!is_uploaded(&sandbox));
    let bea = sandbox.member("bea");
    bea.sync().ok();
    reads_everything(&bea);
}

#[test]
fn a_secret_that_a_hook_adds_to_a_message_or_to_a_resolved_merge_holds_the_commit_back() {
    let token = format!("ghp_{}", "q7Zr2Lm9Xc".repeat(4));
    let in_message = Sandbox::with_approved(UNCHECKED);
    in_message.with_users_hook("commit-msg", &format!("echo 'Key: {token}' >>\"$1\""));
    in_message.okstra(&["run", "--stage", "1"]).ok();

    let in_merge = Sandbox::with_verified(PLAN);
    in_merge.as_colleague(SAME_LINES);
    in_merge.script("ann.executor", "fix; finished");
    in_merge.with_users_hook("pre-commit", &format!("echo '# {token}' >>greet.sh; git add -u"));
    in_merge.okstra(&["update"]).ok();

    for sandbox in [in_message, in_merge] {
        let objects = || sandbox.server().sh("git cat-file --batch-all-objects --batch");
        sandbox.okstra(&["sync"]).ok().says("it seems to add a secret").never_says(&token);
        objects().ok().never_says(&token);
        sandbox.okstra(&["sync", "greet", "--include-private"]).ok();
        objects().says(&token);
    }
}
