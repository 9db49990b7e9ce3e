//! `handoff`: the push, its gate and the pull request.

use serde_json::json;

use crate::support::project::{FIXED, PLAN, UNCHECKED};
use crate::support::sandbox::{Ran, Sandbox, write};
use crate::sys::forge::stand_ins::StandIn;

/// Two stages that do not depend on each other.
pub const TWO_STAGES: &str = "summary: Reject empty names
stages:
  - {title: Validate the name, files: [greet.sh], steps: [{action: Refuse it}], checks: [sh test.sh]}
  - {title: Write the notes, files: [notes.md], steps: [{action: Write them}], checks: [test -f notes.md]}
";

impl Sandbox {
    /// The task `greet` with this plan, accepted. Any stage but the first writes `notes.md`.
    pub fn with_verified(plan: &str) -> Self {
        Self::prepared(&format!("verified {plan}"), || {
            let sandbox = Self::with_approved(plan);
            sandbox.executor_writes_notes();
            sandbox.okstra(&["run"]).ok().says("verified");
            sandbox
        })
    }

    /// The task `greet` with [`TWO_STAGES`], of which the first is done.
    pub fn with_first_stage_done() -> Self {
        Self::prepared("first stage done", || {
            let sandbox = Self::with_approved(TWO_STAGES);
            sandbox.executor_writes_notes();
            sandbox.okstra(&["run", "--stage", "1"]).ok();
            sandbox
        })
    }

    pub fn executor_writes_notes(&self) {
        let script =
            "if [ $OKSTRA_STAGE = 1 ]; then fix; else echo $OKSTRA_STAGE >>notes.md; fi; finished";
        self.script("ann.executor", script);
    }

    /// Gives `origin` a host's address, which git turns back into the local folder.
    pub fn host_origin_at(&self, url: &str) {
        let key = format!("url.{}.insteadOf", self.root.join("remote.git").display());
        self.git(&["config", &key, url]).ok();
        self.git(&["remote", "set-url", "origin", url]).ok();
    }

    pub fn on_github(&self) -> StandIn {
        self.host_origin_at("https://github.com/acme/shop.git");
        StandIn::gh(&self.root.join("bin"))
    }

    pub fn on_remote(&self, arguments: &[&str]) -> Ran {
        self.git_in(&self.root.join("remote.git"), arguments)
    }

    /// Runs a script in a colleague's fresh clone, which has no hooks.
    pub fn as_colleague(&self, script: &str) {
        self.sh(
            &self.root,
            &format!("rm -rf other; git clone -q remote.git other; cd other; {script}"),
        )
        .ok();
    }
}

fn open_pull_request(gh: &StandIn, body: &str) {
    let url = "https://github.com/acme/shop/pull/7";
    let open =
        json!([{"number": 7, "url": url, "title": "Mine", "body": body, "baseRefName": "main"}]);
    gh.answers("pr-list", open);
}

#[test]
fn it_opens_a_pull_request_in_the_template_and_repeating_it_keeps_what_people_wrote() {
    let sandbox = Sandbox::project();
    let template = "## Summary\n\n## Checklist\n- [ ] Docs\n";
    sandbox.commit(&sandbox.repo, ".github/pull_request_template.md", template).ok();
    let gh = sandbox.on_github();
    sandbox.okstra(&["new", "greet", "Refuse <b>empty</b> names"]).ok();
    sandbox.plan_and_approve("greet", PLAN);
    sandbox.follow(sandbox.okstra(&["handoff"]).exits(3).says("not ready")).ok();

    sandbox
        .okstra(&["handoff", "--draft", "--include-private"])
        .ok()
        .says("pull/7")
        .says("The base has 1 commit");
    assert_eq!(sandbox.on_remote(&["show", "task/greet:greet.sh"]).ok().stdout, FIXED);
    assert!(gh.last_call().ends_with("--base main --draft"), "{}", gh.last_call());
    let body = gh.body();
    for part in [
        "## Summary\n\n<!--",
        "Verdict: accepted",
        "`sh test.sh` **passed**",
        "Own plan",
        "Cost:",
        "[ ] Docs",
    ] {
        assert!(body.contains(part), "{part} is not in {body}");
    }
    assert!(body.contains("Refuse \\<b>empty"));

    open_pull_request(&gh, &body.replace("[ ]", "[x]"));
    let records = sandbox.git(&["for-each-ref"]).text();
    sandbox.okstra(&["handoff"]).ok().says("already").says("up to date");
    assert_eq!(sandbox.git(&["for-each-ref"]).text(), records);
    sandbox.okstra(&["run"]).ok().says("handed-off");

    let moved = json!([{"number": 7, "title": "Mine", "body": body, "baseRefName": "release"}]);
    gh.answers("pr-list", moved);
    sandbox.okstra(&["handoff"]).ok().says("up to date");
}

