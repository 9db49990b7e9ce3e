//! Every stop has a way on, and an interruption loses nothing.

use std::process::{Child, Stdio};
use std::time::{Duration, Instant};

use serde_json::json;

use crate::support::project::{FIXED, PLAN, UNCHECKED};
use crate::support::sandbox::{Sandbox, read, write};

/// Three times, it leaves an edit and a descendant whose parent has gone, and then hangs.
const HANGS: &str = r##"[ $N != 1 ] || fix
if [ $N -le 3 ]; then
  echo "# Try $N" >>greet.sh
  (sleep 60 & echo $! >$HERE/child.new; mv $HERE/child.new $HERE/child$N); sleep 60
fi
finished"##;

impl Sandbox {
    /// A killed run's locks last until its workers are gone.
    pub fn wait_until_idle(&self) {
        until(|| self.status("greet")["state"] != "running");
    }

    pub fn start_run(&self, marker: &str) -> Child {
        let mut command = self.command(&self.repo, "git-okstra");
        let child =
            command.arg("run").stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
        let child = child.spawn().unwrap();
        until(|| self.root.join("agents").join(marker).exists());
        child
    }

    pub fn signal(&self, mut run: Child, signal: &str) {
        self.sh(&self.root, &format!("kill -{signal} {}", run.id())).ok();
        assert!(!run.wait().unwrap().success());
    }
}

pub fn until(holds: impl Fn() -> bool) {
    let start = Instant::now();
    while !holds() {
        assert!(start.elapsed() < Duration::from_secs(40), "waited in vain");
        std::thread::sleep(Duration::from_millis(20));
    }
}

/// Does nothing but run each printed command, until the task is pushed. On the way it must stop
/// with each of `told`, in this order.
fn walk(sandbox: &Sandbox, told: &[&str]) {
    let mut stop = sandbox.okstra(&["run"]);
    stop.fails().says(told[0]);
    let mut to_come = told[1..].iter().peekable();
    for _step in 0..7 + told.len() {
        stop = sandbox.follow(&stop);
        if stop.stdout.contains("Pushed task/greet") {
            return assert_eq!(to_come.next(), None, "the task never stopped there");
        }
        to_come.next_if(|words| stop.code != Some(0) && stop.stderr.contains(**words));
    }
    panic!("after {told:?} the hints lead nowhere: {stop:?}");
}

#[test]
fn the_printed_commands_lead_past_each_of_the_executors_stops() {
    let slow = "if [ $N -le 3 ]; then echo \"# $N\" >>greet.sh; else fix; fi; finished";
    let idle = r#"case $N in
        1) exit 9 ;;
        2) finished ;;
        3) echo '{"summary":"x","needsScope":["README.md"]}' ;;
        4) echo '{"summary":"x","planIsWrong":"It cannot work"}' ;;
        *) fix; finished ;;
        esac"#;
    let asks = r#"fix; echo '{"summary":"x","needsScope":["it'"'"'s a file"]}'"#;
    for (plan, executor, told) in [
        (PLAN, slow, &["failed"][..]),
        (UNCHECKED, "fix; echo more >README.md; finished", &["outside the approved scope"]),
        (UNCHECKED, asks, &["needs files"]),
        (PLAN, idle, &["failed", "changed no file", "needs files", "plan is wrong"]),
    ] {
        let sandbox = Sandbox::with_approved(plan);
        sandbox.script("ann.executor", executor);
        walk(&sandbox, told);
    }
}

