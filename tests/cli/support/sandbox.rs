//! A sealed place to run the binary: its own home, `PATH` and git config, and nothing inherited.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use serde_json::Value;
use tempfile::TempDir;

/// All that a test finds on its `PATH`, so that no agent CLI of this machine can be started.
const PROGRAMS: &str = "git sh bash env cat cp mv rm ln ls mkdir rmdir chmod touch grep sed awk \
    sleep head tail tr cut wc sort cmp diff dirname basename readlink uname mktemp true false \
    test printf yes kill ps date expr seq tee xargs find setsid ssh-keygen";

/// Scripted workers, checks and hooks leave their marks in the home folder and in `agents`. Some
/// also stage and commit, to try what the tool does then. `sys/sandbox.rs` tests the defaults.
/// Git's automatic maintenance is off, which saves a process for each commit, fetch and push.
const GIT_CONFIG: &str = "[user]\nname = Test\nemail = test@example.com\n\
    [maintenance]\nauto = false\n[receive]\nautoGc = false\n\
    [init]\ndefaultBranch = main\ntemplateDir = ~/../bin/template\n[protocol \"file\"]\nallow = always\n\
    [okstra \"sandbox\"]\nallowWrite = ~\nallowWrite = ~/../agents\nallowWrite = ~/../repo/.git\n";

pub struct Sandbox {
    _folder: TempDir,
    pub root: PathBuf,
    pub repo: PathBuf,
}

impl Sandbox {
    /// A home and a `PATH`, and an empty folder where the repository will be.
    pub fn empty() -> Self {
        Self::empty_in(&scratch_folder())
    }

    fn empty_in(parent: &Path) -> Self {
        let folder = TempDir::new_in(parent).unwrap();
        let root = folder.path().canonicalize().unwrap();
        let sandbox = Self { _folder: folder, repo: root.join("repo"), root };
        for name in ["bin", "repo", "tmp"] {
            fs::create_dir(sandbox.root.join(name)).unwrap();
        }
        write(sandbox.root.join("home/.gitconfig"), GIT_CONFIG);
        // Git's own template has a dozen such samples, which every clone and copy would write.
        write_script(sandbox.root.join("bin/template/hooks/pre-commit.sample"), "exit 1");
        write(sandbox.root.join("bin/template/info/exclude"), "");
        symlink(product(), sandbox.root.join("bin/git-okstra")).unwrap();
        static FOUND: LazyLock<Vec<PathBuf>> =
            LazyLock::new(|| PROGRAMS.split_whitespace().flat_map(which::which).collect());
        for program in &*FOUND {
            symlink(program, sandbox.root.join("bin").join(program.file_name().unwrap())).unwrap();
        }
        sandbox
    }

    /// A repository with one commit on `main`.
    pub fn new() -> Self {
        Self::prepared("one commit", || Self::empty().with_one_commit())
    }

    /// Like [`Self::new`], but never under `/dev`, which bubblewrap replaces with its own.
    pub fn on_disk() -> Self {
        Self::empty_in(Path::new("/tmp")).with_one_commit()
    }

    fn with_one_commit(self) -> Self {
        self.git(&["init", "-q"]).ok();
        self.commit(&self.repo, "README.md", "# Greeter\n").ok();
        self
    }

    /// Puts one of this machine's programs on the sandbox's `PATH`, if the machine has it.
    pub fn allow(&self, program: &str) -> bool {
        let link = self.root.join("bin").join(program);
        which::which(program).is_ok_and(|path| link.exists() || symlink(path, link).is_ok())
    }

    /// For a test of what the tool does when nothing stops a worker.
    pub fn turn_sandbox_off(&self) {
        self.git(&["config", "--global", "okstra.sandbox.enabled", "false"]).ok();
    }

    /// Puts a shell script on the sandbox's `PATH`.
    pub fn program(&self, name: &str, script: &str) -> PathBuf {
        let path = self.root.join("bin").join(name);
        write_script(&path, script);
        path
    }

    pub fn command(&self, directory: &Path, program: impl AsRef<OsStr>) -> Command {
        // Left to look the program up, the standard library would fork this large process.
        let on_path = Some(self.root.join("bin").join(program.as_ref())).filter(|it| it.is_file());
        let mut command = Command::new(on_path.unwrap_or(program.as_ref().into()));
        command
            .current_dir(directory)
            .env_clear()
            .env("HOME", self.root.join("home"))
            .env("PATH", self.root.join("bin"))
            .env("TMPDIR", self.root.join("tmp"))
            .env("GIT_CONFIG_NOSYSTEM", "1")
            // With `LANG`, every program would load a dozen files more at its start.
            .env("LC_CTYPE", "C.UTF-8");
        command
    }

    pub fn git(&self, arguments: &[&str]) -> Ran {
        self.git_in(&self.repo, arguments)
    }

    pub fn git_in(&self, directory: &Path, arguments: &[&str]) -> Ran {
        Ran::of(self.command(directory, "git").args(arguments))
    }

    pub fn okstra(&self, arguments: &[&str]) -> Ran {
        self.okstra_in(&self.repo, arguments)
    }

    /// It spares a start of git. Hints and scripts take the way through `git okstra`.
    pub fn okstra_in(&self, directory: &Path, arguments: &[&str]) -> Ran {
        Ran::of(self.command(directory, "git-okstra").args(arguments))
    }

    pub fn sh(&self, directory: &Path, script: &str) -> Ran {
        Ran::of(self.command(directory, "sh").args(["-ec", script]))
    }

