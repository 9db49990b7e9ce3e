//! Runs a child that should end soon by itself, such as git, and ends it if it outlasts an interrupt.

use std::io::{self, ErrorKind, Write};
use std::process::{Command, Output, Stdio};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant};

use nix::sys::signal::Signal;
use nix::unistd::Pid;

use super::{descendants, interrupt};

const GLANCE: Duration = Duration::from_millis(50);
/// How long a child has to finish after an interrupt, and again to tidy up after SIGTERM.
const GRACE: Duration = Duration::from_millis(500);
/// A child that starts after the interrupt is part of the orderly stop, and gets longer.
const GRACE_OF_LATE_CHILD: Duration = Duration::from_secs(5);

/// Runs `command` to its end, with `input` on its stdin. It keeps the terminal, where it may ask
/// for a passphrase. If an interrupt ends it, the error's kind is [`ErrorKind::Interrupted`].
pub fn output(command: &mut Command, input: &[u8]) -> io::Result<Output> {
    let grace = if interrupt::requested() { GRACE_OF_LATE_CHILD } else { GRACE };
    let stdin = if input.is_empty() { Stdio::null() } else { Stdio::piped() };
    let mut child = command.stdin(stdin).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
    let id = Pid::from_raw(child.id().cast_signed());
    // These threads are never joined: a hook that has outlived its git may keep the pipes open.
    if let Some(mut stdin) = child.stdin.take() {
        let input = input.to_vec();
        // A child that stops reading early says why through its exit status.
        thread::Builder::new().spawn(move || stdin.write_all(&input))?;
    }
    let (sender, ended) = mpsc::channel();
    thread::Builder::new().spawn(move || sender.send(child.wait_with_output()))?;

    let mut interrupted: Option<Instant> = None;
    while interrupted.is_none_or(|since| since.elapsed() < grace) {
        match ended.recv_timeout(GLANCE) {
            Err(RecvTimeoutError::Timeout) => {}
            outcome => return outcome.map_err(io::Error::other)?,
        }
        interrupted = interrupted.or_else(|| interrupt::requested().then(Instant::now));
    }
    let family = [vec![id], descendants::below(id)].concat();
    descendants::signal(&family, Signal::SIGTERM);
    if ended.recv_timeout(GRACE).is_err() {
        descendants::signal(&family, Signal::SIGKILL);
    }
    Err(ErrorKind::Interrupted.into())
}
