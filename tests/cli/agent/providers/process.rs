//! Supervised children: what they leave behind, hold on to, and cost.

use std::fs::{self, File};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Stdio;
use std::time::{Duration, Instant};

use git_okstra::internals::{Ending, Shell, interrupt};
use nix::sys::resource::{UsageWho, getrusage};
use nix::sys::signal::{Signal, kill, killpg, raise};
use nix::unistd::Pid;
use tokio_util::sync::CancellationToken;

use crate::agent::providers::inside::{Inside, again, sealed, test_binary};
use crate::support::sandbox::{Sandbox, read};

/// Starts a child, an orphan, and on Linux an orphan in a session of its own.
const FAMILY: &str = r#"
    sleep 60 & echo $! >> born
    (sleep 60 & echo $! >> born)
    if [ "$(uname)" = Linux ]; then (setsid sleep 60 & echo $! >> born); fi
    echo $$ >> born; mv born pids"#;

fn shell<'a>(inside: &'a Inside, command: &'a str, log: &'a Path) -> Shell<'a> {
    let (directory, timeout) = (&*inside.directory, inside.timeout);
    Shell {
        command,
        directory,
        env: &[],
        wrapper: None,
        policy: None,
        timeout,
        log,
        lock: None,
        cancel: None,
    }
}

fn run(inside: &Inside, command: &str) -> (Ending, String) {
    let log = inside.root.join("log");
    (shell(inside, command, &log).run().unwrap(), read(log))
}

fn survivors(directory: &Path) -> Vec<Pid> {
    let pids = read(directory.join("pids"));
    let pids = pids.lines().map(|pid| Pid::from_raw(pid.parse().unwrap()));
    pids.filter(|&pid| kill(pid, None).is_ok()).collect()
}

fn wait_for(path: &Path) {
    let start = Instant::now();
    while !path.exists() {
        assert!(start.elapsed() < Duration::from_secs(30), "no {}", path.display());
        std::thread::sleep(Duration::from_millis(5));
    }
}

/// On Linux, `getrusage` would also count the process that started this one.
pub fn peak_megabytes() -> i64 {
    if cfg!(target_os = "macos") {
        return getrusage(UsageWho::RUSAGE_SELF).unwrap().max_rss() >> 20;
    }
    let status = read("/proc/self/status");
    let mark = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).unwrap();
    mark.trim_end_matches("kB").trim().parse::<i64>().unwrap() >> 10
}

#[test]
fn a_check_has_no_stdin_and_one_log_in_order() {
    sealed(|inside| {
        let ran = run(&inside, "cat; echo a; echo b >&2; echo c >/dev/stdout; exit 7");
        assert_eq!(ran, (Ending::Exited(7), "a\nb\nc\n".into()));
        assert_eq!(run(&inside, "kill -9 0").0, Ending::Exited(137));
    });
}

#[test]
fn a_check_loses_the_git_variables_of_a_hook() {
    if let Some(inside) = Inside::enter() {
        return assert_eq!(run(&inside, "echo \"$GIT_DIR$GIT_INDEX_FILE\"").1, "\n");
    }
    let sandbox = Sandbox::empty();
    let mut command = sandbox.command(&sandbox.repo, test_binary());
    command.envs([("GIT_DIR", ".git"), ("GIT_INDEX_FILE", "index")]);
    crate::agent::providers::inside::passes(command, &sandbox);
}

#[test]
fn the_wrapper_covers_the_whole_command() {
    sealed(|inside| {
        let log = inside.root.join("log");
        let check = shell(&inside, "true && echo \"$MARK\"", &log);
        Shell { wrapper: Some("env MARK='a b'"), ..check }.run().unwrap();
        assert_eq!(read(log), "a b\n");
    });
}

#[test]
fn no_descendant_outlives_a_normal_end() {
    sealed(|inside| {
        assert_eq!(run(&inside, FAMILY).0, Ending::Exited(0));
        assert_eq!(survivors(&inside.directory), []);
    });
}

#[test]
fn no_descendant_outlives_a_timeout_even_if_it_ignores_sigterm() {
    sealed(|mut inside| {
        inside.timeout = Duration::from_secs(1);
        assert_eq!(run(&inside, &format!("trap '' TERM; {FAMILY}; sleep 60")).0, Ending::TimedOut);
        assert_eq!(survivors(&inside.directory), []);
    });
}

