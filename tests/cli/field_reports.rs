//! What has gone wrong for users of similar tools, where no other test goes through it whole.

use crate::project::{FIXED, PLAN, REQUEST};
use crate::sandbox::{Sandbox, read, write, write_script};

#[test]
fn an_ignored_hooks_folder_under_an_odd_path_gates_each_worktree_and_is_restored() {
    let mut sandbox = Sandbox::new();
    sandbox.add_project();
    let odd = sandbox.root.join("my dir/it's 한글");
    std::fs::create_dir_all(odd.parent().unwrap()).unwrap();
    std::fs::rename(&sandbox.repo, &odd).unwrap();
    sandbox.repo = odd;
    write_script(sandbox.repo.join(".husky/_/pre-commit"), "echo theirs >>~/log");
    write(sandbox.repo.join(".husky/_/.gitignore"), "*\n");
    sandbox.git(&["config", "core.hooksPath", ".husky/_"]).ok();
    let hooks = || {
        let all = "find .husky .git/hooks .git/config -type f | sort | xargs grep ''";
        sandbox.sh(&sandbox.repo, all).text()
    };
    let before = hooks();
    sandbox.sh(&sandbox.repo, "git okstra hooks install; git okstra hooks install").ok();
    sandbox.okstra(&["new", "greet", REQUEST]).ok();
    let worktree = sandbox.task_worktree("greet");
    sandbox.commit(&worktree, "greet.sh", FIXED).fails().says("no approved plan");
    write(sandbox.root.join("home/log"), "");
    sandbox.commit(&sandbox.repo, "README.md", "Mine\n").ok();
    assert_eq!(read(sandbox.root.join("home/log")), "theirs\n");

    sandbox.git_in(&worktree, &["commit", "-qnm", "Past the hook"]).ok();
    let push = "git init -q --bare ~/remote.git; git push ~/remote.git HEAD";
    sandbox.sh(&worktree, push).fails().says("gate is closed");
    sandbox.okstra(&["hooks", "uninstall"]).ok();
    assert_eq!(hooks(), before);
}

#[test]
fn each_odd_name_and_each_side_of_a_rename_is_judged_by_its_own_path() {
    let sandbox = Sandbox::with_approved(&PLAN.replace("[greet.sh]", "[greet.sh, 안/]"));
    let stage = sandbox.stage_worktree("greet", 1);
    let commit = |change: &str| {
        let script = format!("git reset -q --hard; mkdir -p 안; {change}; git commit -qam Change");
        sandbox.sh(&stage, &script)
    };
    for name in ["KO é.json", "two\nlines", "-n", "a\\b \"c\"", ":(top)*"] {
        let add = |folder| format!("echo x >'./{folder}{name}'; git add -A");
        commit(&add("")).fails().says("outside the approved scope");
        commit(&add("안/")).ok();
    }
    commit("touch '밖 é'; git add -A").fails().says("밖 é");
    commit("touch '안\ngreet.sh'; git add -A").fails().says("outside the approved scope");
    commit("git mv README.md 안/").fails().says("README.md");
    commit("git mv '안/KO é.json' .").fails().says("KO é.json");
    commit("git mv '안/KO é.json' '안/é KO.json'").ok();
    // Only the temporary index of `commit -a` has this.
    commit("echo more >>README.md").fails().says("README.md");
    sandbox.git_in(&stage, &["reset", "-q", "--hard"]).ok();
    sandbox.commit(&stage, "greet.sh", FIXED).ok();
    sandbox.okstra(&["run", "--executor", "manual"]).ok().says("verified");
}