#[test]
fn it_goes_through_glab_and_with_neither_program_prints_the_text_and_the_link() {
    let sandbox = Sandbox::with_verified(PLAN);
    sandbox.host_origin_at("git@gitlab.com:acme/shop.git");
    sandbox.okstra(&["handoff", "--no-pr"]).ok().never_says("Requirements");
    sandbox.okstra(&["handoff"]).ok().says("**Requirements:**").says("merge_requests/new");
    let glab = StandIn::glab(&sandbox.root.join("bin"));
    sandbox.okstra(&["handoff", "--base", "nowhere"]).exits(3).says("no branch nowhere");
    assert_eq!(sandbox.okstra(&["handoff", "--json"]).json()["outcome"], "opened");
    assert!(glab.body().contains("Verdict: accepted"));
}

#[test]
fn without_a_remote_the_first_hint_adds_one() {
    let sandbox = Sandbox::with_verified(PLAN);
    sandbox.git(&["remote", "remove", "origin"]).ok();
    sandbox.okstra(&["handoff"]).exits(2).says("next: git remote add origin <url>");
}

#[test]
fn a_squash_is_pushed_once_and_the_verified_commits_stay() {
    let sandbox = Sandbox::with_verified(TWO_STAGES);
    let verified = sandbox.git(&["rev-parse", "task/greet"]).text();
    sandbox.okstra(&["handoff"]).ok();
    sandbox.okstra(&["handoff", "--squash"]).ok().says("Pushed");
    sandbox.okstra(&["handoff", "--squash"]).ok().says("already");
    assert_eq!(sandbox.on_remote(&["rev-list", "--count", "main..task/greet"]).text(), "1");
    sandbox.on_remote(&["log", "-1", "task/greet"]).says("Okstra-Task: repo:general:greet");
    assert_eq!(sandbox.git(&["rev-parse", "task/greet"]).text(), verified);
}

#[test]
fn a_squashs_message_goes_through_the_users_hooks() {
    let sandbox = Sandbox::with_verified(TWO_STAGES);
    sandbox.with_users_hook("commit-msg", "echo 'name a ticket'; exit 1");
    sandbox.okstra(&["handoff", "--squash"]).exits(3).says("name a ticket");
    sandbox.on_remote(&["rev-parse", "--verify", "task/greet"]).fails();
    sandbox.with_users_hook("prepare-commit-msg", "echo 'Ticket: 7' >>\"$1\"");
    sandbox.with_users_hook("commit-msg", "grep -q ^Ticket \"$1\" && grep -q ^chore: \"$1\"");
    let handed = sandbox.okstra(&["handoff", "--squash", "--json"]).json();
    assert_eq!(handed["title"], "chore: reject empty names");
    sandbox.on_remote(&["log", "-1", "task/greet"]).says("chore: reject").says("Ticket: 7");
}

#[test]
fn it_refuses_a_worker_a_dirty_worktree_and_a_later_commit_until_that_is_waived() {
    let sandbox = Sandbox::with_verified(PLAN);
    sandbox.sh(&sandbox.repo, "OKSTRA_WORKER=ann git okstra handoff").exits(3).says("worker");
    sandbox.okstra(&["handoff", "--remote", "elsewhere"]).exits(2).says("no remote elsewhere");
    let worktree = sandbox.task_worktree("greet");
    write(worktree.join("greet.sh"), "exit 0\n");
    sandbox.okstra(&["handoff"]).exits(3).says("greet.sh");
    sandbox.git_in(&worktree, &["commit", "-qam", "Break it"]).ok();
    sandbox.okstra(&["handoff"]).exits(3).says("not ready");
    sandbox.on_remote(&["rev-parse", "--verify", "task/greet"]).fails();
    sandbox.okstra(&["waive", "--reason", "An emergency"]).ok();
    sandbox.okstra(&["handoff"]).ok().says("Not verified").says("An emergency");
}

#[test]
fn it_never_pushes_to_a_trunk() {
    let sandbox = Sandbox::project();
    sandbox.okstra(&["new", "greet", "Refuse it", "--branch", "staging"]).ok();
    sandbox.plan_and_approve("greet", UNCHECKED);
    sandbox.okstra(&["run"]).ok();
    sandbox.follow(sandbox.okstra(&["handoff"]).exits(3).says("never pushes to staging")).ok();
    sandbox.on_remote(&["rev-parse", "--verify", "staging"]).fails();
}