    /// Writes one file and commits it, hooks and all.
    pub fn commit(&self, directory: &Path, path: &str, content: &str) -> Ran {
        write(directory.join(path), content);
        self.git_in(directory, &["add", "--", path]).ok();
        self.git_in(directory, &["commit", "-qm", &format!("Change {path}")])
    }

    /// Adds a bare remote named `origin` that has `main`.
    pub fn add_remote(&self) -> PathBuf {
        self.sh(&self.repo, "git init -q --bare ../remote.git; git remote add origin ../remote.git; git push -qu origin main").ok();
        self.root.join("remote.git")
    }
}

/// `TMPDIR` if it is set. Otherwise memory, where that has room and lets scripts run: on a disk,
/// the tests wait for every write that git or the tool flushes.
fn scratch_folder() -> PathBuf {
    #[cfg(target_os = "linux")]
    if std::env::var_os("TMPDIR").is_none()
        && let Ok(memory) = nix::sys::statvfs::statvfs("/dev/shm")
        && !memory.flags().contains(nix::sys::statvfs::FsFlags::ST_NOEXEC)
        && memory.blocks_available() >= (2 << 30) / memory.fragment_size()
    {
        return "/dev/shm".into();
    }
    std::env::temp_dir()
}

/// The binary under test: the one that `OKSTRA_TEST_BINARY` names, or the one built with the tests.
fn product() -> PathBuf {
    let named = std::env::var_os("OKSTRA_TEST_BINARY");
    fs::canonicalize(named.unwrap_or(env!("CARGO_BIN_EXE_git-okstra").into())).unwrap()
}

/// The folder of tools that a variable names. Without it, the test says that it was left out.
pub fn tool_folder(variable: &str) -> Option<std::ffi::OsString> {
    let folder = std::env::var_os(variable);
    if folder.is_none() {
        left_out(&format!("{variable} is not set"));
    }
    folder
}

/// If not, the test says that it was left out.
pub fn has_reftable() -> bool {
    let has = Sandbox::empty().git(&["init", "-q", "--ref-format=reftable"]).code == Some(0);
    if !has {
        not_applicable("reftable needs git 2.45");
    }
    has
}

/// The arguments with which this binary runs the present test alone.
pub fn this_test() -> [String; 2] {
    ["--exact", std::thread::current().name().unwrap()].map(str::to_owned)
}

/// For a test whose program is missing. Under CI it fails, since `.ci/run` installs every program.
pub fn left_out(cause: &str) {
    assert!(std::env::var_os("CI").is_none(), "no test is left out under CI, but {cause}");
    not_applicable(cause);
}

/// For a test that this git or this kernel cannot run. It is said past the test runner's capture,
/// so that it shows although the test passes.
pub fn not_applicable(cause: &str) {
    let line =
        format!("left out, as {cause}: {}\n", std::thread::current().name().unwrap_or_default());
    std::io::Write::write_all(&mut std::io::stderr(), line.as_bytes()).unwrap();
}

pub fn write(path: impl AsRef<Path>, content: impl AsRef<[u8]>) {
    fs::create_dir_all(path.as_ref().parent().unwrap()).unwrap();
    fs::write(path, content).unwrap();
}

pub fn write_script(path: impl AsRef<Path>, script: &str) {
    write(&path, format!("#!/bin/sh\n{script}\n"));
    fs::set_permissions(path, fs::Permissions::from_mode(0o755)).unwrap();
}

pub fn read(path: impl AsRef<Path>) -> String {
    fs::read_to_string(&path).unwrap_or_else(|error| panic!("{}: {error}", path.as_ref().display()))
}

/// A finished command, with assertions that show all its output when they fail.
#[derive(Debug)]
#[must_use = "assert on the exit code"]
pub struct Ran {
    pub command: String,
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Ran {
    pub fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        Self {
            command: format!("{:?}", command.get_args().collect::<Vec<_>>()),
            code: output.status.code(),
            stdout: String::from_utf8_lossy(&output.stdout).into_owned(),
            stderr: String::from_utf8_lossy(&output.stderr).into_owned(),
        }
    }

    #[track_caller]
    pub fn exits(&self, code: i32) -> &Self {
        self.require(self.code == Some(code), &format!("exit {code}"))
    }

    #[track_caller]
    pub fn ok(&self) -> &Self {
        self.exits(0)
    }

    #[track_caller]
    pub fn fails(&self) -> &Self {
        self.require(self.code != Some(0), "fail")
    }

    /// Asserts that stdout or stderr holds `text`.
    #[track_caller]
    pub fn says(&self, text: &str) -> &Self {
        self.require(self.mentions(text), &format!("say {text:?}"))
    }

    #[track_caller]
    pub fn never_says(&self, text: &str) -> &Self {
        self.require(!self.mentions(text), &format!("not say {text:?}"))
    }

    /// The trimmed stdout of a command that succeeded.
    #[track_caller]
    pub fn text(&self) -> String {
        self.ok().stdout.trim().to_owned()
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.text()).unwrap()
    }

    fn mentions(&self, text: &str) -> bool {
        self.stdout.contains(text) || self.stderr.contains(text)
    }

    #[track_caller]
    fn require(&self, holds: bool, expected: &str) -> &Self {
        let Self { command, code, stdout, stderr } = self;
        assert!(
            holds,
            "{command} should {expected}; exit {code:?}\n--- stdout\n{stdout}--- stderr\n{stderr}"
        );
        self
    }
}
