//! A set-up that many tests share is run once. Each further test gets a copy of its files.

use std::collections::BTreeMap;
use std::fs::{self, File, Metadata};
use std::io::Write;
use std::os::unix::fs::{MetadataExt, symlink};
use std::path::PathBuf;
use std::sync::{Arc, Mutex, OnceLock};

use serde_json::Value;
use walkdir::WalkDir;

use crate::support::sandbox::{Sandbox, write};

static IMAGES: Mutex<BTreeMap<String, Arc<OnceLock<Image>>>> = Mutex::new(BTreeMap::new());

/// A sandbox's files in memory, without its programs.
struct Image {
    root: String,
    /// A link's content is its target.
    files: Vec<(PathBuf, Metadata, Vec<u8>)>,
}

impl Sandbox {
    /// What `make` gives. It must give the same for the same `name`, and put nothing on `PATH`.
    pub fn prepared(name: &str, make: impl FnOnce() -> Self) -> Self {
        let slot = IMAGES.lock().unwrap().entry(name.to_owned()).or_default().clone();
        let mut original = None;
        let image = slot.get_or_init(|| Image::of(original.insert(make())));
        original.unwrap_or_else(|| image.copy())
    }
}

impl Image {
    fn of(sandbox: &Sandbox) -> Self {
        let programs = sandbox.root.join("bin");
        let entries = WalkDir::new(&sandbox.root).into_iter();
        let files = entries.filter_entry(|it| it.path() != programs).skip(1).map(|entry| {
            let path = entry.unwrap().into_path();
            let metadata = path.symlink_metadata().unwrap();
            let content = match fs::read_link(&path) {
                Ok(target) => target.into_os_string().into_encoded_bytes(),
                Err(_) if metadata.is_dir() => Vec::new(),
                Err(_) => fs::read(&path).unwrap(),
            };
            (path.strip_prefix(&sandbox.root).unwrap().to_owned(), metadata, content)
        });
        Self { root: sandbox.root.to_str().unwrap().to_owned(), files: files.collect() }
    }

    fn copy(&self) -> Sandbox {
        let sandbox = Sandbox::empty();
        for (path, metadata, content) in &self.files {
            let path = sandbox.root.join(path);
            let text = str::from_utf8(content).ok();
            let text = text.map(|text| text.replace(&self.root, sandbox.root.to_str().unwrap()));
            if metadata.is_dir() {
                fs::create_dir_all(path).unwrap();
            } else if metadata.is_symlink() {
                symlink(text.unwrap(), path).unwrap();
            } else {
                let mut file = File::create(path).unwrap();
                file.write_all(text.as_ref().map_or(&content[..], String::as_bytes)).unwrap();
                file.set_permissions(metadata.permissions()).unwrap();
                file.set_modified(metadata.modified().unwrap()).unwrap();
            }
        }
        // The tool and git both remember inodes, and would otherwise notice the copying.
        let local = sandbox.repo.join(".git/okstra");
        if let Ok(bytes) = fs::read(local.join("clone.json")) {
            let mut clone: Value = serde_json::from_slice(&bytes).unwrap();
            clone["inode"] = local.metadata().unwrap().ino().into();
            write(local.join("clone.json"), clone.to_string());
        }
        for (path, ..) in self.files.iter().filter(|(path, ..)| path.ends_with(".git")) {
            let refresh = ["-c", "core.hooksPath=/dev/null", "update-index", "-q", "--refresh"];
            sandbox.git_in(&sandbox.root.join(path.parent().unwrap()), &refresh).ok();
        }
        sandbox
    }
}
