//! The one way to wait for another process: it says for whom, and an interrupt ends it.

use std::sync::OnceLock;
use std::time::{Duration, Instant};

use crate::NAME;
use crate::error::{Result, refused};

/// A shorter wait is not worth a line.
const QUIET: Duration = Duration::from_secs(1);
/// A shorter wait outlasts an interrupt, since an orderly stop needs locks too.
const BRIEF: Duration = Duration::from_millis(500);
const LONGEST_PAUSE: Duration = Duration::from_millis(25);

/// What a wait needs from the command in which it happens.
pub struct Waiter {
    /// Such as `git okstra run`. Others who wait for this process are told it.
    pub command: String,
    pub tell: fn(&str),
    pub is_interrupted: fn() -> bool,
}

static WAITER: OnceLock<Waiter> = OnceLock::new();

pub fn introduce(waiter: Waiter) {
    WAITER.set(waiter).ok();
}

/// This process, as others who wait for it name it.
pub fn this_process() -> String {
    let command = WAITER.get().map_or(NAME, |waiter| &waiter.command);
    format!("`{command}` (pid {})", std::process::id())
}

/// Repeats `attempt` until it gives a value, or returns `None` once `patience` has run out.
///
/// `awaited` completes "Waiting for". It is `None` while another thread of this process is
/// awaited, whose work is on the screen already and which an interrupt reaches by itself.
pub fn until<T>(
    patience: Duration,
    awaited: impl Fn() -> Option<String>,
    mut attempt: impl FnMut() -> Result<Option<T>>,
) -> Result<Option<T>> {
    let (start, mut told) = (Instant::now(), None);
    loop {
        let outcome = attempt()?;
        let waited = start.elapsed();
        if outcome.is_some() || waited >= patience {
            return Ok(outcome);
        }
        if let Some(waiter) = WAITER.get().filter(|_| waited >= BRIEF)
            && let Some(awaited) = awaited()
        {
            if (waiter.is_interrupted)() {
                return Err(refused!("interrupted while waiting for {awaited}"));
            }
            if waited >= QUIET && told.as_ref() != Some(&awaited) {
                (waiter.tell)(&format!("Waiting for {awaited}"));
                told = Some(awaited);
            }
        }
        std::thread::sleep((waited / 4).clamp(Duration::from_millis(1), LONGEST_PAUSE));
    }
}
