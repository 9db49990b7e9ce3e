//! The gates with odd paths, odd file names, and pushes of more than a branch.

use crate::support::project::{FIXED, PLAN, REQUEST};
use crate::support::sandbox::{Sandbox, read, write, write_script};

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
