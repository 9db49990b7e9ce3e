//! On a terminal, the tool asks at each gate and goes on.

use crate::support::project::REQUEST;
use crate::support::sandbox::{Sandbox, read};
use crate::support::terminal::{DOWN, ENTER};

#[test]
fn a_whole_task_takes_one_run_on_a_terminal() {
    let sandbox = Sandbox::with_task();
    sandbox.script(
        "all.writer.requirements-discovery",
        "written '' \"$(question next-phase 'Is a blank name empty?')\"",
    );
    let mut run = sandbox.on_terminal(&["run"]);
    run.sees("(10 model calls)").sees("(4 model calls)").types(&[ENTER]);
    run.sees("Is a blank name empty?").sees("or: Allow it.").sees("Decide later").types(&[ENTER]);
    run.sees("Against: It is a change.").sees("Decide later").types(&[DOWN, ENTER]);
    run.sees("$ sh test.sh").sees("Approve this plan").types(&["y", ENTER]);
    run.sees("verified").sees("git okstra handoff").exits(0);

    assert!(sandbox.prompt("ann.executor.implementation.1", 1).contains("Refuse it."));
    sandbox.okstra(&["log"]).ok().says("terminal").never_says("relayed");
}

#[test]
fn enter_alone_approves_nothing_and_a_change_can_be_asked_for() {
    let sandbox = Sandbox::with_task();
    let mut run = sandbox.on_terminal(&["run", "--quick"]);
    run.sees("Approve this plan")
        .types(&[ENTER])
        .sees("What should change?")
        .types(&["Trim it too", ENTER]);
    run.sees("Approve this plan").types(&[ENTER]).sees("What should change?").types(&[ENTER]);
    run.sees("needs-approval").exits(3);
    assert!(sandbox.prompt("ann.writer.implementation-planning", 2).contains("Trim it too"));

    sandbox.on_terminal(&["run", "--yes"]).sees("needs-approval").exits(3);
    assert_eq!(sandbox.calls_to("executor"), 0);
}

#[test]
fn bare_init_and_new_guide_the_person() {
    let sandbox = Sandbox::project();
    let mut init = sandbox.on_terminal(&["init"]);
    init.sees("Which command runs your tests?")
        .types(&["sh test.sh", ENTER])
        .sees("wrote .okstra/project.json");
    drop(init);
    assert!(read(sandbox.repo.join(".okstra/project.json")).contains("sh test.sh"));

    let mut new = sandbox.on_terminal(&["new"]);
    new.sees("Name the task")
        .types(&["greet", ENTER])
        .sees("What do you want?")
        .types(&[REQUEST, ENTER]);
    new.sees("unknown")
        .types(&[ENTER])
        .sees("Start from")
        .types(&[ENTER])
        .sees("On the branch")
        .types(&[ENTER]);
    new.sees("(ann,bob)").types(&["bob", ENTER]).sees("fix/greet").sees("git okstra run").exits(0);
    sandbox.okstra(&["run", "--quick"]).exits(3);
    assert_eq!(sandbox.calls_to("ann."), 0);
}

#[test]
fn typing_edits_whole_characters_and_pasted_lines_are_one_answer() {
    let sandbox = Sandbox::project();
    let pasted = "\x1b[200~첫 줄\r둘째 줄\x1b[201~";
    let mut terminal = sandbox.on_terminal(&["new", "greet"]);
    terminal.sees("What do you want?").types(&[pasted, "지움\x7f\x7f", ENTER]);
    terminal.sees("git okstra run").exits(0);
    assert_eq!(sandbox.okstra(&["brief"]).text(), "첫 줄\n둘째 줄");
    sandbox.on_terminal(&["new"]).sees("Name the task").types(&["\x03"]).exits(130);
}

#[test]
fn a_plan_is_broken_between_words_on_a_terminal_alone() {
    let sandbox = Sandbox::with_task();
    let action = format!("{}finally", "carefully ".repeat(9));
    sandbox
        .plan("greet", &crate::support::project::PLAN.replace("Refuse an empty name", &action))
        .ok();
    sandbox.okstra(&["plan"]).ok().says(&action);
    sandbox.on_terminal(&["plan"]).sees("carefully\r\n              carefully finally").exits(0);
}

#[test]
fn the_first_init_offers_the_manual_pages() {
    let sandbox = Sandbox::new();
    sandbox.program("man", "exit 0");
    let mut terminal = sandbox.on_terminal(&["init", "--qa", "test=true"]);
    terminal.sees("Install the manual pages").types(&[ENTER]).sees("Wrote the manual").exits(0);
    assert!(sandbox.root.join("share/man/man1/git-okstra.1").is_file());
}

#[test]
fn a_long_hint_has_its_command_on_a_line_of_its_own() {
    let sandbox = Sandbox::project();
    let name = "a-group-of-some-length/and-a-task-of-some-length";
    sandbox.okstra(&["new", name, REQUEST]).ok();
    sandbox.okstra(&["run", "--quick"]).exits(3).says("or ask for a change: git okstra revise");
    sandbox
        .on_terminal(&["status"])
        .sees("or ask for a change:\r\n        git okstra revise")
        .exits(0);
}
