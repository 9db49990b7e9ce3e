//! Fits the sandbox to this repository.

use std::collections::HashSet;
use std::env;
use std::ffi::OsString;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};
use std::time::Duration;

use fs_err as fs;
use itertools::Itertools;

use super::Workspace;
use crate::error::Result;
use crate::sys::files::entries;
use crate::sys::git::stand_in::{self, Hooks};
use crate::sys::git::{Checkout, Git, linked_git_dir, nul_separated_paths};
use crate::sys::sandbox::{Blueprint, Denial, GitPin, Policy, Runner, Sandbox};
use crate::worktree::INSTALLED;
use crate::worktree::room::{ROOMS, Room};

/// The folder, in a sandbox's private one, of the git directory that `setup` or a hook sees.
pub const STAND_IN: &str = "git";

/// No command runs this long, so a folder of this age was left by a killed run.
const ABANDONED: Duration = Duration::from_secs(7 * 24 * 60 * 60);

impl Workspace {
    /// The sandbox for `runner` in a worktree or a clean room. `None` if it is turned off.
    pub fn sandbox(&self, runner: Runner, directory: &Path) -> Result<Option<Sandbox>> {
        if !self.settings.sandbox.enabled {
            return Ok(None);
        }
        let is_strangers = runner == Runner::Setup && self.quarantine.is_some();
        let runner = if is_strangers { Runner::Check } else { runner };
        let directory = &fs::canonicalize(directory)?;
        let mut checkouts = self.repo.checkouts().linked()?.into_iter();
        let worktree = checkouts.find(|it| it.path.canonicalize().is_ok_and(|it| it == *directory));
        let worktree = worktree.map(|it| Checkout { path: directory.clone(), ..it });
        let state = self.settings.home.join("sandbox");
        remove_abandoned(&state);
        let is_room = directory.iter().any(|folder| folder == ROOMS);
        let plan = Blueprint {
            runner,
            directory,
            settings: &self.settings.sandbox,
            // What a worker has put in a cache must not decide a verdict.
            caches: self.caches()?.join(if is_room { "rooms" } else { "worktrees" }),
            state,
            precious: self.guarded_folders(),
        };
        let mut sandbox = plan.build()?;
        let Sandbox { policy, private, .. } = &mut sandbox;
        // A hook is often a link to a tracked file of the checkout.
        if runner != Runner::Hook {
            let main = self.repo.checkouts().main().map(|it| it.path);
            for checkout in self.checkout.iter().chain(&main).flat_map(fs::canonicalize).unique() {
                self.hide_checkout(checkout, policy)?;
            }
        }
        // A link or a path that leads to a worktree would work on this machine alone.
        if is_room {
            let worktrees = self.worktrees_root()?;
            policy.allow_read(worktrees.join(ROOMS));
            policy.hide(worktrees);
        }
        if let Runner::Worker { command: Some(command), .. } = runner {
            let named = shlex::split(command).unwrap_or_default().into_iter().map(PathBuf::from);
            let files = named.filter(|path| path.is_absolute() && path.is_file());
            files.for_each(|file| policy.allow_read(file));
        }
        let hooks = if runner == Runner::Hook { Hooks::Users } else { Hooks::Own };
        // A check's tests may give git a home of their own, which this variable would outrank.
        if runner != Runner::Check {
            let git = worktree.as_ref().map_or_else(|| self.repo.git(), Checkout::git);
            fs::write(private.join("gitconfig"), stand_in::global_config(git, hooks)?)?;
            policy.set("GIT_CONFIG_GLOBAL", private.join("gitconfig"));
        }
        if let Some(worktree) = worktree {
            let link = || self.repo.make_stand_in(&worktree, &private.join(STAND_IN), hooks);
            let meanwhile =
                matches!(runner, Runner::Setup | Runner::Hook).then(link).transpose()?;
            if meanwhile.is_some() {
                policy.set(stand_in::USER, private.join(STAND_IN));
            }
            self.pin(&worktree, meanwhile, &mut policy.pins)?;
        }
        Ok(Some(sandbox))
    }

    /// The folder that holds this clone's download caches.
    pub fn caches(&self) -> Result<PathBuf> {
        let own = self.settings.home.join("caches").join(self.store.local.clone_id()?);
        Ok(self.quarantine.iter().fold(own, |own, review| own.join(review.as_str())))
    }

    /// Adds to a room what its commit does not hold, unless a stranger's code will run there.
    pub fn furnish(&self, room: &mut Room, keep: &[String]) -> Result<()> {
        if self.quarantine.is_some() { room.drop_neighbours() } else { room.furnish(keep) }
    }

    /// What `policy` has kept from a command that failed with this output, if anything.
    pub fn denial(&self, policy: &Policy, output: &[u8]) -> Option<Denial> {
        // A stranger's code must not get the tool to suggest a way out of the sandbox.
        let home = env::home_dir().filter(|_| self.quarantine.is_none())?;
        let guarded: Vec<_> = self.guarded_folders().iter().flat_map(fs::canonicalize).collect();
        let worktrees = self.worktrees_root().ok()?.canonicalize();
        Denial::find(policy, &String::from_utf8_lossy(output), &home.canonicalize().ok()?, &guarded)
            .filter(|denial| !worktrees.is_ok_and(|folder| denial.path.starts_with(folder)))
    }

