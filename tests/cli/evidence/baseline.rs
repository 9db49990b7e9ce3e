//! A suite that fails at the base stops a task before its first paid call.

use serde_json::json;

use crate::support::project::{PLAN, REQUEST};
use crate::support::sandbox::{Sandbox, read, write};

#[test]
fn a_red_base_costs_no_call_and_the_task_may_be_to_mend_it() {
    let sandbox = Sandbox::project();
    sandbox.okstra(&["init", "--qa", "test=sh ./test.sh"]).ok();
    sandbox.okstra(&["new", "greet", REQUEST]).ok();
    let stop = sandbox.okstra(&["run", "--quick"]);
    stop.exits(3).says("fails at the base").says("an empty name was greeted");
    assert_eq!(sandbox.calls().len(), 0);
    sandbox.follow(&stop).exits(3).says("needs-approval");
    sandbox.okstra(&["run", "--approve"]).ok().says("verified");
}

#[test]
fn the_stop_names_the_ignored_file_that_a_fresh_clone_lacks() {
    let project = json!({"qaCommands": {"test": "cat local.cfg"}});
    let sandbox = Sandbox::with_project_file(project, PLAN);
    write(sandbox.repo.join(".git/info/exclude"), "*.cfg\n");
    sandbox.sh(&sandbox.repo, "touch local.cfg other.cfg").ok();
    sandbox.okstra(&["run"]).exits(3).says("ignored files of yours: local.cfg.");
    assert_eq!(sandbox.calls().len(), 0);
    write(sandbox.repo.join(".worktreeinclude"), "local.cfg\n");
    sandbox.okstra(&["run"]).ok();
}

#[test]
fn a_repositorys_commands_run_only_once_the_person_has_agreed_to_them() {
    let sandbox = Sandbox::project();
    let project = json!({"qaCommands": {"test": r#"echo ran >>"$HOME/ran""#}});
    sandbox.commit(&sandbox.repo, ".okstra/project.json", &project.to_string()).ok();
    for (task, flags) in [("first", ""), ("second", "--yes"), ("third", "")] {
        let commands = format!("git okstra init {flags}; git okstra new {task} '{REQUEST}'");
        sandbox.sh(&sandbox.repo, &commands).ok();
        sandbox.okstra(&["run", task, "--quick"]).exits(3).says("needs-approval");
        assert_eq!(sandbox.root.join("home/ran").exists(), task != "first");
    }
    assert_eq!(read(sandbox.root.join("home/ran")), "ran\n");
}

#[test]
fn init_saves_no_suggestion_that_cannot_start() {
    let sandbox = Sandbox::project();
    sandbox.commit(&sandbox.repo, "Makefile", "test:\n\ttrue\n").ok();
    sandbox.okstra(&["init", "--yes"]).ok().says("It fails, and is not saved");
    assert!(!read(sandbox.repo.join(".okstra/project.json")).contains("make"));
    sandbox.program("make", "true");
    sandbox.okstra(&["init", "--yes"]).ok().says("saved check `test`: make test");
}
