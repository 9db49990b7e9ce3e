//! Turns Ctrl-C and its relatives into an orderly stop.

use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::net::UnixStream;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock, OnceLock};
use std::time::{Duration, Instant};

use nix::errno::Errno;
use nix::libc;
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use signal_hook::{flag, low_level};

use crate::error::Result;

static REQUESTED: LazyLock<Arc<AtomicBool>> = LazyLock::new(Arc::default);

/// Readable from the first signal on. Nobody reads it, so it wakes every waiting thread.
static ALARM: OnceLock<UnixStream> = OnceLock::new();

/// One Ctrl-C comes twice: from the terminal, and from git, which passes it on to its subcommand.
const ECHO: Duration = Duration::from_millis(500);

/// From now on SIGINT, SIGTERM or SIGHUP ends all supervised children. A later one exits at once.
pub fn install() -> Result<()> {
    let (alarm, trigger) = UnixStream::pair()?;
    if ALARM.set(alarm).is_err() {
        return Ok(());
    }
    let is_overdue = Arc::<AtomicBool>::default();
    let hang_up = (!is_ignored(SIGHUP)).then_some(SIGHUP);
    for signal in [SIGINT, SIGTERM].into_iter().chain(hang_up) {
        flag::register_conditional_shutdown(signal, 128 + signal, is_overdue.clone())?;
        flag::register(signal, REQUESTED.clone())?;
        low_level::pipe::register(signal, trigger.try_clone()?)?;
    }
    std::thread::Builder::new().spawn(move || {
        while sleep(Duration::from_secs(3600)) {}
        std::thread::sleep(ECHO);
        is_overdue.store(true, Ordering::SeqCst);
    })?;
    Ok(())
}

pub fn requested() -> bool {
    REQUESTED.load(Ordering::SeqCst)
}

/// False if a signal cut the sleep short.
pub fn sleep(duration: Duration) -> bool {
    let start = Instant::now();
    while !requested() && start.elapsed() < duration {
        let left = duration.saturating_sub(start.elapsed());
        if readable(&[alarm()], left).is_err() {
            std::thread::sleep(left);
        }
    }
    !requested()
}

pub(super) fn alarm() -> Option<BorrowedFd<'static>> {
    ALARM.get().map(AsFd::as_fd)
}

/// Waits until a source can be read or has closed, and says which. A signal may end the wait early.
pub(super) fn readable<const N: usize>(
    sources: &[Option<BorrowedFd>; N],
    limit: Duration,
) -> Result<[bool; N]> {
    let mut polled: Vec<_> =
        sources.iter().flatten().map(|source| PollFd::new(*source, PollFlags::POLLIN)).collect();
    let limit = PollTimeout::try_from(limit.as_micros().div_ceil(1000)).unwrap_or(PollTimeout::MAX);
    match poll(&mut polled, limit) {
        Ok(_) | Err(Errno::EINTR) => {}
        Err(error) => return Err(error.into()),
    }
    let mut results = polled.iter().map(|source| source.any().unwrap_or(true));
    Ok(sources.map(|source| source.is_some() && results.next() == Some(true)))
}

/// `nohup` asks for a run that outlives its terminal by ignoring the signal.
#[expect(unsafe_code, reason = "no safe wrapper reads a disposition without setting one")]
fn is_ignored(signal: i32) -> bool {
    // SAFETY: all zeroes is a valid `sigaction`, and with no new action the call only reads.
    unsafe {
        let mut current: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, std::ptr::null(), &mut current) == 0
            && current.sa_sigaction == libc::SIG_IGN
    }
}
