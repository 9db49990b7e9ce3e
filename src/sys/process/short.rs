//! Runs a child that should end soon by itself, such as git, and ends it if it outlasts an interrupt.

use std::io::{self, ErrorKind, Write};
use std::pin::pin;
use std::process::{Command, Output, Stdio};
use std::time::Duration;

use nix::sys::signal::Signal;
use nix::unistd::Pid;
use tokio::io::AsyncWriteExt;
use tokio::time::{sleep, timeout};

use super::{descendants, interrupt, runtime};

/// How long a child has to finish after an interrupt, and again to tidy up after SIGTERM.
const GRACE: Duration = Duration::from_millis(500);
/// A child that starts after the interrupt is part of the orderly stop, and gets longer.
const GRACE_OF_LATE_CHILD: Duration = Duration::from_secs(5);

/// Runs `command` to its end, with `input` on its stdin. It keeps the terminal, where it may ask
/// for a passphrase. If an interrupt ends it, the error's kind is [`ErrorKind::Interrupted`].
pub fn output(command: &mut Command, input: &[u8]) -> io::Result<Output> {
    let stdin = if input.is_empty() { Stdio::null() } else { Stdio::piped() };
    command.stdin(stdin).stdout(Stdio::piped()).stderr(Stdio::piped());
    // Writing is never waited for. A child that stops reading says why through its exit status.
    let input = input.to_vec();
    let Some(runtime) = runtime::started() else {
        // No signal is handled, so there is nothing but the child to wait for.
        let mut child = command.spawn()?;
        if let Some(mut stdin) = child.stdin.take() {
            std::thread::Builder::new().spawn(move || stdin.write_all(&input))?;
        }
        return child.wait_with_output();
    };
    let mut borrowed = std::mem::replace(command, super::inheriting("")).into();
    let output = runtime.block_on(until_interrupted(&mut borrowed, input));
    *command = borrowed.into_std();
    output
}

async fn until_interrupted(
    command: &mut tokio::process::Command,
    input: Vec<u8>,
) -> io::Result<Output> {
    let grace = if interrupt::requested() { GRACE_OF_LATE_CHILD } else { GRACE };
    let mut child = command.spawn()?;
    let id = Pid::from_raw(child.id().expect("it has not been waited for").cast_signed());
    if let Some(mut stdin) = child.stdin.take() {
        tokio::spawn(async move { stdin.write_all(&input).await });
    }
    let mut ended = pin!(child.wait_with_output());
    tokio::select! {
        output = &mut ended => return output,
        () = async { interrupt::TOKEN.cancelled().await; sleep(grace).await } => {}
    }
    let family = [vec![id], descendants::below(id)].concat();
    descendants::signal(&family, Signal::SIGTERM);
    if timeout(GRACE, ended).await.is_err() {
        descendants::signal(&family, Signal::SIGKILL);
    }
    Err(ErrorKind::Interrupted.into())
}
