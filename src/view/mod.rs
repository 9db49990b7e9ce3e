//! Domain values as text. Nothing here reads the repository or writes to the terminal.

pub(crate) mod blame;
pub(crate) mod graph;
pub(crate) mod list;
pub(crate) mod patch;
pub(crate) mod pull_request;
pub(crate) mod recap;
pub(crate) mod report;
pub(crate) mod review;
pub(crate) mod rollup;
pub(crate) mod runs;
pub(crate) mod spelling;
pub(crate) mod status;
pub(crate) mod table;
pub(crate) mod terms;
pub(crate) mod timeline;
pub(crate) mod usage;
pub(crate) mod watch;

/// Marks an installed skill as the tool's own.
pub const SKILL_SEAL: &str =
    "Written by `git okstra skills install`, which keeps your changes. Digest";
