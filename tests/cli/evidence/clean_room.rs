//! A verdict says what a fresh clone of the commit would show, whatever lies in the worktrees.

use serde_json::{Value, json};

use crate::support::project::{REQUEST, UNCHECKED};
use crate::support::sandbox::{Sandbox, read, write};

const BREAK: &str = "echo 'exit 1' >greet.sh";

/// An approved task with no reviewers. `prepare` runs first in the user's checkout, and what it
/// leaves there is committed.
fn task(prepare: &str, project: Value, files: &str) -> Sandbox {
    let sandbox = Sandbox::project();
    write(sandbox.repo.join(".okstra/project.json"), project.to_string());
    let settings = "git config okstra.workers none; git config okstra.executor ann";
    sandbox.sh(&sandbox.repo, &format!("{settings}; {prepare}; git add -A; git commit -qm P")).ok();
    sandbox.okstra(&["new", "greet", REQUEST]).ok();
    let plan = UNCHECKED.replace("[greet.sh]", files);
    sandbox.plan_and_approve("greet", &format!("untested: ['*.sh']\n{plan}"));
    sandbox
}

/// A project whose suite passes at the base.
fn passing(prepare: &str, setup: &[&str], check: &str) -> Sandbox {
    task(prepare, json!({"setup": setup, "qaCommands": {"test": check}}), "[greet.sh, new.sh]")
}

fn marks(sandbox: &Sandbox, name: &str) -> usize {
    read(sandbox.root.join("agents").join(name)).lines().count()
}

