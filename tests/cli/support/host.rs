//! The real `gh` and `glab`, each call in a private network where a mock plays the host.
//!
//! `OKSTRA_TEST_FORGE_CLIS` names the `bin` folder that `.ci/install-forge-clis` fills. Without it
//! these tests say that they were left out. `tests/forge-clis/mock_state.py` describes what the
//! host holds.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use serde_json::{Value, json};

use crate::support::sandbox::{Ran, Sandbox, read, tool_folder, write};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Client {
    /// Debian's, which is years old.
    OldGh,
    Gh,
    Glab,
}

pub const CLIENTS: [Client; 3] = [Client::OldGh, Client::Gh, Client::Glab];

/// The project `acme/shop`, whose repository is the sandbox's `remote.git`. The first pull request
/// gets the number 7.
pub struct Host {
    folder: PathBuf,
}

impl Sandbox {
    /// Puts the client on the `PATH`, and gives `origin` an address on its host.
    pub fn hosted(&self, client: Client) -> Option<Host> {
        let programs = PathBuf::from(tool_folder("OKSTRA_TEST_FORGE_CLIS")?);
        let (name, file, site) = match client {
            Client::OldGh => ("gh", "old-gh", "github.com"),
            Client::Gh => ("gh", "gh", "github.com"),
            Client::Glab => ("glab", "glab", "gitlab.com"),
        };
        for program in ["unshare", "ip"] {
            assert!(self.allow(program), "the tests with gh and glab need {program}");
        }
        let host = Host { folder: self.root.join("host") };
        write(host.state_file(), json!({"remote": self.root.join("remote.git")}).to_string());
        certify(&host.folder);
        // `python3` may be a version manager's script, which needs the home that a sandbox hides.
        static PYTHON: LazyLock<String> = LazyLock::new(|| {
            let locate = ["-c", "import sys; print(sys.executable)"];
            Ran::of(Command::new("python3").args(locate)).text()
        });
        let mock = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/forge-clis/mock_forge.py");
        let (python, folder, program) = (&*PYTHON, &host.folder, programs.join(file));
        let start = format!("{python:?} -BS {mock:?} {folder:?} {program:?}");
        self.program(name, &format!("exec unshare --net --map-root-user {start} \"$@\""));
        self.host_origin_at(&format!("https://{site}/acme/shop.git"));
        Some(host)
    }
}

fn certify(folder: &Path) {
    let request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=mock \
        -keyout key.pem -out certificate.pem \
        -addext subjectAltName=DNS:github.com,DNS:api.github.com,DNS:gitlab.com";
    Ran::of(Command::new("openssl").args(request.split_whitespace()).current_dir(folder)).ok();
}

impl Host {
    pub fn state(&self) -> Value {
        serde_json::from_str(&read(self.state_file())).unwrap()
    }

    /// Sets these fields of the state, such as `issues` or `pulls`.
    pub fn set(&self, fields: Value) {
        self.set_at("", fields);
    }

    /// The first pull request.
    pub fn pull(&self) -> Value {
        self.state()["pulls"][0].clone()
    }

    /// Sets these fields of the first pull request, such as `threads` or `checks`.
    pub fn set_in_pull(&self, fields: Value) {
        self.set_at("/pulls/0", fields);
    }

    /// Every request so far, with its `method`, `host`, `path` and `body`.
    pub fn requests(&self) -> Vec<Value> {
        let log = std::fs::read_to_string(self.log_file()).unwrap_or_default();
        log.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    fn set_at(&self, pointer: &str, fields: Value) {
        // The mock holds this lock while it answers a request.
        let log = File::options().append(true).create(true).open(self.log_file()).unwrap();
        log.lock().unwrap();
        let mut state = self.state();
        let object = state.pointer_mut(pointer).and_then(Value::as_object_mut).unwrap();
        object.extend(fields.as_object().unwrap().clone());
        write(self.state_file(), state.to_string());
    }

    fn log_file(&self) -> PathBuf {
        self.folder.join("requests.jsonl")
    }

    fn state_file(&self) -> PathBuf {
        self.folder.join("state.json")
    }
}
