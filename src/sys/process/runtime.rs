//! The one async runtime. Its thread watches pipes, timers and signals, and callers block on it.

use std::io;
use std::sync::OnceLock;

use tokio::runtime::{Builder, Runtime};

static RUNTIME: OnceLock<Runtime> = OnceLock::new();

/// Starts the runtime at the first call.
pub fn start() -> io::Result<&'static Runtime> {
    if let Some(runtime) = started() {
        return Ok(runtime);
    }
    let runtime = Builder::new_multi_thread().worker_threads(1).enable_all().build()?;
    Ok(RUNTIME.get_or_init(|| runtime))
}

/// `None` in a command that handles no signal and supervises no child, such as a git hook.
pub fn started() -> Option<&'static Runtime> {
    RUNTIME.get()
}
