//! Tasks that wait for other tasks, in this clone or in another.

use std::collections::HashSet;
use std::iter::{once, once_with};

use itertools::Itertools;

use super::{Clones, Workspace};
use crate::error::{Error, Explain, Result, bad_input, refused};
use crate::hint::{Flag, Verb};
use crate::model::id::{Digest, TaskName};
use crate::model::record::Awaited;
use crate::model::task::Task;

impl Workspace {
    /// The task that `argument` names. A full key may name one of any clone.
    pub fn awaitable(&self, argument: &str) -> Result<Awaited> {
        let fault = match self.task(Some(argument)) {
            Ok(task) => return Ok(task.as_awaited()),
            Err(fault) => fault,
        };
        let holders = self.others().iter().filter(|other| other.has_key(argument));
        let doubt = |holder| Clones::under(&self.settings.home).doubt(argument, holder);
        if let Some(doubt) = holders.clone().next().and_then(doubt) {
            let list = Verb::List.bare().flag(Flag::Everywhere);
            return Err(
                bad_input!("{doubt}").hint(list.lead("bring the list of clones up to date"))
            );
        }
        let found: Vec<_> = holders.map(|other| other.task(Some(argument))).try_collect()?;
        match &found.iter().map(Task::as_awaited).unique().collect_vec()[..] {
            [] => Err(fault),
            [only] => Ok(only.clone()),
            _ => Err(bad_input!("several clones have different tasks with the key {argument}")
                .hint(Verb::List.bare().flag(Flag::Everywhere))),
        }
    }

    /// Why the task `name` has to wait, if one of `awaited` is not finished in any clone.
    pub fn wait_of(&self, name: &TaskName, awaited: &[Awaited]) -> Option<Error> {
        awaited.iter().find_map(|other| {
            let release = Verb::After.on(name).flag(Flag::None);
            let (key, mut first) = (&other.key, None);
            for (workspace, task) in self.copies_of(other) {
                let Ok(next) = workspace.next(&task) else { continue };
                if next.state.lets_others_go_on() {
                    return None;
                }
                first.get_or_insert((workspace, next));
            }
            let Some((workspace, next)) = first else {
                let error = refused!("it waits for {key}, which no clone on this machine can show");
                let look = Verb::List.bare().flag(Flag::Everywhere);
                return Some(error.hint(look).hint(release.lead("or stop waiting")));
            };
            let own = self.store.load(name).ok()?.as_awaited();
            if let Some(circle) = self.way_from(other, &own.origin) {
                let error =
                    refused!("it waits in a circle, for {}", circle.join(", which waits for "));
                return Some(error.hint(release));
            }
            let its_next = next.hints.into_iter().take(1).map(|hint| workspace.addressed(hint));
            let error = refused!("it waits for {key}, whose state is {}", next.state);
            Some(error.with_hints(its_next).hint(release.lead("or stop waiting")))
        })
    }

    /// The keys of tasks that each wait for the next, from `start` to the one with the origin `goal`.
    pub fn way_from(&self, start: &Awaited, goal: &Digest) -> Option<Vec<String>> {
        let mut seen = HashSet::new();
        let mut ways = vec![(start.clone(), Vec::new())];
        while let Some((last, mut keys)) = ways.pop() {
            keys.push(last.key.clone());
            if last.origin == *goal {
                return Some(keys);
            }
            if seen.insert(last.origin.clone()) {
                let further = self.copies_of(&last).flat_map(|(_, task)| task.awaited().to_vec());
                ways.extend(further.map(|next| (next, keys.clone())));
            }
        }
        None
    }

    /// This clone's comes first, and the others are opened only if they are asked for.
    pub fn copies_of<'a>(&'a self, awaited: &'a Awaited) -> impl Iterator<Item = (&'a Self, Task)> {
        once(self).chain(once_with(|| self.others()).flatten()).filter_map(|workspace| {
            let task = workspace.store.load(&awaited.key.parse().ok()?).ok()?;
            (task.origin().entry.id == awaited.origin).then_some((workspace, task))
        })
    }
}
