//! Approved commands take turns across the clone.

use super::Session;
use crate::domain::error::Result;

impl Session<'_> {
    /// Runs commands that a person approved, or the tool's own.
    pub fn in_turn<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        let _turn = self.workspace.store.local.wait_for("checks")?;
        work()
    }
}
