//! No wait is silent, `stop` and Ctrl-C end each one, and a live lock of git's is never removed.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::process::{Child, Stdio};
use std::time::{Duration, Instant};

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use serde_json::json;

use crate::support::project::{FIXED, PLAN, UNCHECKED};
use crate::support::sandbox::{Sandbox, read, write, write_script};

const PROMPTLY: Duration = Duration::from_secs(20);

/// A command in the background, whose stderr goes to a file.
struct Started {
    child: Child,
    log: PathBuf,
}

impl Started {
    fn new(sandbox: &Sandbox, directory: &Path, script: &str) -> Self {
        let log = sandbox.root.join(format!("log-{}", fastrand::u64(..)));
        let mut command = sandbox.command(directory, "sh");
        command.args(["-c", &format!("exec {script}")]).stdin(Stdio::null()).stdout(Stdio::null());
        Self { child: command.stderr(File::create(&log).unwrap()).spawn().unwrap(), log }
    }

    fn says(&self, text: &str) {
        eventually(text, || read(&self.log).contains(text));
    }

    fn ends(&mut self) -> Option<i32> {
        eventually("the end", || self.child.try_wait().unwrap().is_some());
        self.child.wait().unwrap().code()
    }
}

impl Drop for Started {
    fn drop(&mut self) {
        self.child.kill().and_then(|()| self.child.wait()).ok();
    }
}

#[track_caller]
fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    let start = Instant::now();
    while !holds() {
        assert!(start.elapsed() < PROMPTLY, "waited in vain for {what}");
        std::thread::sleep(Duration::from_millis(20));
    }
}

/// A script that hangs for far longer than any test may take.
fn hang(sandbox: &Sandbox) -> String {
    let mark = sandbox.root.join("home/hanging");
    format!("echo $$ >{}; exec sleep 120", mark.display())
}

/// Stops `greet` once `command` hangs, and asks `ps` whether what hung is gone.
fn stop_ends(sandbox: &Sandbox, command: &str) {
    let mut started = Started::new(sandbox, &sandbox.repo, command);
    let mark = sandbox.root.join("home/hanging");
    eventually("the hang", || mark.exists() && read(&mark).ends_with('\n'));
    let start = Instant::now();
    sandbox.okstra(&["stop", "greet"]).ok().says("Stopped");
    assert!(start.elapsed() < PROMPTLY);
    assert_ne!(started.ends(), Some(0));
    let state = format!("ps -o stat= -p {} | grep -v Z", read(&mark).trim());
    eventually("the child's end", || sandbox.sh(&sandbox.repo, &state).code != Some(0));
    std::fs::remove_file(mark).unwrap();
}

#[test]
fn a_run_says_whose_checks_it_waits_for_and_neither_path_nor_stop_waits_with_it() {
    let slow = PLAN.replace("[sh test.sh]", "['sleep 120']");
    let sandbox = Sandbox::with_project_file(json!({"setup": ["true"]}), &slow);
    let me = sandbox.first_member();
    for task in ["second", "third"] {
        me.start(task, PLAN);
        me.approve(task, "").ok();
    }
    let mut first = Started::new(&sandbox, &sandbox.repo, "git-okstra run greet");
    let turn = sandbox.repo.join(".git/okstra/locks/checks.lock");
    eventually("the check", || turn.exists() && read(&turn).contains("greet"));
    let holder = format!("general/greet in `git okstra run` (pid {})", first.child.id());

    assert_eq!(Started::new(&sandbox, &sandbox.repo, "git-okstra path third").ends(), Some(0));
    let mut second = Started::new(&sandbox, &sandbox.repo, "git-okstra run second");
    second.says(&format!("Waiting for the checks of {holder}"));
    me.okstra("stop second").ok();
    assert_eq!(second.ends(), Some(130));
    let mut again = Started::new(&sandbox, &sandbox.repo, "git-okstra run second");
    again.says("Waiting for");
    kill(Pid::from_raw(again.child.id().cast_signed()), Signal::SIGINT).unwrap();
    assert_eq!(again.ends(), Some(130));

    me.okstra("stop greet").ok();
    first.ends();
    me.okstra("run second").ok().says("verified");
    assert_eq!(sandbox.calls_to("executor"), 2);
}

#[test]
fn stop_ends_a_commit_hook_that_hangs_and_ignores_signals() {
    let sandbox = Sandbox::with_task();
    let hook = sandbox.repo.join(".git/hooks/commit-msg");
    write_script(&hook, "exec users-hook");
    sandbox.program("users-hook", &format!("trap '' TERM INT; {}", hang(&sandbox)));
    sandbox.plan_and_approve("greet", UNCHECKED);
    stop_ends(&sandbox, "git-okstra run");
    sandbox.program("users-hook", "true");
    sandbox.okstra(&["run"]).ok().says("verified");
    assert_eq!(sandbox.calls_to("executor"), 1);
}

#[test]
fn stop_ends_a_remote_that_hangs_under_a_run_or_a_hand_off() {
    let sandbox = Sandbox::with_verified_and_shared();
    let me = sandbox.first_member();
    let hang = sandbox.program("hang", &hang(&sandbox));
    me.sh(&format!("git config remote.origin.uploadpack {}", hang.display())).ok();
    stop_ends(&sandbox, "git-okstra run");
    stop_ends(&sandbox, "git-okstra handoff --no-pr");
    me.sh("git config --unset remote.origin.uploadpack; git okstra handoff --no-pr").ok();
}

#[test]
fn an_old_lock_on_the_records_stays_while_its_git_lives() {
    let sandbox = Sandbox::with_task();
    let reference = crate::support::team::GREET;
    let mut git = sandbox.command(&sandbox.repo, "git");
    git.args(["update-ref", "--stdin"]).stdin(Stdio::piped()).stdout(Stdio::null());
    let mut git = git.spawn().unwrap();
    let transaction = format!("start\nupdate {reference} {reference}\nprepare\n");
    std::io::Write::write_all(git.stdin.as_mut().unwrap(), transaction.as_bytes()).unwrap();
    let lock = sandbox.repo.join(format!(".git/{reference}.lock"));
    eventually("git's lock", || lock.exists());
    sandbox.sh(&sandbox.repo, &format!("touch -t 202001010000 {}", lock.display())).ok();

    let note = || sandbox.okstra(&["note", "greet", "Later"]);
    note().exits(1).says("Waiting for the git that holds").says("if no git runs here: rm ");
    assert!(lock.exists());
    git.kill().and_then(|()| git.wait()).unwrap();
    if cfg!(target_os = "linux") {
        note().ok();
    }
}

#[test]
fn an_edit_under_a_pending_revision_gets_through_by_the_hints_alone() {
    let sandbox = Sandbox::with_verified(PLAN);
    let me = sandbox.first_member();
    let worktree = sandbox.task_worktree("greet");
    write(worktree.join("greet.sh"), format!("{FIXED}# mine\n"));
    me.sh("git okstra revoke greet; git okstra revise greet 'Do more'").ok();
    let refusal = sandbox.git_in(&worktree, &["commit", "-qam", "Mine"]);
    refusal.fails().says("next: set your changes aside: git stash");
    let stop = me.okstra("run greet");
    let hint = stop.exits(3).stderr.lines().find_map(|line| line.strip_prefix("next: ")).unwrap();
    me.sh(hint).ok();
    me.okstra("run greet").never_says("uncommitted");
    assert!(sandbox.calls_to("implementation-planning") > 0);
    sandbox.git_in(&worktree, &["stash", "pop"]).ok();
    assert!(read(worktree.join("greet.sh")).ends_with("# mine\n"));
}
