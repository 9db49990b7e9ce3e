//! The worktrees of tasks and stages: making, handing on, changing, mending and removing them.
//!
//! Nothing here touches the user's own checkout, index, stash or branch, and nothing is deleted
//! that exists nowhere else.

mod authorship;
mod branch_name;
mod commit;
mod environment;
mod furnish;
mod hooks;
pub(crate) mod included;
mod index;
mod inventory;
mod markers;
mod mend;
mod neighbours;
mod nested;
mod phantom;
mod port;
mod rebase;
mod remove;
pub(crate) mod room;
mod save;
mod scraps;
mod setup_inputs;
mod shelf;
mod sparse;
mod status;
mod switch;
mod transit;
mod watch;
mod worktrees;

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use serde::{Deserialize, Serialize};

use crate::error::{Explain, Result, anyhow};
use crate::hint::Hint;
use crate::model::id::{ObjectId, StageNumber, TaskName};
use crate::model::text::shell_path;
use crate::sys::git::{Checkout, Git, Head, HeadReader, Repo};
pub use authorship::REFLOG_MARK;
pub use branch_name::free_branch_name;
pub use commit::{Committed, Merged};
pub use environment::Workplace;
use fs_err as fs;
pub use hooks::{leave_stop, note_hook};
pub use included::{INCLUDE_FILE, INSTALLED, copy_included, ignored, included};
pub use index::is_behind_symlink;
pub use inventory::Maker;
use markers::{Marker, Markers};
pub use neighbours::{Neighbour, neighbours};
pub use port::claim_port;
pub use remove::Remains;
pub use save::Look;
pub use scraps::is_scrap;
pub use shelf::{KEPT, Shelved};
pub use status::Changes;
pub use switch::refuse_if_checked_out;
pub use worktrees::{Worktrees, real_path};

/// Settings that would hide a change, or start work that nobody asked for.
const SETTINGS: [&str; 5] = [
    "core.fsmonitor=false",
    "core.ignoreStat=false",
    "submodule.recurse=false",
    "maintenance.auto=false",
    "i18n.commitEncoding=UTF-8",
];

#[derive(Clone)]
pub struct Worktree {
    pub path: PathBuf,
    pub owner: Owner,
    checkout: Checkout,
    markers: Markers,
    // Each is opened when it is first needed.
    repo: OnceLock<Arc<Repo>>,
    head: OnceLock<Arc<HeadReader>>,
}

impl fmt::Debug for Worktree {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        (&self.owner, &self.checkout).fmt(formatter)
    }
}

/// Whom a worktree serves. Its path does not say, since a stage hands it on in place.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Owner {
    pub task: TaskName,
    /// `None` for the task's own worktree.
    pub stage: Option<StageNumber>,
}

impl Worktree {
    fn new(checkout: Checkout, owner: Owner) -> Self {
        let markers = Markers::of(&checkout.admin_dir);
        let (repo, head) = Default::default();
        Self { path: checkout.path.clone(), owner, checkout, markers, repo, head }
    }

    /// `None` for a worktree that is not okstra's.
    pub fn marked(checkout: Checkout) -> Option<Self> {
        let owner = Markers::of(&checkout.admin_dir).owner()?;
        Some(Self::new(checkout, owner))
    }

    /// False once the folder was deleted or emptied by hand. `ensure` brings it back.
    pub fn is_present(&self) -> bool {
        fs::read_dir(&self.path).is_ok_and(|mut entries| entries.next().is_some())
    }

    /// False after the repository has moved, until [`Worktrees::relink`].
    pub fn is_linked(&self) -> bool {
        self.checkout.is_linked()
    }

    pub fn head(&self) -> Result<ObjectId> {
        self.position()?.commit.ok_or_else(|| {
            anyhow!("the branch of {} has no commit", self.path.display())
                .hint(self.command("switch -").lead("switch it back to its branch"))
        })
    }

    pub fn branch(&self) -> Result<Option<String>> {
        Ok(self.position()?.branch)
    }

    pub fn setup_key(&self) -> Result<Option<String>> {
        self.markers.text(Marker::SetupKey)
    }

    pub fn set_setup_key(&self, key: &str) -> Result<()> {
        self.markers.write(Marker::SetupKey, key)
    }

    /// The git CLI in this worktree. Its git directory is named outright, so that a lost `.git`
    /// file can never turn a command on a repository further up.
    pub fn git(&self) -> Git {
        self.git_from(&self.path)
    }

    /// For commands that read no working file, and so work without the folder.
    fn git_without_files(&self) -> Git {
        self.git_from(self.admin_dir())
    }

    fn git_from(&self, directory: &Path) -> Git {
        hooks::turned_off(Git::at(directory).env("GIT_DIR", self.admin_dir()).settings(&SETTINGS))
    }

    fn admin_dir(&self) -> &Path {
        &self.checkout.admin_dir
    }

    fn common_dir(&self) -> &Path {
        self.admin_dir().ancestors().nth(2).expect("it is <common dir>/worktrees/<name>")
    }

    fn repo(&self) -> Result<&Repo> {
        once(&self.repo, || Repo::open(self.common_dir()))
    }

    /// Where `HEAD` is.
    fn position(&self) -> Result<Head> {
        once(&self.head, || self.checkout.head_reader())?.read()
    }

    /// A git command for a person to run here.
    pub fn command(&self, arguments: &str) -> Hint {
        Hint::shell(format!("git -C {} {arguments}", shell_path(&self.path)))
    }
}

fn once<T>(cell: &OnceLock<Arc<T>>, open: impl FnOnce() -> Result<T>) -> Result<&T> {
    let opened = cell.get().cloned().map_or_else(|| open().map(Arc::new), Ok)?;
    Ok(cell.get_or_init(|| opened))
}

/// The git directory that belongs to the user's `checkout` alone.
fn git_dir_of(checkout: Option<&Path>, common_dir: &Path) -> PathBuf {
    let own = checkout.map(|it| Checkout::at(it).admin_dir);
    own.filter(|it| it.is_dir()).unwrap_or(common_dir.to_owned())
}

/// Whether the user has left the submodule at `path` empty, as one does who has no access to it.
fn does_without(checkout: Option<&Path>, path: &str) -> bool {
    checkout
        .is_some_and(|it| fs::read_dir(it.join(path)).is_ok_and(|mut inner| inner.next().is_none()))
}

/// The owner of the worktree that the command was started in.
pub fn owner_here(repo: &Repo) -> Option<Owner> {
    Markers::of(&repo.admin_dir()).owner()
}

/// The user's own checkout, which no agent writes to.
pub fn user_checkout(repo: &Repo) -> Option<PathBuf> {
    if let (Some(here), None) = (repo.checkout(), owner_here(repo)) {
        return Some(here.to_owned());
    }
    if let Some(main) = repo.checkouts().main() {
        return Some(main.path);
    }
    let bare = Checkout { path: PathBuf::new(), admin_dir: repo.common_dir().to_owned() };
    let default_branch = bare.head().ok()?.branch;
    let linked = repo.checkouts().linked().ok()?.into_iter();
    linked
        .filter(|checkout| {
            checkout.is_linked() && !Markers::of(&checkout.admin_dir).has(Marker::Owner)
        })
        .min_by_key(|checkout| {
            let branch = checkout.head().ok().and_then(|head| head.branch);
            (branch != default_branch, checkout.path.clone())
        })
        .map(|checkout| checkout.path)
}