/// Shell that adds a line to the file of that name among the test's marks.
fn mark(name: &str) -> String {
    format!(r#"echo $PWD >>"$HOME/../agents/{name}""#)
}

#[test]
fn setup_runs_on_the_very_commit_however_it_reads_the_changed_file() {
    for (setup, executor) in [
        ("cp greet.sh built", BREAK),
        ("ln greet.sh linked; cp linked built", BREAK),
        ("git show HEAD:greet.sh >built", BREAK),
        ("if [ -e new.sh ]; then echo 'exit 1'; fi >built", ": >new.sh"),
        ("cat *.sh | grep 'exit 9' >built || true", "echo 'exit 9' >new.sh"),
    ] {
        let sandbox = passing("printf 'built\\nlinked\\n' >.gitignore", &[setup], "sh built");
        sandbox.script("ann.executor", &format!("{executor}; finished"));
        sandbox.okstra(&["run", "--fix-cycle", "0"]).exits(3).says("the check `test` failed");
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_setup_that_opens_no_changed_file_has_run_by_the_time_that_the_executor_ends() {
    let setup = format!("cat README.md; case $PWD in */room-*) {};; esac", mark("setups"));
    // No experiment runs a linter, and the baseline cannot tell that this one will apply.
    let command = format!("{}; sh test.sh && sh new.sh", mark("checks"));
    let checks = json!({"lint": {"command": command, "paths": ["greet.sh"]}});
    let sandbox = task(":", json!({"setup": [setup], "qaCommands": checks}), "['g*.sh', new.sh]");
    let wait = "until [ -e $HERE/setups ]; do sleep 0.02; done";
    sandbox.script("ann.executor", &format!("{wait}; fix; echo true >new.sh; finished"));
    sandbox.okstra(&["run", "--timeout", "60s"]).ok();
    assert_eq!((marks(&sandbox, "setups"), marks(&sandbox, "checks")), (1, 1));
}

#[test]
fn nothing_that_is_only_in_the_tasks_worktree_can_make_a_check_pass() {
    let sandbox = passing("echo '*.local' >.gitignore", &[], "sh greet.sh Ada");
    sandbox.okstra(&["run"]).ok();
    let worktree = sandbox.task_worktree("greet");
    for edit in [
        "echo true >a.local; echo '. ./a.local' >greet.sh; git commit -qam Ignored",
        "echo true >helper; echo '. ./helper' >greet.sh; git commit -qam Untracked",
        "echo 'exit 2' >greet.sh; git commit -qam Hidden
         git update-index --skip-worktree greet.sh; echo true >greet.sh",
    ] {
        sandbox.sh(&worktree, edit).ok();
        sandbox.okstra(&["run"]).exits(3);
        assert_ne!(sandbox.status("greet")["state"], "verified", "{edit}");
    }
    assert_eq!(read(worktree.join("greet.sh")), "true\n");
}

#[test]
fn the_room_has_the_whole_commit_with_filters_and_submodules_under_a_sparse_checkout() {
    let prepare = "git init -q ../lib; (cd ../lib; echo lib >file; git add .; git commit -qm Lib)
        git submodule -q add ../lib lib; rm -rf ../lib; mkdir far; echo plain >far/a.rot
        git config filter.rot.clean 'tr a-z b-za'; git config filter.rot.smudge 'tr b-za a-z'
        echo '*.rot filter=rot' >.gitattributes; git tag v1";
    let check =
        "grep plain far/a.rot && grep lib lib/file && git -C lib log -1 && git describe --tags";
    let sandbox = passing(prepare, &[], check);
    sandbox.git(&["sparse-checkout", "set", ".okstra"]).ok();
    sandbox.okstra(&["run"]).ok().says("1 of 1 check passed");
}

#[test]
fn what_a_check_does_to_git_stays_in_the_room() {
    let check = "echo x >>README.md && git stash -q && git config user.email bot@test.invalid \
        && git branch mine && git config core.fsmonitor 'touch ../escaped' && : >.git/hooks/pre-push";
    let sandbox = passing(":", &[], check);
    let state = || sandbox.sh(&sandbox.repo, "git stash list; cat .git/config .git/hooks/pre-push");
    let before = state().text();
    sandbox.okstra(&["run"]).ok();
    assert_eq!(state().text(), before);
    assert_eq!(sandbox.git(&["branch", "--list", "mine"]).text(), "");
    assert_eq!(sandbox.sh(&sandbox.root, "find . -name escaped -o -name 'room-*'").text(), "");
}

#[test]
fn a_second_try_sees_the_earlier_checks_and_not_the_first_try() {
    let checks = json!({
        "build": "touch built",
        "test": "test -e built || exit 0; ! grep -q exit greet.sh || test -e tried || ! touch tried",
    });
    let sandbox = task(":", json!({"qaCommands": checks}), "[greet.sh]");
    sandbox.okstra(&["run", "--fix-cycle", "0"]).exits(3).says("the check `test` failed");
}

#[test]
fn an_included_environment_leads_to_the_room_and_links_become_copies() {
    let prepare = r#"printf 'venv\n.env\n' | tee .gitignore >.worktreeinclude
        mkdir -p venv/bin; echo "sh $PWD/greet.sh Ada" >venv/bin/greet; ln -s $PWD/greet.sh venv/lib
        echo MINE=1 >../real.env; ln -s ../real.env .env"#;
    for check in ["sh venv/bin/greet", "sh venv/lib Ada"] {
        let sandbox = passing(prepare, &["grep MINE .env && echo MINE=2 >.env"], check);
        sandbox.script("ann.executor", &format!("{BREAK}; finished"));
        sandbox.okstra(&["run", "--fix-cycle", "0"]).exits(3).says("the check `test` failed");
        assert_eq!(read(sandbox.root.join("real.env")), "MINE=1\n");
    }
}

#[test]
fn only_the_folders_that_the_project_keeps_reach_the_next_room() {
    let check = format!(
        "test ! -e other; [ ! -e cache/x ] || {}; mkdir -p cache other; touch cache/x",
        mark("warm")
    );
    let project = json!({"keep": ["cache/"], "qaCommands": {"test": format!("set -e; {check}")}});
    let sandbox = task("printf 'cache\\nother\\n' >.gitignore", project, "[greet.sh]");
    sandbox.okstra(&["plan", "greet"]).ok().says("Kept from one clean room to the next\n  cache");
    sandbox.okstra(&["run"]).ok();
    sandbox.sh(&sandbox.task_worktree("greet"), "echo '# More' >>greet.sh; git commit -qam M").ok();
    sandbox.okstra(&["run"]).ok();
    assert_eq!(marks(&sandbox, "warm"), 2, "each room after the baseline's");
}

#[test]
fn no_command_starts_once_its_approval_is_withdrawn_or_replaced() {
    let replace = r#"echo '{"qaCommands": {"other": "true"}}' >.okstra/project.json
        git okstra approve greet --digest $(git okstra plan greet | sed -n 's/^Digest //p')"#;
    for decision in ["git okstra revoke greet", replace] {
        let wait = r#"until [ -e "$HOME/decided" ]; do sleep 0.02; done"#;
        let checks =
            json!({"first": format!("{}; {wait}", mark("first")), "second": mark("second")});
        let sandbox = task(":", json!({"qaCommands": checks}), "[greet.sh]");
        let person = format!(
            "(until [ -e ../agents/first ]; do sleep 0.02; done; {decision}\n: >~/decided) &
            git okstra run --timeout 60s"
        );
        sandbox.sh(&sandbox.repo, &person).exits(3).says("during the run");
        assert!(!sandbox.root.join("agents/second").exists(), "{decision}");
    }
}

#[test]
fn a_path_that_leads_back_to_the_worktree_fails_the_check() {
    let closes_home = "git config okstra.sandbox.allowWrite ''
        git config --add okstra.sandbox.allowWrite '~/../agents'";
    let sandbox = passing(closes_home, &[], "sh greet.sh Ada");
    sandbox
        .script("ann.executor", "cp greet.sh new.sh; echo \". $PWD/new.sh\" >greet.sh; finished");
    let stop = sandbox.okstra(&["run", "--fix-cycle", "0"]);
    stop.exits(3).says("the check `test` failed").never_says("allowRead");
}

/// Lists every file and folder with its mode, and each file's content.
const LISTING: &str = "find . -path ./.git -prune -o -path ./kept -prune -o -printf '%p %y %m\\n' | sort; \
    find . -path ./.git -prune -o -type f -print | sort | xargs cat";

#[test]
#[cfg(target_os = "linux")]
fn a_large_room_is_used_again_and_equals_a_fresh_clone_whatever_a_command_did_there() {
    let files = "mkdir a b c d e; for n in $(seq 300); do echo $n >e/$n; done; \
        for d in a b c d; do echo $d >$d/x; echo $d >$d/y; done; printf 'built\\nkept\\n' >.gitignore";
    let spoil = "cp -p a/x built; echo z >a/x; touch -r built a/x; mv b swap; mv c b; mv swap c; \
        cp -r d copy; mkdir -p kept empty/deep d/.git; chmod 700 d; chmod 600 a/y; ln -s e link; \
        mv e/1 e/moved; rm e/2; mkdir e/2; echo '* eol=crlf' >e/.gitattributes";
    let look = |name| format!(r#"{{ {LISTING}; }} >"$HOME/../agents/{name}""#);
    let inode = r#"ls -li --full-time README.md >>"$HOME/../agents/inodes""#;
    let sandbox = Sandbox::project();
    // A baseline that fails is tried in a second room, and then stops the run.
    let setup = format!("{}; {inode}; {spoil}", look("seen"));
    let project = json!({"setup": [setup], "qaCommands": {"test": "false"}});
    write(sandbox.repo.join(".okstra/project.json"), project.to_string());
    let room_after = |change: &str| {
        sandbox.sh(&sandbox.repo, &format!("{change}; git add -A; git commit -qm P")).ok();
        sandbox.okstra(&["init", "--yes"]).ok();
        let task = format!("at-{}", sandbox.git(&["rev-parse", "--short", "HEAD"]).text());
        sandbox.okstra(&["new", &task, REQUEST, "--base-ref", "HEAD"]).ok();
        sandbox.okstra(&["run", &task]).exits(3).says("--mend-checks");
        let clone =
            format!("rm -rf ../fresh; git clone -q . ../fresh; cd ../fresh; {}", look("fresh"));
        sandbox.sh(&sandbox.repo, &clone).ok();
        assert_eq!(read(sandbox.agents().join("seen")), read(sandbox.agents().join("fresh")));
        read(sandbox.agents().join("inodes")).lines().last().unwrap().to_owned()
    };
    let first = room_after(files);
    assert_eq!(room_after("git rm -q e/3; echo new >e/4; echo new >new"), first);
    assert_ne!(room_after("echo '* eol=crlf' >.gitattributes"), first);
    room_after("git rm -q .gitattributes");
    room_after("git config --global core.autocrlf true; echo 5 >>e/5");
    let project = json!({"setup": [setup], "qaCommands": {"test": "false"}, "keep": ["kept"]});
    write(sandbox.repo.join(".okstra/project.json"), project.to_string());
    assert_ne!(room_after("git config --global core.autocrlf false"), room_after("echo 6 >e/6"));
}
