//! Which of the project's commands an approval of a task would bind.

use super::Workspace;
use crate::config::{Project, project};
use crate::error::Result;
use crate::model::id::{Digest, ObjectId};
use crate::model::task::Task;
use crate::model::verdict::check::ProjectCommands;

impl Workspace {
    /// Lets these commands run in this clone before a plan is approved, as for a task's baseline.
    pub fn agree_to(&self, commands: &ProjectCommands) -> Result<()> {
        let new = digests(commands).filter(|digest| !self.store.local.is_read(digest));
        new.into_iter().try_for_each(|digest| self.store.local.mark_read(&digest))
    }

    pub fn has_agreed_to(&self, commands: &ProjectCommands) -> bool {
        digests(commands).all(|digest| self.store.local.is_read(&digest))
    }

    /// Those of the project file in the user's checkout. A checkout without one, such as an old
    /// branch, does not say that the project has no checks.
    pub fn commands_for(&self, task: &Task) -> ProjectCommands {
        if let Some(submission) = task.submission() {
            return submission.terms.commands.clone();
        }
        if self.has_project_file() {
            return self.project.commands();
        }
        let approved =
            task.approvals().last_approved().map(|(approval, _)| approval.terms.commands.clone());
        approved
            .filter(|commands| *commands != self.project.commands())
            .or_else(|| self.committed_commands(task))
            .unwrap_or_else(|| self.project.commands())
    }

    /// The labels of the project's checks that an approval of `commands` would leave out.
    pub fn dropped_checks(&self, task: &Task, commands: &ProjectCommands) -> Vec<String> {
        if task.reviewed().is_some() {
            return Vec::new();
        }
        task.approvals()
            .dropped_checks(&self.committed_commands(task).unwrap_or_default().checks, commands)
    }

    /// Whether the project has a file, in the checkout or on its default branch.
    pub fn is_set_up(&self) -> bool {
        let on_trunk = || {
            let trunk = self.repo.branch_head(&self.repo.trunk().ok()??).ok()??;
            self.repo.trees().file_at(&trunk, project::PATH).ok()?
        };
        self.has_project_file() || on_trunk().is_some()
    }

    pub fn has_project_file(&self) -> bool {
        self.checkout.as_ref().is_some_and(|checkout| checkout.join(project::PATH).exists())
    }

    /// Those at the task's base, else on its target branch.
    fn committed_commands(&self, task: &Task) -> Option<ProjectCommands> {
        let at = |commit: &ObjectId| {
            let bytes = self.repo.trees().file_at(commit, project::PATH).ok()??;
            let project = Project::parse(&encoding_rs::UTF_8.decode(&bytes).0, project::PATH);
            Some(project.ok()?.commands())
        };
        at(task.base()).or_else(|| self.target_tips(task).ok()?.iter().find_map(at))
    }
}

/// One for each command, so that a new one needs a new yes and the others do not.
fn digests(commands: &ProjectCommands) -> impl Iterator<Item = Digest> {
    let checks = commands.checks.iter().map(|check| (&check.command, check.unconfined));
    checks.chain(commands.setup.iter().map(|it| (it, false))).map(|it| Digest::of_value(&it))
}
