//! `list`, `status` and `inbox`: where tasks stand.

use std::fs;

use console::measure_text_width;
use serde_json::{Value, json};

use crate::support::project::{FIXED, PLAN, REQUEST};
use crate::support::sandbox::{Ran, Sandbox, write};

impl Sandbox {
    fn at_width(&self, columns: usize, arguments: &[&str]) -> String {
        let mut command = self.command(&self.repo, "git-okstra");
        Ran::of(command.env("COLUMNS", columns.to_string()).args(arguments)).text()
    }

    /// Rewrites a task as a later version of the tool might have.
    pub fn put_in_newer_format(&self, name: &str) {
        let script = format!(
            "ref=refs/okstra/tasks/{name}; blob=$(echo 999 | git hash-object -w --stdin)
            tree=$(printf '100644 blob %s\\tformat\\n' $blob | git mktree)
            git update-ref $ref $(git commit-tree -p $ref -m newer $tree)"
        );
        self.sh(&self.repo, &script).ok();
    }
}

fn states(listing: &Value) -> Vec<&str> {
    listing.as_array().unwrap().iter().map(|task| task["state"].as_str().unwrap()).collect()
}

#[test]
fn status_follows_a_task_from_its_request_to_its_verdict() {
    let sandbox = Sandbox::with_task();
    let new = sandbox.status("greet");
    assert_eq!((&new["key"], &new["title"]), (&json!("repo:general:greet"), &json!(REQUEST)));
    assert_eq!(new["next"], "git okstra run general/greet");
    assert_eq!((&new["plan"], &new["verdict"]), (&Value::Null, &Value::Null));

    let stop = sandbox.okstra(&["run"]);
    assert_eq!(sandbox.status("greet")["directions"][0]["rank"], 1);
    sandbox.okstra(&["status"]).ok().says("needs-direction").says("a guard from");
    sandbox.follow(&stop).ok();
    sandbox.okstra(&["run"]).exits(3);
    let digest = sandbox.status("greet")["plan"]["digest"].as_str().unwrap().to_owned();
    sandbox.okstra(&["approve", "--digest", &digest]).ok();
    sandbox.okstra(&["run"]).ok();

    let done = sandbox.status("greet");
    let shown = ["state", "verdict", "gate", "ahead", "behind"].map(|field| &done[field]);
    assert_eq!(json!(shown), json!(["verified", "accepted", "open", 1, 0]));
    assert_eq!(done["stages"][0]["state"], "done");
    assert_eq!(done["usage"]["calls"], sandbox.calls().len());
    assert_eq!(done["usage"]["costUsd"], Value::Null);
    assert_eq!(sandbox.okstra(&["list", "--json"]).json(), json!([done]));
    sandbox
        .okstra(&["status"])
        .ok()
        .says("EB-001")
        .says("cost unknown")
        .says("next: git okstra handoff");
}

#[test]
fn the_tree_fits_and_lines_up_at_each_width_in_any_script() {
    let sandbox = Sandbox::with_approved(PLAN);
    write(sandbox.stage_worktree("greet", 1).join("greet.sh"), FIXED);
    let korean = "세션이 오 분 만에 만료되는 문제를 고쳐서 삼십 분 동안 유지되도록 한다 ".repeat(2);
    sandbox.okstra(&["new", "인증/만료", &korean]).ok();
    sandbox.okstra(&["new", "b", "会话超时 \x1b[31mred"]).ok();
    for width in [60, 80, 120, 200] {
        let tree = sandbox.at_width(width, &["list"]);
        assert!(tree.lines().all(|line| measure_text_width(line) <= width), "{tree}");
        assert!(!tree.contains('\x1b'), "{tree}");
        let column = |word: &str| {
            let starts = tree.lines().filter_map(|line| Some(line.split_once(word)?.0));
            starts.map(measure_text_width).collect::<Vec<_>>()
        };
        assert_eq!(column("closed"), column("GATE").repeat(3), "{tree}");
        for part in ["task/greet-s1", "uncommitted", "0/1", "git okstra run 인증/만료"] {
            assert!(tree.contains(part), "{part} in\n{tree}");
        }
    }
    let long = "payments/refund-the-second-charge-when-the-gateway-times-out";
    sandbox.okstra(&["new", long, REQUEST]).ok();
    assert!(sandbox.at_width(80, &["list"]).lines().any(|line| line == long));
}

#[test]
fn many_tasks_get_a_line_each_and_the_most_urgent_comes_first() {
    let sandbox = Sandbox::with_approved(PLAN);
    sandbox.okstra(&["run"]).ok();
    sandbox.okstra(&["handoff"]).ok();
    for name in ["idle", "planned", "stuck"] {
        sandbox.okstra(&["new", name, REQUEST]).ok();
    }
    sandbox.plan("planned", PLAN).ok();
    sandbox.okstra(&["run", "stuck", "--max-calls", "0"]).exits(3);
    for width in [60, 80, 140] {
        let list = sandbox.at_width(width, &["list"]);
        assert!(list.lines().all(|line| measure_text_width(line) <= width), "{list}");
        let names: Vec<_> = list.lines().filter_map(|line| line.split(' ').next()).collect();
        assert_eq!(names, ["TASK", "stuck", "planned", "idle", "greet", "Branches"]);
    }
    sandbox.okstra(&["list", "--long"]).ok().says("task/greet");
}

