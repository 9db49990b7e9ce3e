//! Seeing a run from another terminal, and steering it.

use console::measure_text_width;

use crate::support::project::PLAN;
use crate::support::sandbox::{Sandbox, write};
use crate::support::terminal::ENTER;

/// The first call to `role` does its work, and then waits until the file `go` exists.
fn held_at(role: &str) -> Sandbox {
    let sandbox = Sandbox::with_approved(PLAN);
    let waits = r#"answer; touch "$HERE/began"; until [ -f "$HERE/go" ]; do sleep 0.05; done"#;
    sandbox.script(&format!("all.{role}"), waits);
    sandbox.okstra(&["run", "--detach"]).ok();
    let began = "for i in $(seq 1200); do [ -f agents/began ] && exit; sleep 0.05; done; exit 1";
    sandbox.sh(&sandbox.root, began).ok();
    sandbox
}

#[test]
fn watch_shows_the_worker_the_checks_and_the_diff_until_the_run_ends() {
    let sandbox = held_at("verifier");
    let once = sandbox.okstra(&["watch"]);
    once.ok().says("1 running").says("● s1 bob verifier").says("✓ s1 sh test.sh").says("1 call");
    once.says("+1 -0 in greet.sh");
    assert!(once.stdout.lines().all(|line| measure_text_width(line) <= 80));
    assert_eq!(sandbox.status("greet")["next"], "git okstra wait general/greet");

    let mut screen = sandbox.on_terminal(&["watch", "greet"]);
    screen.sees("verifier").sees("+[ -n");
    write(sandbox.root.join("agents/go"), "");
    screen.sees("verified");
    sandbox.okstra(&["wait"]).ok();
    sandbox.okstra(&["watch"]).ok().says("Nothing is running").says("1 for you");
}

#[test]
fn a_directive_reaches_the_executor_even_if_it_comes_after_its_last_call_began() {
    for role in ["executor", "verifier"] {
        let sandbox = held_at(role);
        sandbox.okstra(&["run", "--directive", "Shout", "--workers", "ann"]).exits(3).says("busy");
        sandbox.okstra(&["run", "--directive", "Whisper"]).ok().says("reaches its next call");
        write(sandbox.root.join("agents/go"), "");
        sandbox.okstra(&["wait"]).ok().says("verified");

        assert_eq!(sandbox.calls_to("executor"), 2);
        let second = sandbox.prompt("ann.executor.implementation.1", 2);
        assert!(second.contains("Whisper") && !second.contains("Shout"), "{second}");
        assert!(!sandbox.prompt("bob.verifier.implementation.1", 1).contains("Whisper"));
        sandbox.okstra(&["run", "--directive", "Sing"]).exits(3).says("is finished");
    }
}

#[test]
fn keys_that_are_pressed_during_a_run_do_not_reach_the_screen() {
    let sandbox = Sandbox::with_approved(PLAN);
    sandbox.script("all.executor", r#"until [ -f "$HERE/go" ]; do sleep 0.05; done; answer"#);
    let mut run = sandbox.on_terminal(&["run", "--yes"]);
    run.sees("stage 1 running").types(&["zzz", ENTER]);
    write(sandbox.root.join("agents/go"), "");
    assert!(!run.shows_until("verified").contains("zzz"));
    run.exits(0);
    assert!(run.echoes());
}
