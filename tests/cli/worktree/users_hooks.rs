//! The user's hooks behave as under plain git, and what they do is not put down to the executor.

use std::process::Stdio;

use serde_json::json;

use crate::engine::stage_stops::until;
use crate::support::project::UNCHECKED;
use crate::support::sandbox::{Sandbox, read, write};

const TRACKER: &str = "echo seen >>README.md; git add README.md";
const ASKS: &str =
    "echo 'Ticket number?'; read ticket </dev/tty || exit 1; echo \"Ticket: $ticket\" >>\"$1\"";

/// An approved task and a hook, with the sandbox and without.
fn with_hook(name: &str, script: &str) -> [Sandbox; 2] {
    [true, false].map(|is_confined| {
        let sandbox = Sandbox::with_approved(UNCHECKED);
        sandbox.with_users_hook(name, script);
        if !is_confined {
            sandbox.turn_sandbox_off();
        }
        sandbox
    })
}

#[test]
fn a_hooks_question_is_shown_on_the_terminal_and_answered_there() {
    for sandbox in with_hook("commit-msg", ASKS) {
        let mut terminal = sandbox.on_own_terminal(&["run"]);
        terminal.sees("Ticket number?").types(&["42\r"]).sees("is done").exits(0);
        sandbox.git(&["log", "-1", "task/greet"]).says("Ticket: 42");
    }
}

#[test]
fn a_hook_that_lacks_a_terminal_or_a_program_stops_the_run_and_costs_no_further_call() {
    let sandbox = Sandbox::with_approved(UNCHECKED);
    for (hook, cause) in
        [("read answer </dev/tty", "no terminal"), ("absent-linter", "absent-linter")]
    {
        sandbox.with_users_hook("pre-commit", hook);
        sandbox.okstra(&["run"]).exits(3).says(cause);
    }
    sandbox.with_users_hook("pre-commit", "true");
    sandbox.okstra(&["run"]).ok();
    assert_eq!(sandbox.calls_to("executor"), 1);
}

#[test]
fn a_file_that_a_hook_stages_outside_the_scope_is_committed_once_the_person_allows_it() {
    for sandbox in with_hook("pre-commit", TRACKER) {
        let stop = sandbox.okstra(&["run"]);
        stop.exits(3).says("a git hook changes files outside the approved scope: README.md");
        sandbox.follow(&stop).ok();
        sandbox.okstra(&["run"]).ok();
        assert_eq!(sandbox.git(&["show", "task/greet:README.md"]).text(), "# Greeter\nseen");
        assert_eq!(sandbox.calls_to("executor"), 1);
    }
}

#[test]
fn the_project_can_allow_a_hooks_files_for_every_task() {
    let sandbox = Sandbox::with_project_file(json!({"alwaysInScope": ["README.md"]}), UNCHECKED);
    sandbox.with_users_hook("pre-commit", TRACKER);
    sandbox.okstra(&["run"]).ok();
    assert_eq!(sandbox.changed(), "README.md\ngreet.sh");
}

#[test]
fn what_any_hook_leaves_unstaged_is_saved_and_holds_nothing_up() {
    // No git command runs both hooks of a pair, so neither is tidied up for the other's sake.
    for names in [["post-checkout", "pre-commit"], ["post-commit", "post-merge"]] {
        let sandbox = Sandbox::with_approved(UNCHECKED);
        for name in names {
            sandbox.with_users_hook(name, &format!("echo {name} >>README.md; touch {name}.log"));
        }
        sandbox.okstra(&["run"]).ok();
        assert_eq!(
            (sandbox.changed().as_str(), sandbox.calls_to("executor")),
            ("greet.sh", 1),
            "{names:?}"
        );
        for name in names {
            let saved = ["log", "--format=%s", "-S", name, "--glob=refs/okstra/saved"];
            sandbox.git(&saved).says("a hook");
        }
    }
}

#[test]
fn a_hook_may_take_longer_than_a_call_but_without_a_terminal_not_for_ever() {
    let sandbox = Sandbox::with_approved(UNCHECKED);
    sandbox.git(&["config", "okstra.timeout", "1s"]).ok();
    sandbox.with_users_hook("pre-commit", "sleep $(cat ~/pause)");
    write(sandbox.root.join("home/pause"), "600");
    sandbox.okstra(&["run", "--timeout", "5m"]).exits(3).says("the pre-commit hook was ended");
    write(sandbox.root.join("home/pause"), "1.2");
    sandbox.okstra(&["run", "--timeout", "5m"]).ok();
    assert_eq!(sandbox.calls_to("executor"), 1);
}

#[test]
fn a_job_that_a_hook_leaves_running_neither_holds_up_the_run_nor_ends_with_it() {
    let job = "(until [ -f ~/go ]; do sleep 0.05; done; echo still here; touch ~/done) &";
    for sandbox in with_hook("post-commit", job) {
        sandbox.okstra(&["run"]).ok();
        write(sandbox.root.join("home/go"), "");
        until(|| sandbox.root.join("home/done").exists());
    }
}

#[test]
fn a_job_that_redirects_the_worktrees_git_file_is_ended_and_undone() {
    let sandbox = Sandbox::with_approved(UNCHECKED);
    let job =
        "until [ -f ~/go ]; do sleep 0.05; done; echo $$ >~/job; echo 'gitdir: x' >.git; sleep 60";
    sandbox.with_users_hook("post-commit", &format!("sh -c \"{}\" &", job.replace('$', "\\$")));
    sandbox.okstra(&["run"]).ok();
    let file = sandbox.stage_worktree("greet", 1).join(".git");
    let before = read(&file);
    write(sandbox.root.join("home/go"), "");
    until(|| {
        let mut is_gone = sandbox.command(&sandbox.root, "sh");
        is_gone.args(["-c", "test -s ~/job && ! kill -0 $(cat ~/job)"]).stderr(Stdio::null());
        is_gone.status().unwrap().success()
            && std::fs::read_to_string(&file).is_ok_and(|it| it == before)
    });
}

#[test]
fn post_checkout_finds_the_main_checkout_and_its_failure_is_told() {
    let sandbox = Sandbox::with_approved(UNCHECKED);
    write(sandbox.repo.join("local.cfg"), "mine\n");
    let hook = r#"cp "$(git rev-parse --git-common-dir)/../local.cfg" .; echo no gem; exit 1"#;
    sandbox.with_users_hook("post-checkout", hook);
    sandbox.script("ann.executor", "grep -q mine local.cfg; fix; finished");
    sandbox.okstra(&["run"]).ok().says("The post-checkout hook failed").says("no gem");
    assert_eq!(sandbox.changed(), "greet.sh");
}