#[test]
fn the_gate_holds_with_no_hooks_installed() {
    let sandbox = Sandbox::project();
    sandbox.okstra(&["hooks", "uninstall"]).ok();
    sandbox.okstra(&["new", "other", "Something else"]).ok();
    sandbox.commit(&sandbox.task_worktree("other"), "other.txt", "unverified\n").ok();
    sandbox.okstra(&["new", "greet", "Refuse it", "--base-ref", "task/other"]).ok();
    sandbox.plan_and_approve("greet", UNCHECKED);
    sandbox.okstra(&["run", "greet"]).ok();
    sandbox.okstra(&["handoff", "greet", "--include-private"]).exits(3).says("other");
    sandbox.on_remote(&["rev-parse", "--verify", "task/greet"]).fails();
}

#[test]
fn one_stage_goes_out_with_a_verdict_of_its_own() {
    let sandbox = Sandbox::with_first_stage_done();
    sandbox.follow(sandbox.okstra(&["handoff", "--stage", "1"]).exits(3)).ok();
    sandbox.okstra(&["handoff", "--stage", "1"]).ok().says("Verdict for stage 1: accepted");
    assert_eq!(sandbox.on_remote(&["show", "task/greet-s1:greet.sh"]).ok().stdout, FIXED);
}

#[test]
fn an_unpushed_commit_of_the_base_or_a_persons_secret_is_pushed_only_on_a_yes() {
    let sandbox = Sandbox::project();
    sandbox.commit(&sandbox.repo, "diary.txt", "private\n").ok();
    sandbox.okstra(&["new", "greet", "Refuse empty names"]).ok();
    sandbox.plan_and_approve("greet", UNCHECKED);
    sandbox.okstra(&["run"]).ok();
    let (worktree, token) =
        (sandbox.task_worktree("greet"), format!("ghp_{}", "q7Zr2Lm9Xc".repeat(4)));
    sandbox.commit(&worktree, "greet.sh", &format!("{FIXED}# {token}\n")).ok();
    let merge = format!(
        "echo '# {token}2' >>greet.sh; git add greet.sh
        git reset -q $(git commit-tree -p HEAD -p HEAD~ -m Merge $(git write-tree))
        git checkout -q HEAD~2 greet.sh; git commit -qm 'Drop {token}'"
    );
    sandbox.sh(&worktree, &merge).ok();
    sandbox.okstra(&["run"]).ok();
    let warning = "1 commit that no remote has yet";

    let mut terminal = sandbox.on_terminal(&["handoff", "--no-pr"]);
    terminal.sees(warning).sees("Push all the same?").types(&["n", "\r"]);
    terminal.sees("nothing was pushed").exits(3);
    let stop = sandbox.okstra(&["handoff", "--no-pr"]);
    stop.exits(3).says(warning).never_says(&token);
    for (commit, place) in [("~2", "at greet.sh:5"), ("~", "at greet.sh:6"), ("", "in its message")]
    {
        let id = sandbox.git(&["rev-parse", "--short=8", &format!("task/greet{commit}")]).text();
        stop.says(&format!("{id} seems to add a secret (GitHub token) {place}"));
    }
    stop.says("--no-pr --include-private").says("a squash leaves it out");
    sandbox.okstra(&["handoff", "--squash"]).exits(3).says(warning).never_says("GitHub token");
    sandbox.on_remote(&["rev-parse", "--verify", "task/greet"]).fails();

    sandbox.okstra(&["handoff", "--no-pr", "--include-private"]).ok().says(warning);
    sandbox.on_remote(&["rev-parse", "--verify", "task/greet"]).ok();
    sandbox.okstra(&["handoff", "--no-pr"]).ok().never_says(warning);
}

#[test]
fn what_a_person_merges_in_by_hand_is_looked_at_before_it_is_pushed() {
    let sandbox = Sandbox::with_verified(UNCHECKED);
    let (worktree, token) =
        (sandbox.task_worktree("greet"), format!("ghp_{}", "q7Zr2Lm9Xc".repeat(4)));
    sandbox.commit(&sandbox.repo, "diary.txt", &token).ok();
    let merges = format!(
        "git merge -q --no-edit main
        tree=$(printf '100644 blob %s\\tkey\\n' $(echo {token} | git hash-object -w --stdin) | git mktree)
        last=$(git commit-tree -p $(git commit-tree -m First $tree) -m Last $(git mktree </dev/null))
        git merge -q --no-edit --allow-unrelated-histories $last"
    );
    sandbox.sh(&worktree, &merges).ok();
    sandbox.okstra(&["run"]).ok();
    let warning = "The base has 1 commit that no remote has yet";
    sandbox.okstra(&["handoff", "--no-pr"]).exits(3).says(warning).says("(GitHub token) at key:1");
    sandbox.okstra(&["handoff", "--no-pr", "--squash"]).exits(3).says(warning);
    sandbox.on_remote(&["rev-parse", "--verify", "task/greet"]).fails();
}
