//! Links tasks to their requirements, stages and commits, and to each other.

use std::collections::HashMap;
use std::slice::from_ref;

use itertools::Itertools;

use crate::error::Result;
use crate::model::gate::History;
use crate::model::next::stage_states;
use crate::model::task::Task;
use crate::view::graph::{Graph, NodeKind};
use crate::workspace::Workspace;

pub fn graph(workspace: &Workspace, tasks: &[Task]) -> Result<Graph> {
    let mut graph = Graph::default();
    let mut nodes = HashMap::new();
    for task in tasks {
        nodes.insert(&task.name, add_task(workspace, &mut graph, task)?);
    }
    for task in tasks {
        let origin = task.origin().value;
        let related = origin.related.iter().map(|name| (name, "related"));
        for (name, label) in origin.parent.iter().map(|name| (name, "stacked")).chain(related) {
            let other = nodes
                .entry(name)
                .or_insert_with(|| graph.node(NodeKind::Task, name.to_string(), ""));
            graph.edge(*other, nodes[&task.name], Some(label));
        }
    }
    Ok(graph)
}

fn add_task(workspace: &Workspace, graph: &mut Graph, task: &Task) -> Result<usize> {
    let root = graph.node(NodeKind::Task, task.name.to_string(), task.title());
    let mut requirements = HashMap::new();
    for requirement in task.requirements() {
        let node = graph.node(NodeKind::Requirement, requirement.id.clone(), &requirement.text);
        graph.edge(root, node, None);
        requirements.insert(requirement.id, node);
    }
    let stages = stage_states(task, &workspace.facts(task)?);
    let nodes = stages.iter().map(|(progress, state)| {
        let name = format!("stage {} ({state})", progress.number);
        graph.node(NodeKind::Stage, name, &progress.stage.title)
    });
    let nodes = nodes.collect_vec();
    for ((progress, _), &node) in stages.iter().zip(&nodes) {
        let covered = progress.stage.covers.iter().filter_map(|id| requirements.get(id));
        covered.pad_using(1, |_| &root).for_each(|&from| graph.edge(from, node, None));
        let earlier =
            progress.stage.depends_on.iter().filter_map(|it| nodes.get(it.checked_sub(1)?));
        earlier.for_each(|&from| graph.edge(from, node, Some("before")));
        let attempt = progress.last_attempt.filter(|it| workspace.repo.has_commit(&it.head));
        let Some(attempt) = attempt else { continue };
        for commit in workspace.repo.range(from_ref(&attempt.head), from_ref(&attempt.start))? {
            let subject = commit.message.lines().next().unwrap_or_default();
            let made = graph.node(NodeKind::Commit, commit.id.short().to_owned(), subject);
            graph.edge(node, made, None);
        }
    }
    Ok(root)
}
