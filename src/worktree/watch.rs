//! Finds out which files a command reads.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

/// Which of `paths` nothing opened, linked, moved or changed while `work` ran. One that cannot be
/// watched counts as opened. A folder is opened when it is listed.
#[cfg(target_os = "linux")]
pub(super) fn unopened_during<T>(
    root: &Path,
    paths: Vec<PathBuf>,
    work: impl FnOnce() -> T,
) -> (T, HashSet<PathBuf>) {
    use std::collections::HashMap;

    use nix::sys::inotify::{AddWatchFlags as On, InitFlags, Inotify};

    let Ok(inotify) = Inotify::init(InitFlags::IN_NONBLOCK | InitFlags::IN_CLOEXEC) else {
        return (work(), HashSet::new());
    };
    let events = On::IN_OPEN | On::IN_ATTRIB | On::IN_MOVE_SELF | On::IN_MODIFY;
    let watch = |path: PathBuf| {
        let place = root.join(&path);
        // A folder's watch also tells of the files in it, so its first event need not be its own.
        let flags = if place.is_dir() { On::IN_OPEN } else { events | On::IN_ONESHOT };
        Some((inotify.add_watch(&place, flags | On::IN_DONT_FOLLOW).ok()?, path))
    };
    let mut watches: HashMap<_, _> = paths.into_iter().filter_map(watch).collect();
    let outcome = work();
    for event in std::iter::from_fn(|| inotify.read_events().ok()).flatten() {
        if event.name.is_none() {
            watches.remove(&event.wd);
        }
        if event.mask.contains(On::IN_Q_OVERFLOW) {
            watches.clear();
        }
    }
    (outcome, watches.into_values().collect())
}

/// Here nothing can be watched.
#[cfg(not(target_os = "linux"))]
pub(super) fn unopened_during<T>(
    _: &Path,
    _: Vec<PathBuf>,
    work: impl FnOnce() -> T,
) -> (T, HashSet<PathBuf>) {
    (work(), HashSet::new())
}
