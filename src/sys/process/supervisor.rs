//! The supervisor: this binary again, standing between the tool and one child.
//!
//! It lives in a session of its own, so it survives a `kill -9` of the tool or the tool's group.
//! When the child ends or its stdin closes, it ends every descendant, and only then lets go of
//! the run's lock. On Linux it adopts orphans, so none escapes. On macOS, one that has left both
//! its parent and the child's process group cannot be found.
//!
//! Only the jobs that a hook leaves running may go on for a while, since they do under plain git.

use std::collections::HashSet;
use std::ffi::OsString;
use std::fs::File;
use std::io::{IoSlice, IoSliceMut, Write};
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, RawFd};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::pin::pin;
use std::process::Command;
use std::time::{Duration, Instant};

use nix::errno::Errno;
use nix::fcntl::{FcntlArg, FdFlag, OFlag, fcntl};
use nix::sys::signal::{Signal, kill, killpg};
use nix::sys::socket::{ControlMessage, ControlMessageOwned, MsgFlags, recvmsg, sendmsg};
use nix::sys::wait::{WaitPidFlag, WaitStatus, waitpid};
use nix::unistd::{Pid, setsid, tcsetpgrp};
use serde::{Deserialize, Serialize};
use tokio::io::AsyncReadExt;
use tokio::net::UnixStream;
use tokio::signal::unix::{SignalKind, signal};

use super::program::program;
use super::{NOT_FOUND, confined, descendants, interrupt, relay, terminal};
use crate::error::{Context, Result, bad_input, bail};
use crate::sys::sandbox::GitPin;

const NAME: &str = "git-okstra";
const FLAG: &str = "--supervise";

/// From SIGTERM to SIGKILL: time for a program to remove its own lock files.
const GRACE: Duration = Duration::from_secs(2);

/// What outlasts this much SIGKILL is another user's, or stuck in the kernel.
const GIVE_UP: Duration = Duration::from_secs(10);

/// The end of a grandchild raises no signal here.
const RECHECK: Duration = Duration::from_millis(20);

/// How soon a hook's job is ended if it tampers with a `.git` file.
const JOB_RECHECK: Duration = Duration::from_millis(50);

/// What one of the user's hooks may do, or a command that a person tries, and no other child.
#[derive(Serialize, Deserialize)]
pub struct HookRights {
    /// The device that becomes its terminal.
    pub terminal: Option<PathBuf>,
    /// How long its jobs may run on after it has ended.
    pub jobs_last: Duration,
}

/// Call this first in `main`. It returns at once, unless this process is a supervisor or a
/// relay, or is to become a confined command.
pub fn serve_if_asked() {
    let mut arguments = std::env::args_os().skip(1);
    let served = match arguments.next() {
        Some(flag) if flag == FLAG => serve(&arguments.collect::<Vec<_>>()),
        Some(flag) if flag == confined::FLAG => {
            confined::serve(&arguments.collect::<Vec<_>>()).map(|never| match never {})
        }
        Some(flag) if flag == relay::FLAG => relay::serve(&arguments.collect::<Vec<_>>()),
        _ => return,
    };
    let code = served.unwrap_or_else(|error| {
        // This stderr is the child's log, never a terminal.
        let _ = writeln!(std::io::stderr(), "{error:#}");
        NOT_FOUND
    });
    std::process::exit(code);
}

/// The inode of the lock of each supervisor from which this process descends.
pub fn locks_above() -> Vec<u64> {
    let lock = |words: Vec<OsString>| match &words[..] {
        [name, flag, lock, ..] if name == NAME && flag == FLAG => lock.to_str()?.parse().ok(),
        _ => None,
    };
    descendants::command_lines_above().into_iter().filter_map(lock).collect()
}

