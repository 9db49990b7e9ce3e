//! What the tests of the worktree library share.

use std::env;
use std::ops::Deref;
use std::path::{Path, PathBuf};

use git_okstra::internals::{Committed, ObjectId, Owner, Repo, Worktree, Worktrees};

use crate::support::sandbox::{Ran, Sandbox, this_test};

const SEALED: &str = "OKSTRA_TEST_IS_SEALED";

/// Runs the calling test in a child with a sandbox's environment, since the library's own git
/// calls inherit that of their process.
pub fn sealed(test: impl FnOnce()) {
    if env::var_os(SEALED).is_some() {
        git_okstra::internals::use_program(Path::new(env!("CARGO_BIN_EXE_git-okstra")));
        return test();
    }
    let sandbox = Sandbox::empty();
    allow_lfs(&sandbox);
    let mut child = sandbox.command(&sandbox.repo, env::current_exe().unwrap());
    Ran::of(child.args(this_test()).env(SEALED, "1")).ok().says("1 passed");
}

pub fn git_lfs() -> Option<PathBuf> {
    let tools =
        env::var_os("OKSTRA_TEST_HOOK_TOOLS").map(|tools| Path::new(&tools).join("git-lfs"));
    tools.or_else(|| which::which("git-lfs").ok())
}

fn allow_lfs(sandbox: &Sandbox) {
    if let Some(program) = git_lfs() {
        std::os::unix::fs::symlink(program, sandbox.root.join("bin/git-lfs")).unwrap();
    }
}

pub struct Project {
    sandbox: Sandbox,
    pub opened: Repo,
    pub home: PathBuf,
}

impl Deref for Project {
    type Target = Sandbox;

    fn deref(&self) -> &Sandbox {
        &self.sandbox
    }
}

/// A script that commits a few files.
pub const FILES: &str = "mkdir -p src docs; echo one > src/a; echo two > src/b; echo d > docs/d
    echo '*.log' > .gitignore; git add .; git commit -qm Start";

impl Project {
    pub fn new() -> Self {
        Self::with("")
    }

    /// The usual files, and then `script`.
    pub fn with(script: &str) -> Self {
        Self::made_by(&format!("git init -q; {FILES}\n{script}"))
    }

    /// `script` starts in the empty folder `repo`, and leaves the user's checkout there.
    pub fn made_by(script: &str) -> Self {
        let sandbox = Sandbox::empty();
        allow_lfs(&sandbox);
        sandbox.sh(&sandbox.repo, script).ok();
        Self::inside(sandbox)
    }

    /// As [`Sandbox::prepared`].
    pub fn prepared(name: &str, make: impl FnOnce() -> Self) -> Self {
        Self::inside(Sandbox::prepared(name, || make().sandbox))
    }

    fn inside(sandbox: Sandbox) -> Self {
        let home = sandbox.root.join("it's 한글/worktrees/clone");
        Self { opened: Repo::open(&sandbox.repo).unwrap(), home, sandbox }
    }

    pub fn worktrees(&self) -> Worktrees<'_> {
        Worktrees::new(&self.opened, self.home.clone())
    }

    pub fn commit_id(&self, revision: &str) -> ObjectId {
        self.git(&["rev-parse", revision]).text().parse().unwrap()
    }

    /// The worktree of a stage that starts at `HEAD`, on the branch `fix/t-s<number>`.
    pub fn stage(&self, number: usize) -> Worktree {
        let branch = format!("fix/t-s{number}");
        self.worktrees().ensure(&owner(number), &branch, &self.commit_id("HEAD"), &[]).unwrap()
    }

    #[track_caller]
    pub fn run(&self, directory: impl AsRef<Path>, script: &str) -> String {
        self.sh(directory.as_ref(), script).text()
    }

    /// Runs `script` in the worktree, and commits what it did.
    #[track_caller]
    pub fn change(&self, worktree: &Worktree, script: &str) -> ObjectId {
        self.run(&worktree.path, script);
        match worktree.commit_all("fix: change", false).unwrap() {
            Committed::Made(commit) => commit,
            Committed::Refused(reason) | Committed::MessageRefused(reason) => panic!("{reason}"),
        }
    }
}

pub fn owner(stage: usize) -> Owner {
    Owner { task: "g/t".parse().unwrap(), stage: Some(stage) }
}

pub fn paths(names: &[&str]) -> Vec<PathBuf> {
    names.iter().map(PathBuf::from).collect()
}

/// The ref that the worktree's notices name first.
pub fn saved_ref(worktree: &Worktree) -> String {
    let notices = worktree.take_notices().unwrap().join(" ");
    notices.split([' ', ':']).find(|word| word.starts_with("refs/")).unwrap().to_owned()
}
