//! Domain values as text. Nothing here reads the repository or writes to the terminal.

pub mod discussion;
pub mod overview;
pub mod pull_request;
pub mod report;
pub mod terms;
