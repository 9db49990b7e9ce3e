//! Creates a task from a follow-up that discovery proposed, or from an improvement candidate.

use itertools::Itertools;

use super::new::NewTask;
use crate::error::{Explain, Result, bad_input};
use crate::input::file::Input;
use crate::model::brief::Category;
use crate::model::id::{Digest, TaskName, fold_name};
use crate::model::phase::Phase;
use crate::model::record::Event;
use crate::model::record::ledger::events;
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
        task.side_tracks()
            .follow_ups()
            .into_iter()
            .map(move |(phase, follow_up)| (task, phase, follow_up))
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
        bad_input!(cause).with_hints(hints)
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
    // Each scan counts from I-001, so the name may be taken by another candidate's task.
    let (brief, mut taken) = (Digest::of(&text), 0);
    let name = loop {
        let suffix = if taken == 0 { String::new() } else { format!("-{}", taken + 1) };
        let name = format!("{}/{id}{suffix}", source.name.group()).parse()?;
        let Ok(other) = workspace.store.load(&name) else { break name };
        if events!(other.ledger, Event::BriefSet(set) => set).any(|set| set.source == brief) {
            break name;
        }
        taken += 1;
    };
    Ok(NewTask {
        category,
        related: vec![source.name.clone()],
        ..NewTask::new(name, Input::from_bytes(text, "the follow-up")?)
    })
}
