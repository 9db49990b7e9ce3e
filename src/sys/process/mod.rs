//! The one place that starts a child process.

mod clipped;
mod confined;
pub mod descendants;
pub mod interrupt;
mod pipe_in;
pub mod program;
pub mod relay;
mod runtime;
pub mod shell;
mod short;
mod supervised;
pub mod supervisor;
pub mod terminal;

use std::ffi::OsStr;
use std::process::Command;

pub use clipped::ClippedLog;
pub use pipe_in::PipeIn;
pub use short::output;
pub use supervised::{Ending, Stream, Supervised};
pub use tokio_util::sync::CancellationToken;

/// What a shell answers when it finds no such program, and a supervisor when it cannot start one.
pub const NOT_FOUND: i32 = 127;

/// `git rev-parse --local-env-vars`, less the config ones. Leaked from a hook, they would
/// turn a child's `git` on our repository and index, wherever that child runs.
const GIT_LOCATION_VARIABLES: [&str; 13] = [
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_COMMON_DIR",
    "GIT_CONFIG",
    "GIT_DIR",
    "GIT_GRAFT_FILE",
    "GIT_IMPLICIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_NO_REPLACE_OBJECTS",
    "GIT_OBJECT_DIRECTORY",
    "GIT_PREFIX",
    "GIT_REPLACE_REF_BASE",
    "GIT_SHALLOW_FILE",
    "GIT_WORK_TREE",
];

/// A command that finds its repository from its own working directory.
pub fn command(program: impl AsRef<OsStr>) -> Command {
    let mut command = inheriting(program);
    for variable in GIT_LOCATION_VARIABLES {
        command.env_remove(variable);
    }
    command
}

/// A command that sees the repository and index that git handed to us.
#[expect(clippy::disallowed_methods, reason = "this is the one place")]
pub fn inheriting(program: impl AsRef<OsStr>) -> Command {
    Command::new(program)
}

/// On Linux, has the child ended if the thread that waits for it dies, as under `kill -9`. Unlike
/// a supervised child it keeps the terminal, where a key's passphrase may be asked for.
#[cfg_attr(target_os = "linux", expect(unsafe_code, reason = "std cannot ask for this signal"))]
pub fn end_with_caller(command: &mut Command) -> &mut Command {
    #[cfg(target_os = "linux")]
    // SAFETY: between fork and exec this makes one system call and allocates nothing.
    unsafe {
        use nix::sys::{prctl::set_pdeathsig, signal::SIGTERM};
        std::os::unix::process::CommandExt::pre_exec(command, || Ok(set_pdeathsig(SIGTERM)?));
    }
    command
}

/// On Linux, has this process asked to end once its parent has died.
pub fn end_with_parent() -> std::io::Result<()> {
    #[cfg(target_os = "linux")]
    nix::sys::prctl::set_pdeathsig(nix::sys::signal::SIGTERM)?;
    Ok(())
}
