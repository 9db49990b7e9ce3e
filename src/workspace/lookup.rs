//! Finds the task that a person means.

use itertools::Itertools;

use super::Workspace;
use crate::domain::error::{Error, Result};
use crate::domain::id::TaskName;
use crate::domain::task::Task;
use crate::domain::text::nearest;
use crate::worktree::owner_here;

/// How many tasks an error lists by name.
const LISTED: usize = 8;

impl Workspace {
    /// The task that `argument` names; without one, that of this worktree or branch, else the
    /// only open task.
    pub fn task(&self, argument: Option<&str>) -> Result<Task> {
        match argument {
            Some(argument) => self.store.load(&self.task_name(argument)?),
            None => self.implied_task(),
        }
    }

    /// `argument` is a key, `<group>/<id>`, or an `<id>` that one task alone has.
    pub fn task_name(&self, argument: &str) -> Result<TaskName> {
        let name: TaskName = argument.parse()?;
        let bare = !argument.contains(['/', ':']);
        if !bare && self.store.tip(&name)?.is_some() {
            return Ok(name);
        }
        let all = self.store.tips()?.into_iter().map(|(name, _)| name).collect_vec();
        match all.iter().filter(|known| bare && known.id() == name.id()).collect_vec()[..] {
            [only] => Ok(only.clone()),
            [] => {
                let spellings =
                    all.iter().map(|known| if bare { known.id() } else { known.as_str() });
                let guess =
                    nearest(argument, spellings).map(|guess| format!("; did you mean {guess}?"));
                Err(Error::bad_input(format!(
                    "there is no task {argument}{}",
                    guess.unwrap_or_default()
                ))
                .hint("git okstra list --all"))
            }
            ref several => Err(which_of(&format!("several tasks have the id {argument}"), several)),
        }
    }

    fn implied_task(&self) -> Result<Task> {
        if let Some(owner) = owner_here(&self.repo) {
            return self.store.load(&owner.task);
        }
        let tips = self.store.tips()?;
        if let [(name, tip)] = &tips[..] {
            return self.store.load_at(name, tip);
        }
        let mut tasks =
            tips.iter().filter_map(|(name, tip)| self.store.load_at(name, tip).ok()).collect_vec();
        let branch = self.repo.current_branch();
        if let Some(index) =
            tasks.iter().position(|task| task.branches().any(|own| Some(own) == branch.as_deref()))
        {
            return Ok(tasks.swap_remove(index));
        }
        tasks.retain(|task| !self.next(task).is_ok_and(|next| next.state.is_over()));
        match tasks.len() {
            0 => Err(Error::bad_input("there is no open task")
                .hint("git okstra new <task> '<what you want>'")),
            1 => Ok(tasks.remove(0)),
            _ => Err(which_of(
                "several tasks are open",
                &tasks.iter().map(|task| &task.name).collect_vec(),
            )),
        }
    }
}

fn which_of(problem: &str, names: &[&TaskName]) -> Error {
    let more = if names.len() > LISTED { ", …" } else { "" };
    Error::bad_input(format!(
        "{problem}, so name one: {}{more}",
        names.iter().take(LISTED).join(", ")
    ))
    .hint("git okstra list")
}