    fn guarded_folders(&self) -> Vec<PathBuf> {
        [self.directory(), self.repo.common_dir(), &self.settings.home].map(Path::to_owned).into()
    }

    /// Tests that find their way to the checkout's code would judge that in place of the change, and
    /// its untracked files may be private. Only what is installed there stays in sight.
    fn hide_checkout(&self, checkout: PathBuf, policy: &mut Policy) -> Result<()> {
        // What is installed in a subfolder meanwhile comes into sight with the next command.
        let index = Checkout::at(&checkout).admin_dir.join("index");
        let untracked = Git::at(&checkout).args(["ls-files", "-z", "--others", "--directory"]);
        let untracked = untracked.remembered(&[checkout.clone(), index])?;
        let untracked: HashSet<PathBuf> = nul_separated_paths(&untracked)
            .map(|path| checkout.join(path).components().collect())
            .collect();
        // A home folder that is kept in git holds the user's tools and their settings.
        let is_home =
            env::home_dir().and_then(|home| home.canonicalize().ok()) == Some(checkout.clone());
        let installed = untracked.iter().filter(|path| match is_home {
            true => !path.file_name().is_some_and(|name| name.as_bytes().starts_with(b".env")),
            false => is_installation(path),
        });
        let in_sight: Vec<_> = (installed.cloned().chain(named_by_variables()))
            .flat_map(fs::canonicalize)
            .filter(|path| path.starts_with(&checkout) && policy.may_read(path))
            .filter(|path| path.ancestors().any(|it| untracked.contains(it)))
            .collect();
        policy.readable.extend(in_sight);
        // Git fails if it cannot read a file that its config includes.
        let config = self.repo.git().config()?;
        let included = config.files().flat_map(|it| self.repo.directory().join(it).canonicalize());
        policy.readable.extend(included.filter(|file| file.starts_with(&checkout)));
        policy.allow_read(checkout.join(".git"));
        policy.allow_read(self.repo.common_dir());
        policy.hidden.push(checkout);
        Ok(())
    }

    /// Pins the `.git` of `checkout`, and that of each submodule, since git runs in those too.
    fn pin(
        &self,
        checkout: &Checkout,
        meanwhile: Option<Vec<u8>>,
        pins: &mut Vec<GitPin>,
    ) -> Result<()> {
        let content = match self.link_in(&checkout.path) {
            Some(_) => fs::read(checkout.path.join(".git"))?,
            None => [b"gitdir: ", checkout.admin_dir.as_os_str().as_bytes(), b"\n"].concat(),
        };
        pins.push(GitPin {
            folder: checkout.path.clone().into(),
            content: Some(OsString::from_vec(content)),
            meanwhile: meanwhile.map(OsString::from_vec),
        });
        for path in checkout.index()?.submodules().map(|name| checkout.path.join(name)) {
            match self.link_in(&path) {
                Some(admin_dir) => self.pin(&Checkout { path, admin_dir }, None, pins)?,
                // A person's own clone, which must not be deleted.
                None if path.join(".git").is_dir() => {}
                None => pins.push(GitPin { folder: path.into(), content: None, meanwhile: None }),
            }
        }
        Ok(())
    }

    /// Where the `.git` file in `folder` leads, if that is inside the repository's git directory.
    fn link_in(&self, folder: &Path) -> Option<PathBuf> {
        let target = linked_git_dir(folder)?.canonicalize().ok()?;
        target.starts_with(self.repo.common_dir().canonicalize().ok()?).then_some(target)
    }
}

/// Whether `folder` holds installed packages, as `node_modules` or a virtual environment does.
fn is_installation(folder: &Path) -> bool {
    let is_environment = || ["pyvenv.cfg", "conda-meta"].iter().any(|it| folder.join(it).exists());
    let several = [".tox", ".nox", ".pixi", ".venvs"];
    INSTALLED.iter().chain(&several).any(|name| folder.ends_with(name)) || is_environment()
}

/// The folders that `PATH`, `JAVA_HOME` and the like name. A `bin` needs what lies beside it.
fn named_by_variables() -> Vec<PathBuf> {
    let ends_so = |name: &[u8]| name.ends_with(b"PATH") || name.ends_with(b"HOME");
    let values = env::vars_os().filter(|(name, _)| ends_so(name.as_bytes()));
    let named = values.flat_map(|(_, value)| Vec::from_iter(env::split_paths(&value)));
    let with_parent = |folder: PathBuf| {
        let is_bin = folder.ends_with("bin") || folder.ends_with(".bin");
        folder.parent().filter(|_| is_bin).map(Path::to_owned).into_iter().chain([folder])
    };
    named.filter(|path| path.is_absolute() && path.is_dir()).flat_map(with_parent).collect()
}

fn remove_abandoned(state: &Path) {
    let age = |folder: &Path| folder.metadata().ok()?.modified().ok()?.elapsed().ok();
    for folder in entries(state).filter(|folder| age(folder) > Some(ABANDONED)) {
        fs::remove_dir_all(folder).ok();
    }
}
