//! The one way to wait for another process: it says for whom, and an interrupt ends it.

use std::sync::OnceLock;
use std::time::{Duration, Instant};

use backon::{BackoffBuilder, ExponentialBuilder};

use crate::NAME;
use crate::error::{Result, refused};

/// A shorter wait is not worth a line.
const QUIET: Duration = Duration::from_secs(1);
/// A shorter wait outlasts an interrupt, since an orderly stop needs locks too.
const BRIEF: Duration = Duration::from_millis(500);
/// Locks are tried again and again, since no interrupt could wake a thread that blocks on one.
const PAUSES: ExponentialBuilder = ExponentialBuilder::new()
    .with_min_delay(Duration::from_millis(1))
    .with_factor(1.25)
    .with_max_delay(Duration::from_millis(25))
    .without_max_times();

/// What a wait needs from the command in which it happens.
pub struct Waiter {
    /// Such as `git okstra run`. Others who wait for this process are told it.
    pub command: String,
    pub tell: fn(&str),
    /// False if an interrupt cut the sleep short.
    pub sleep: fn(Duration) -> bool,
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
    for pause in PAUSES.build() {
        let outcome = attempt()?;
        let waited = start.elapsed();
        if outcome.is_some() || waited >= patience {
            return Ok(outcome);
        }
        let waiter = WAITER.get().filter(|_| waited >= BRIEF);
        let Some((waiter, awaited)) = waiter.and_then(|waiter| Some((waiter, awaited()?))) else {
            std::thread::sleep(pause);
            continue;
        };
        if !(waiter.sleep)(pause) {
            return Err(refused!("interrupted while waiting for {awaited}"));
        }
        if waited >= QUIET && told.as_ref() != Some(&awaited) {
            (waiter.tell)(&format!("Waiting for {awaited}"));
            told = Some(awaited);
        }
    }
    Ok(None)
}
