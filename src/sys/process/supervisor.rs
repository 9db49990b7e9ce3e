//! The supervisor: this binary again, standing between the tool and one child.
//!
//! It lives in a session of its own, so it survives a `kill -9` of the tool or the tool's group.
//! When the child ends or its stdin closes, it ends every descendant, and only then lets go of
//! the run's lock. On Linux it adopts orphans, so none escapes. On macOS, one that has left both
//! its parent and the child's process group cannot be found.

use std::collections::HashSet;
use std::ffi::OsString;
use std::fs::File;
use std::io::{Read, Write};
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, RawFd};
use std::os::unix::fs::MetadataExt;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};

use nix::errno::Errno;
use nix::fcntl::{FcntlArg, FdFlag, fcntl};
use nix::sys::signal::{Signal, kill, killpg};
use nix::sys::wait::{WaitPidFlag, WaitStatus, waitpid};
use nix::unistd::{Pid, setsid};
use signal_hook::consts::SIGCHLD;

use super::program::program;
use super::{confined, descendants, interrupt};
use crate::error::{Context, Result, bad_input};
use crate::sys::sandbox::GitPin;

const NAME: &str = "git-okstra";
const FLAG: &str = "--supervise";

/// From SIGTERM to SIGKILL: time for a program to remove its own lock files.
const GRACE: Duration = Duration::from_secs(2);

/// What outlasts this much SIGKILL is another user's, or stuck in the kernel.
const GIVE_UP: Duration = Duration::from_secs(10);

/// The end of a grandchild raises no signal here.
const RECHECK: Duration = Duration::from_millis(20);

/// What a shell answers when it cannot start a command.
const CANNOT_RUN: i32 = 127;

/// Call this first in `main`. It returns at once, unless this process is a supervisor, or is
/// to become a confined command.
pub fn serve_if_asked() {
    let mut arguments = std::env::args_os().skip(1);
    let served = match arguments.next() {
        Some(flag) if flag == FLAG => serve(&arguments.collect::<Vec<_>>()),
        Some(flag) if flag == confined::FLAG => {
            confined::serve(&arguments.collect::<Vec<_>>()).map(|never| match never {})
        }
        _ => return,
    };
    let code = served.unwrap_or_else(|error| {
        // This stderr is the child's log, never a terminal.
        let _ = writeln!(std::io::stderr(), "{error:#}");
        CANNOT_RUN
    });
    std::process::exit(code);
}

/// The inode of the lock of each supervisor from which this process descends.
pub fn locks_above() -> Vec<u64> {
    let lock = |line: String| {
        let rest = line.strip_prefix(&format!("{NAME} {FLAG} "))?;
        rest.split(' ').next()?.split_once(':')?.1.parse().ok()
    };
    descendants::command_lines_above().into_iter().filter_map(lock).collect()
}

#[expect(unsafe_code, reason = "std has no safe way to pass on a fourth descriptor")]
pub(super) fn command(
    lock: Option<&File>,
    stdin: Option<&Path>,
    policy: Option<&Path>,
    words: &[OsString],
) -> Result<Command> {
    let inode = lock.map(File::metadata).transpose()?.map(|metadata| metadata.ino());
    let lock = lock.map(File::as_raw_fd);
    let mut command = super::command(program()?);
    command
        .arg0(NAME)
        .arg(FLAG)
        .arg(lock.zip(inode).map_or("-".to_owned(), |(lock, inode)| format!("{lock}:{inode}")))
        .arg(std::path::absolute(stdin.unwrap_or(Path::new("/dev/null")))?)
        .arg(policy.unwrap_or(Path::new("")))
        .args(words);
    // SAFETY: between fork and exec this makes two system calls and allocates nothing.
    unsafe {
        command.pre_exec(move || {
            setsid()?;
            Ok(lock.map_or(Ok(()), |descriptor| set_flags(descriptor, FdFlag::empty()))?)
        });
    }
    Ok(command)
}

#[expect(unsafe_code, reason = "an inherited descriptor is only a number")]
fn set_flags(descriptor: RawFd, flags: FdFlag) -> nix::Result<()> {
    // SAFETY: the borrow lasts for one call, which fails cleanly on a closed descriptor.
    fcntl(unsafe { BorrowedFd::borrow_raw(descriptor) }, FcntlArg::F_SETFD(flags)).map(drop)
}

