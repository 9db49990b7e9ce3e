//! Whether anything that this process does may have changed files between two moments.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::SeqCst;

static BEGUN: AtomicU64 = AtomicU64::new(0);
static ENDED: AtomicU64 = AtomicU64::new(0);

/// A stretch of time without a [`Stir`]. Two are equal only if none came between them.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Calm(u64);

/// Lasts for as long as a child runs that may write, or the tool itself changes working files.
pub struct Stir(());

impl Calm {
    pub fn now() -> Option<Self> {
        let ended = ENDED.load(SeqCst);
        (BEGUN.load(SeqCst) == ended).then_some(Self(ended))
    }
}

impl Stir {
    #[must_use]
    pub fn begin() -> Self {
        BEGUN.fetch_add(1, SeqCst);
        Self(())
    }
}

impl Drop for Stir {
    fn drop(&mut self) {
        ENDED.fetch_add(1, SeqCst);
    }
}