#[test]
fn uncommitted_changes_and_a_lost_folder_are_shown_for_the_worktree_that_has_them() {
    let sandbox = Sandbox::with_approved(PLAN);
    let (own, stage) = (sandbox.task_worktree("greet"), sandbox.stage_worktree("greet", 1));
    let dirty = || {
        let task = &sandbox.okstra(&["list", "--json"]).json()[0];
        json!([task["dirty"], task["stages"][0]["dirty"]])
    };
    assert_eq!(dirty(), json!([false, false]));
    write(stage.join("new.txt"), "");
    assert_eq!(dirty(), json!([false, true]));
    fs::remove_dir_all(own).unwrap();
    sandbox.okstra(&["list"]).ok().says("folder gone");
    assert_eq!(sandbox.status("greet")["worktree"], Value::Null);
}

#[test]
fn closed_tasks_are_counted_and_shown_on_request() {
    let sandbox = Sandbox::with_task();
    sandbox.okstra(&["close"]).ok();
    sandbox.okstra(&["list"]).ok().says("No open task").says("1 task closed or merged");
    assert_eq!(sandbox.okstra(&["list", "--json"]).json(), json!([]));
    assert_eq!(states(&sandbox.okstra(&["list", "--all", "--json"]).json()), ["closed"]);
}

#[test]
fn an_unreadable_task_hides_no_other_and_says_why() {
    let sandbox = Sandbox::with_task();
    sandbox.okstra(&["new", "future", REQUEST]).ok();
    sandbox.okstra(&["list"]).ok();
    sandbox.put_in_newer_format("general/future");
    assert_eq!(states(&sandbox.okstra(&["list", "--json"]).json()), ["unreadable", "ready"]);
    sandbox.okstra(&["status", "future"]).ok().says("format 999").says("install a newer version");
    assert_eq!(sandbox.status("future")["usage"]["costUsd"], Value::Null);
    for view in ["list", "inbox", "usage", "rollup", "schedule", "graph"] {
        sandbox.okstra(&[view]).ok().says("unreadable");
    }
}

#[test]
fn a_broken_project_file_stops_no_view_and_yields_no_digest() {
    let sandbox = Sandbox::with_task();
    sandbox.plan("greet", PLAN).ok();
    write(sandbox.repo.join(".okstra/project.json"), "{\"qaComands\": {}}");
    let status = sandbox.status("greet");
    assert_eq!((&status["state"], &status["plan"]["digest"]), (&json!("blocked"), &Value::Null));
    for view in ["list", "status", "inbox", "log", "recap"] {
        sandbox.okstra(&[view]).ok().says("qaComands").never_says("--digest");
    }
}

#[test]
fn status_tells_of_changed_commands_and_of_waivers() {
    let sandbox = Sandbox::with_approved(PLAN);
    assert_eq!(sandbox.status("greet")["plan"]["commandsChanged"], false);
    write(sandbox.repo.join(".okstra/project.json"), r#"{"qaCommands": {"lint": "true"}}"#);
    assert_eq!(sandbox.status("greet")["plan"]["commandsChanged"], true);
    sandbox.okstra(&["waive", "--check", "sh test.sh", "--reason", "No shell here"]).ok();
    sandbox.okstra(&["status"]).ok().says("commands have changed").says("No shell here");
}

#[test]
fn the_inbox_holds_only_what_waits_for_a_person() {
    let sandbox = Sandbox::with_task();
    sandbox.okstra(&["inbox"]).ok().says("ready").says("git okstra run general/greet");
    sandbox.okstra(&["new", "other", REQUEST]).ok();
    sandbox.okstra(&["close", "other"]).ok();
    sandbox.script("all.writer", r#"written "" "$(question approval 'Is a blank a name?')""#);
    sandbox.okstra(&["run", "greet", "--quick"]).exits(3);
    let inbox = sandbox.okstra(&["inbox"]);
    inbox.ok().says("Is a blank a name?").says("C-001 --recommended").never_says("general/other");
    sandbox.okstra(&["status", "greet"]).ok().says("recommended: Refuse it.").says("or: Allow it.");
}

#[test]
fn a_mistyped_task_or_group_gets_a_suggestion_and_a_far_one_none() {
    let sandbox = Sandbox::with_task();
    sandbox.okstra(&["new", "auth/timeout", REQUEST]).ok();
    for typed in ["timout", "general/timeout", "auht/timeout"] {
        sandbox.okstra(&["status", typed]).exits(2).says("did you mean auth/timeout?");
    }
    sandbox.okstra(&["log", "general/zzz"]).exits(2).never_says("did you mean");
    sandbox.okstra(&["rollup", "auht"]).exits(2).says("did you mean auth?");
    sandbox.okstra(&["status"]).exits(2).says("several tasks are open");
    sandbox.okstra(&["new", "web/timeout", REQUEST]).ok();
    sandbox.git(&["pack-refs", "--all"]).ok();
    sandbox.okstra(&["status", "TimeOut"]).exits(2).says("auth/timeout, web/timeout");
}

#[test]
fn watching_shows_a_change_that_another_process_makes() {
    let sandbox = Sandbox::with_task();
    let mut screen = sandbox.on_terminal(&["list", "--watch"]);
    screen.sees("ready").sees("Ctrl-C");
    sandbox.plan("greet", PLAN).ok();
    screen.sees("needs-approval");
}
