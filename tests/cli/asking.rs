//! On a terminal, the tool asks at each gate and goes on.

use crate::project::REQUEST;
use crate::sandbox::{Sandbox, read};
use crate::terminal::{DOWN, ENTER};

#[test]
fn a_whole_task_takes_one_run_on_a_terminal() {
    let sandbox = Sandbox::with_task();
    sandbox.script(
        "all.writer.requirements-discovery",
        "written '' \"$(question next-phase 'Is a blank name empty?')\"",
    );
    let mut run = sandbox.on_terminal(&["run"]);
    run.sees("(27 model calls)").sees("(4 model calls)").types(&[ENTER]);
    run.sees("Is a blank name empty?").sees("Decide later").types(&[ENTER]);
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
