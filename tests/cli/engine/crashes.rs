//! Whenever the tool is killed, the next command goes on to the same result.
//!
//! `OKSTRA_TEST_KILLS` sets how many kills there are at least; the default is a quick sample.

use std::collections::BTreeMap;
use std::fs;
use std::io::Write;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::PathBuf;
use std::process::Stdio;
use std::time::{Duration, Instant};

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

use crate::support::project::{PLAN, REQUEST};
use crate::support::sandbox::{Sandbox, read, write};

/// A whole task by the full route: each command, and the exit codes that it may end with when
/// it follows a killed attempt.
const STEPS: [(&[&str], &[i32]); 9] = [
    (&["new", "greet", REQUEST], &[0, 2]),
    (&["run"], &[3]),
    (&["select", "1"], &[0]),
    (&["run"], &[3]),
    (&["run", "--approve"], &[0]),
    (&["handoff"], &[0]),
    (&["sync"], &[0]),
    (&["status"], &[0]),
    (&["clean", "greet"], &[0]),
];

fn project() -> Sandbox {
    let sandbox = Sandbox::project();
    sandbox.script_three_stages();
    // A server does not die with its client.
    if sandbox.allow("setsid") {
        sandbox.git(&["config", "remote.origin.receivepack", "setsid git receive-pack"]).ok();
    }
    sandbox
}

/// Runs the steps, with `before` ahead of each, and returns how long each took.
fn whole_task(sandbox: &mut Sandbox, mut before: impl FnMut(&mut Sandbox, usize)) -> Vec<Duration> {
    let mut times = Vec::new();
    for (index, (arguments, codes)) in STEPS.iter().enumerate() {
        if arguments[0] == "status" {
            sandbox.git(&["push", "origin", "task/greet:main"]).ok();
        }
        before(sandbox, index);
        let began = Instant::now();
        let ran = sandbox.okstra(arguments);
        times.push(began.elapsed());
        ran.exits(ran.code.filter(|code| codes.contains(code)).unwrap_or(codes[0]));
    }
    sandbox.assert_three_stages_are_in("origin/main");
    assert_eq!(
        sandbox
            .git(&["diff-tree", "-r", "--name-only", "main", "origin/main"])
            .text()
            .lines()
            .count(),
        3
    );
    assert_eq!(sandbox.status("greet")["state"], "merged");
    assert_eq!(sandbox.git(&["worktree", "list"]).text().lines().count(), 1);
    sandbox.assert_sound();
    times
}

/// Each finished call, by its key.
fn journal(sandbox: &Sandbox) -> BTreeMap<PathBuf, String> {
    let files = fs::read_dir(sandbox.repo.join(".git/okstra/tasks/general/greet/journal"))
        .into_iter()
        .flatten()
        .flatten();
    let entries = files.filter(|file| file.file_name().len() == 64);
    entries.map(|file| (file.file_name().into(), read(file.path()))).collect()
}

/// Whether the command was still running after `delay`. With `group`, its git children die too.
fn kill_after(sandbox: &Sandbox, arguments: &[&str], delay: Duration, group: bool) -> bool {
    let mut command = sandbox.command(&sandbox.repo, "git-okstra");
    let mut child = command
        .args(arguments)
        .process_group(0)
        .stdin(Stdio::null())
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    std::thread::sleep(delay);
    let id = i32::try_from(child.id()).unwrap();
    // The child has not been waited for, so the id is still its own.
    kill(Pid::from_raw(if group { -id } else { id }), Signal::SIGKILL).ok();
    child.wait().unwrap().signal().is_some()
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "only Linux can tell that a lock is stale")]
fn after_a_kill_at_any_instant_the_task_ends_the_same_and_no_finished_call_is_repeated() {
    let wanted = std::env::var("OKSTRA_TEST_KILLS").map_or(20, |kills| kills.parse().unwrap());
    let mut undisturbed = project();
    let times = whole_task(&mut undisturbed, |_, _| ());
    let mut kills = 0;
    for seed in 0.. {
        let (mut sandbox, mut random) = (project(), fastrand::Rng::with_seed(seed));
        let mut finished = BTreeMap::new();
        whole_task(&mut sandbox, |sandbox, index| {
            let (arguments, _) = STEPS[index];
            let tries = if arguments.contains(&"--approve") { 8 } else { 2 };
            for _ in 0..tries {
                let delay = times[index].mul_f64(random.f64() * 2.0 / f64::from(tries));
                kills += usize::from(kill_after(sandbox, arguments, delay, random.bool()));
                journal(sandbox)
                    .into_iter()
                    .for_each(|(key, entry)| _ = finished.entry(key).or_insert(entry));
            }
        });
        let at_the_end = journal(&sandbox);
        assert!(
            finished.iter().all(|(key, entry)| at_the_end.get(key) == Some(entry)),
            "seed {seed}: a call was made again"
        );
        assert_eq!(
            at_the_end.len(),
            undisturbed.calls().len(),
            "seed {seed}: {:?}",
            sandbox.calls()
        );
        if kills >= wanted {
            return drop(writeln!(std::io::stderr(), "{kills} kills over {} tasks", seed + 1));
        }
    }
}

/// Does `mischief` before every step, and expects no model call more for it.
fn survives(mischief: impl Fn(&mut Sandbox)) {
    let mut sandbox = project();
    whole_task(&mut sandbox, |sandbox, index| {
        if STEPS[index].0.contains(&"--approve") {
            for stage in ["1", "2"] {
                mischief(sandbox);
                sandbox.okstra(&["run", "--approve", "--stage", stage]).ok();
            }
        }
        mischief(sandbox);
    });
    assert_eq!(sandbox.calls().len(), 19);
}

