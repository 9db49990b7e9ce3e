//! Tells a worker, or a check that runs a worker's code, from a person.

use crate::error::{Result, refused};
use crate::store::local::Local;
use crate::store::locks::is_task_lock;
use crate::sys::git::Repo;
use crate::sys::process::supervisor;

/// `rule` says what a worker may not do.
pub fn refuse_worker(rule: &str) -> Result<()> {
    worker_sign().map_or(Ok(()), |sign| Err(refused!("{rule} ({sign})")))
}

pub fn is_worker() -> bool {
    worker_sign().is_some()
}

fn worker_sign() -> Option<&'static str> {
    if std::env::var_os("OKSTRA_WORKER").is_some() {
        return Some("OKSTRA_WORKER is set");
    }
    // A check may run this tool in a repository of its own, where it is nobody's worker.
    let above = supervisor::locks_above();
    let local = Local::new(above.first().and_then(|_| Repo::discover().ok())?.common_dir());
    let is_ours = above.iter().any(|&inode| is_task_lock(&local, inode));
    is_ours.then_some("a worker or a check started this command")
}
