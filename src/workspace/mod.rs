//! One repository as a command sees it: its store, settings and project file, opened together.

mod clones;
mod commands;
mod confinement;
mod facts;
mod holding;
mod lookup;
mod overviews;
mod secrets;
mod servers;
mod waiting;

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

pub use clones::Clones;
pub use holding::Replacing;

pub use confinement::STAND_IN;

use crate::config::{Project, Settings};
use crate::error::{Error, Result};
use crate::hint::Hint;
use crate::hooks;
use crate::model::id::{StageNumber, TaskName};
use crate::model::task::Task;
use crate::model::text::secret;
use crate::store::Store;
use crate::sys::git::Repo;
use crate::worktree::{Neighbour, Owner, Worktree, Worktrees, neighbours, user_checkout};

pub struct Workspace {
    pub repo: Arc<Repo>,
    pub store: Store,
    pub settings: Settings,
    /// Read from the user's own checkout, never from a worktree that an agent writes.
    pub project: Project,
    /// Why the project file cannot be read. Only [`Self::open_to_look`] goes on without it.
    pub project_fault: Option<Error>,
    /// The user's own checkout. A bare repository may have none.
    pub checkout: Option<PathBuf>,
    /// Whether a person is there to be asked.
    pub terminal: bool,
    /// The review whose code is a stranger's. That gets no private file, no registry token, and
    /// no cache that other work uses.
    pub quarantine: Option<TaskName>,
    neighbours: OnceLock<Vec<Neighbour>>,
    others: OnceLock<Vec<Self>>,
}

impl Workspace {
    pub fn open(terminal: bool) -> Result<Self> {
        Self::of(Repo::discover()?, terminal)
    }

    /// For commands that change nothing.
    pub fn open_to_look(terminal: bool) -> Result<Self> {
        Self::despite_project(Repo::discover()?, terminal)
    }

    pub fn of(repo: Repo, terminal: bool) -> Result<Self> {
        let mut workspace = Self::despite_project(repo, terminal)?;
        workspace.project_fault.take().map_or(Ok(workspace), Err)
    }

    /// A clone that is only listed among others. Nothing that its config names is started, so
    /// callers ask no host, and run no git in a worktree, where that would apply its filters.
    pub fn visit(repo: Repo) -> Result<Self> {
        Self::read(repo.visited(), false)
    }

    /// `hint` as it can be pasted anywhere, if this clone is only visited.
    pub fn addressed(&self, hint: Hint) -> Hint {
        match self.repo.is_visited() {
            true => hint.in_repository(&self.directory().to_string_lossy()),
            false => hint,
        }
    }

    fn despite_project(repo: Repo, terminal: bool) -> Result<Self> {
        let workspace = Self::read(repo, terminal)?;
        let (source, servers) =
            (workspace.checkout.clone(), workspace.settings.mcp_servers.clone());
        secret::learn(move || secrets::read(source.as_deref(), servers.values()));
        Ok(workspace)
    }

    fn read(repo: Repo, terminal: bool) -> Result<Self> {
        let repo = Arc::new(repo);
        let checkout = user_checkout(&repo);
        let (project, project_fault) = match checkout.as_deref().map(Project::load).transpose() {
            Ok(project) => (project.flatten().unwrap_or_default(), None),
            Err(fault) => (Project::default(), Some(fault)),
        };
        let (store, settings) = (Store::new(Arc::clone(&repo)), Settings::load(&repo)?);
        let (neighbours, quarantine) = (OnceLock::new(), None);
        Ok(Self {
            repo,
            store,
            settings,
            project,
            project_fault,
            checkout,
            terminal,
            quarantine,
            neighbours,
            others: OnceLock::new(),
        })
    }

    /// For another thread, which then takes no turns with this one at the repository.
    fn reopen(&self) -> Result<Self> {
        let repo = Arc::new(self.repo.reopen()?);
        Ok(Self {
            store: Store::new(Arc::clone(&repo)),
            repo,
            settings: self.settings.clone(),
            project: self.project.clone(),
            project_fault: None,
            checkout: self.checkout.clone(),
            terminal: false,
            quarantine: self.quarantine.clone(),
            neighbours: OnceLock::new(),
            others: OnceLock::new(),
        })
    }

    /// The user's own checkout, else the git directory.
    pub fn directory(&self) -> &Path {
        self.checkout.as_deref().unwrap_or(self.repo.common_dir())
    }

    /// Puts back a gate that another tool has displaced in the user's checkout.
    pub fn mend_hooks(&self) -> Result<()> {
        hooks::ensure_live(&self.repo, self.directory())
    }

    /// What the project uses from beside the repository.
    pub fn neighbours(&self) -> Result<&[Neighbour]> {
        if let Some(known) = self.neighbours.get() {
            return Ok(known);
        }
        let found = self.checkout.as_deref().map(neighbours).transpose()?;
        Ok(self.neighbours.get_or_init(|| found.unwrap_or_default()))
    }

    /// The neighbours that checks can reach.
    pub fn linked_neighbours(&self) -> Result<impl Iterator<Item = &Neighbour>> {
        Ok(self
            .neighbours()?
            .iter()
            .filter(|it| it.obstacle.is_none() && self.quarantine.is_none()))
    }

    /// The folder that holds this clone's worktrees.
    pub fn worktrees_root(&self) -> Result<PathBuf> {
        Ok(self.settings.home.join("worktrees").join(self.store.local.clone_id()?))
    }

    pub fn worktrees(&self) -> Result<Worktrees<'_>> {
        Ok(Worktrees::new(&self.repo, self.worktrees_root()?))
    }

    /// That of one stage, or with `None` the task's own. Its folder may be gone.
    pub fn worktree_of(&self, task: &Task, stage: Option<StageNumber>) -> Result<Option<Worktree>> {
        self.worktrees()?.find(&Owner { task: task.name.clone(), stage })
    }

    /// The project file's, else the folder's name, in the characters that a task key allows.
    pub fn project_id(&self) -> String {
        self.project.project_id.clone().unwrap_or_else(|| {
            let folder = self.directory();
            let name = folder.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
            let words = name.trim_end_matches(".git").split(|c: char| !c.is_alphanumeric());
            let id = words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join("-");
            if id.is_empty() { "project".to_owned() } else { id }
        })
    }
}
