//! Domain values as text. Nothing here reads the repository or writes to the terminal.

pub mod blame;
pub mod graph;
pub mod list;
pub mod pull_request;
pub mod recap;
pub mod report;
pub mod rollup;
pub mod runs;
pub mod spelling;
pub mod status;
pub mod table;
pub mod terms;
pub mod timeline;
pub mod usage;

/// Marks an installed skill as the tool's own.
pub const SKILL_SEAL: &str =
    "Written by `git okstra skills install`, which keeps your changes. Digest";