#[test]
fn worktrees_that_were_deleted_by_hand_come_back() {
    survives(|sandbox| _ = sandbox.sh(&sandbox.root, "rm -rf home/.okstra").ok());
}

#[test]
fn a_repository_goes_on_after_gc_a_move_and_the_locks_of_a_crash_between_any_two_steps() {
    let locks = "cd .git; for name in refs/okstra/tasks/general/greet refs/notes/okstra \
        $(git for-each-ref --format='%(refname)' refs/heads/task) worktrees/*/index; do
        if [ -e $name ] || git show-ref -q --verify $name; then
        mkdir -p ${name%/*}; touch -t 202001010000 $name.lock; fi; done";
    survives(|sandbox| {
        let gc = "git reflog expire --expire=now --all; git gc -q --prune=now";
        sandbox
            .sh(&sandbox.repo, &format!("find .git -name '*.lock' -mtime +9 -delete; {gc}"))
            .ok();
        // Only Linux can tell that a lock is stale.
        if cfg!(target_os = "linux") {
            sandbox.sh(&sandbox.repo, locks).ok();
        }
        let moved = PathBuf::from(format!("{}-moved", sandbox.repo.display()));
        fs::rename(&sandbox.repo, &moved).unwrap();
        sandbox.repo = moved;
    });
}

#[test]
fn a_copy_goes_on_and_leaves_the_original_alone() {
    let mut sandbox = project();
    let mut originals = None;
    whole_task(&mut sandbox, |sandbox, index| {
        if STEPS[index].0.contains(&"--approve") {
            sandbox.okstra(&["run", "--approve", "--stage", "1"]).ok();
            let work = sandbox.stage_worktree("greet", 1).join("mine.txt");
            write(&work, "In the original.\n");
            sandbox.sh(&sandbox.root, "cp -a repo copy").ok();
            originals = Some(work);
            sandbox.repo = sandbox.root.join("copy");
        }
    });
    let work = originals.unwrap();
    assert_eq!(
        sandbox.git_in(work.parent().unwrap(), &["status", "--porcelain"]).text(),
        "?? mine.txt"
    );
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "only Linux can tell that a lock is stale")]
fn a_lock_that_a_killed_fetch_left_is_cleared() {
    let sandbox = Sandbox::with_task();
    sandbox.okstra(&["sync"]).ok();
    let lock = sandbox.repo.join(".git/refs/okstra/remotes/origin/tasks/general/greet.lock");
    write(&lock, "");
    sandbox.okstra(&["sync"]).ok();
    assert!(!lock.exists());
}

/// A limit on file size stands in for the disk: each write past it fails, as on a full one.
#[test]
fn a_write_that_fails_is_an_error_and_the_next_command_goes_on() {
    let mut sandbox = project();
    whole_task(&mut sandbox, |sandbox, index| {
        let words = shlex::try_join(STEPS[index].0.iter().copied()).unwrap();
        for blocks in [0, 1, 4] {
            let ran = sandbox.sh(
                &sandbox.repo,
                &format!("trap '' XFSZ; ulimit -f {blocks}; git-okstra {words}"),
            );
            ran.never_says("panicked");
            assert!(ran.code.is_some_and(|code| code <= 3), "{ran:?}");
        }
    });
}

/// A filter that fails stands in for a disk that fills up between two files.
#[test]
fn a_merge_that_fails_half_way_is_not_taken_for_a_persons_work() {
    let sandbox = Sandbox::with_approved(&PLAN.replace("[greet.sh]", "[a.txt, greet.sh]"));
    sandbox.script("ann.executor", "echo new >a.txt; fix; finished");
    let worktree = sandbox.task_worktree("greet");
    let full = format!("[ \"$PWD\" != '{}' ] && cat", worktree.display());
    write(sandbox.repo.join(".git/info/attributes"), "greet.sh filter=disk\n");
    for (key, value) in [("required", "true"), ("clean", "cat"), ("smudge", &full)] {
        sandbox.git(&["config", &format!("filter.disk.{key}"), value]).ok();
    }
    sandbox.okstra(&["run"]).exits(1).says("filter");
    sandbox.git(&["config", "filter.disk.smudge", "cat"]).ok();
    sandbox.okstra(&["run"]).ok().says("verified");
    assert_eq!(sandbox.calls_to("executor"), 1);
}

#[test]
fn notes_that_a_run_did_not_get_to_are_written_by_the_next() {
    let sandbox = Sandbox::with_verified(PLAN);
    sandbox.git(&["update-ref", "-d", "refs/notes/okstra"]).ok();
    sandbox.okstra(&["run"]).ok();
    sandbox.assert_sound();
}

#[test]
fn a_full_disk_is_named_as_the_cause() {
    let sandbox = Sandbox::with_approved(PLAN);
    let on_small_disk = |script: &str| {
        let mount = "mount -t tmpfs -o size=2m tmpfs ../disk";
        sandbox
            .sh(&sandbox.repo, &format!("mkdir -p ../disk; unshare -rm sh -ec '{mount}; {script}'"))
    };
    if !(sandbox.allow("unshare") && sandbox.allow("mount")) {
        return crate::support::sandbox::left_out("unshare or mount is missing");
    }
    if on_small_disk(":").code != Some(0) {
        return crate::support::sandbox::not_applicable("the kernel refuses `unshare -rm`");
    }
    let script = "cp -a . ../disk/repo; cd ../disk/repo; yes >../filler || :
        git okstra run && exit 9; rm ../filler; git okstra run; git okstra fsck";
    on_small_disk(script).ok().says("is full: make room").says("verified");
}