#[test]
fn the_printed_commands_lead_past_each_stop_of_checks_and_verifiers() {
    let objects = r#"echo "{\"verdict\":\"fail\",\"findings\":[$(finding 'It is rude')]}""#;
    let condition = r#"echo '{"verdict":"pass","conditions":[{"condition":"It works","evidenceNeeded":"A log"}]}'"#;
    let once = "test -f \"$HOME/tried\" || { touch \"$HOME/tried\"; exit 1; }";
    let in_stage = json!({"lint": {"command": "false", "paths": ["greet.sh"]}});
    let at_the_end = json!({"lint": {"command": "false", "when": "final"}});
    for (project, verifier, told) in [
        (
            json!({"setup": [once], "qaCommands": in_stage}),
            condition,
            &["setup command", "fails at the base", "CA-001"][..],
        ),
        (json!({"qaCommands": at_the_end}), objects, &["It is rude", "verdict is blocked"]),
    ] {
        // The baseline cannot tell from this pattern that the first check will apply.
        let sandbox = Sandbox::with_project_file(project, &PLAN.replace("[greet.sh]", "['g*.sh']"));
        sandbox.git(&["push", "-q", "origin", "main"]).ok();
        sandbox.script("bob.verifier", verifier);
        walk(&sandbox, told);
    }
}

#[test]
fn with_no_agent_a_blocked_verdict_leads_to_the_worktree() {
    let project =
        json!({"qaCommands": {"tidy": {"command": "! grep Sloppy greet.sh", "when": "final"}}});
    let sandbox = Sandbox::with_project_file(project, PLAN);
    sandbox
        .commit(&sandbox.stage_worktree("greet", 1), "greet.sh", &format!("{FIXED}# Sloppy\n"))
        .ok();
    let stop = sandbox.okstra(&["run", "--executor", "manual", "--workers", "none"]);
    sandbox.follow(stop.exits(3).says("next: cd").never_says("revise")).ok();
    sandbox.commit(&sandbox.task_worktree("greet"), "greet.sh", FIXED).ok();
    sandbox.okstra(&["run"]).exits(3).says("undoes the work of stage 1");
    sandbox.okstra(&["answer", "CA-001", "yes"]).ok();
    sandbox.okstra(&["run"]).ok();
}

#[test]
fn after_a_time_out_or_a_signal_no_descendant_lives_and_the_edits_are_kept() {
    let sandbox = Sandbox::with_approved(UNCHECKED);
    sandbox.script("ann.executor", HANGS);
    for (marker, signal) in [("child1", "timeout"), ("child2", "INT"), ("child3", "KILL")] {
        if signal == "timeout" {
            sandbox.okstra(&["run", "--timeout", "2s"]).fails();
        } else {
            sandbox.signal(sandbox.start_run(marker), signal);
        }
        sandbox.wait_until_idle();
        let child = read(sandbox.agents().join(marker));
        sandbox.sh(&sandbox.root, &format!("ps -o stat= -p {} | grep -v Z", child.trim())).fails();
        assert_eq!(sandbox.status("greet")["state"] == "interrupted", signal != "timeout");
    }
    sandbox.okstra(&["run"]).ok();
    let edits = format!("{FIXED}# Try 1\n# Try 2\n# Try 3\n");
    assert_eq!(sandbox.git(&["show", "task/greet:greet.sh"]).ok().stdout, edits);
}

#[test]
fn a_run_that_is_killed_in_review_repeats_no_finished_call() {
    for signal in ["INT", "KILL"] {
        let sandbox = Sandbox::with_approved(PLAN).with_both_verifiers();
        sandbox.script("bob.verifier", "[ $N != 1 ] || { touch $HERE/reviewing; sleep 60; }; pass");
        let run = sandbox.start_run("reviewing");
        let journal = "test $(find .git/okstra -path '*/journal/*' -type f | wc -l) = 2";
        until(|| sandbox.sh(&sandbox.repo, journal).code == Some(0));
        sandbox.signal(run, signal);
        sandbox.okstra(&["run"]).ok();
        assert_eq!((sandbox.calls_to("ann."), sandbox.calls_to("bob.")), (2, 2));
        assert_eq!(sandbox.git(&["rev-list", "--count", "main..task/greet"]).text(), "1");
    }
}

