//! New files that editors, test runs and sandboxes leave, and that nobody means to commit.

use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;

const CACHES: [&str; 9] = [
    "__pycache__",
    ".pytest_cache",
    ".mypy_cache",
    ".ruff_cache",
    ".coverage",
    ".nyc_output",
    ".eslintcache",
    ".DS_Store",
    "nohup.out",
];

/// What `sed -i`, `patch`, editors and Claude Code add to the name of the file that they change.
static COPY: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^(.+)(\.bak|\.orig|\.rej|~|-e|\.tmp(\.[0-9a-f.]+)?)$").expect("it is valid")
});

fn is_in_cache(path: &Path) -> bool {
    path.iter().any(|name| CACHES.iter().any(|cache| name == *cache))
}

/// `path` is a new file under `root`. `is_changed` tells an older file that the stage has changed.
pub fn is_scrap(root: &Path, path: &Path, is_changed: impl Fn(&Path) -> bool) -> bool {
    let is_cache = is_in_cache(path)
        || path.ancestors().skip(1).any(|folder| {
            folder != Path::new("") && root.join(folder).join("CACHEDIR.TAG").exists()
        });
    let is_copy =
        COPY.captures(&path.to_string_lossy()).is_some_and(|name| is_changed(Path::new(&name[1])));
    // Claude Code's sandbox mounts over such files, and they stay if it is killed.
    let is_placeholder = (root.join(path).symlink_metadata())
        .is_ok_and(|file| file.is_file() && file.len() == 0 && file.mode() & 0o222 == 0);
    is_cache || is_copy || is_placeholder
}
