//! Keeps typed keys off a screen that is being redrawn. An echoed Enter would move the cursor,
//! and leave a live line behind.

use std::io::stderr;

use nix::sys::termios::{LocalFlags, SetArg, tcgetattr, tcsetattr};
use nix::unistd::{getpgrp, tcgetpgrp};

use crate::sys::process::interrupt;

/// The echo comes back when this is dropped.
pub struct Muted {
    was_echoing: bool,
}

impl Muted {
    pub fn new() -> Self {
        // Without a handler, Ctrl-C would end the process with the echo off.
        let was_echoing = interrupt::install().is_ok() && set_echo(false);
        if was_echoing {
            interrupt::before_forced_exit(|| _ = set_echo(true));
        }
        Self { was_echoing }
    }
}

impl Drop for Muted {
    fn drop(&mut self) {
        if self.was_echoing {
            set_echo(true);
        }
    }
}

/// Returns whether that changed it.
fn set_echo(is_on: bool) -> bool {
    // A background job that changes the terminal is stopped.
    if tcgetpgrp(stderr()).is_ok_and(|foreground| foreground != getpgrp()) {
        return false;
    }
    let Ok(mut modes) = tcgetattr(stderr()) else { return false };
    let differs = modes.local_flags.contains(LocalFlags::ECHO) != is_on;
    modes.local_flags.set(LocalFlags::ECHO, is_on);
    differs && tcsetattr(stderr(), SetArg::TCSANOW, &modes).is_ok()
}