#[test]
fn a_busy_stage_refuses_other_commands_and_a_revocation_stops_it_before_the_commit() {
    let sandbox = Sandbox::with_approved(UNCHECKED);
    sandbox.script(
        "ann.executor",
        "touch $HERE/busy; until [ -f $HERE/go ]; do sleep 0.02; done; fix; finished",
    );
    let mut run = sandbox.start_run("busy");
    let owner = format!("Test <test@example.com> (pid {})", run.id());
    for command in [&["run"][..], &["update"], &["clean", "--force"]] {
        sandbox.okstra(command).exits(3).says(&owner);
    }
    sandbox.okstra(&["revoke"]).ok();
    write(sandbox.root.join("agents/go"), "");
    assert_eq!(run.wait().unwrap().code(), Some(3));
    assert_eq!(sandbox.git(&["rev-list", "main..task/greet-s1"]).text(), "");
    sandbox.approve("greet").ok();
    sandbox.okstra(&["run"]).ok();
    assert_eq!(sandbox.calls_to("executor"), 1);
}

#[test]
fn a_large_brief_and_an_open_stdin_hang_nothing() {
    let sandbox = Sandbox::project();
    write(sandbox.root.join("brief.md"), "An empty name must be refused.\n".repeat(33_000));
    sandbox.okstra(&["new", "greet", "--task-brief", "../brief.md"]).ok();
    sandbox.plan_and_approve("greet", UNCHECKED);
    let noisy = sandbox
        .program("noisy", "yes | head -c 1000000 >&2; exec sh \"$HOME/../agents/scripted.sh\" ann");
    sandbox.git(&["config", "okstra.provider.ann.command", noisy.to_str().unwrap()]).ok();
    let mut run = sandbox.start_run("calls");
    let _never_closed = run.stdin.take();
    assert!(run.wait().unwrap().success());
}

#[test]
fn once_the_scope_of_a_stage_by_hand_is_widened_the_next_step_is_to_run() {
    let sandbox = Sandbox::with_approved(UNCHECKED);
    let worktree = sandbox.stage_worktree("greet", 1);
    write(worktree.join("greet.sh"), FIXED);
    sandbox.sh(&worktree, "touch extra; git add -A; git commit -qm Fix --no-verify").ok();
    let widened = sandbox.follow(sandbox.okstra(&["run"]).exits(3).says("--scope extra"));
    sandbox.follow(widened.ok().says("next: git okstra run")).ok().says("verified");
}

#[test]
fn a_worker_that_exits_well_with_an_error_or_nothing_is_no_vote_and_the_run_resumes() {
    let limited = r#"echo '{"type":"result","subtype":"success","is_error":true,"result":"Usage limit reached"}'"#;
    let empty = r#"echo '{"type":"result","subtype":"success","is_error":false,"result":""}'"#;
    let sandbox = Sandbox::with_approved(UNCHECKED).with_both_verifiers();
    for (role, sound) in [("executor", "fix; finished"), ("verifier", "pass")] {
        for failure in [limited, empty, ":"] {
            let before = sandbox.calls_to(role);
            sandbox.script(&format!("all.{role}"), failure);
            sandbox.okstra(&["run"]).fails();
            assert!(sandbox.calls_to(role) > before, "no {role} was asked: {failure}");
            assert_eq!(sandbox.git(&["rev-list", "--count", "main..task/greet"]).text(), "0");
            sandbox.okstra(&["handoff"]).exits(3);
        }
        sandbox.script(&format!("all.{role}"), sound);
    }
    sandbox.okstra(&["run"]).ok().says("verified");
}

#[test]
fn a_worktree_that_cannot_be_made_leaves_no_branch_and_can_be_made_later() {
    let sandbox = Sandbox::with_approved(UNCHECKED);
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

#[test]
fn a_stage_whose_work_is_there_already_can_be_taken_out_of_the_plan() {
    let again = "  - {title: Again, dependsOn: [1], files: [greet.sh], steps: [{action: Do it}]}\n";
    let sandbox = Sandbox::with_approved(&format!("{UNCHECKED}{again}"));
    sandbox.okstra(&["run", "--stage", "1"]).ok();
    sandbox.okstra(&["run", "--executor", "manual"]).exits(3).says("take the stage out");
    sandbox.plan_and_approve("greet", UNCHECKED);
    sandbox.okstra(&["run"]).ok().says("verified");
}
