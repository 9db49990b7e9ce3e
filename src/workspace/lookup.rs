//! Finds the task that a person means.

use itertools::Itertools;

use super::Workspace;
use crate::error::{Error, Explain, Result, bad_input};
use crate::hint::{Flag, Verb};
use crate::model::id::{TaskName, fold_name};
use crate::model::next::State;
use crate::model::task::Task;
use crate::model::text::{did_you_mean, nearest};
use crate::worktree::owner_here;

/// How many tasks an error lists by name.
const LISTED: usize = 8;

/// Which of several open tasks a command can mean.
#[derive(Clone, Copy, PartialEq)]
enum Wanted {
    Any,
    HandedOff,
    NoReview,
}

impl Workspace {
    /// The task that `argument` names; without one, that of this worktree or branch, else the
    /// only open task.
    pub fn task(&self, argument: Option<&str>) -> Result<Task> {
        self.store.load(&self.meant(argument)?)
    }

    /// The name of [`Self::task`], which need not be readable.
    pub fn meant(&self, argument: Option<&str>) -> Result<TaskName> {
        argument.map_or_else(|| self.implied_task(Wanted::Any), |it| self.task_name(it))
    }

    /// Like [`Self::task`], for a command that has nothing to do in a review.
    pub fn planned_task(&self, argument: Option<&str>) -> Result<Task> {
        self.store.load(&self.meant_for_work(argument)?)
    }

    /// The name of [`Self::planned_task`].
    pub fn meant_for_work(&self, argument: Option<&str>) -> Result<TaskName> {
        argument.map_or_else(|| self.implied_task(Wanted::NoReview), |it| self.task_name(it))
    }

    /// Like [`Self::task`] without an argument, for a command that is about a pull request.
    pub fn handed_off_task(&self) -> Result<Task> {
        self.store.load(&self.implied_task(Wanted::HandedOff)?)
    }

    /// `argument` is a key, `<group>/<id>`, or an `<id>` that one task alone has.
    pub fn task_name(&self, argument: &str) -> Result<TaskName> {
        let name: TaskName = argument.parse()?;
        self.parse_name(argument).map_err(|error| {
            let why = match self.others().iter().any(|other| other.has_key(argument)) {
                true => "one command works in one clone",
                false => "no other clone on this machine has that task",
            };
            let message = format!("{}; {why}", error.message());
            error.reworded(message)
        })?;
        let bare = !argument.contains(['/', ':']);
        if !bare && self.store.tip(&name)?.is_some() {
            return Ok(name);
        }
        let namesakes =
            if bare { self.store.index().tasks_with_id(name.id())? } else { Vec::new() };
        match namesakes.iter().collect_vec()[..] {
            [only] => Ok(only.clone()),
            [] => {
                let all = self.store.tips()?.into_iter().map(|(name, _)| name).collect_vec();
                let guess = likeliest(&name, &all);
                let others = if argument.contains(':') { self.others() } else { &[] };
                let elsewhere = others.iter().filter(|it| it.has_key(argument)).map(|other| {
                    other.addressed(Verb::Status.on(&name).lead("another clone has it"))
                });
                Err(bad_input!("there is no task {argument}{}", did_you_mean(guess))
                    .with_hints([Verb::List.bare().flag(Flag::All)].into_iter().chain(elsewhere)))
            }
            ref several => Err(which_of(&format!("several tasks have the id {argument}"), several)),
        }
    }

    /// The group that `argument` names. A task with that id comes first, unless it ends in a slash.
    pub fn group_name(&self, argument: &str) -> Result<Option<String>> {
        if argument.trim_end_matches('/').contains(['/', ':']) {
            return Ok(None);
        }
        let (group, tips) = (fold_name(argument.trim_end_matches('/')), self.store.tips()?);
        let has_id = |name: &TaskName| name.id() == group && !argument.ends_with('/');
        let names = tips.iter().map(|(name, _)| name);
        let is_group = names.clone().any(|it| it.group() == group) && !names.clone().any(has_id);
        Ok(is_group.then_some(group))
    }