fn serve(arguments: &[OsString]) -> Result<i32> {
    let [lock, stdin, policy, program, arguments @ ..] = arguments else {
        return Err(bad_input!("{FLAG} is for the tool's own use"));
    };
    let lock = lock.to_str().and_then(|lock| lock.split_once(':')?.0.parse::<u32>().ok());
    if let Some(descriptor) = lock {
        set_flags(descriptor.try_into()?, FdFlag::FD_CLOEXEC)?;
    }
    #[cfg(target_os = "linux")]
    nix::sys::prctl::set_child_subreaper(true)?;
    interrupt::install()?;
    let (child_signals, trigger) = UnixStream::pair()?;
    signal_hook::low_level::pipe::register(SIGCHLD, trigger)?;

    let policy = (!policy.is_empty()).then(|| confined::read(Path::new(policy))).transpose()?;
    let pins = policy.map(|policy| policy.pins).unwrap_or_default();
    pins.iter().try_for_each(GitPin::begin)?;
    let code = supervise(program, arguments, Path::new(stdin), child_signals);
    pins.iter().try_for_each(GitPin::restore).context("cannot put a .git file back")?;
    code
}

fn supervise(
    program: &OsString,
    arguments: &[OsString],
    stdin: &Path,
    child_signals: UnixStream,
) -> Result<i32> {
    // In a group of its own, a child's `kill 0` spares the supervisor.
    let child = super::command(program)
        .args(arguments)
        // What `git -c` set was meant for this repository, not for each that a test makes.
        .env_remove("GIT_CONFIG_PARAMETERS")
        .stdin(fs_err::File::open(stdin)?.into_file())
        .process_group(0)
        .spawn()
        .with_context(|| format!("cannot start {}", program.display()))?;
    let child = Pid::from_raw(child.id().cast_signed());
    let lifeline = std::io::stdin();
    // If the tool is already gone, the wait below finds that out.
    let _ = nix::unistd::write(&lifeline, &child.as_raw().to_ne_bytes());

    let mut family = Family { child, code: None, child_signals };
    while family.reap() && family.code.is_none() && !interrupt::requested() {
        let asked = family.wait([Some(lifeline.as_fd()), interrupt::alarm()], Duration::MAX);
        if asked {
            break;
        }
    }
    family.end();
    Ok(family.code.unwrap_or(128 + Signal::SIGKILL as i32))
}

struct Family {
    child: Pid,
    code: Option<i32>,
    child_signals: UnixStream,
}

impl Family {
    /// Collects the dead, and says whether any child, born or adopted, is left.
    fn reap(&mut self) -> bool {
        loop {
            match waitpid(None, Some(WaitPidFlag::WNOHANG)) {
                Ok(WaitStatus::StillAlive) => return true,
                Ok(WaitStatus::Exited(pid, code)) if pid == self.child => self.code = Some(code),
                Ok(WaitStatus::Signaled(pid, signal, _)) if pid == self.child => {
                    self.code = Some(128 + signal as i32);
                }
                Err(Errno::ECHILD) => return false,
                Ok(_) | Err(_) => {}
            }
        }
    }

    /// Waits for a child's end or one of `requests`. True for the latter.
    fn wait(&mut self, [first, second]: [Option<BorrowedFd>; 2], limit: Duration) -> bool {
        let sources = [Some(self.child_signals.as_fd()), first, second];
        let Ok([signalled, first, second]) = interrupt::readable(&sources, limit) else {
            return true;
        };
        if signalled {
            let _ = self.child_signals.read(&mut [0; 256]);
        }
        first || second
    }

    fn end(&mut self) {
        let start = Instant::now();
        let mut known = HashSet::new();
        while self.anyone_left(&known) && start.elapsed() < GIVE_UP {
            let found = descendants::find(&known);
            let late = start.elapsed() >= GRACE;
            // SIGTERM goes out once, so that the commands of a clean-up trap can finish.
            for &pid in found.iter().filter(|_| late || known.is_empty()) {
                let _ = kill(pid, if late { Signal::SIGKILL } else { Signal::SIGTERM });
            }
            if late || found.is_empty() {
                let _ = killpg(self.child, Signal::SIGKILL);
            }
            known = found;
            self.wait([None, None], RECHECK);
        }
    }

    fn anyone_left(&mut self, known: &HashSet<Pid>) -> bool {
        let adopts_orphans = cfg!(target_os = "linux");
        let orphans_live =
            || killpg(self.child, None).is_ok() || known.iter().any(|&pid| kill(pid, None).is_ok());
        let unadopted = !adopts_orphans && orphans_live();
        self.reap() || unadopted
    }
}
