//! Lets the steps of a run that follow each other at once share one look at the working files.
//!
//! A look is shared only while this process has stirred nothing, and only for a moment. So it is
//! no staler than a `git status` that took a little longer.

use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use crate::domain::error::Result;
use crate::process::Calm;

/// A look lasts this long, and as long again as it took.
const MOMENT: Duration = Duration::from_millis(100);

#[derive(Debug, Clone)]
pub(super) struct Recent<T>(Arc<Mutex<Option<Look<T>>>>);

#[derive(Debug)]
struct Look<T> {
    calm: Calm,
    until: Instant,
    seen: T,
}

impl<T> Default for Recent<T> {
    fn default() -> Self {
        Self(Arc::default())
    }
}

impl<T: Clone> Recent<T> {
    pub fn or_look(&self, look: impl FnOnce() -> Result<T>) -> Result<T> {
        let (calm, began) = (Calm::now(), Instant::now());
        if let Some(last) = &*self.0.lock()
            && Some(last.calm) == calm
            && began < last.until
        {
            return Ok(last.seen.clone());
        }
        let seen = look()?;
        let until = Instant::now() + began.elapsed() + MOMENT;
        *self.0.lock() = calm.map(|calm| Look { calm, until, seen: seen.clone() });
        Ok(seen)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::process::Stir;

    #[test]
    fn a_look_is_not_shared_across_a_stir_during_one_or_after_a_while() {
        let recent = Recent::default();
        let look = |seen| recent.or_look(|| Ok(seen)).unwrap();
        assert_eq!(look(1), 1);
        drop(Stir::begin());
        assert_eq!(look(2), 2);
        let stir = Stir::begin();
        assert_eq!([look(3), look(4)], [3, 4]);
        drop(stir);
        assert_eq!(recent.or_look(|| Ok((Stir::begin(), 5).1)), Ok(5));
        assert_eq!(look(6), 6);
        std::thread::sleep(MOMENT * 5);
        assert_eq!(look(7), 7);
    }
}