    /// Whether this person has had a hand in the task. Others may have come with `sync`.
    pub fn is_own(&self, task: &Task) -> bool {
        let (person, clone) = (self.store.identity(), self.store.local.clone_id().ok());
        let mut records = task.ledger.entries().iter().map(|entry| &entry.record);
        records.any(|record| Some(record.clone.as_str()) == clone || record.by == person)
    }

    /// Refuses the key of another project, whose task may have the same name as one here.
    pub fn parse_name(&self, argument: &str) -> Result<TaskName> {
        let name: TaskName = argument.parse()?;
        let Some((project, _)) = argument.split_once(':') else { return Ok(name) };
        let (ours, is_meant) = (self.project_id(), |id: &str| fold_name(id) == fold_name(project));
        // A task keeps its key when its project gets another id.
        if is_meant(&ours) || self.store.load(&name).is_ok_and(|it| is_meant(&it.origin().project))
        {
            return Ok(name);
        }
        Err(bad_input!("{argument} is of the project {project}, and this is {ours}")
            .hint(format!("for this project's task, write {name}"))
            .hint(Verb::List.bare().flag(Flag::Everywhere).lead("or see every project's")))
    }

    /// Whether `word` is the full key of a task in this clone.
    pub fn has_key(&self, word: &str) -> bool {
        let exists = |name| self.store.tip(&name).is_ok_and(|tip| tip.is_some());
        word.contains(':') && self.parse_name(word).is_ok_and(exists)
    }

    /// A task that waits to be merged is meant only if no other is open, or if one is `wanted`.
    fn implied_task(&self, wanted: Wanted) -> Result<TaskName> {
        if let Some(owner) = owner_here(&self.repo) {
            return Ok(owner.task);
        }
        if let Some(branch) = self.repo.current_branch()
            && let Some(name) = self.store.index().owner_of_branch(&branch)?
        {
            return Ok(name);
        }
        if let [(only, _)] = &self.store.tips()?[..] {
            return Ok(only.clone());
        }
        let tasks = self.overviews()?;
        let (unreadable, readable): (Vec<_>, Vec<_>) = (tasks.iter())
            .filter(|task| !task.state.is_over())
            .partition(|task| task.state == State::Unreadable);
        // Reviews of other branches pile up, and must not make every command ask which is meant.
        let branch = self.repo.current_branch().filter(|_| wanted != Wanted::NoReview);
        let (near, reviews): (Vec<_>, Vec<_>) = (readable.into_iter()).partition(|task| {
            task.reviewed.is_none() || (branch.is_some() && task.branch == branch)
        });
        let (likely, others): (Vec<_>, Vec<_>) = near
            .into_iter()
            .partition(|task| (task.state == State::HandedOff) == (wanted == Wanted::HandedOff));
        let open = [likely, others, reviews, unreadable].into_iter().find(|it| !it.is_empty());
        let open = open.unwrap_or_default();
        match open.iter().map(|task| &task.name).collect_vec()[..] {
            [] => Err(bad_input!("there is no open task")
                .hint(Verb::New.bare().raw("<task>").arg("<what you want>"))),
            [only] => Ok(only.clone()),
            ref several => Err(which_of("several tasks are open", several)),
        }
    }
}

/// Ids are compared without their groups, or all tasks of one group would look alike.
fn likeliest<'a>(typed: &TaskName, known: &'a [TaskName]) -> Option<&'a TaskName> {
    let id = nearest(typed.id(), known.iter().map(TaskName::id))?;
    let namesakes = known.iter().filter(|name| name.id() == id);
    let group = nearest(typed.group(), namesakes.clone().map(TaskName::group));
    namesakes.find_or_first(|name| Some(name.group()) == group)
}

fn which_of(problem: &str, names: &[&TaskName]) -> Error {
    let more = if names.len() > LISTED { ", …" } else { "" };
    bad_input!("{problem}, so name one: {}{more}", names.iter().take(LISTED).join(", "))
        .hint(Verb::List.bare())
}