#[test]
fn a_token_ends_its_own_child_and_no_other() {
    sealed(|inside| {
        let (token, log) = (CancellationToken::new(), inside.root.join("cancelled"));
        let cancellable = |script| Shell { cancel: Some(&token), ..shell(&inside, script, &log) };
        let endless = format!("{FAMILY}; yes");
        std::thread::scope(|scope| {
            let other =
                scope.spawn(|| run(&inside, ": >begun; until [ -e go ]; do sleep 0.1; done"));
            let cancelled = scope.spawn(|| cancellable(&endless).run().unwrap());
            ["begun", "pids"].iter().for_each(|mark| wait_for(&inside.directory.join(mark)));
            token.cancel();
            assert_eq!(cancelled.join().unwrap(), Ending::Interrupted);
            assert_eq!(survivors(&inside.directory), []);
            File::create(inside.directory.join("go")).unwrap();
            assert_eq!(other.join().unwrap().0, Ending::Exited(0));
        });
        assert_eq!(cancellable(": >late").run().unwrap(), Ending::Interrupted);
        assert!(!inside.directory.join("late").exists());
    });
}

#[test]
fn under_nohup_a_hang_up_does_nothing_and_an_interrupt_is_forgiven_its_echo() {
    if Inside::enter().is_some() {
        interrupt::install().unwrap();
        raise(Signal::SIGHUP).unwrap();
        assert!(interrupt::sleep(Duration::from_millis(50)));
        raise(Signal::SIGINT).unwrap();
        assert!(interrupt::requested());
        assert!(!interrupt::sleep(Duration::from_secs(60)));
        raise(Signal::SIGINT).unwrap();
        for _ in 0..300 {
            std::thread::sleep(Duration::from_millis(100));
            raise(Signal::SIGTERM).unwrap();
        }
        panic!("no later signal ended the process");
    }
    let sandbox = Sandbox::empty();
    let mut shell = sandbox.command(&sandbox.repo, "sh");
    shell.args(["-c", r#"trap '' HUP; exec "$0" "$@""#]).arg(test_binary());
    let status = again(shell, &sandbox).stdout(Stdio::null()).status().unwrap();
    assert_eq!(status.code(), Some(128 + Signal::SIGTERM as i32));
}

#[test]
fn a_signal_to_the_tools_group_ends_every_descendant_before_the_lock_is_free() {
    if let Some(inside) = Inside::enter() {
        interrupt::install().unwrap();
        let lock = File::create(inside.root.join("lock")).unwrap();
        lock.lock().unwrap();
        let (script, log) = (format!("{FAMILY}; sleep 60"), inside.root.join("log"));
        let ending = Shell { lock: Some(&lock), ..shell(&inside, &script, &log) }.run();
        assert_eq!(ending.unwrap(), Ending::Interrupted);
        return assert!(!interrupt::sleep(Duration::from_secs(60)));
    }
    for signal in [Signal::SIGINT, Signal::SIGTERM, Signal::SIGKILL] {
        let sandbox = Sandbox::empty();
        let mut command = again(sandbox.command(&sandbox.repo, test_binary()), &sandbox);
        let mut tool = command.process_group(0).stdout(Stdio::null()).spawn().unwrap();
        wait_for(&sandbox.repo.join("pids"));
        let start = Instant::now();
        killpg(Pid::from_raw(tool.id().cast_signed()), signal).unwrap();
        File::open(sandbox.root.join("lock")).unwrap().lock().unwrap();
        assert_eq!(survivors(&sandbox.repo), [], "{signal}");
        assert_eq!(tool.wait().unwrap().success(), signal != Signal::SIGKILL);
        assert!(start.elapsed() < Duration::from_secs(20));
    }
}

#[test]
fn children_started_side_by_side_inherit_neither_the_lock_nor_a_pipe() {
    sealed(|inside| {
        let lock = File::create(inside.root.join("lock")).unwrap();
        let (_, alone) = run(&inside, "ls /dev/fd");
        std::thread::scope(|scope| {
            for number in 0..32 {
                let (inside, lock, alone) = (&inside, &lock, &alone);
                scope.spawn(move || {
                    let log = inside.root.join(format!("log{number}"));
                    Shell { lock: Some(lock), ..shell(inside, "ls /dev/fd", &log) }.run().unwrap();
                    assert_eq!(&read(log), alone);
                });
            }
        });
    });
}

#[test]
fn a_gigabyte_on_one_line_leaves_a_small_log_and_little_memory_used() {
    sealed(|inside| {
        let (ending, log) = run(&inside, "echo first; head -c 1073741824 /dev/zero; echo last");
        assert_eq!(ending, Ending::Exited(0));
        assert!(log.starts_with("first\n") && log.ends_with("last\n"));
        assert!(log.contains("[... 1072693259 bytes left out ...]"));
        assert!(fs::metadata(inside.root.join("log")).unwrap().len() < (1 << 20) + 100);
        assert!(peak_megabytes() < 50, "{} MB", peak_megabytes());
    });
}
