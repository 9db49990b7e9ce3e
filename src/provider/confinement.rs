//! What holds a worker in, in words for the person who approves its work.

use std::fmt;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Confinement {
    /// Whether the executor's shell can write only in its worktree and a temporary folder.
    pub sandboxed: bool,
    /// Whether the CLI stops a read-only role from writing.
    pub read_only_enforced: bool,
    /// How to get a sandbox that is missing.
    pub fix: Option<&'static str>,
    /// Whether `okstra.wrapper` is set. What it allows is unknown to the tool.
    pub wrapped: bool,
}

impl Confinement {
    pub(super) const FULL: Self =
        Self { sandboxed: true, read_only_enforced: true, fix: None, wrapped: false };
    pub(super) const READ_ONLY: Self = Self { sandboxed: false, ..Self::FULL };
    pub(super) const CUSTOM: Self = Self { read_only_enforced: false, ..Self::READ_ONLY };

    pub fn is_confined(&self) -> bool {
        self.sandboxed
    }
}

impl fmt::Display for Confinement {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match (self.sandboxed, self.wrapped) {
            (true, _) => "the executor's shell is confined to its worktree",
            (false, true) => "the executor's shell is confined only by okstra.wrapper",
            (false, false) => "the executor's shell is not confined and can write wherever you can",
        })?;
        self.fix.iter().try_for_each(|fix| write!(formatter, " ({fix})"))?;
        formatter.write_str(if self.read_only_enforced {
            "; read-only roles cannot write"
        } else {
            "; read-only is not enforced, only checked afterwards"
        })
    }
}
