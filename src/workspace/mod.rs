//! One repository as a command sees it: its store, settings and project file, opened together.

mod facts;
mod lookup;

use std::path::PathBuf;
use std::sync::Arc;

use crate::config::{Project, Settings};
use crate::domain::error::Result;
use crate::git::Repo;
use crate::store::Store;
use crate::worktree::{Worktrees, user_checkout};

pub struct Workspace {
    pub repo: Arc<Repo>,
    pub store: Store,
    pub settings: Settings,
    /// Read from the user's own checkout, never from a worktree that an agent writes.
    pub project: Project,
    /// The user's own checkout. A bare repository may have none.
    pub checkout: Option<PathBuf>,
    /// Whether a person is there to be asked.
    pub terminal: bool,
}

impl Workspace {
    pub fn open(terminal: bool) -> Result<Self> {
        Self::of(Repo::discover()?, terminal)
    }

    pub fn of(repo: Repo, terminal: bool) -> Result<Self> {
        let repo = Arc::new(repo);
        let checkout = user_checkout(&repo);
        let project =
            checkout.as_deref().map(Project::load).transpose()?.flatten().unwrap_or_default();
        let (store, settings) = (Store::new(Arc::clone(&repo)), Settings::load(&repo)?);
        Ok(Self { repo, store, settings, project, checkout, terminal })
    }

    /// The folder that holds this clone's worktrees.
    pub fn worktrees_root(&self) -> Result<PathBuf> {
        Ok(self.settings.home.join("worktrees").join(self.store.local.clone_id()?))
    }

    pub fn worktrees(&self) -> Result<Worktrees<'_>> {
        Ok(Worktrees::new(&self.repo, self.worktrees_root()?))
    }

    /// The project file's, else the folder's name, in the characters that a task key allows.
    pub fn project_id(&self) -> String {
        self.project.project_id.clone().unwrap_or_else(|| {
            let folder = self.checkout.as_deref().unwrap_or(self.repo.common_dir());
            let name = folder.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
            let words = name.trim_end_matches(".git").split(|c: char| !c.is_alphanumeric());
            let id = words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join("-");
            if id.is_empty() { "project".to_owned() } else { id }
        })
    }
}
