//! How far one `run` command may go: calls at a time, calls in all, and money.

use std::time::Duration;

use parking_lot::{Condvar, Mutex};

use crate::error::{Error, Explain, Result, SavedError, refused};
use crate::model::text::{count, dollars};
use crate::sys::process::interrupt;

/// The assumed cost of a call, in dollars, until the first one has ended.
const FIRST_GUESS: f64 = 2.0;

#[derive(Debug, Clone, Copy)]
pub struct Limits {
    pub jobs: usize,
    pub budget: Option<f64>,
    pub max_calls: Option<usize>,
    pub timeout: Duration,
    pub wait_for_quota: bool,
}

pub(super) struct Meter {
    pub limits: Limits,
    used: Mutex<Used>,
    freed: Condvar,
}

#[derive(Default)]
struct Used {
    running: usize,
    calls: usize,
    dollars: f64,
    /// Of the calls that have ended.
    dearest: Option<f64>,
    unpriced: usize,
    /// A fault after which no further call is worth starting.
    halt: Option<SavedError>,
}

/// Leave to make one call.
pub(super) struct Ticket<'a>(&'a Meter);

impl Meter {
    pub fn new(limits: Limits) -> Self {
        Self { limits, used: Mutex::default(), freed: Condvar::new() }
    }

    pub fn admit(&self) -> Result<Ticket<'_>> {
        let mut used = self.used.lock();
        self.freed.wait_while(&mut used, |used| self.must_wait(used));
        if interrupt::requested() {
            return Err(interrupted());
        }
        if let Some(error) = &used.halt {
            return Err(error.clone().raise());
        }
        if let Some(most) = self.limits.max_calls.filter(|&most| used.calls >= most) {
            return Err(refused!("the limit of {} (--max-calls) is reached", count(most, "call")));
        }
        if let Some(budget) = self.limits.budget.filter(|&budget| used.dollars >= budget) {
            let (budget, cost) = (dollars(budget), dollars(used.dollars));
            return Err(refused!("the budget of {budget} is spent: this run cost {cost}"));
        }
        used.running += 1;
        used.calls += 1;
        Ok(Ticket(self))
    }

    /// If the running calls might use up the budget, a new call waits to see what they cost.
    fn must_wait(&self, used: &Used) -> bool {
        let expected = used.dollars + used.running as f64 * used.dearest.unwrap_or(FIRST_GUESS);
        let may_spend_it = used.running > 0 && self.limits.budget.is_some_and(|it| expected >= it);
        may_spend_it || used.running >= self.limits.jobs
    }

    pub fn halt(&self, error: &Error) {
        self.used.lock().halt.get_or_insert_with(|| error.saved());
    }
}

impl Ticket<'_> {
    /// True for the first call that a budget cannot count.
    pub fn charge(self, cost: Option<f64>) -> bool {
        let mut used = self.0.used.lock();
        used.dollars += cost.unwrap_or_default();
        used.dearest = Some(used.dearest.unwrap_or_default().max(cost.unwrap_or_default()));
        used.unpriced += usize::from(cost.is_none());
        cost.is_none() && used.unpriced == 1 && self.0.limits.budget.is_some()
    }
}

impl Drop for Ticket<'_> {
    fn drop(&mut self) {
        self.0.used.lock().running -= 1;
        self.0.freed.notify_all();
    }
}

pub fn interrupted() -> Error {
    refused!("interrupted; finished calls and edits are kept")
}