/// `lock` comes with our end of the supervisor's stdin, through which it is handed over.
///
/// Nothing is done between fork and exec, so that the system need not copy this process.
pub(super) fn command(
    lock: Option<(&File, BorrowedFd)>,
    stdin: Option<&Path>,
    policy: Option<&Path>,
    wrapper: Option<&str>,
    rights: Option<&HookRights>,
    words: &[OsString],
) -> Result<Command> {
    let inode = lock.map(|(lock, lifeline)| hand_over(lock, lifeline)).transpose()?;
    let mut command = super::command(program()?);
    command
        .arg0(NAME)
        .arg(FLAG)
        .arg(inode.map_or("-".to_owned(), |inode| inode.to_string()))
        .arg(std::path::absolute(stdin.unwrap_or(Path::new("/dev/null")))?)
        .arg(policy.unwrap_or(Path::new("")))
        .arg(wrapper.unwrap_or_default())
        .arg(serde_json::to_string(&rights)?)
        .args(words);
    Ok(command)
}

/// Returns the lock's inode. A lock that is on its way through a socket stays locked.
fn hand_over(lock: &File, lifeline: BorrowedFd) -> Result<u64> {
    let (byte, descriptor) = ([IoSlice::new(b"L")], [lock.as_raw_fd()]);
    let rights = [ControlMessage::ScmRights(&descriptor)];
    sendmsg::<()>(lifeline.as_raw_fd(), &byte, &rights, MsgFlags::empty(), None)?;
    Ok(lock.metadata()?.ino())
}

/// Takes the lock from stdin and holds it until this process ends. No child inherits it.
#[expect(unsafe_code, reason = "a received descriptor is only a number")]
fn hold_lock() -> Result<()> {
    let (mut byte, mut space) = ([0], nix::cmsg_space!(RawFd));
    let (stdin, mut byte) = (std::io::stdin().as_raw_fd(), [IoSliceMut::new(&mut byte)]);
    let received = recvmsg::<()>(stdin, &mut byte, Some(&mut space), MsgFlags::empty())?;
    let Some(ControlMessageOwned::ScmRights(descriptors)) = received.cmsgs()?.next() else {
        bail!("the run's lock did not reach its supervisor");
    };
    for descriptor in descriptors {
        // SAFETY: it has just been opened for this process, and nothing closes it.
        let lock = unsafe { BorrowedFd::borrow_raw(descriptor) };
        fcntl(lock, FcntlArg::F_SETFD(FdFlag::FD_CLOEXEC))?;
    }
    Ok(())
}

fn serve(arguments: &[OsString]) -> Result<i32> {
    let Some(([lock, stdin, policy_file, wrapper, rights], words @ [program, ..])) =
        arguments.split_first_chunk()
    else {
        return Err(bad_input!("{FLAG} is for the tool's own use"));
    };
    setsid().context("cannot start a session")?;
    if lock != "-" {
        hold_lock()?;
    }
    #[cfg(target_os = "linux")]
    nix::sys::prctl::set_child_subreaper(true)?;
    // One thread: it starts quickly, and `confined` needs that to fork.
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let _context = runtime.enter();
    let (asked, deaths) = (asked_to_end()?, signal(SignalKind::child())?);

    let policy_file = Path::new(policy_file);
    let policy = (policy_file != Path::new("")).then(|| confined::read(policy_file)).transpose()?;
    let pins = policy.as_ref().map_or(&[][..], |policy| &policy.pins);
    pins.iter().try_for_each(GitPin::begin)?;
    let policy = policy.as_ref().map(|policy| (policy, policy_file));
    let rights: Option<HookRights> = serde_json::from_slice(rights.as_encoded_bytes())?;
    let terminal = rights.as_ref().and_then(|it| it.terminal.as_deref()).map(terminal::adopt);
    let child = confined::command(&wrapper.to_string_lossy(), policy, words)
        .and_then(|command| start(command, Path::new(stdin)))
        .with_context(|| format!("cannot start {}", program.display()));
    let restore =
        || pins.iter().try_for_each(GitPin::restore).context("cannot put a .git file back");
    let mut family =
        Family { child: child.or_else(|error| restore().and(Err(error)))?, code: None, deaths };
    if let Some(Ok(terminal)) = &terminal {
        // It may have reached for the terminal already, and been stopped for that.
        let _ = tcsetpgrp(terminal, family.child).and(killpg(family.child, Signal::SIGCONT));
    }
    runtime.block_on(family.wait(asked));
    if let (Some(rights), Some(code)) = (rights, family.code)
        && !rights.jobs_last.is_zero()
        && family.anyone_left(&HashSet::new())
        && restore().is_ok()
    {
        let _ = nix::unistd::write(std::io::stdin(), &code.to_ne_bytes());
        // Other commands use the worktree from now on, and put their own stand-ins there.
        let spoilt = || pins.iter().filter(|pin| pin.is_spoilt(policy_file));
        let may_go_on = || std::env::current_dir().is_ok() && spoilt().next().is_none();
        runtime.block_on(family.let_jobs_run(rights.jobs_last, may_go_on));
        runtime.block_on(family.end());
        return spoilt().try_for_each(GitPin::restore).map(|()| code);
    }
    runtime.block_on(family.end());
    restore().map(|()| family.code.unwrap_or(128 + Signal::SIGKILL as i32))
}

