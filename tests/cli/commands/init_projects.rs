//! What `init` makes of workspaces and of projects in subfolders.

use serde_json::{Value, json};

use crate::support::project::{PLAN, REQUEST};
use crate::support::sandbox::{Sandbox, read};

fn saved_checks(sandbox: &Sandbox) -> Value {
    let project: Value =
        serde_json::from_str(&read(sandbox.repo.join(".okstra/project.json"))).unwrap();
    project["qaCommands"].clone()
}

#[test]
fn a_subfolders_check_runs_only_for_its_paths_and_a_missing_tool_is_named_before_any_call() {
    let sandbox = Sandbox::project();
    sandbox.commit(&sandbox.repo, "api/Cargo.toml", "[package]\n").ok();
    sandbox.okstra(&["init", "--yes"]).ok().says("you have yet to install cargo");
    let check = json!({"command": "cd api && cargo test", "paths": ["/api/"]});
    assert_eq!(saved_checks(&sandbox), json!({"api-test": check}));
    sandbox.okstra(&["doctor"]).says("need cargo");
    for (task, files) in [("api", "[api]"), ("greet", "[greet.sh]")] {
        sandbox.okstra(&["new", task, REQUEST]).ok();
        sandbox.plan_and_approve(task, &PLAN.replace("[greet.sh]", files));
    }
    sandbox.okstra(&["run", "api"]).exits(3).says("cargo");
    assert!(sandbox.calls().is_empty());
    sandbox.okstra(&["run", "greet"]).ok();
}

#[test]
fn a_check_that_turns_out_to_rewrite_files_is_not_saved_and_the_lack_of_one_is_said() {
    let sandbox = Sandbox::project();
    sandbox.commit(&sandbox.repo, "Makefile", "test:\n\ttidy\n").ok();
    sandbox.program("make", "echo >>README.md");
    sandbox.okstra(&["init", "--yes"]).ok().says("It rewrites files").says("init --qa");
    assert_eq!(saved_checks(&sandbox), Value::Null);
}