#[test]
fn a_push_is_judged_by_what_it_sends_and_the_users_hook_hears_all_of_it() {
    let sandbox = Sandbox::with_approved(PLAN);
    sandbox.okstra(&["hooks", "uninstall"]).ok();
    write_script(sandbox.repo.join(".git/hooks/pre-push"), "cut -d' ' -f3 >~/heard");
    sandbox.okstra(&["hooks", "install"]).ok();
    sandbox.sh(&sandbox.repo, r#"git remote set-url origin "$PWD/../remote.git""#).ok();
    let worktree = sandbox.task_worktree("greet");
    sandbox.commit(&worktree, "greet.sh", FIXED).ok();
    sandbox.git(&["tag", "-am", "One", "v1", "task/greet"]).ok();
    for refs in ["task/greet", "task/greet:other", "main:a task/greet:b", "v1", "--tags", "--all"] {
        sandbox
            .sh(&sandbox.repo, &format!("git push origin {refs}"))
            .fails()
            .says("gate is closed");
    }
    sandbox.git_in(&worktree, &["push", "origin", "main:a", "main:b"]).ok();
    assert_eq!(read(sandbox.root.join("home/heard")), "refs/heads/a\nrefs/heads/b\n");
    sandbox.sh(&worktree, "git push --no-verify origin HEAD; git push origin :task/greet").ok();
}

#[test]
fn a_task_starts_from_and_aims_at_the_default_branch_whatever_its_name() {
    for setup in [
        "git remote add origin ../remote.git; git fetch -q origin; git remote set-head origin -a",
        "git remote add upstream ../remote.git; git fetch -q upstream; git remote set-head upstream -a",
        "git remote add upstream ../remote.git; git fetch -q upstream; git remote set-head upstream -a; git switch -qd",
        ":",
    ] {
        let sandbox = Sandbox::new();
        sandbox.git(&["switch", "-qc", "trunk"]).ok();
        sandbox.add_project();
        sandbox.sh(&sandbox.repo, &format!("git clone -q --bare . ../remote.git; {setup}")).ok();
        let head = sandbox.git(&["rev-parse", "trunk"]).text();
        sandbox.okstra(&["new", "greet", REQUEST]).ok().says(&head[..8]).says("for trunk");
        let worktree = sandbox.task_worktree("greet");
        assert_eq!(sandbox.git_in(&worktree, &["rev-parse", "HEAD"]).text(), head, "{setup}");
    }
}

#[test]
fn a_worker_that_exits_well_with_an_error_or_nothing_is_no_vote_and_the_run_resumes() {
    let limited = r#"echo '{"type":"result","subtype":"success","is_error":true,"result":"Usage limit reached"}'"#;
    let empty = r#"echo '{"type":"result","subtype":"success","is_error":false,"result":""}'"#;
    for failure in [limited, empty, ":"] {
        for (role, sound) in [("all.executor", "fix; finished"), ("all.verifier", "pass")] {
            let sandbox = Sandbox::with_approved(PLAN);
            sandbox.script(role, failure);
            sandbox.okstra(&["run"]).fails();
            assert_eq!(sandbox.git(&["rev-list", "--count", "main..task/greet"]).text(), "0");
            sandbox.okstra(&["handoff"]).exits(3);
            sandbox.script(role, sound);
            sandbox.okstra(&["run"]).ok().says("verified");
        }
    }
}

#[test]
fn a_worktree_that_cannot_be_made_leaves_no_branch_and_can_be_made_later() {
    let sandbox = Sandbox::with_approved(PLAN);
    write(sandbox.repo.join(".git/info/attributes"), "greet.sh filter=broken\n");
    for (key, value) in [("required", "true"), ("clean", "cat"), ("smudge", "false")] {
        sandbox.git(&["config", &format!("filter.broken.{key}"), value]).ok();
    }
    sandbox.okstra(&["run"]).exits(1).says("cannot make a worktree").says("filter");
    assert_eq!(sandbox.git(&["branch", "--list", "task/greet-*"]).text(), "");
    assert_eq!(sandbox.git(&["worktree", "list"]).text().lines().count(), 1);
    sandbox.git(&["config", "filter.broken.smudge", "cat"]).ok();
    sandbox.okstra(&["run"]).ok().says("verified");
}
