//! Directives that a person gives while a run is under way.

use std::sync::atomic::Ordering;

use super::{Ask, Run};
use crate::error::Result;
use crate::model::roster::worker::Role;

impl Run<'_> {
    /// Those who judge the work are given none, so that no directive can soften a verdict.
    pub(super) fn with_directives_so_far<'s>(&self, ask: &Ask<'s>) -> Result<Ask<'s>> {
        let mut ask = ask.clone();
        if self.worktree.is_none()
            || !matches!(ask.role, Role::Analyser | Role::Writer | Role::Executor)
        {
            return Ok(ask);
        }
        let task = self.session.task()?;
        let directives = task.pipeline().directives();
        self.calls.directives_told.store(directives.len(), Ordering::Relaxed);
        if directives != self.task.pipeline().directives() {
            ask.data = ask.data.with("directives", directives);
        }
        Ok(ask)
    }

    /// Whether one has come since this run's last call that takes them.
    pub fn has_untold_directive(&self) -> Result<bool> {
        let told = self.calls.directives_told.load(Ordering::Relaxed);
        Ok(self.session.task()?.pipeline().directives().len() > told)
    }
}
