//! Spreads work over threads.

use std::num::NonZero;
use std::panic::resume_unwind;
use std::thread;

use itertools::Itertools;

/// Fewer items than this are not worth a thread.
const LEAST_PART: usize = 256;

/// Cuts `items` into a part for each core, and joins what `work` makes of them, in their order.
pub fn in_parts<T: Sync, R: Send>(items: &[T], work: impl Fn(&[T]) -> Vec<R> + Sync) -> Vec<R> {
    if items.len() < 2 * LEAST_PART {
        return work(items);
    }
    let cores = thread::available_parallelism().map_or(1, NonZero::get);
    let parts = items.chunks(items.len().div_ceil(cores).max(LEAST_PART));
    side_by_side(&parts.collect_vec(), |part| work(part)).into_iter().concat()
}

/// Applies `work` to each item, side by side. Every one runs to its end, whatever the others do.
pub fn side_by_side<I: Sync, T: Send>(items: &[I], work: impl Fn(&I) -> T + Sync) -> Vec<T> {
    thread::scope(|scope| {
        let threads = items.iter().map(|item| scope.spawn(|| work(item))).collect_vec();
        threads.into_iter().map(joined).collect()
    })
}

/// A thread's result. Its panic goes on in the caller.
pub fn joined<T>(thread: thread::ScopedJoinHandle<T>) -> T {
    thread.join().unwrap_or_else(|panic| resume_unwind(panic))
}
