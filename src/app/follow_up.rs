//! Makes a task of what discovery split off, or of an improvement candidate.

use itertools::Itertools;

use super::new::NewTask;
use crate::config::input::Input;
use crate::domain::brief::Category;
use crate::domain::error::{Error, Result};
use crate::domain::id::{TaskName, fold_name};
use crate::domain::phase::Phase;
use crate::workspace::Workspace;

/// `named` is `ID` or `TASK:ID`. The new task is in the group of the one that proposed it.
pub fn new_task(workspace: &Workspace, named: &str) -> Result<NewTask> {
    let (tasks, id) = match named.rsplit_once(':') {
        Some((task, id)) => (vec![workspace.task(Some(task))?], id),
        None => {
            let tips = workspace.store.tips()?;
            let readable =
                tips.iter().filter_map(|(name, tip)| workspace.store.load_at(name, tip).ok());
            (readable.collect(), named)
        }
    };
    let all = tasks.iter().flat_map(|task| {
        task.follow_ups().into_iter().map(move |(phase, follow_up)| (task, phase, follow_up))
    });
    let meant = all.clone().filter(|(.., follow_up)| fold_name(&follow_up.id) == fold_name(id));
    let (source, phase, follow_up) = meant.clone().exactly_one().map_err(|_| {
        let (cause, offered) = match meant.collect_vec() {
            none if none.is_empty() => {
                (format!("no report proposes the follow-up {named}"), all.collect())
            }
            several => (format!("several tasks propose a follow-up {id}"), several),
        };
        let hints = offered.iter().take(12).map(|(task, _, each)| task.follow_up_command(&each.id));
        Error { hints: hints.collect(), ..Error::bad_input(cause) }
    })?;
    let (id, category, text) = match phase {
        Phase::ImprovementDiscovery => {
            (format!("imp-{}", follow_up.id), Category::Improvement, follow_up.request.clone())
        }
        _ => (
            follow_up.id.parse::<TaskName>()?.id().to_owned(),
            Category::Unknown,
            format!("# {}\n\n{}\n", follow_up.title, follow_up.request),
        ),
    };
    let name = format!("{}/{id}", source.name.group()).parse()?;
    Ok(NewTask {
        category,
        related: vec![source.name.clone()],
        ..NewTask::new(name, Input::from_bytes(text, "the follow-up")?)
    })
}