/// Listens from this call on for a signal, and for the tool to close its end of our stdin.
fn asked_to_end() -> Result<impl Future<Output = ()>> {
    let signalled = interrupt::next_signal()?;
    let lifeline = std::io::stdin().as_fd().try_clone_to_owned()?;
    let lifeline = std::os::unix::net::UnixStream::from(lifeline);
    lifeline.set_nonblocking(true)?;
    let mut lifeline = UnixStream::from_std(lifeline)?;
    Ok(async move {
        tokio::select! {
            _ = signalled => {}
            _ = lifeline.read_u8() => {}
        }
    })
}

fn start(mut command: Command, stdin: &Path) -> Result<Pid> {
    // Else a named pipe would keep us waiting for ever if the tool is gone.
    let stdin = File::options().read(true).custom_flags(OFlag::O_NONBLOCK.bits()).open(stdin)?;
    fcntl(&stdin, FcntlArg::F_SETFL(OFlag::empty()))?;
    // In a group of its own, a child's `kill 0` spares the supervisor.
    let child = command.stdin(stdin).process_group(0).spawn()?;
    let child = child.id().cast_signed();
    // If the tool is already gone, `asked_to_end` finds that out.
    let _ = nix::unistd::write(std::io::stdin(), &child.to_ne_bytes());
    Ok(Pid::from_raw(child))
}

struct Family {
    child: Pid,
    code: Option<i32>,
    deaths: tokio::signal::unix::Signal,
}

impl Family {
    /// Waits until the child ends or `asked` comes.
    async fn wait(&mut self, asked: impl Future<Output = ()>) {
        let mut asked = pin!(asked);
        while self.reap() && self.code.is_none() {
            tokio::select! {
                _ = self.deaths.recv() => {}
                () = &mut asked => break,
            }
        }
    }

    /// Waits until the jobs that the child has left are done, for at most `limit`.
    async fn let_jobs_run(&mut self, limit: Duration, may_go_on: impl Fn() -> bool) {
        let (start, Ok(mut asked)) = (Instant::now(), signal(SignalKind::terminate())) else {
            return;
        };
        while self.anyone_left(&HashSet::new()) && start.elapsed() < limit && may_go_on() {
            if tokio::time::timeout(JOB_RECHECK, asked.recv()).await.is_ok() {
                return;
            }
        }
    }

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

    async fn end(&mut self) {
        let start = Instant::now();
        let mut known = HashSet::new();
        while self.anyone_left(&known) && start.elapsed() < GIVE_UP {
            let found = descendants::find(&known, self.child);
            let late = start.elapsed() >= GRACE;
            // SIGTERM goes out once, so that the commands of a clean-up trap can finish.
            for &pid in found.iter().filter(|_| late || known.is_empty()) {
                let _ = kill(pid, if late { Signal::SIGKILL } else { Signal::SIGTERM });
            }
            if late || found.is_empty() {
                let _ = killpg(self.child, Signal::SIGKILL);
            }
            known = found;
            let _ = tokio::time::timeout(RECHECK, self.deaths.recv()).await;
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
