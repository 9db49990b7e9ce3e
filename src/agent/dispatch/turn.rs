//! Checks take turns across the clone.

use super::Session;
use crate::error::Result;

impl Session<'_> {
    /// Runs checks while no other checks of this clone run, since they may share a port or a database.
    pub fn in_turn<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        let local = &self.workspace.store.local;
        let _turn = local.take_turn("checks", &format!("the checks of {}", self.name))?;
        work()
    }
}
